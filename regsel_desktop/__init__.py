"""RegSel: build, test and select linear regression models."""

__version__ = "0.1.0"

"""The panels, each of which keeps the result of an analysis current."""

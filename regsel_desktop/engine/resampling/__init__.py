"""Repeat a fit or a whole selection on other sets of the rows."""

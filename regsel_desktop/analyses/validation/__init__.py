"""Repeat a selection on other rows, to see how well it holds."""

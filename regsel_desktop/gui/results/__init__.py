"""Widgets that show the blocks of a result."""

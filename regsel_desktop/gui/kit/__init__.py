"""Widgets and styling that know nothing of a project."""

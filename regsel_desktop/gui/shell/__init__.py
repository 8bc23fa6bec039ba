"""The main window, and what frames an open project."""

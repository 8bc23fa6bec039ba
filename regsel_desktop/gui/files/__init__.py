"""Files that come into the window, and those that leave it."""

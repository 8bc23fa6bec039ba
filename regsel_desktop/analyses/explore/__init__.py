"""Look at the data before any model."""

"""Apply a model to new cases."""

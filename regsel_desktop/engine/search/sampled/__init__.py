"""Sample the models where they are too many to weigh."""

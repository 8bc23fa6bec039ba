"""Add and drop one term at a time, by orthogonal updates of the reduced matrix."""

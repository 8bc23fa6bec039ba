"""Least squares: reduce the rows once, then solve any model of them."""

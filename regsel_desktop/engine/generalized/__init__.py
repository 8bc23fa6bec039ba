"""Logistic, Poisson and negative binomial fits, on arrays."""

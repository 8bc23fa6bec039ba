"""Searches among logistic, Poisson and negative binomial models. docs/search.md explains the methods."""

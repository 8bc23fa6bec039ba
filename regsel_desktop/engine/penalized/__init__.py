"""Lasso, ridge and elastic net, with each term penalised as a whole."""

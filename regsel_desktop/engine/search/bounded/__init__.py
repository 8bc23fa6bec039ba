"""Prove the best models by branch and bound."""

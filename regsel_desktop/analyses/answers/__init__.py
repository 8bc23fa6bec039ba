"""Answers in place of tables: what a model says, how far to trust it, and a model built in one step."""

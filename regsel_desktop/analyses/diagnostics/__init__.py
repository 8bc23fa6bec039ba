"""Check a model against its residuals."""

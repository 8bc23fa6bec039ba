"""`regsel self-test`."""

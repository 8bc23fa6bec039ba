"""Background jobs, the result cache and undo."""

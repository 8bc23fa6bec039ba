"""Share a search out over threads or a cluster."""

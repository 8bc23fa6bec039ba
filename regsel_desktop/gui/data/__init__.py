"""The data grid, import and preparation."""

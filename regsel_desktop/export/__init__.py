"""One writer for each format, all fed by the same result blocks."""

"""One module an analysis: options in, tables and figures out."""

"""Reading files and preparing data."""

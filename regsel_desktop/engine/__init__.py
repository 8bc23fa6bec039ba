"""The numerical core: arrays in, records out."""

"""What an analysis needs to write its own check in R."""

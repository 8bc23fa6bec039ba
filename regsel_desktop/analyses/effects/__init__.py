"""Study the effect of one variable."""

"""Visit and weigh every admissible model."""

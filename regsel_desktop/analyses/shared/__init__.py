"""What several groups of analyses show in the same way."""

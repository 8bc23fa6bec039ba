"""Search among candidate terms."""

"""Tables and figures as plain data, and how their numbers are written."""

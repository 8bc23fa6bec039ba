"""The language of formulas, filters and derived columns: parsed and interpreted, never `eval`ed."""

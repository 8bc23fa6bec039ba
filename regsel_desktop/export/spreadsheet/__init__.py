"""Rows, copied tables and live formulas for spreadsheets."""

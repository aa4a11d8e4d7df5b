"""Figures that show data or models instead of a table's numbers."""

"""An R script that redoes the analyses and checks RegSel's numbers."""

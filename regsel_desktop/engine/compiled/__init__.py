"""How loops are compiled to machine code."""

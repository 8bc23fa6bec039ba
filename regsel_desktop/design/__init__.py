"""From a formula to terms and a design matrix."""

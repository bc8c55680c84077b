"""The recipe of the calibrators, which learn from simulated households."""

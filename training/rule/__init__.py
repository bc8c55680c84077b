"""Fitting the scoring rule on simulated households."""

"""Numba and NumPy maths: arrays in, arrays out."""

"""Differential equations, with hidden variables where needed, identified from a series."""

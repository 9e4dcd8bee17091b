"""Prediction intervals, and how far ahead a forecast has skill."""

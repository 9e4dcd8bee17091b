"""Level, trend and season: the family that every other must beat."""

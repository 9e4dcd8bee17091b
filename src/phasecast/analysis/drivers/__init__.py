"""Which channel drives which: whether one improves the forecast of another, given all else that is known."""

"""State-space networks, and the search for one that simulates a driven system."""

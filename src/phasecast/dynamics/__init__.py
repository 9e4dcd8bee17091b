"""State-space models: a vector field, its integrator and filter, and how it is fitted to observations."""

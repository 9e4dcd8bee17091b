"""phasecast inside other libraries. Each module needs its extra."""

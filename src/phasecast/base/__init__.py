"""What every layer shares: input checks, errors, seeds, progress, time axes and the model file."""

"""What the families share that map a window of recent samples to the next ones."""

"""Many channels, each forecast from the few that matter to it, by a model that those with one law share."""

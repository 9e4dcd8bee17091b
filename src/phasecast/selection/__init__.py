"""Choose among models by cross-validation, within a budget, and combine the winners."""

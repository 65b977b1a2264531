"""Short models: the Bayesian network's posterior, projected onto a few predictors."""

"""Short models: the Bayesian neural network's posterior, projected onto a few predictors."""

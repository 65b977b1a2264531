"""The default model: a semiparametric Bayesian neural network, sampled by MCMC."""

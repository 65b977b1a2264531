"""The default model: a semiparametric Bayesian network, sampled by MCMC."""

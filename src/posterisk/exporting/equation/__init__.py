"""An additive model as an equation file, which posterisk and a person can both read."""

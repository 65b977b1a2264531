"""Where each of a model's columns is in another file, and how its values are converted."""

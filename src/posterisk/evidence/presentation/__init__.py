"""A fitted model on paper: its equation, nomogram or points card."""

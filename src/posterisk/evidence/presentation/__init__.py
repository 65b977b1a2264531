"""Presentation of a fitted model: its equation, nomogram or points card."""

"""Drawings of records. Each function returns a new Matplotlib figure."""

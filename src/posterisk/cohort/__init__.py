"""Cells to a typed cohort: its columns, its target and the checks on it."""

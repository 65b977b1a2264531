"""The checks on a cohort, by what they look for."""

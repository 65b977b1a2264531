"""A data dictionary: read from a file, matched to a cohort, and written to be filled in."""

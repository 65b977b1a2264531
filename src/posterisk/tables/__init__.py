"""Read any file into untyped cells, and write tables as CSV."""

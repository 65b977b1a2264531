"""A model as one function in base R."""

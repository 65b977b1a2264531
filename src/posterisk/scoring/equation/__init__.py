"""A published equation, read from its file and made into a model."""

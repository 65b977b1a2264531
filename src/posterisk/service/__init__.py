"""A saved model for colleagues: the calculator page and the HTTP service."""

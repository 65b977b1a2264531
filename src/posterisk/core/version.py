"""The version of posterisk, in a module that any other can import without a circle."""

__version__ = "0.2.0"

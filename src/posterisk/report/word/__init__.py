"""A manuscript's blocks become a Word file."""

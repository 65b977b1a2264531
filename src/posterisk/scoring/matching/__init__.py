"""Does a file fit a model? The checks that stop a misread file, and the mapping to propose."""

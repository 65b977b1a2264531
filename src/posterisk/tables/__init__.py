"""Any file to cells, and cells to a file. It knows nothing of outcomes."""

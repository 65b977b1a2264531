"""Results become figures, tables and a page. Nothing here computes a statistic."""

"""Which rows are included, how they are grouped, and how they were sampled."""

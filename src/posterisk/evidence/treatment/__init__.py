"""A randomised treatment: its average effect, and who benefits, by the PATH statement."""

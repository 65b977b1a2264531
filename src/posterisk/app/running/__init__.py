"""Queue each run, do it in a process of its own, and record its progress on disk."""

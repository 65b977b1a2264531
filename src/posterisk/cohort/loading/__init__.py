"""From a table to a cohort, or to patients to score."""

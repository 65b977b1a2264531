"""Two published studies as plans, with their published figures and a cohort simulator."""

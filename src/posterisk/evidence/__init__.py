"""Predictions to results and verdicts, and the hiding of small counts."""

"""Predictions become records: every number that the report shows or draws."""

"""Censoring weights that depend on the patient, and the choice among them."""

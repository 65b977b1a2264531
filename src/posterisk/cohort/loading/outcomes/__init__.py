"""Read the outcome, as yes or no or as a time to event, and check how it was recorded."""

"""Statistics of censored follow-up at a horizon, with or without a competing event."""

"""The browser app: it builds a plan from the user's answers, and runs it through `api`."""

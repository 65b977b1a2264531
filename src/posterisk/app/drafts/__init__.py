"""A study before it runs: its questions, the user's answers, and the checks on them."""

"""Training loops for the dropout, plain and variational networks, each one compiled program."""

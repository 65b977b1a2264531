"""From a file to a typed cohort: reading, the schema, encoding and checks."""

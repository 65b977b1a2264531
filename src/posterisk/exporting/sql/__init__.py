"""An additive model as one SELECT, in the SQL that SQLite and PostgreSQL share."""

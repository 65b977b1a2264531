"""What the report says: each module yields the text, tables and charts of its subject."""

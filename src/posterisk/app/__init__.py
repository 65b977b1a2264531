"""The whole job in a browser: a face on `api/` that builds a plan and runs it."""

"""A plan becomes independent jobs; their predictions become results."""

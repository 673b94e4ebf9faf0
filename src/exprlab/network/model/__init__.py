"""Boolean networks and their rules."""

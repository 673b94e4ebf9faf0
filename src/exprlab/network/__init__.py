"""Boolean and probabilistic networks."""

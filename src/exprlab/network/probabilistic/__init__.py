"""Probabilistic Boolean networks, and their form as dynamic Bayesian networks."""

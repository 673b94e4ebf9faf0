"""Infer, analyse and convert Boolean and probabilistic networks."""

"""Bayesian selection of marker genes."""

"""Chains of methods."""

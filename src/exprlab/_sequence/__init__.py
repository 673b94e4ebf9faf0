"""Promoters, weight matrices and their sites: what `motif` and `regulators` both work on."""

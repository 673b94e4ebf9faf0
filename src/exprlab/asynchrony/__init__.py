"""Correction for cell asynchrony."""

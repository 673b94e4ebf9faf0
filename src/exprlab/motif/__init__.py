"""Promoter motifs."""

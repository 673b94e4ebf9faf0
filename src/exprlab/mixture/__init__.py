"""Unmixing of heterogeneous samples."""

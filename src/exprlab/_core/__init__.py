"""The data model, errors, provenance, and the seams for compiled and parallel work."""

"""Compiling, scheduling, progress, options and errors."""

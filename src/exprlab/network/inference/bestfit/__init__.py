"""The Best-Fit search: the regulator sets and functions with the least error."""

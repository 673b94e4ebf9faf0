"""The only way from a table to a method."""

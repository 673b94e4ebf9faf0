"""The only way from a table to a method: ``prepare(data, Needs(...))``, in `pipeline`."""

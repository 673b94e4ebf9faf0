"""Files other than tables, per kind of result: ``files(result) -> dict[name, text]``."""

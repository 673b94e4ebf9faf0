"""One module per kind of result. Each defines ``sections(result) -> list[Section]``."""

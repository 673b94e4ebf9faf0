"""Speed and memory beside other tools. Each module defines ``measure() -> list[Row]``."""

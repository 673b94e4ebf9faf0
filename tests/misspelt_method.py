"""A test for mypy to run: it reports this ignore as unused if it lets the misspelling pass."""

import pandas as pd


def misspelt(table: pd.DataFrame) -> None:
    table.sort_valuse("gene")  # type: ignore[operator]

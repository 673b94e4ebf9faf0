"""Gene symbols from the annotation, for tables whose identifiers are probes or accessions."""

import pandas as pd

from exprlab._core.expression import Expression
from exprlab._core.names import plain_name

_SYMBOL_HEADERS = ("symbol", "genesymbol", "genename", "externalgenename", "gene", "name")


def symbols_of(data: Expression) -> pd.Series:
    """Return each row's symbol, or its identifier if it has none. The index is the row number."""
    identifiers = pd.Series(data.values.index)
    columns = {plain_name(name): name for name in data.genes}
    header = next((columns[name] for name in _SYMBOL_HEADERS if name in columns), None)
    if header is None:
        return identifiers
    symbols = data.genes[header].reset_index(drop=True).fillna("").astype(str).str.strip()
    return symbols.where(symbols != "", identifiers)

"""Prior inclusion probabilities per gene."""

import pandas as pd

from exprlab._data.names import is_identifier_header
from exprlab._data.provenance import InputFile, Provenance
from exprlab._runtime.errors import InputError, preview
from exprlab.io.records import numbers, read_records, require_column
from exprlab.io.text import PathName

_HEADERS = ("prior", "probability", "prior_probability")


def read_priors(path: PathName) -> pd.Series:
    """Read a table with a column of genes and one named ``prior`` or ``probability``.

    Genes with an empty or missing value are left out, so they keep the default prior.
    """
    records = read_records(path, expect=("gene", *_HEADERS))
    column = require_column(records, *_HEADERS)
    others = [name for name in records.columns if name != column]
    if not others:
        raise InputError(f"{path} needs a column named 'gene' beside '{column}'.")
    genes = records[next(filter(is_identifier_header, others), others[0])]
    priors = numbers(records, column).dropna()
    if len(bad := priors[~priors.between(0, 1)]):
        raise InputError(
            f"{path}, line {bad.index[0]}: the prior {bad.iloc[0]:g} is no probability. "
            "Give values from 0 to 1."
        )
    if len(nameless := priors.index[genes[priors.index] == ""]):
        raise InputError(f"{path}, line {nameless[0]}: a prior has no gene. Name it, or remove it.")
    pairs = pd.DataFrame({"gene": genes[priors.index], "prior": priors}).drop_duplicates()
    if len(repeated := pairs["gene"][pairs["gene"].duplicated()].unique()):
        raise InputError(f"{path} gives several priors for {preview(repeated)}. Keep one for each.")
    if pairs.empty:
        raise InputError(f"{path} has no value under '{column}'. Give some genes a prior.")
    by_gene = pairs.set_index("gene")["prior"]
    by_gene.attrs["provenance"] = Provenance((InputFile.of(path),))
    return by_gene

"""Take batches out of a table, for plots and clustering."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from exprlab._data.design import level_names, model_columns, require_identifiable
from exprlab._data.expression import Expression
from exprlab._data.facts import Removed
from exprlab._runtime.arrays import Floats
from exprlab._runtime.errors import InputError, flag, preview
from exprlab._stats.linear import fit_genes


def remove_batches(
    logs: Expression, remove: Sequence[str], keep: Sequence[str], weights: Floats | None
) -> Expression:
    """Fit both kinds of column to each gene, and subtract the first, as ``removeBatchEffect``."""
    columns = [logs.sample_column(name) for name in (*remove, *keep)]
    terms = {str(column.name): _term(column) for column in columns}
    if len(terms) < len(columns):
        raise InputError(f"Give each column once among {flag('remove')} and {flag('keep')}.")
    unwanted, kept = list(terms.values())[: len(remove)], list(terms.values())[len(remove) :]
    batches, rest = np.hstack(unwanted), np.hstack([np.ones((len(columns[0]), 1)), *kept])
    # Where a gene's gaps make terms overlap, the fit drops the later: never the gene's own level.
    design = np.hstack([rest, batches])
    # Batches may overlap, as lanes do with their runs, but not with what is to be kept.
    rank = np.linalg.matrix_rank
    if rank(design) < rank(np.hstack([batches, rest[:, :1]])) + rank(rest) - 1:
        require_identifiable(terms)
    if rank(design) >= len(design):
        raise InputError(
            f"The {len(design)} samples are too few to fit {preview(terms)}: nothing would be left."
        )
    coefficients = fit_genes(
        logs.matrix, design, weights=weights, contrasts=design[:0]
    ).coefficients
    step = f"The effects of {preview(map(repr, remove))} were subtracted from each gene"
    step += f", keeping those of {preview(map(repr, keep))}." if keep else "."
    if lines := [column.name for column in columns if _is_quantity(column)]:
        step += f" A straight line was fitted to {preview(map(repr, lines))}."
    warning = (
        "This table is for plots and clustering. To test it would overstate the evidence: test "
        f"the original one, with {flag('covariates', list(remove))}."
    )
    values = logs.matrix - coefficients[:, rest.shape[1] :] @ batches.T
    logs = logs.recorded(Removed(tuple(remove), tuple(keep)))
    return logs.with_values(values, step=step).noted(warnings=[warning])


def _term(column: pd.Series) -> Floats:
    """Return columns that measure from the average level."""
    if (lacking := level_names(column) == "").any():
        raise InputError(
            f"These samples have no '{column.name}': {preview(column.index[lacking])}. Fill it "
            f"in, or leave them out with {flag('where')}."
        )
    if column.nunique() < 2:
        raise InputError(f"'{column.name}' is the same for all samples. Leave it out.")
    if _is_quantity(column):
        return model_columns(column, is_label=False)
    members = model_columns(column, is_label=True)
    members -= 1 / (members.shape[1] + 1)
    return members


def _is_quantity(column: pd.Series) -> bool:
    """Repeated whole numbers are labels, even if a few lack a partner."""
    if not pd.api.types.is_numeric_dtype(column):
        return False
    repeated = 2 * column.nunique() <= len(column) or column.duplicated(keep=False).mean() >= 0.75
    return bool((column.to_numpy(float) % 1).any()) or not repeated

"""From scanner files or a table to tests of each gene."""

from collections.abc import Mapping, Sequence

from exprlab._data.convert import ExpressionLike, as_table
from exprlab._data.genes import GeneSets
from exprlab._data.spots import Spots
from exprlab._runtime.options import documented_by
from exprlab._stats.options import Correction
from exprlab.differential.moderated import analyse
from exprlab.differential.options import DiffOptions, Method
from exprlab.differential.result import Differences
from exprlab.normalize.options import (
    DEFAULT_SPOTS,
    MIN_COUNT,
    Background,
    Between,
    SpotOptions,
    Within,
)


@documented_by(DiffOptions)
def find_differences(
    data: ExpressionLike | Spots,
    /,
    *,
    group: str | None = None,
    baseline: str | float | None = None,
    covariates: Sequence[str] | str = (),
    pair: str | None = None,
    subject: str | None = None,
    contrasts: Sequence[str] | str = (),
    formula: str | None = None,
    method: Method = "auto",
    min_change: float = 0.0,
    min_count: float = MIN_COUNT,
    gene_sets: GeneSets | Mapping[str, Sequence[str]] | None = None,
    dye_effect: bool = False,
    trend: bool = False,
    fdr: Correction = "bh",
    background: Background | None = None,
    within: Within | None = None,
    between: Between | None = None,
    controls: Sequence[str] | None = None,
    spots: SpotOptions = DEFAULT_SPOTS,
) -> Differences:
    """Test each gene for differences between groups, from scanner files or a table.

    For a table, this is `exprlab.differential.compare`. Scanner files first get the defaults of
    `exprlab.normalize.normalize`, and their spot weights enter the fit. With the method
    ``limma``, this is R's usual analysis, from ``normalizeWithinArrays`` or ``voom`` on.

    Parameters
    ----------
    data
        A table with a sample sheet, or what `exprlab.io.read_spots` returns.

    Examples
    --------
    >>> from exprlab.simulate.diff import diff_data
    >>> result = find_differences(diff_data(n_genes=300).data, group="group", covariates=["batch"])
    >>> result.summary()["n_significant"] > 20
    True
    """
    return analyse(data if isinstance(data, Spots) else as_table(data), DiffOptions.of(locals()))

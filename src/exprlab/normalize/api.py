"""The one function that normalizes any input."""

from collections.abc import Sequence
from dataclasses import replace

from exprlab._data.convert import ExpressionLike, as_table
from exprlab._data.spots import Spots
from exprlab._runtime.options import documented_by
from exprlab.normalize.batches import remove_batches
from exprlab.normalize.options import (
    DEFAULT_SPOTS,
    MIN_COUNT,
    Background,
    Between,
    Impute,
    NormalizeOptions,
    SpotOptions,
    Within,
)
from exprlab.normalize.result import Normalized
from exprlab.normalize.scales import unseen_as_missing
from exprlab.normalize.spots import normalize_spots
from exprlab.normalize.tables import normalize_table


@documented_by(NormalizeOptions)
def normalize(
    data: ExpressionLike | Spots,
    /,
    *,
    background: Background | None = None,
    within: Within | None = None,
    between: Between | None = None,
    impute: Impute = "none",
    min_count: float = MIN_COUNT,
    remove: Sequence[str] | str = (),
    keep: Sequence[str] | str = (),
    controls: Sequence[str] | None = None,
    spots: SpotOptions = DEFAULT_SPOTS,
) -> Normalized:
    """Bring counts, intensities, logs or scanner files to comparable log2 values.

    Every method but ``control`` assumes that most genes do not change. A method left as None is
    chosen for the kind of input, and the choice is recorded. In R this is limma's
    ``backgroundCorrect``, ``normalizeWithinArrays``, ``normalizeBetweenArrays`` and
    ``removeBatchEffect``, edgeR's ``calcNormFactors``, ``vsn2`` and ``impute.knn``.

    Parameters
    ----------
    data
        A table, or what `exprlab.io.read_spots` returns.

    Examples
    --------
    >>> from exprlab.simulate.diff import diff_data
    >>> result = normalize(diff_data(n_genes=300).data)
    >>> result.data, result.summary()["between"]
    (<Expression: 300 genes × 8 samples, log2>, 'tmm')
    """
    plan = NormalizeOptions.of(locals())
    if isinstance(data, Spots):
        done = normalize_spots(data, plan)
    else:
        done = normalize_table(unseen_as_missing(as_table(data)), plan)
    if not plan.remove:
        return done
    table = replace(done.data, provenance=done.provenance)
    table = remove_batches(table, plan.remove, plan.keep, done.weights)
    record = table.provenance.add(parameters={"remove": plan.remove, "keep": plan.keep})
    return replace(done, data=table, steps=(*done.steps, record.steps[-1]), provenance=record)

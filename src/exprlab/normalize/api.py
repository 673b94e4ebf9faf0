"""The one function that normalizes any input."""

from collections.abc import Sequence

from exprlab._data.choices import Background, Between, Impute, Within
from exprlab._data.convert import ExpressionLike, as_table
from exprlab._data.spots import Spots
from exprlab.normalize.options import DEFAULT_SPOTS, Plan, SpotOptions
from exprlab.normalize.result import Normalized
from exprlab.normalize.spots import normalize_spots
from exprlab.normalize.tables import normalize_table


def normalize(
    data: ExpressionLike | Spots,
    /,
    *,
    background: Background | None = None,
    within: Within | None = None,
    between: Between | None = None,
    impute: Impute = "none",
    controls: Sequence[str] | None = None,
    spots: SpotOptions = DEFAULT_SPOTS,
) -> Normalized:
    """Bring counts, intensities, logs or scanner files to comparable log2 values.

    Every method but ``control`` assumes that most genes do not change. A method left as None is
    chosen for the kind of input, and the choice is recorded. In R this is limma's
    ``backgroundCorrect``, ``normalizeWithinArrays`` and ``normalizeBetweenArrays``, edgeR's
    ``calcNormFactors``, ``vsn2`` and ``impute.knn``.

    Parameters
    ----------
    data
        A table, or what `exprlab.io.read_spots` returns.
    background
        For scanner files. By default ``subtract`` for two colours, and ``normexp`` for one.
    within
        For two colours. By default ``print-tip``, or ``loess`` if the tips have few spots.
    between
        By default ``tmm`` for counts and TPM, ``cyclic-loess`` for intensities, ``scale`` for
        replicate two-colour arrays, and ``none`` for other log-ratios and for under 200 genes.
    impute
        How to fill missing values, last of all. ``auto`` is ``covariance``.
    controls
        Identifiers or names of housekeeping genes, for ``control`` and ``composite``. By default,
        the spots that the files mark as controls.
    spots
        Filters, averaging and other options for scanner files.

    Examples
    --------
    >>> from exprlab.simulate.diff import diff_data
    >>> result = normalize(diff_data(n_genes=300).data)
    >>> result.data, result.summary()["between"]
    (<Expression: 300 genes × 8 samples, log2>, 'tmm')
    """
    plan = Plan(
        background=background,
        within=within,
        between=between,
        impute=impute,
        controls=controls,
        spots=spots,
    )
    if isinstance(data, Spots):
        return normalize_spots(data, plan)
    return normalize_table(as_table(data), plan)

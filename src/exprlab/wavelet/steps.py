"""The steps of a wavelet analysis, one at a time."""

import numpy as np
import pandas as pd

from exprlab._data.convert import ExpressionLike
from exprlab._runtime.arrays import Floats
from exprlab._runtime.errors import InputError
from exprlab._runtime.parallel import blocks, run_tasks
from exprlab.wavelet import modwt
from exprlab.wavelet.decomposition import Transform
from exprlab.wavelet.filters import choose_levels, find_filter
from exprlab.wavelet.morlet import morlet_amplitudes
from exprlab.wavelet.series import Series, even_series, fill_gaps
from exprlab.wavelet.shrinkage import Boundary, Shrinkage, Threshold
from exprlab.wavelet.variance import BLOCK_VALUES, Interval, variance_table


def transform(
    data: ExpressionLike, *, filter: str = "haar", levels: int | None = None
) -> Transform:
    """Take the maximal-overlap wavelet transform of every gene, as ``waveslim::modwt`` does.

    The times must be evenly spaced, but may be any in number. Values are logged, replicates
    averaged and gaps interpolated first. See `analyse` for the options.

    Examples
    --------
    >>> import pandas as pd
    >>> table = pd.DataFrame([[1.0, -1.0, 1.0, -1.0]], ["zigzag"], [0, 10, 20, 30])
    >>> transform(table).scalogram().round(6).to_dict("records")
    [{'level_1': 4.0, 'level_2': 0.0, 'smooth': 0.0}]
    """
    series, bank = even_series(data), find_filter(filter)
    levels = choose_levels(bank, len(series.times), levels, wrap=True)
    return Transform(series, bank, modwt.forward(fill_gaps(series.values), bank, levels))


def estimate_variance(
    data: ExpressionLike,
    *,
    filter: str = "haar",
    levels: int | None = None,
    interval: Interval = "chi-square",
    confidence: float = 0.95,
) -> pd.DataFrame:
    """Estimate each gene's variance at each level, as ``waveslim::wave.variance`` does.

    Coefficients that wrap round the ends or touch a missing value are left out. The intervals
    assume that a gene's variability does not change over time. See `analyse` for the options.

    Examples
    --------
    >>> import pandas as pd
    >>> table = pd.DataFrame([[1.0, -1.0, 1.0, -1.0]], ["zigzag"], [0, 10, 20, 30])
    >>> estimate_variance(table)["variance"].round(6).tolist()
    [1.0, 0.0]
    """
    series, bank = even_series(data), find_filter(filter)
    levels = choose_levels(bank, len(series.times), levels)
    return variance_table(series, bank, levels, interval=interval, confidence=confidence)


def denoise(
    data: ExpressionLike,
    *,
    filter: str = "haar",
    levels: int | None = None,
    threshold: Threshold = "adaptive",
    boundary: Boundary = "mirror",
) -> pd.DataFrame:
    """Return denoised log2 values, as genes × times. Noise is taken to be white.

    With ``threshold="hard"`` or ``"soft"`` and ``boundary="wrap"``, this is
    ``waveslim::universal.thresh.modwt``. See `analyse` for the options.

    Examples
    --------
    >>> import pandas as pd
    >>> table = pd.DataFrame([[0.1, -0.1, 0.1, -0.1, 5.1, 4.9, 5.1, 4.9]], ["switch"])
    >>> denoise(table, threshold="hard").round().astype(int).loc["switch"].tolist()
    [0, 0, 0, 0, 5, 5, 5, 5]
    """
    series, bank = even_series(data), find_filter(filter)
    levels = choose_levels(bank, len(series.times), levels, wrap=True)
    shrinkage = Shrinkage(bank, levels, threshold, boundary)
    return series.frame(take_apart(series, shrinkage)[0])


def map_periods(data: ExpressionLike, gene: str) -> pd.DataFrame:
    """Return one gene's amplitude by ``time`` and ``period``, from the Morlet wavelet.

    ``near_end`` marks values that the ends of the series pull down. In R, compare
    ``WaveletComp::analyze.wavelet``.

    Examples
    --------
    >>> import numpy as np, pandas as pd
    >>> table = pd.DataFrame([2 * np.sin(np.arange(64) * np.pi / 4)], ["clock"])
    >>> picture = map_periods(table, "clock")
    >>> picture.nlargest(1, "amplitude")[["period", "amplitude"]].round(1).to_dict("records")
    [{'period': 8.0, 'amplitude': 2.0}]
    """
    series = even_series(data)
    return map_row(series, find_row(series, gene))


def map_row(series: Series, row: int) -> pd.DataFrame:
    """Return the Morlet amplitudes of the gene at a row."""
    return morlet_amplitudes(fill_gaps(series.values[[row]])[0], series.times, series.step)


def find_row(series: Series, gene: str) -> int:
    """Find the first usable row of a gene, by identifier or annotation, in any letter case."""
    names = series.data.values.index
    found = np.flatnonzero(names == gene)
    for column in (names.to_series(), *(column for _, column in series.data.genes.items())):
        if len(found) == 0:
            found = np.flatnonzero(column.astype(str).str.casefold() == gene.strip().casefold())
    if len(found) == 0:
        raise InputError(f"The table has no gene '{gene}'. Its genes are named like '{names[0]}'.")
    if not series.usable[found].any():
        reason = series.status.iloc[found[0]]
        raise InputError(f"The gene '{gene}' cannot be analysed ({reason}). Choose another.")
    return int(found[series.usable[found]][0])


def take_apart(series: Series, shrinkage: Shrinkage) -> Floats:
    """Return the denoised series and then their components, each as genes × times."""
    rows = blocks(len(series.values), BLOCK_VALUES // len(series.times))
    parts = run_tasks(_take_apart, rows, shared=(series.values, shrinkage), label="Denoising")
    return np.concatenate(parts, axis=1)


def _take_apart(values: Floats, shrinkage: Shrinkage, rows: slice) -> Floats:
    filled = fill_gaps(values[rows])
    components = modwt.components(shrinkage.transform(filled), shrinkage.bank)
    return np.concatenate([shrinkage.denoise(filled)[None], components[..., : values.shape[1]]])

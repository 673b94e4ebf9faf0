"""``exprlab normalize``."""

from pathlib import Path

import exprlab
from exprlab._data.choices import Between, Impute
from exprlab.cli.arrays import DEFAULT_ARRAYS, Arrays
from exprlab.cli.reading import DEFAULT_READING, Reading
from exprlab.cli.session import Running, session


def command(
    table: Path,
    /,
    *,
    between: Between | None = None,
    impute: Impute = "none",
    arrays: Arrays = DEFAULT_ARRAYS,
    reading: Reading = DEFAULT_READING,
    running: Running,
) -> None:
    """Turn counts, intensities or scanner files into comparable log2 values.

    Parameters
    ----------
    table
        An expression table, or a targets file that lists scanner files.
    between
        How to match the samples. By default tmm for counts and TPM, cyclic-loess for intensities,
        scale for replicate two-colour arrays, and none for other log-ratios.
    impute
        How to fill missing values; auto is covariance.
    """
    with session(running) as run:
        data, options = arrays.read(run, table, reading), arrays.options(run)
        run.finish(exprlab.normalize.normalize(data, between=between, impute=impute, **options))

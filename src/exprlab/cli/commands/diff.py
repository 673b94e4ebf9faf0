"""``exprlab diff``."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from exprlab._data.choices import Between, Correction
from exprlab.cli.arrays import DEFAULT_ARRAYS, Arrays
from exprlab.cli.reading import DEFAULT_READING, Reading, split_list
from exprlab.cli.session import Running, session


def command(
    table: Path,
    /,
    *,
    group: str | None = None,
    baseline: str | None = None,
    covariates: str | None = None,
    pair: str | None = None,
    contrast: Annotated[tuple[str, ...], Parameter(show_default=False)] = (),
    dye_effect: bool = False,
    trend: bool = False,
    fdr: Correction = "bh",
    between: Between | None = None,
    arrays: Arrays = DEFAULT_ARRAYS,
    reading: Reading = DEFAULT_READING,
    running: Running,
) -> None:
    """Find the genes that differ between groups, from counts, logs or scanner files.

    Parameters
    ----------
    table
        An expression table, or a targets file that lists scanner files.
    group
        The column of the sample sheet that names the groups. Two-colour arrays need none.
    baseline
        The group to compare the others with. By default one named like a control, or the first.
    covariates
        Columns to adjust for, such as batch,age.
    pair
        The column that names the subject or block within which samples are compared.
    contrast
        A comparison such as "B - A" or "(B + C)/2 - A". May be repeated.
    dye_effect
        For two colours, also fit each gene's preference for one dye.
    trend
        Let the prior variance depend on the level of expression.
    fdr
        The correction for many tests.
    between
        How to match the samples first. By default as for normalize, but logs stay as they are.
    """
    from exprlab.study.differences import find_differences

    with session(running) as run:
        result = find_differences(
            arrays.read(run, table, reading),
            group=group,
            baseline=baseline,
            covariates=split_list(covariates),
            pair=pair,
            contrasts=contrast,
            dye_effect=dye_effect,
            trend=trend,
            fdr=fdr,
            between=between,
            **arrays.options(run),
        )
        run.finish(result)

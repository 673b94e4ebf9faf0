"""``exprlab unmix``."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal, cast

from cyclopts import Parameter

import exprlab
from exprlab._data.options import DeclaredScale
from exprlab._runtime.errors import InputError
from exprlab._runtime.options import split_list, split_pair
from exprlab.cli.session import Running, session
from exprlab.io.tables.options import Reading

if TYPE_CHECKING:
    from exprlab import Expression


def command(
    table: Path,
    /,
    *,
    fractions: Path | None = None,
    signature: Path | None = None,
    markers: Path | None = None,
    types: Annotated[str | None, Parameter(metavar="K|auto")] = None,
    signature_scale: DeclaredScale | None = None,
    signature_samples: Path | None = None,
    pure: str | None = None,
    yields: Annotated[str | None, Parameter(metavar="TYPE=X,...")] = None,
    method: Literal["shrunken", "least-squares", "nnls", "huber", "huber-rlm"] = "shrunken",
    interval: Literal["moderated", "pooled", "bootstrap"] = "moderated",
    confidence: float = 0.9,
    refine: bool = False,
    candidates: Annotated[tuple[Path, ...], Parameter(show_default=False)] = (),
    group: str | None = None,
    baseline: str | None = None,
    plain_test: bool = False,
    reading: Reading,
    running: Running,
) -> None:
    """Split mixed samples into the fractions and pure profiles of their cell types.

    Say what is known with one of --fractions, --signature, --markers and --types.

    Parameters
    ----------
    table
        The mixtures, genes × samples. For logarithms, give --scale.
    fractions
        A row per sample and a column per type, summing to 1 or 100. Gives profiles.
    signature
        A row per gene and a column per type. Gives fractions.
    markers
        Genes that one type alone expresses, in columns gene and type. Gives both.
    types
        The number of types to discover, or auto. Gives both.
    signature_scale
        The scale of the signature. By default it is inferred.
    signature_samples
        With --pure, the sample sheet of the signature's columns.
    pure
        Average pure samples by this column of their sheet. They are the columns of --signature
        or, without one, the samples of the table that have a label.
    yields
        Each type's relative RNA per cell, to turn shares of signal into shares of cells.
    method
        How to estimate profiles. huber resists outliers; huber-rlm is the variant of R's MASS.
    interval
        How to estimate the intervals of profiles.
    confidence
        The intended coverage of the intervals.
    refine
        Treat --fractions as measured with error, and improve them.
    candidates
        Another table of fractions, to compare by cross-validation. May be repeated.
    group
        Test for differences within each type, between the groups in this column of --samples.
    baseline
        The group that the others are compared with. By default a control, or else the first.
    plain_test
        Test the values as they are, each gene with its own variance, as TOAST and csSAM do.
    """
    from exprlab.io.mixtures import read_fractions, read_markers

    if pure is not None and (fractions or markers or types):
        raise InputError(
            "--pure builds a signature, so it cannot go with --fractions, --markers or --types."
        )
    per_cell = _yields(yields)
    with session(running) as run:
        data = run.read(table, reading)
        result = exprlab.mixture.unmix(
            data,
            fractions=read_fractions(fractions) if fractions else None,
            signature=_signature(data, signature, signature_scale, signature_samples, pure),
            markers=read_markers(markers) if markers else None,
            types=cast("Literal['auto'] | None", types),
            method=method,
            interval=interval,
            confidence=confidence,
            refine=refine,
            candidates={str(path): read_fractions(path) for path in candidates},
            yields=per_cell,
            group=group,
            baseline=baseline,
            moderated=not plain_test,
            seed=running.seed,
        )
        run.finish(result)


def _signature(
    data: "Expression", path: Path | None, scale: str | None, sheet: Path | None, pure: str | None
) -> "Expression | None":
    if path is None and (scale or sheet):
        raise InputError("--signature-scale and --signature-samples need a --signature.")
    if path is not None and (sheet is None) != (pure is None):
        raise InputError(
            "To average the columns of --signature, give both --signature-samples, their sheet, "
            "and --pure, the column that names their types."
        )
    if path is None and pure is not None:
        from exprlab.normalize.scales import to_linear

        to_linear(data)  # An undeclared logarithm must ask for --scale, not --signature-scale.
    source = data if path is None else exprlab.read(path, samples=sheet, scale=scale)
    if pure is not None:
        return exprlab.mixture.build_signature(source, label=pure)
    return None if path is None else source


def _yields(text: str | None) -> dict[str, float]:
    pairs = [split_pair("yields", item) for item in split_list(text)]
    if len(dict(pairs)) < len(pairs):
        raise InputError(f"--yields names a type twice in '{text}'. Give each one number.")
    try:
        return {name: float(number) for name, number in pairs}
    except ValueError as error:
        raise InputError(f"--yields takes TYPE=NUMBER,TYPE=NUMBER, not '{text}'.") from error

"""``exprlab network infer``."""

from pathlib import Path
from typing import Literal

import exprlab
from exprlab.cli.session import Running, session
from exprlab.io.tables.options import Reading


def command(
    table: Path,
    /,
    *,
    method: Literal["bayes", "best-fit"] | None = None,
    max_inputs: int = 3,
    genes: Path | None = None,
    surrogates: int | None = None,
    binarize: Literal["two-means", "largest-gap", "first-gap"] = "two-means",
    regulators: Path | None = None,
    required: Path | None = None,
    forbidden: Path | None = None,
    weights: str | None = None,
    function_class: str = "all",
    max_error: float | None = None,
    max_ties: int | None = None,
    candidates: int | None = None,
    probabilistic: bool = False,
    reading: Reading,
    running: Running,
) -> None:
    """Infer who regulates whom from time courses, and compare the fit with chance.

    Parameters
    ----------
    table
        Time courses, as expression values or as 0 and 1.
    method
        How edges are ranked. By default best-fit for 0/1 data, and otherwise bayes.
    max_inputs
        The most regulators in one rule.
    genes
        A list of the genes to use.
    surrogates
        How many surrogate series to compare with; 0 skips them. By default 99, or 19 if slow.
    binarize
        How each gene's on/off threshold is found.
    regulators
        A list of the only genes that may regulate others.
    required
        A table of edges (regulator, target) that the rules must have.
    forbidden
        A table of edges (regulator, target) that the rules may not have.
    weights
        The column of the sample sheet that weighs examples.
    function_class
        Restrict rules to a class: forcing, nested, A2, a2, Ainf and so on.
    max_error
        Also list every function with at most this error; 0 lists the consistent ones.
    max_ties
        The most tied sets, or functions, to list per gene.
    candidates
        Screen each gene's regulators down to this many. By default only slow searches are.
    probabilistic
        Also learn a probabilistic network, and write network.pbn.
    """
    from exprlab._data.provenance import InputFile
    from exprlab.io.networks.boolean import read_edges

    with session(running) as run:
        result = exprlab.network.infer(
            run.read(table, reading),
            method=method,
            max_inputs=max_inputs,
            genes=genes and run.read_file(exprlab.io.read_list, genes),
            binarize=binarize,
            regulators=regulators and run.read_file(exprlab.io.read_list, regulators),
            required=read_edges(required) if required else (),
            forbidden=read_edges(forbidden) if forbidden else (),
            weights=weights,
            function_class=function_class,
            max_error=max_error,
            max_ties=max_ties,
            candidates=candidates,
            surrogates=surrogates,
            probabilistic=probabilistic,
            seed=running.seed,
        )
        run.files.extend(InputFile.of(path) for path in (required, forbidden) if path)
        run.finish(result)

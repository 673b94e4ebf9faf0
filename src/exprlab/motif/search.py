"""Motifs of an expression table: of a column, of a list of genes, or of clusters."""

from collections.abc import Iterable
from dataclasses import replace

import pandas as pd

from exprlab._data.convert import ExpressionLike, as_expression
from exprlab._runtime.errors import InputError, flag
from exprlab.motif.groups import SMALLEST_GROUP, enrich, enrich_joined
from exprlab.motif.matching import join
from exprlab.motif.matrix import KnownLike, as_known
from exprlab.motif.promoters import PromotersLike
from exprlab.motif.result import Motifs
from exprlab.motif.table import cluster, column_values, is_statistic, logged, statistic_table
from exprlab.motif.values import explain


def find(
    data: ExpressionLike,
    promoters: PromotersLike,
    /,
    *,
    column: str | None = None,
    baseline: str | None = None,
    genes: Iterable[str] | None = None,
    clusters: int | None = None,
    known: KnownLike = None,
    test_genes: Iterable[str] | None = None,
    length: int | None = None,
    seed: int = 0,
) -> Motifs:
    """Find the promoter motifs of a column, of a list of genes, or of expression clusters.

    This is `explain` or `enrich` applied to a table, with each motif's activity in its samples.

    Parameters
    ----------
    data
        The table. Values are brought to the log2 scale.
    promoters
        Upstream DNA by gene.
    column, baseline
        Explain this column of log ratios, or its difference from the baseline column.
    genes
        Find the motifs of these genes. With ``clusters``, cluster only these.
    clusters
        Group the standardised profiles by k-means, and find the motifs of each group.
    known, test_genes, length, seed
        As in `explain`.

    Examples
    --------
    >>> from exprlab.simulate.motifs import planted_promoters
    >>> promoters, sites = planted_promoters({"TGACTCA": 30}, n_genes=300, length=200)
    >>> table = pd.DataFrame({"early": -sites["TGACTCA"] / 2, "late": sites["TGACTCA"] * 1.5})
    >>> found = find(table, promoters, genes=table.query("late > 0").index)
    >>> (found.activity["activity"] > 0).tolist()
    [False, True]
    """
    if (column is None) == (genes is None and clusters is None):
        raise InputError(
            f"Give {flag('column')}, or else {flag('genes')} or {flag('clusters')}, to say what "
            "to explain."
        )
    if column is None and (baseline is not None or test_genes is not None):
        raise InputError(
            f"{flag('baseline')} and {flag('test_genes')} go with {flag('column')} only."
        )
    if isinstance(genes, str) or isinstance(test_genes, str):
        raise InputError("Give genes as a list of names. exprlab.io.read_list reads a file.")
    if isinstance(data, pd.DataFrame) and is_statistic(column) and baseline is None:
        data = statistic_table(data, str(column))
    data = as_expression(data)
    if column is not None:
        values, table = column_values(data, str(column), baseline)
        result = explain(
            values,
            promoters,
            data=table,
            known=known,
            test_genes=test_genes,
            length=length,
            seed=seed,
        )
    elif clusters is None:
        listed = pd.Series("the listed genes", list(genes if genes is not None else ()))
        result = enrich(listed, promoters, data=data, known=known, length=length)
    else:
        table, collection = logged(data), as_known(known)
        names = list(table.values.index)
        joined = join(names, promoters, length=length, source="the table", minimum=SMALLEST_GROUP)
        wanted, source = (names, "the table") if genes is None else (genes, "the list")
        _, places, matched = joined.locate(wanted, source=source, minimum=SMALLEST_GROUP)
        chosen = table.take_genes(table.values.index.isin(joined.names[places]))
        members = cluster(chosen, clusters, seed)
        steps = [matched, f"{len(members):,} standardised profiles were grouped by k-means."]
        result = enrich_joined(members, joined, table.noted(steps=steps), collection)
    parameters = {"column": column, "baseline": baseline, "clusters": clusters, "length": length}
    return replace(result, provenance=result.provenance.add(parameters=parameters, seed=seed))

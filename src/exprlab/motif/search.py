"""Motifs of an expression table: of a column, of a list of genes, or of clusters.

Clusters are made among the genes with a promoter, and each one's best-fitting genes are also tested
alone.
"""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import pandas as pd

from exprlab._data.convert import ExpressionLike, as_table
from exprlab._runtime.options import documented_by
from exprlab._sequence.matrix import KnownLike
from exprlab._sequence.promoters import PromotersLike
from exprlab.motif.groups import SMALLEST_GROUP, enrich_matched
from exprlab.motif.matching import match_promoters
from exprlab.motif.options import MotifOptions
from exprlab.motif.result import Motifs
from exprlab.motif.table import (
    cluster,
    column_values,
    in_order,
    is_statistic,
    logged,
    statistic_table,
)
from exprlab.motif.values import explain_values
from exprlab.normalize.options import Between


@documented_by(MotifOptions)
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
    between: Between | None = None,
    seed: int = 0,
) -> Motifs:
    """Find the promoter motifs of a column, of a list of genes, or of expression clusters.

    This is `explain` or `enrich` applied to a table, with each motif's activity in its samples.

    Parameters
    ----------
    data
        The table. Values are normalized, and brought to the log2 scale.
    promoters
        Upstream DNA by gene.

    Examples
    --------
    >>> from exprlab.simulate.motifs import planted_promoters
    >>> promoters, sites = planted_promoters({"TGACTCA": 30}, n_genes=300, length=200)
    >>> table = pd.DataFrame({"early": -sites["TGACTCA"] / 2, "late": sites["TGACTCA"] * 1.5})
    >>> found = find(table, promoters, genes=table.query("late > 0").index)
    >>> (found.activity["activity"] > 0).tolist()
    [False, True]
    """
    options = MotifOptions.of(locals())
    if isinstance(data, pd.DataFrame) and is_statistic(column) and baseline is None:
        data = statistic_table(data, str(column))
    if column is not None:
        values, logs = column_values(as_table(data), options)
        return explain_values(values, promoters, logs, options)
    table = (logs := logged(data, between)).data
    matched = match_promoters(
        table.genes, promoters, length=length, source="the table", minimum=SMALLEST_GROUP
    )
    wanted = table.values.index if options.genes is None else options.genes
    source = "the table" if genes is None else "the list"
    match = matched.locate(wanted, source=source, minimum=SMALLEST_GROUP)
    places, steps = np.unique(match.right), [match.step]
    if clusters is None:
        members = pd.DataFrame({"group": "the listed genes"}, places, dtype="category")
    else:
        profiles = matched.by_promoter(in_order(table).values).iloc[places]
        members = cluster(profiles, clusters, seed)
        steps.append(f"{len(members):,} standardised profiles were grouped by k-means.")
    return enrich_matched(members, matched, replace(logs, data=table.noted(steps=steps)), options)

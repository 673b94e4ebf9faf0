"""From rhythmic genes to what may drive them."""

from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

import exprlab
from exprlab._data.expression import Expression
from exprlab._data.facts import Modelled
from exprlab._data.result import Result
from exprlab._runtime.errors import InputError, flag, preview
from exprlab.rhythm import Rhythms
from exprlab.study.options import StudyOptions

if TYPE_CHECKING:
    from exprlab._sequence.matrix import KnownLike, KnownMotifs
    from exprlab.regulators import Regulators

NETWORK_GENES = 12
"""One for each twelfth of the cycle; the 4,096 states of such a network can all be followed."""
_MIN_NETWORK_GENES = 3
"""A convention: with fewer, a gene has no choice among other genes as its regulator."""
_OVERLAP = 1 / 3
"""A convention: loadings that correlate less share about a tenth of their variance at most."""
_SURE_MOTIF = 0.95
"""A new motif is tested on the data that it was found in, so it must be beyond doubt already."""
_PHASE_GROUPS = 6
"""About as many as the cell cycle has stages, with enough genes in each to show a motif."""


def spread_over_cycle(rhythms: Rhythms, count: int = NETWORK_GENES) -> pd.DataFrame:
    """Return the best rhythmic gene in each part of the cycle, then the next best, by peak time.

    Genes without gaps come first, since every gap costs a network two transitions.
    """
    called = _phased(rhythms)
    gaps = np.isnan(rhythms.data.matrix[called.index]).any(axis=1)
    called = called.iloc[np.argsort(gaps, kind="stable")]
    place = called.groupby((called["phase"] * count).astype(int)).cumcount()
    return called.iloc[np.argsort(place.to_numpy(), kind="stable")[:count]].sort_values("phase")


def infer_network(
    data: Expression, rhythms: Rhythms | None, regulators: "Regulators | None", plan: StudyOptions
) -> "exprlab.network.InferredNetwork":
    """Infer a network over the given genes, or else the active regulators, or rhythmic genes."""
    infer = partial(exprlab.network.infer, between=plan.between, seed=plan.seed)
    if plan.genes is not None:
        return infer(data, genes=plan.genes)
    if regulators is not None and has_network(regulators):
        return _network_of_regulators(regulators, _distinct(regulators), plan.seed)
    assert rhythms is not None
    chosen = spread_over_cycle(rhythms)
    if len(chosen) < _MIN_NETWORK_GENES:
        raise InputError(
            f"A network needs {_MIN_NETWORK_GENES} or more rhythmic genes, and there are "
            f"{len(chosen)}. Name its genes with {flag('genes')}."
        )
    step = (
        f"The network is over {len(chosen)} of the best rhythmic genes, spread over the cycle: "
        f"{preview(rhythms.names(chosen), NETWORK_GENES)}."
    )
    # A network keeps the table's order. In that of the peaks, its states show the cycle as a wave.
    places = pd.Index(chosen["gene"]).unique().get_indexer(data.values.index)
    data = data.take_genes(np.argsort(places, kind="stable"))
    return infer(
        data.noted(steps=[step]).recorded(Modelled("rhythmic genes")), genes=chosen["gene"].tolist()
    )


def has_network(found: "Regulators") -> bool:
    """Tell whether enough distinct factors are active to join them in a network."""
    return len(_distinct(found)) >= _MIN_NETWORK_GENES


def _distinct(found: "Regulators") -> list[str]:
    """Return the best active factors whose targets differ.

    Two readings of the same genes predict each other, and would pass for an edge.
    """
    names: list[str] = []
    for name in found.leaders["regulator"]:
        if len(names) < NETWORK_GENES and (found.overlap[name][names].abs() < _OVERLAP).all():
            names.append(name)
    return names


def _network_of_regulators(
    found: "Regulators", names: list[str], seed: int
) -> "exprlab.network.InferredNetwork":
    """Fit rules to the activities. The prior owes nothing to expression, so chance stays chance."""
    leaders = found.leaders.set_index("regulator").loc[names]
    # Without sites or regulons to judge by, inference gives an edge odds of 1 to n.
    odds = found.mutual.loc[names, names].rename_axis(columns="target") / len(names)
    prior = (odds / (1 + odds)).melt(value_name="probability", ignore_index=False).dropna()
    evidence = "Sites in their own promoters" if found.matrices else "Their regulons"
    step = (
        f"The network is over the activities of {len(names)} regulators with distinct targets: "
        f"{preview(leaders['label'], NETWORK_GENES)}. {evidence} gave each edge's prior."
    )
    activities = Expression(
        found.activities.loc[names],
        found.data.samples,
        leaders[["symbol"]],
        scale="log2",
        time_unit=found.data.time_unit,
        provenance=replace(found.provenance, parameters={}).add(
            steps=[step], facts=[Modelled("activities")]
        ),
        roles=found.data.roles,
    )
    # Averaging over targets removes the genes' own noise, and leaves the artefacts of the samples.
    return exprlab.network.infer(
        activities, prior=prior.reset_index(), shared_noise=True, between="none", seed=seed
    )


def with_new_motifs(known: "KnownLike", motifs: Result | None) -> "KnownMotifs":
    """Add the motifs that were surely found, and that resemble no known one."""
    from exprlab._sequence.matrix import as_known

    given = as_known(known)
    if not isinstance(motifs, exprlab.motif.Motifs):
        return given
    sure = motifs.table["motif"][motifs.table["probability"] >= _SURE_MOTIF].unique()
    found = (replace(motifs.matrices[name], name=name) for name in sure)
    new = [matrix for matrix in found if not given.stack.resembling(matrix).any()]
    if not new:
        return given
    step = (
        f"New motifs joined the known ones: {preview(matrix.name for matrix in new)}. They were "
        "found in these data, so their p-values are too small."
    )
    return replace(
        given,
        matrices=[*given.matrices, *new],
        provenance=given.provenance.add(steps=[step], facts=[Modelled("new motifs")]),
    )


def peak_groups(rhythms: Rhythms) -> pd.Series:
    """Label each rhythmic gene by the sixth of the cycle in which it peaks."""
    called = _phased(rhythms)
    period, unit = rhythms.shared_period, rhythms.data.time_unit
    edges = np.linspace(0, period or 1, _PHASE_GROUPS + 1)
    suffix = (f" {unit}" if unit else "") if period else " of the cycle"
    labels = [
        f"genes peaking at {edges[i]:.3g}–{edges[i + 1]:.3g}{suffix}" for i in range(_PHASE_GROUPS)
    ]
    codes = (called["phase"] * _PHASE_GROUPS).astype(int) % _PHASE_GROUPS
    return pd.Series(pd.Categorical.from_codes(codes, pd.Index(labels)), index=called["gene"])


def _phased(rhythms: Rhythms) -> pd.DataFrame:
    called = rhythms.rhythmic.dropna(subset="peak_time").drop_duplicates("gene")
    return called.assign(phase=called["peak_time"] / called["period"])

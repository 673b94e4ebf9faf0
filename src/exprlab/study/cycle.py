"""From rhythmic genes to what may drive them."""

from functools import partial

import numpy as np
import pandas as pd

import exprlab
from exprlab._data.expression import Expression
from exprlab._runtime.errors import InputError, flag, preview
from exprlab.rhythm import Rhythms
from exprlab.study.options import StudyOptions

NETWORK_GENES = 12
"""One for each twelfth of the cycle; the 4,096 states of such a network can all be followed."""
_MIN_NETWORK_GENES = 3
_PHASE_GROUPS = 6
"""About as many as the cell cycle has stages, with enough genes in each to show a motif."""


def require_rhythms(rhythms: Rhythms | None) -> Rhythms:
    """Refuse a stage that builds on rhythms if their test could not be made."""
    if rhythms is None:
        raise InputError("It builds on the rhythm test, which could not be made.")
    return rhythms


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
    data: Expression, rhythms: Rhythms | None, plan: StudyOptions
) -> "exprlab.network.InferredNetwork":
    """Infer a network over the given genes, or else over rhythmic genes around the cycle."""
    infer = partial(exprlab.network.infer, between=plan.between, seed=plan.seed)
    if plan.genes is not None:
        return infer(data, genes=plan.genes)
    rhythms = require_rhythms(rhythms)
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
    return infer(data.noted(steps=[step]), genes=chosen["gene"].tolist())


def peak_groups(rhythms: Rhythms) -> pd.Series:
    """Label each rhythmic gene by the sixth of the cycle in which it peaks."""
    called = _phased(rhythms)
    if called.empty:
        raise InputError("No gene is rhythmic, so there are no genes to group by peak time.")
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

"""Which differences in expression follow from the groups' composition alone?

The fractions join each gene's model as covariates. Its slopes on them are learned within the
groups; times the groups' difference in fractions, they give the change that composition predicts.
A gene is not called explained merely because the covariates cost it its significance: that
prediction must itself be significant, and make up most of the change.

If samples are few, only the types that differ most are used.
"""

from dataclasses import replace

import numpy as np
import pandas as pd

from exprlab._runtime.arrays import Floats
from exprlab._stats.averages import row_means
from exprlab._stats.fdr import adjust
from exprlab._stats.gene_tests import LinearModel, fit_and_moderate
from exprlab._stats.projection import decompose, less_fit
from exprlab.mixture.fraction_tests import FDR

EXPLAINED, NOT_EXPLAINED, UNCLEAR = "explained", "not explained", "unclear"

_SLIGHT = 0.25
"""A convention. Errors in the fractions leave a part of any change, which is significant in a
large study, so a remainder below this share does not count."""


def explain_by_composition(
    values: Floats,
    model: LinearModel,
    tests: pd.DataFrame,
    fractions: pd.DataFrame,
    fraction_tests: pd.DataFrame,
) -> pd.DataFrame:
    """Return ``composition`` and ``composition_share``, blank for the genes that do not differ.

    ``values`` are the log2 values that gave ``tests``, which lists all genes for each contrast of
    ``model`` in turn. ``fractions`` has a row for each sample.
    """
    n_contrasts = len(model.contrasts)
    changes, q_values = (
        tests[name].to_numpy().reshape(n_contrasts, -1) for name in ("log2_fold_change", "q_value")
    )
    differs = q_values < FDR
    verdicts, shares = np.full(differs.shape, None), np.full(differs.shape, np.nan)
    verdicts[differs] = UNCLEAR
    ranked = fraction_tests.sort_values("p_value", kind="stable")["type"].unique()
    terms = _leading_types(fractions[ranked].fillna(fractions.mean()).to_numpy(), model.design)
    if differs.any() and terms.size:
        moves = model.contrasts @ decompose(model.design)[1] @ terms
        contrasts = np.block([[model.contrasts, 0 * moves], [0 * model.contrasts, moves]])
        # Groups of exactly one composition leave nothing to test.
        moved = np.abs(moves).max(axis=1) > 1e-9
        contrasts[n_contrasts:, -1] += ~moved
        joint = replace(model, design=np.hstack([model.design, terms]), contrasts=contrasts)
        usable = np.isfinite(q_values).sum(axis=0) > 0
        fits = fit_and_moderate(values, joint, levels=row_means(values), usable=usable)
        for k, called in enumerate(differs):
            share = 1 - fits.fit.estimates[called, k] / changes[k, called]
            remains = adjust(fits.test(k).p_value[called]) < FDR
            predicted = moved[k] & (fits.test(n_contrasts + k).p_value[called] < FDR)
            explained = predicted & (share > 0.5) & (~remains | (np.abs(share - 1) < _SLIGHT))
            shares[k, called] = share
            verdicts[k, called] = np.select(
                [explained, remains], [EXPLAINED, NOT_EXPLAINED], UNCLEAR
            )
    composition = pd.Series(verdicts.ravel(), tests.index, dtype=str)
    return composition.to_frame("composition").assign(composition_share=shares.ravel())


def _leading_types(fractions: Floats, design: Floats) -> Floats:
    """Take the types in turn that add to the design, until they use a third of its residuals."""
    most = (len(design) - decompose(design)[0].shape[1] + 1) // 3
    terms = np.empty((len(design), 0))
    for column in (fractions - fractions.mean(axis=0)).T:
        new = less_fit(column[:, None], np.hstack([design, terms]))
        if terms.shape[1] < most and np.linalg.norm(new) > 1e-6:
            terms = np.column_stack([terms, column / column.std()])
    return terms


def composition_findings(genes: pd.DataFrame) -> list[str]:
    """Count the verdicts."""
    if genes.empty:
        return []
    counts = genes["composition"].value_counts()
    yes, no, unclear = (counts.get(name, 0) for name in (EXPLAINED, NOT_EXPLAINED, UNCLEAR))
    if len(genes) == 1:
        gene, verdict = genes.get("symbol", genes["gene"]).iloc[0], counts.index[0]
        return [f"Only {gene} differs; by composition alone, its change is {verdict}."]
    what = "differences in genes" if genes["comparison"].nunique() > 1 else "genes that differ"
    return [
        f"Composition alone explains {yes:,} of the {len(genes):,} {what}; {no:,} differ beyond "
        f"it, and {unclear:,} are unclear."
    ]

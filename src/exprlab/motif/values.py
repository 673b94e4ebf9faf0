"""Motifs that explain a value per gene.

For held-out R², promoters that overlap or are alike are kept on one side of the split. Predictions
come from a ridge regression that shrinks each candidate by its probability.
"""

from collections.abc import Iterable
from functools import partial

import numpy as np
import pandas as pd

from exprlab._data.convert import ExpressionLike
from exprlab._data.provenance import Provenance
from exprlab._prepare.pipeline import Prepared
from exprlab._runtime.arrays import Bools, Floats
from exprlab._runtime.errors import InputError, flag, preview
from exprlab._runtime.options import documented_by
from exprlab._runtime.parallel import generator
from exprlab._sequence.matrix import KnownLike, as_known
from exprlab._sequence.promoters import PromotersLike
from exprlab.motif.discovery import MIN_GENES, Motif, Predictor, discover
from exprlab.motif.matching import Matched, match_promoters
from exprlab.motif.options import ExplainOptions, RegressionOptions
from exprlab.motif.promoter_set import held_out_split
from exprlab.motif.result import LIKELY, HeldOut, Motifs
from exprlab.motif.table import logged
from exprlab.motif.tabulation import Scored, fit_effects, score
from exprlab.normalize.options import Between

TEST_SHARE = 1 / 3
"""A convention: holding out more genes sharpens the test, but leaves fewer to find motifs in."""
_FEWEST_TESTED = 10
"""A convention: a test on fewer genes could confirm next to nothing."""
_WILD = 25
"""Values this many times the range of the middle 96% from the median are taken for mistakes."""


@documented_by(ExplainOptions)
def explain(
    values: pd.Series,
    promoters: PromotersLike,
    /,
    *,
    data: ExpressionLike | None = None,
    known: KnownLike = None,
    test_genes: Iterable[str] | None = None,
    length: int | None = None,
    between: Between | None = None,
    seed: int = 0,
) -> Motifs:
    """Find the promoter motifs that explain a value per gene, such as a log fold change.

    Words, spaced pairs, matrices refined from them and known matrices compete in a Bayesian
    regression on all genes, and are also tested in the top and bottom genes. Effects are taken to
    add up, and genes to be independent unless their promoters share DNA. REDUCE and Motif
    Regressor answer the same question; no R package does the whole of it.

    Parameters
    ----------
    values
        By gene. Missing ones are left out, and those of a repeated gene are averaged.
    promoters
        Upstream DNA by gene.

    Examples
    --------
    >>> from exprlab.simulate.motifs import planted_promoters
    >>> promoters, sites = planted_promoters({"TGACTCA": 60}, n_genes=300, length=200)
    >>> explain(sites["TGACTCA"] + np.sin(np.arange(300)) / 3, promoters).table["consensus"][0]
    'TGACTCA'
    """
    options = ExplainOptions.of(locals())
    if not isinstance(values, pd.Series):
        raise InputError(f"Expected a Series of values by gene, not {type(values).__name__}.")
    return explain_values(
        values, promoters, None if data is None else logged(data, between), options
    )


def explain_values(
    values: pd.Series, promoters: PromotersLike, logs: Prepared | None, options: RegressionOptions
) -> Motifs:
    """Do the work of `explain`, with a table that is already prepared."""
    collection, test_genes, seed = as_known(options.known), options.test_genes, options.seed
    subject = "the values" if values.name is None else str(values.name)
    values, tamed = _without_wild(_numeric(values))
    genes = logs.data.genes if logs else pd.DataFrame()
    genes = genes.reindex(genes.index.union(values.index))
    matched = match_promoters(
        genes, promoters, length=options.length, source="the table", minimum=MIN_GENES
    )
    match = matched.locate(values.index, source="the column", minimum=MIN_GENES)
    y = matched.by_promoter(values.to_frame(), match).to_numpy()[:, 0]
    test, record = _test_set(matched, np.isfinite(y), test_genes, seed)
    training = np.isfinite(y) & ~test
    used = np.isfinite(y) if test_genes is None else training
    search = partial(discover, collection=collection, longest=matched.promoters.dna.longest)
    found, predictor = search(matched.promoters.take(used), y[used], seed=(seed, 1))
    if test_genes is None and test.any():
        part = matched.promoters.take(training)
        predictor = search(part, y[training], seed=(seed, 2), listed=False)[1]
    seen = np.where(used, y, np.nan)
    scored = score(matched, found, collection, [seen] * len(found.motifs))
    effects = _effects(scored, seen)
    response = np.outer(y - np.nanmedian(y), _directions(found.motifs, effects["effect"]))
    unsettled = (
        f"The sampler's runs disagree, so the probabilities are rough. Try another {flag('seed')}."
    )
    provenance = (logs.data.provenance if logs else Provenance()).merge(
        matched.provenance.add(steps=[match.step]), collection.provenance, tamed, record
    )
    return Motifs(
        **scored.fields(effects, logs),
        targets=scored.targets(response, pd.Series(y, name="value")),
        held_out=_check(matched, predictor, y, training, test) if test.any() else None,
        subject=subject,
        n_genes=int(used.sum()),
        provenance=provenance.add(warnings=[] if found.agreed else [unsettled]).with_options(
            options
        ),
    )


def _numeric(values: pd.Series) -> pd.Series:
    if not pd.api.types.is_numeric_dtype(values):
        raise InputError("The values must be numbers. For labels, use exprlab.motif.enrich.")
    given = pd.Series(values.to_numpy(dtype=float, na_value=np.nan), values.index.astype(str))
    numbers: pd.Series = given[np.isfinite(given)].groupby(level=0).mean()
    if len(numbers) < MIN_GENES or numbers.nunique() < 2:
        raise InputError(
            f"Finding motifs needs values that vary in at least {MIN_GENES} genes, but there are "
            f"{len(numbers)} values, {numbers.nunique()} of them distinct. Choose another column."
        )
    return numbers


def _without_wild(values: pd.Series) -> tuple[pd.Series, Provenance]:
    """One slip of the keyboard would otherwise decide every least-squares effect."""
    low, high = values.quantile([0.02, 0.98])
    wild = values.index[(values - values.median()).abs() > _WILD * (high - low)]
    if high == low or wild.empty:
        return values, Provenance()
    warning = f"Values far beyond all the others were left out: {preview(wild)}. Check them."
    return values.drop(wild), Provenance(warnings=(warning,))


def _test_set(
    matched: Matched, valued: Bools, genes: Iterable[str] | None, seed: int
) -> tuple[Bools, Provenance]:
    test, promoters = np.zeros(len(valued), dtype=bool), matched.promoters
    if genes is None:
        test[valued] = held_out_split(promoters.families[valued], TEST_SHARE, generator((seed, 0)))
        if test.sum() < _FEWEST_TESTED or len(set(promoters.copies[valued & ~test])) < MIN_GENES:
            warning = "There are too few unrelated promoters to split, so there is no held-out R²."
            return np.zeros_like(test), Provenance(warnings=(warning,))
        step = (
            f"For held-out R², discovery was repeated without {test.sum():,} random test genes. "
            "Promoters that share DNA stayed on one side."
        )
        return test, Provenance(steps=(step,))
    if not (genes := list(genes)):
        return test, Provenance()
    match = matched.locate(genes, source="the test list", minimum=_FEWEST_TESTED)
    test[match.right] = True
    test &= valued
    if test.sum() < _FEWEST_TESTED or (valued & ~test).sum() < MIN_GENES:
        raise InputError(
            f"Of the genes with a value and a promoter, {flag('test_genes')} holds {test.sum():,} "
            f"and leaves {(valued & ~test).sum():,}. It must hold {_FEWEST_TESTED} and leave "
            f"{MIN_GENES}."
        )
    related = np.isin(promoters.families[test], promoters.families[valued & ~test]).mean()
    warning = (
        f"{related:.0%} of the test genes share promoter DNA with a training gene, which may "
        "flatter held-out R². Split by chromosome, or leave the split to exprlab."
    )
    steps = (match.step, "The test genes were used for held-out R² only, not to find motifs.")
    return test, Provenance(steps=steps, warnings=(warning,) if related > 0.2 else ())


def _effects(scored: Scored, values: Floats) -> dict[str, Floats]:
    """Fit the likely motifs together, and each of the others on top of them."""
    n_likely, covariates = scored.n_likely, scored.covariates
    effects, errors = np.empty((2, scored.scores.shape[1]))
    effects[:n_likely], errors[:n_likely] = fit_effects(
        scored.scores[:, :n_likely], covariates, values
    )
    for i in range(n_likely, len(effects)):
        effect, error = fit_effects(scored.scores[:, [*range(n_likely), i]], covariates, values)
        effects[i], errors[i] = effect[-1], error[-1]
    return {"effect": effects, "standard_error": errors}


def _directions(motifs: list[Motif], effects: Floats) -> Floats:
    """A small regulon's effect over all genes may have either sign, so its set decides."""
    directions: Floats = np.sign(effects)
    for i, motif in enumerate(motifs):
        if motif.enriched and motif.in_set > LIKELY >= motif.in_regression:
            directions[i] = 1 if motif.enriched.ranking.label == "top" else -1
    return directions


def _check(
    matched: Matched, predictor: Predictor, y: Floats, training: Bools, test: Bools
) -> HeldOut:
    predictions = predictor.predict(matched.promoters.take(test))
    total = max(((y[test] - y[training].mean()) ** 2).sum(), 1e-300)
    r2, plain = (float(1 - ((y[test] - guess) ** 2).sum() / total) for guess in predictions)
    table = pd.DataFrame(
        {"gene": matched.names[test], "value": y[test], "predicted": predictions[0]}
    )
    return HeldOut(r2, plain, int(training.sum()), matched.index.with_symbols(table))

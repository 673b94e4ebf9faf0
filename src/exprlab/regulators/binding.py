"""Which genes each factor may regulate, before expression is seen: by motifs or by regulons."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, TypeAlias

import numpy as np
import pandas as pd

from exprlab._data.cells import as_text
from exprlab._data.genes import GeneIndex, GeneSets, Match
from exprlab._data.names import plain_name
from exprlab._data.provenance import Provenance
from exprlab._runtime.arrays import Bools, Floats, Ints
from exprlab._runtime.errors import InputError, flag, preview

if TYPE_CHECKING:
    from exprlab._sequence.dna import Dna
    from exprlab._sequence.matrix import KnownLike, Matrix
    from exprlab._sequence.promoters import PromotersLike

SOURCE_COLUMNS, WEIGHT_COLUMNS = ("source", "regulator", "tf"), ("weight", "mor")
SIGN_COLUMNS = ("mor", "sign", "mode", "is_inhibition", "is_stimulation")
MIN_TARGETS = 5
"""A convention. The mean of fewer genes tells more about them than about their factor."""
MIN_GENES = 30
"""A convention: fewer genes are too few to compare a factor's targets with the rest."""
MAX_PAIRS, MAX_FACTORS = 100_000_000, 5_000
_FEW_MATCHED = 0.25
"""A convention for a warning: so small an overlap suggests different kinds of identifier."""
_FLOOR = 0.05
"""Added to a mean likelihood ratio before its log, so that bad matches count as equally bad.
On yeast, 0.001 to 0.3 ranked targets alike."""
_SATURATED = 4.0
"""In standard deviations. On yeast, a still better site made a target no likelier."""
SLOPE, _INTERCEPT = 1.0, -6.1
"""Log odds of an edge from its evidence: a logistic fit to ChIP, on five yeast series."""


@dataclass(frozen=True, eq=False)
class Regulons:
    """Known edges (``source``, ``target`` and perhaps ``weight``), and the file they came from."""

    edges: pd.DataFrame
    provenance: Provenance = field(default_factory=Provenance)


RegulonsLike: TypeAlias = Regulons | pd.DataFrame | GeneSets | Mapping[str, Sequence[str]]


def as_regulons(given: RegulonsLike) -> Regulons:
    """Accept a table of edges, or each factor's targets by its name."""
    if isinstance(given, GeneSets):
        return Regulons(as_regulons(given.members).edges, given.provenance)
    if isinstance(given, Mapping):
        pairs = [(source, target) for source, targets in given.items() for target in targets]
        given = pd.DataFrame(pairs, columns=["source", "target"])
    regulons = Regulons(given) if isinstance(given, pd.DataFrame) else given
    if not isinstance(regulons, Regulons):
        raise InputError(
            f"{flag('regulons')} takes a DataFrame or a mapping from factor to targets. Read a "
            "file with exprlab.io.read_regulons."
        )
    columns = {plain_name(name): column for name, column in regulons.edges.items()}
    source, target, weight = (
        next((columns[name] for name in names if name in columns), None)
        for names in (SOURCE_COLUMNS, ("target",), WEIGHT_COLUMNS)
    )
    if source is None or target is None:
        raise InputError(
            "Regulons need the columns 'source' and 'target', but have: "
            f"{preview(regulons.edges.columns)}."
        )
    edges = as_text(pd.DataFrame({"source": source, "target": target}))
    if weight is not None:
        edges["weight"] = pd.to_numeric(weight, errors="coerce").to_numpy(float)
        if (bad := ~np.isfinite(edges["weight"])).any():
            first = edges[bad].iloc[0]
            raise InputError(
                f"The edge from {first['source']} to {first['target']} has no number for its "
                "weight. Give 1 for activation and -1 for repression."
            )
    if (represses := _represses(columns, len(edges))).any():
        weights = edges["weight"].to_numpy() if "weight" in edges else np.ones(len(edges))
        edges["weight"] = np.where(represses, -np.abs(weights), weights)
    return Regulons(edges.dropna(), regulons.provenance)


def _represses(columns: Mapping[str, pd.Series], n_edges: int) -> Bools:
    """Read repression from the columns of signs. As in CollecTRI, any other edge activates."""

    def says(name: str, pattern: str) -> Bools:
        if (column := columns.get(plain_name(name))) is None:
            return np.zeros(n_edges, dtype=bool)
        return column.astype(str).str.match(pattern, case=False, na=False).to_numpy(dtype=bool)

    *signs, inhibition, stimulation = SIGN_COLUMNS
    negative = [says(name, "[-−]|repress|inhibit") for name in signs]
    only_inhibits = says(inhibition, "1|true") & ~says(stimulation, "1|true")
    return np.asarray(np.any([*negative, only_inhibits], axis=0))


@dataclass(frozen=True, eq=False, kw_only=True)
class Binding:
    """What is known of genes × factors.

    Attributes
    ----------
    rows
        The table's rows that the arrays describe, in the order of their names.
    factors
        ``regulator``, ``symbol``, and the ``row`` of the factor's own gene, or -1.
    loadings
        How far a unit of activity is expected to move each gene.
    log_odds
        Of each edge.
    mutual
        Factors × factors: the log odds that the column regulates the row's own gene, or NaN.
    signed
        Whether the signs of the loadings tell activation from repression.
    matrices, dna
        With motifs: each factor's matrices, and the promoter of each of the ``rows``.
    """

    rows: Ints
    factors: pd.DataFrame
    loadings: Floats
    log_odds: Floats
    mutual: Floats
    provenance: Provenance
    signed: bool = False
    matrices: "Sequence[Sequence[Matrix]]" = ()
    dna: "Dna | None" = None

    @cached_property
    def overlap(self) -> Floats:
        """Factors × factors: the correlation of their loadings."""
        scaled = standardized(self.loadings)
        return scaled.T @ scaled / len(scaled)


def from_regulons(given: RegulonsLike, genes: GeneIndex, usable: Bools) -> Binding:
    """Take a listed edge to be as likely as not, and half as many real ones to be unlisted."""
    regulons = as_regulons(given)
    edges, rows = regulons.edges, _by_name(genes, np.flatnonzero(usable))
    codes, targets = pd.factorize(edges["target"], sort=True)
    sources = ("the regulons", "the table")
    match = genes.find(targets, sources=sources, minimum=MIN_TARGETS, what="targets")
    places = pd.Index(rows).get_indexer(pd.Index(match.every_right))
    found = pd.DataFrame({"code": match.every_left, "place": places})[places >= 0]
    pairs = edges.assign(code=codes, weight=edges.get("weight", 1.0)).merge(found, on="code")
    sizes = pairs[pairs["weight"] != 0].groupby("source")["target"].nunique()
    names = sizes.index[sizes >= MIN_TARGETS]
    if names.empty or len(rows) < MIN_GENES:
        raise InputError(
            f"The table needs {MIN_GENES} genes that vary, with {MIN_TARGETS} targets of some "
            f"factor among them. It has {len(rows):,}. {_overlap(match, genes, sources)}"
        )
    factors, columns, own = _name_factors(names, genes, None)
    _require_room(len(rows), len(factors))
    pairs = pairs.assign(column=pairs["source"].map(dict(zip(names, columns, strict=True))))
    weights = pairs.groupby(["place", "column"])["weight"].mean()
    loadings = np.zeros((len(rows), len(factors)))
    at = (weights.index.get_level_values(level).to_numpy(np.int64) for level in (0, 1))
    loadings[tuple(at)] = weights
    listed = loadings != 0
    step = (
        f"{match.step} {len(factors):,} of {edges['source'].nunique():,} factors have "
        f"{MIN_TARGETS} or more targets among the analysed genes, and were tested."
    )
    few = len(match.left) < _FEW_MATCHED * min(len(targets), len(genes.identifiers))
    warnings = [f"Only {_overlap(match, genes, sources)}"] if few else []
    unlisted = np.log(0.25 * np.maximum(listed.sum(axis=0), 1) / len(rows))
    mutual = np.tile(unlisted, (len(factors), 1))
    ends = np.array([names.get_indexer(pd.Index(edges[end])) for end in ("target", "source")])
    mutual[tuple(columns[ends[:, (ends >= 0).all(axis=0)]])] = 0
    return Binding(
        rows=rows,
        factors=factors,
        loadings=loadings,
        log_odds=np.where(listed, 0, unlisted),
        mutual=mutual,
        signed="weight" in edges,
        provenance=regulons.provenance.add(steps=[step, own.step], warnings=warnings),
    )


def from_motifs(
    promoters: "PromotersLike",
    known: "KnownLike",
    length: int | None,
    genes: GeneIndex,
    usable: Bools,
) -> Binding:
    """Score each promoter by its log affinity, beyond what its GC share and length predict.

    A matrix such as ``FOS::JUN`` counts for both factors, and a factor's matrices are averaged.
    """
    from exprlab._sequence import promoters as upstream
    from exprlab._sequence.dna import Dna
    from exprlab._sequence.matrix import as_known
    from exprlab.regulators.affinity import affinities

    given, collection = upstream.usable(upstream.as_promoters(promoters), length), as_known(known)
    if not collection.matrices:
        raise InputError(f"{flag('known')} holds no matrices.")
    named = pd.Index(list(given.sequences))
    index = GeneIndex(named, pd.DataFrame(dict(given.aliases), named, dtype=object))
    match = index.find(genes, sources=("the table", "the promoters"), minimum=MIN_GENES)
    rows = _by_name(genes, match.left[usable[match.left]])
    if len(rows) < MIN_GENES:
        raise InputError(f"Only {len(rows)} genes with a promoter vary; {MIN_GENES} must.")

    parts = [(part, i) for i, m in enumerate(collection.matrices) for part in m.name.split("::")]
    codes, names = pd.factorize(pd.Index([part for part, _ in parts]), sort=True)
    factors, columns, own = _name_factors(names, genes, index)
    _require_room(len(rows), len(factors), len(collection.matrices))
    members: list[list[int]] = [[] for _ in range(len(factors))]
    for column, (_, number) in zip(columns[codes], parts, strict=True):
        members[column].append(number)

    # The factors' own promoters come last, since the table need not have their genes.
    itself = index.find(
        GeneIndex(factors["regulator"], factors[["symbol"]]), sources=("", ""), minimum=0
    )
    texts, places = list(given.sequences.values()), match.right[np.searchsorted(match.left, rows)]
    dna = Dna.of(texts[place] for place in [*places, *itself.right])
    counts = dna.composition()
    bases = counts.sum(axis=1)
    gc = counts[:, 1:3].sum(axis=1) / bases
    logs = np.log(affinities(dna, collection.matrices) / (2 * bases[:, None]) + _FLOOR)
    covariates = np.column_stack([np.ones(len(gc)), gc, gc**2, np.log(bases)])
    logs -= covariates @ (np.linalg.pinv(covariates, rtol=1e-9) @ logs)
    logs = standardized(logs)
    evidence = standardized(np.column_stack([logs[:, own].mean(axis=1) for own in members]))
    log_odds = _INTERCEPT + SLOPE * np.minimum(evidence, _SATURATED)
    mutual = np.full((len(factors), len(factors)), np.nan)
    mutual[itself.left] = log_odds[len(rows) :]

    warnings = []
    if len(match.left) < 0.5 * min(len(named), len(genes.identifiers)):
        warnings.append(f"Only {_overlap(match, index, ('the table', 'the promoters'))}")
    if len(own.left) < _FEW_MATCHED * len(names):
        warnings.append(f"Only {_overlap(own, genes, ('the known motifs', 'the table'))}")
    record = given.provenance.merge(collection.provenance).add(facts=collection.provenance.facts)
    return Binding(
        rows=rows,
        factors=factors,
        loadings=np.maximum(evidence[: len(rows)], 0),
        log_odds=log_odds[: len(rows)],
        mutual=mutual,
        matrices=[[collection.matrices[number] for number in own] for own in members],
        dna=dna,
        provenance=record.add(steps=[match.step, own.step], warnings=warnings),
    )


def standardized(columns: Floats) -> Floats:
    """Give each column mean 0 and variance 1. A constant one becomes 0."""
    centred: Floats = columns - columns.mean(axis=0)
    spread = np.sqrt(np.einsum("ij,ij->j", centred, centred) / len(centred))
    centred /= np.where(spread > 1e-6, spread, np.inf)
    return centred


def _name_factors(
    names: pd.Index, genes: GeneIndex, promoters: GeneIndex | None
) -> tuple[pd.DataFrame, Ints, Match]:
    """Name factors as the table does, or else as the promoters do. Two names may be one gene's.

    Returns the factors, each name's place among them, and the names' match with the table.
    """
    sources = ("the known motifs" if promoters else "the regulons", "the table")
    labels = names.to_numpy(dtype=object, copy=True)
    if promoters is not None:
        match = promoters.find(names, sources=sources, minimum=0)
        labels[match.left] = np.array(promoters.identifiers, dtype=object)[match.right]
    both = GeneIndex(names, pd.DataFrame({"promoter": labels}))
    own = genes.find(both, sources=sources, minimum=0, what="factors")
    symbols, rows = names.to_numpy(dtype=object, copy=True), np.full(len(names), -1)
    identifiers = np.array(genes.identifiers, dtype=object)
    for match in (genes.find(labels, sources=sources, minimum=0), own):
        # Of several probes, the first by name stands for the gene, whatever the order of rows.
        order = np.argsort(identifiers[match.every_right])[::-1]
        rows[match.every_left[order]] = match.every_right[order]
    found = np.flatnonzero(rows >= 0)
    labels[found] = identifiers[rows[found]]
    stated = genes.symbols.to_numpy(dtype=object)[rows[found]]
    symbols[found] = np.where(stated != labels[found], stated, symbols[found])
    _, first, columns = np.unique(labels, return_index=True, return_inverse=True)
    factors = {"regulator": labels[first], "symbol": symbols[first], "row": rows[first]}
    return pd.DataFrame(factors).astype({"regulator": str, "symbol": str}), columns, own


def _by_name(genes: GeneIndex, rows: Ints) -> Ints:
    return rows[np.argsort(np.array(genes.identifiers, dtype=object)[rows])]


def _overlap(match: Match, index: GeneIndex, sources: tuple[str, str]) -> str:
    return (
        f"{match.step} Left over in {sources[0]}: {preview(match.missing, 4)}. In {sources[1]}: "
        f"{preview(index.identifiers, 4)}. Check that both are of one organism, and use one kind "
        "of identifier."
    )


def _require_room(n_genes: int, n_factors: int, n_matrices: int = 0) -> None:
    if n_factors > MAX_FACTORS or n_genes * max(n_factors, n_matrices) > MAX_PAIRS:
        raise InputError(
            f"{n_genes:,} genes and {max(n_factors, n_matrices):,} factors or matrices are past "
            f"the limit of {MAX_FACTORS:,} factors and {MAX_PAIRS:,} pairs. Give those of your "
            "organism."
        )

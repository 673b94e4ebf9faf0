"""What unmixing returns."""

from dataclasses import dataclass, field
from typing import Any, Literal, TypeAlias

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from exprlab._data.expression import Expression
from exprlab._data.result import Result
from exprlab._data.status import OK
from exprlab._runtime.arrays import Floats
from exprlab._runtime.errors import preview
from exprlab.mixture.composition import EXPLAINED, composition_findings
from exprlab.mixture.fraction_tests import FDR, fraction_findings

Known: TypeAlias = Literal["fractions", "signature", "markers", "nothing"]

GIVEN = "as given"
"""The name of the user's own set of types, among the candidates."""
OTHER = "other"
"""The part of a sample that a signature does not explain."""

_UNEQUAL = 1.5
"""Samples differ in how much is explained beyond this ratio. Those of blood stayed within it."""
_SIZEABLE = 0.05
"""A convention. Groups that differ by less of the explained part may do so by normalization."""


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Unmixing(Result):
    """The cell types in mixed samples. Tables that an analysis does not make are empty.

    Attributes
    ----------
    known
        What the analysis started from.
    fractions
        Samples × types; each row sums to one. It is the main ``table``.
    absolute
        With a signature, samples × types and ``other``: shares of the whole sample.
    lineages
        With a signature, sums of the types that cannot be told apart: ``sample``, ``lineage``,
        ``estimate``, ``lower``, ``upper`` and ``status``.
    profiles
        Genes × types, linear. With a signature, the part of it that was used.
    intervals
        A row for each estimate: ``quantity`` (``fraction`` or ``profile``), ``sample``, ``gene``,
        ``type``, ``estimate``, ``lower``, ``upper`` and ``status``.
    mixtures
        The linear values, a row for each row of ``profiles``.
    fit
        With a signature, per sample: ``r_squared``, ``scale``, ``n_foreign_genes``, ``status``,
        ``mismatch`` and ``n_genes``.
    similarity
        With a signature, the weighted cosine of each pair of types.
    selection
        The leave-one-out ``error`` of each ``candidate`` set or number of types.
    anchors
        The genes that gave each type's fractions, if these came from markers or from nothing.
    measured
        The fractions before refinement.
    differences
        Tests within each type, the smallest p-value first.
    fraction_tests
        Whether each type's fraction differs between the groups, which ``labels`` gives.
    composition
        The genes that differ between the groups, and whether composition alone explains them.
    tested
        The log2 values of the mixtures in which genes were compared between the groups.
    """

    command = "unmix"

    known: Known
    fractions: pd.DataFrame
    profiles: pd.DataFrame
    intervals: pd.DataFrame
    mixtures: Expression
    absolute: pd.DataFrame = field(default_factory=pd.DataFrame)
    lineages: pd.DataFrame = field(default_factory=pd.DataFrame)
    fit: pd.DataFrame = field(default_factory=pd.DataFrame)
    similarity: pd.DataFrame = field(default_factory=pd.DataFrame)
    selection: pd.DataFrame = field(default_factory=pd.DataFrame)
    anchors: pd.DataFrame = field(default_factory=pd.DataFrame)
    measured: pd.DataFrame = field(default_factory=pd.DataFrame)
    differences: pd.DataFrame = field(default_factory=pd.DataFrame)
    fraction_tests: pd.DataFrame = field(default_factory=pd.DataFrame)
    composition: pd.DataFrame = field(default_factory=pd.DataFrame)
    labels: pd.Series = field(default_factory=pd.Series)
    tested: Expression | None = None

    def bounds(self, quantity: Literal["fraction", "profile"]) -> tuple[pd.DataFrame, pd.DataFrame]:
        """Return lower and upper ends, shaped like the estimates; NaN for what was given."""
        like = self.fractions if quantity == "fraction" else self.profiles
        rows = self.intervals[self.intervals["quantity"] == quantity]
        if rows.empty:
            return like * np.nan, like * np.nan
        lower, upper = (
            pd.DataFrame(rows[end].to_numpy().reshape(like.shape), like.index, like.columns)
            for end in ("lower", "upper")
        )
        return lower, upper

    def tables(self) -> dict[str, pd.DataFrame]:
        with_symbols = self.mixtures.gene_index.with_symbols
        tables = {
            "fractions": self.fractions.reset_index(),
            "absolute": self.absolute.reset_index(),
            "lineages": self.lineages,
            "profiles": with_symbols(self.profiles.reset_index()),
            "intervals": self.intervals if len(self.fit) else with_symbols(self.intervals),
            "fit": self.fit.reset_index(),
            "selection": self.selection,
            "anchors": self.anchors,
            "differences": self.differences,
            "fraction_tests": self.fraction_tests,
            "composition": self.composition,
        }
        return {name: table for name, table in tables.items() if len(table)}

    def by_sample(self) -> list[pd.DataFrame]:
        """Return the fractions under the types' names, and all else under longer ones."""
        lower, upper = (end.dropna(how="all") for end in self.bounds("fraction"))
        parts = (
            self.fractions,
            lower.add_suffix("_lower"),
            upper.add_suffix("_upper"),
            self.absolute.add_prefix("absolute_"),
            self.fit.add_prefix("fit_"),
        )
        return [part.rename_axis("sample").reset_index() for part in parts if len(part)]

    def summary(self) -> dict[str, Any]:
        summary: dict[str, Any] = {
            "known": self.known,
            "n_types": self.fractions.shape[1],
            "n_samples": len(self.fractions),
            "n_genes": int(self.profiles.notna().all(axis="columns").sum()),
            "mean_fractions": self.fractions.mean().to_dict(),
        }
        if self.known != "signature":
            summary["condition_number"] = np.linalg.cond(self.fractions.to_numpy())
        if len(self.fit):
            summary["n_flagged_samples"] = int((self.fit["status"] != OK).sum())
            summary["mean_absolute"] = self.absolute.mean().to_dict()
        if len(self.measured):
            summary["mean_change"] = (self.fractions - self.measured).abs().to_numpy().mean()
        if len(self.differences):
            called = self.differences["q_value"] < 0.05
            counts = called.groupby(self.differences["type"]).sum()
            summary["n_differences"] = counts[self.shares.columns].to_dict()
        if len(self.fraction_tests):
            summary["n_fraction_differences"] = int((self.fraction_tests["q_value"] < FDR).sum())
            summary["n_explained_genes"] = int((self.composition["composition"] == EXPLAINED).sum())
        return summary

    def own_findings(self) -> list[str]:
        summary = self.summary()
        n, k, genes = summary["n_samples"], summary["n_types"], f"{summary['n_genes']:,} genes"
        samples = f"{n:,} sample{'s' * (n > 1)}"
        opening = {
            "fractions": f"Estimated the profiles of {k} types for {genes}, from {samples}.",
            "signature": f"Estimated the fractions of {k} types in {samples}, from {genes}.",
            "markers": f"Estimated fractions and profiles of {k} types from their markers.",
            "nothing": f"Separated {k} types in {samples}; their anchor genes may name them.",
        }[self.known]
        if k == 1:
            return [f"The {samples} show no sign of being mixed in different proportions."]
        shares = f"{'Mean fractions' if n > 1 else 'Fractions'}: {_largest(self.fractions.mean())}."
        findings = self._with_signature(opening, shares) if len(self.fit) else [opening, shares]
        if "mean_change" in summary:
            findings.append(
                f"Refining moved the fractions by {summary['mean_change']:.3f} on average."
            )
        if self.known == "fractions" and len(self.selection):
            best = self.selection["candidate"].iloc[0]
            findings.append(f"The set of types that best predicts a left-out sample: {best}.")
        if "n_differences" in summary:
            counts = preview((f"{t} {x:,}" for t, x in summary["n_differences"].items()), 12)
            baseline = self.provenance.parameters["baseline"]
            findings.append(f"Differences from {baseline} at a 5% false discovery rate: {counts}.")
        groups = fraction_findings(self.fraction_tests) + composition_findings(self.composition)
        return groups + (findings if len(self.profiles) else findings[1:])

    @property
    def unequally_explained(self) -> bool:
        """Whether a signature explains so much more of some samples that fractions mislead."""
        if self.absolute.empty:
            return False
        explained = 1 - self.absolute[OTHER]
        return bool(explained.quantile(0.98) > _UNEQUAL * explained.quantile(0.02))

    @property
    def compared(self) -> pd.DataFrame:
        """What is tested between groups: the fractions, and with a signature ``other`` too."""
        if self.absolute.empty:
            return self.fractions
        return self.fractions.assign(**{OTHER: self.absolute[OTHER]})

    @property
    def shares(self) -> pd.DataFrame:
        """What genes are fitted to: ``absolute`` if samples or groups differ in ``other``."""
        if self.absolute.empty or self.fraction_tests.empty:
            return self.fractions
        tests = self.fraction_tests[self.fraction_tests["type"] == OTHER]
        sizeable = tests["difference"].abs() > _SIZEABLE * (1 - tests["mean_fraction"])
        differs = (sizeable & (tests["q_value"] < FDR)).any()
        return self.absolute if differs or self.unequally_explained else self.fractions

    def _with_signature(self, opening: str, shares: str) -> list[str]:
        explained, findings = 1 - self.absolute[OTHER], [opening, shares]
        if self.unequally_explained:
            findings = [
                f"The signature explains from {explained.min():.1%} ({explained.idxmin()}) to "
                f"{explained.max():.1%} ({explained.idxmax()}) of a sample, so compare samples by "
                f"absolute.tsv. Mean shares of the whole: {_largest(self.absolute.mean())}.",
                opening,
                f"Mean fractions of the explained part alone: {_largest(self.fractions.mean())}.",
            ]
        if explained.max() < 0.5:
            findings.append(
                f"At most {explained.max():.1%} of a sample is explained. The rest is of other "
                "types, or else the signature is in other units, and the shares in absolute.tsv "
                "are all too low by one factor."
            )
        if len(self.lineages):
            means = self.lineages.groupby("lineage")["estimate"].mean()
            sums = _largest(means.drop(self.fractions.columns, errors="ignore"), 4)
            findings.append(f"Some types are hard to tell apart; lineages.tsv sums them: {sums}.")
        return findings


def _largest(shares: pd.Series, most: int = 12) -> str:
    ranked = shares.sort_values(ascending=False, kind="stable")
    # Long names are shortened here, or their shares would be cut off.
    names = [name if len(name) <= 54 else f"{name[:51]}..." for name in ranked.index]
    texts = (f"{name} {x:.{int(0 < x < 0.095)}%}" for name, x in zip(names, ranked, strict=True))
    return preview(texts, most)


@dataclass(frozen=True)
class Estimates:
    """Estimates with a column per type, and the ends of their intervals."""

    value: Floats
    lower: Floats
    upper: Floats


def fraction_estimates(
    fractions: Floats,
    errors: Floats,
    df: Floats | float,
    confidence: float,
    misfit: Floats | None = None,
) -> Estimates:
    """Return t intervals, cut off at 0 and 1. ``misfit`` is a further variance, taken as known."""
    if misfit is not None:
        variance = errors**2 + misfit
        df = df * np.clip(variance / (errors**2 + 1e-30), 1, 1e3) ** 2  # Satterthwaite's rule.
        errors = np.sqrt(variance)
    margins = errors * stdtrit(df, (1 + confidence) / 2)
    return Estimates(
        fractions, np.maximum(fractions - margins, 0), np.minimum(fractions + margins, 1)
    )


def interval_rows(
    estimates: Estimates, names: pd.Index, types: pd.Index, status: object = OK
) -> pd.DataFrame:
    """Lay out estimates as rows of ``intervals``. ``names`` are the samples or the genes."""
    k, samples = len(types), names.name == "sample"
    # Text is repeated as an Index, which is much quicker than converting every row.
    own, blank = names.repeat(k), pd.Index([None], dtype="str").repeat(k * len(names))
    rows = {
        "quantity": pd.Index(["fraction" if samples else "profile"]).repeat(len(own)),
        "sample": own if samples else blank,
        "gene": blank if samples else own,
        "type": types[np.tile(np.arange(k), len(names))],
        "estimate": estimates.value.ravel(),
        "lower": estimates.lower.ravel(),
        "upper": estimates.upper.ravel(),
        "status": pd.Index(np.broadcast_to(np.asarray(status, dtype=object), len(names))).repeat(k),
    }
    return pd.DataFrame(rows)

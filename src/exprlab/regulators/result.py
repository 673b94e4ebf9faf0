"""What a search for regulators returns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import pandas as pd

from exprlab._data.design import Design
from exprlab._data.expression import Expression
from exprlab._data.result import Result
from exprlab._prepare.courses import is_time_course
from exprlab._runtime.errors import preview
from exprlab.regulators.hypothesis import Kind

if TYPE_CHECKING:
    from exprlab._sequence.matrix import Matrix

ACTIVE = 0.05
"""The conventional false discovery rate."""
PROBABLE = 0.2
"""A convention. It is twenty times the share of pairs that ChIP finds bound in yeast."""
_NAMED = 8


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Regulators(Result):
    """Factors, their activities and their targets.

    Attributes
    ----------
    table
        A row per factor, the best first. ``family`` names the factors that have nearly the same
        targets, and ``favoured`` the one of them whose own gene alone follows the activity.
        Where groups have time courses, ``p_change`` and ``q_change`` test for a change over time.
    activities, errors
        Factors × samples, relative to the mean sample, in units of what random genes would give;
        and the standard error of each value.
    edges
        Each factor's 200 best targets and any others that are probable, the likeliest first.
        ``score`` is the log odds, and ``prior_probability`` leaves expression out.
    mutual
        Factors × factors: how many times likelier than its average edge it is that the row
        regulates the column's gene, by sites or regulons alone.
    overlap
        Factors × factors: how alike their targets are, as a correlation.
    sites
        The sites in active factors' probable targets. The base next to the gene is −1.
    matrices
        Each factor's matrices; empty with regulons.
    test
        What was tested: ``groups``, ``cycle``, ``change`` or ``variation``.
    """

    command = "regulators"

    data: Expression
    table: pd.DataFrame
    activities: pd.DataFrame
    errors: pd.DataFrame
    edges: pd.DataFrame
    mutual: pd.DataFrame
    overlap: pd.DataFrame
    sites: pd.DataFrame | None
    matrices: "Mapping[str, Sequence[Matrix]]"
    test: Kind
    period: float | None
    design: Design
    n_genes: int

    @property
    def active(self) -> pd.DataFrame:
        """The factors with q < 0.05."""
        return self.table[self.table["q_value"] < ACTIVE]

    @property
    def changing(self) -> pd.DataFrame:
        """The factors that change over time in some group, best first; none without groups."""
        if "q_change" not in self.table:
            return self.table[:0]
        return self.table[self.table["q_change"] < ACTIVE].sort_values("p_change", kind="stable")

    @property
    def leaders(self) -> pd.DataFrame:
        """One active factor of each family, with a ``label``: the favoured, or else the best."""
        active = self.active
        family = active["family"].where(active["family"] != "", active["regulator"])
        favoured = active["favoured"] == active["symbol"]
        chosen = active.loc[favoured.groupby(family, sort=False).idxmax().to_numpy()]
        alone = (chosen["family"] == "") | (chosen["favoured"] == chosen["symbol"])
        short = chosen["family"].str.replace(r"^((?:[^/]*/){3}).*", r"\1…", regex=True)
        return chosen.assign(label=chosen["symbol"].where(alone, short))

    @property
    def network(self) -> pd.DataFrame:
        """The probable edges of active factors."""
        edges = self.edges[self.edges["probability"] >= PROBABLE]
        return edges[edges["regulator"].isin(self.active["regulator"])]

    @property
    def nodes(self) -> pd.DataFrame:
        """The ``gene`` and ``symbol`` of active factors, with their ``q_value``, and of targets."""
        factors = self.active[["regulator", "symbol", "q_value"]]
        targets = self.network[["target", "target_symbol"]].set_axis(
            ["regulator", "symbol"], axis=1
        )
        nodes = pd.concat([factors, targets]).drop_duplicates("regulator")
        return nodes.rename(columns={"regulator": "gene"})

    @property
    def _timed(self) -> bool:
        """Courses may differ in shape alone, and are then neither up nor down."""
        return is_time_course(self.data)

    @property
    def _unit(self) -> str:
        return f" {self.data.time_unit}" if self.data.time_unit else ""

    @property
    def behaviour(self) -> str:
        """What active factors do, to follow "their activities"."""
        return {
            "groups": f"differ between the groups of '{self.design.group}'",
            "cycle": f"cycle with a period of {self.period or 0:.4g}{self._unit}",
            "change": "change over time",
            "variation": "vary between the samples more than random genes would",
        }[self.test]

    def tables(self) -> dict[str, pd.DataFrame]:
        tables = {
            "regulators": self.table,
            "activities": self.activities.reset_index(allow_duplicates=True),
            "activity_errors": self.errors.reset_index(allow_duplicates=True),
            "edges": self.edges,
        }
        return tables if self.sites is None else tables | {"sites": self.sites}

    def by_sample(self) -> list[pd.DataFrame]:
        return [self.activities.T.rename_axis("sample").reset_index()]

    def summary(self) -> dict[str, Any]:
        return {
            "test": self.test,
            "period": self.period,
            "n_genes": self.n_genes,
            "n_regulators": len(self.table),
            "n_active": len(self.active),
            "active": self.active["symbol"].tolist(),
            "n_probable_edges": len(self.network),
        }

    def own_findings(self) -> list[str]:
        findings = self._active_findings()
        if len(changing := self.changing):
            names = changing["symbol"][
                ~(changing["family"].duplicated() & changing["family"].ne(""))
            ]
            over_time = f"The activities of {len(changing):,} change over time in some group"
            findings.insert(1, f"{over_time}: {preview(names, _NAMED)}.")
        return findings

    def _active_findings(self) -> list[str]:
        counted = f"of {len(self.table):,} regulators have activities that {self.behaviour}"
        if self.active.empty:
            best = self.table.iloc[0]
            return [
                f"None {counted} (q < {ACTIVE}). The nearest is {best['symbol']} "
                f"(q = {best['q_value']:.2g})."
            ]
        leaders, network = self.leaders, self.network
        names = leaders["label"]
        if self.test == "cycle":
            names = names + leaders["peak_time"].map(lambda t: f" (peak at {t:.3g}{self._unit})")
        elif self.test == "change" or (len(self.design.levels) == 2 and not self._timed):
            up, down = (" (rises)", " (falls)") if self.test == "change" else (" (up)", " (down)")
            names = names + leaders["change"].map(lambda change: up if change > 0 else down)
        more = f" and {len(names) - _NAMED} more" if len(names) > _NAMED else ""
        findings = [
            f"{len(self.active):,} {counted} (q < {ACTIVE}): {', '.join(names[:_NAMED])}{more}.",
            f"They have {len(network):,} edges of probability {PROBABLE} or more, to "
            f"{network['target'].nunique():,} genes.",
        ]
        if (shared := leaders["label"] != leaders["symbol"]).any():
            findings.append(
                "Factors that are joined by a stroke have nearly the same targets, and their own "
                f"expression does not tell which of them acts: {preview(leaders['label'][shared])}."
            )
        return findings

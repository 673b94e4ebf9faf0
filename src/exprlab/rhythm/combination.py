"""One ranking from the rhythm tests of several experiments."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from exprlab._data.genes import GeneIndex
from exprlab._data.provenance import Provenance
from exprlab._data.result import Result
from exprlab._data.status import OK
from exprlab._runtime.errors import InputError, preview
from exprlab._stats.fdr import adjust
from exprlab._stats.options import Correction
from exprlab.rhythm.result import Q_LIMIT, Rhythms

_SHOWN = ("score", "p_value", "amplitude", "peak_time")
_MAX_FOLDER_NAME = 60


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class CombinedRhythms(Result):
    """The evidence of several experiments, gene by gene.

    Attributes
    ----------
    table
        A row per gene, best first.
    experiments
        Each experiment's own result, by the name of its subfolder.
    rows
        For each row of ``table``, its row in each experiment's ``data``, or -1.
    """

    command = "rhythm"

    table: pd.DataFrame
    experiments: Mapping[str, Rhythms]
    rows: pd.DataFrame

    @property
    def rhythmic(self) -> pd.DataFrame:
        """The rows with q < 0.05, best first."""
        return self.table[self.table["q_value"] < Q_LIMIT]

    def tables(self) -> dict[str, pd.DataFrame]:
        return {"combined": self.table}

    def stages(self) -> dict[str, Result]:
        return dict(self.experiments)

    def summary(self) -> dict[str, Any]:
        return {
            "n_genes": len(self.table),
            "n_tested": int((self.table["status"] == OK).sum()),
            "n_rhythmic": len(self.rhythmic),
            "experiments": {name: result.summary() for name, result in self.experiments.items()},
        }

    def own_findings(self) -> list[str]:
        findings = [
            f"With {len(self.experiments)} experiments combined, {len(self.rhythmic):,} of "
            f"{self.summary()['n_tested']:,} tested genes are rhythmic at q < {Q_LIMIT}. "
            "The ranking begins with "
            f"{preview(self.table.get('symbol', self.table['gene']).head(6))}."
        ]
        for name, result in self.experiments.items():
            period = result.period and result.period.describe(result.data.time_unit)
            at = f", at a period of {period}" if period else ""
            findings.append(f"{name} alone has {len(result.rhythmic):,}{at}.")
        return findings


def combine(experiments: Mapping[str, Rhythms], *, fdr: Correction = "bh") -> CombinedRhythms:
    """Rank genes by the rhythms that they show in several independent experiments.

    The experiments may differ in period, phase, sampling and scale. A gene's ``score`` is the
    mean of its scores, each over its experiment's mean. Its ``p_value`` is Fisher's, for a
    rhythm in at least one experiment. Both use only the experiments that tested the gene. In R,
    the nearest is MetaCycle's ``meta3d``.

    Parameters
    ----------
    experiments
        Results of `detect` with one method, by name. Genes are matched by any of their names.
    fdr
        The correction behind ``q_value``.

    Examples
    --------
    >>> import exprlab
    >>> tables = [exprlab.simulate.rhythm_data(n_genes=50, seed=seed).data for seed in (1, 2)]
    >>> first, second = (exprlab.rhythm.detect(t, period=24, method="fourier") for t in tables)
    >>> combine({"first": first, "second": second}).table["n_experiments"].max().item()
    2
    """
    _require_combinable(experiments)
    named = dict(zip(_folder_names(list(experiments)), experiments.values(), strict=True))
    tables, steps = _matched(named)
    genes = pd.Index(np.concatenate([table.index for table in tables.values()])).unique()

    def across(column: str) -> pd.DataFrame:
        """Return genes × experiments."""
        return pd.DataFrame({name: t[column] for name, t in tables.items() if column in t}, genes)

    scores, p_values, q_values = map(across, ("score", "p_value", "q_value"))
    count = p_values.notna().sum(axis=1)
    relative = scores / scores.mean().clip(lower=1e-12)
    p_value = chdtrc(2 * count, -2 * np.log(p_values.clip(lower=1e-300)).sum(axis=1)).where(
        count > 0
    )
    columns = {
        "gene": genes,
        "score": relative.mean(axis=1),
        "p_value": p_value,
        "q_value": adjust(p_value.to_numpy(), fdr),
        "n_experiments": count,
        "n_rhythmic": (q_values < Q_LIMIT).sum(axis=1),
        "status": across("status").bfill(axis=1).iloc[:, 0].where(count == 0, OK),
    }
    columns |= {
        f"{name}:{column}": tables[name][column].reindex(genes)
        for name in named
        for column in _SHOWN
    }
    if not (symbols := across("symbol")).empty:
        columns["symbol"] = symbols.bfill(axis=1).iloc[:, 0].fillna(genes.to_series())
    table = pd.DataFrame(columns).sort_values("score", ascending=False, kind="stable")
    rows = across("row").loc[table.index].fillna(-1).astype(int)
    return CombinedRhythms(
        provenance=_record(named).add(steps=steps, parameters={"fdr": fdr}),
        table=table.reset_index(drop=True),
        experiments=named,
        rows=rows.reset_index(drop=True),
    )


def _require_combinable(experiments: Mapping[str, Rhythms]) -> None:
    valid = isinstance(experiments, Mapping) and len(experiments) > 1
    if not (valid and all(isinstance(result, Rhythms) for result in experiments.values())):
        raise InputError("Combining needs two or more results of detect, as {name: result}.")
    if len(methods := {result.method for result in experiments.values()}) > 1:
        raise InputError(
            f"Scores of different methods ({preview(sorted(methods))}) do not combine."
        )
    for (one, first), (other, second) in combinations(experiments.items(), 2):
        if np.array_equal(first.data.matrix, second.data.matrix, equal_nan=True):
            raise InputError(
                f"'{one}' and '{other}' hold the same values, whose evidence would count twice. "
                "Give each experiment once."
            )


def _folder_names(names: list[str]) -> list[str]:
    """Make names safe and distinct on any file system."""
    folders: list[str] = []
    for name in names:
        stem = re.sub(r"[^\w-]+", "_", str(name)).strip("_-")[:_MAX_FOLDER_NAME] or "experiment"
        folder, number = stem, 1
        while folder.casefold() in map(str.casefold, folders):
            number += 1
            folder = f"{stem}_{number}"
        folders.append(folder)
    return folders


def _matched(experiments: Mapping[str, Rhythms]) -> tuple[dict[str, pd.DataFrame], list[str]]:
    """Return a row per gene for each experiment, under the name that the gene first had."""
    tables: dict[str, pd.DataFrame] = {}
    steps: list[str] = []
    known: pd.Index = pd.Index([], dtype=str)
    for name, result in experiments.items():
        table = result.table.assign(row=result.table.index).sort_index()
        if table["gene"].duplicated().any():
            # Choosing by level, not by the test, keeps the p-value honest.
            by_level = table.sort_values("mean", ascending=False, kind="stable")
            table = by_level.drop_duplicates("gene").sort_index()
            steps.append(f"{name}: of rows that share an identifier, the most expressed was used.")
        genes = table["gene"].to_numpy(dtype=object, copy=True)
        if tables:
            least = max(min(len(genes), len(known)) // 20, 1)
            before = pd.concat(tables.values()).filter(["symbol"])
            match = GeneIndex(known, before[~before.index.duplicated()].reindex(known)).find(
                GeneIndex(genes, result.data.genes.iloc[table.index]),
                sources=(name, "the tables before it"),
                minimum=least,
            )
            # Of probes that lead to one gene, the most expressed stands for it.
            order = np.argsort(-table["mean"].to_numpy()[match.left], kind="stable")
            first = order[np.unique(match.right[order], return_index=True)[1]]
            renamed = first[~known[match.right[first]].isin(genes)]
            genes[match.left[renamed]] = known[match.right[renamed]]
            steps.append(match.step)
        tables[name] = table.set_axis(pd.Index(genes, dtype=str))
        known = known.append(tables[name].index).unique()
    return tables, steps


def _record(experiments: Mapping[str, Rhythms]) -> Provenance:
    record, alerts = Provenance(), []
    for name, result in experiments.items():
        own = result.provenance
        alerts += [f"{name}: {alert}" for alert in own.leading()]
        record = record.add(
            inputs=own.inputs,
            steps=[f"{name}: {step}" for step in own.steps],
            warnings=[f"{name}: {warning}" for warning in own.warnings],
            seed=own.seed,
        )
    parameters = {name: dict(result.provenance.parameters) for name, result in experiments.items()}
    return replace(record, parameters={"experiments": parameters}, alerts=tuple(alerts))

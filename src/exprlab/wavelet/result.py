"""What a wavelet analysis returns."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from exprlab._data.result import Result
from exprlab._data.status import OK, describe_status
from exprlab._runtime.arrays import Floats, Ints
from exprlab._runtime.errors import preview, require_choice
from exprlab.wavelet import modwt
from exprlab.wavelet.comparison import CurveAnova
from exprlab.wavelet.modwt import Filter
from exprlab.wavelet.series import Series, fill_gaps
from exprlab.wavelet.shrinkage import Shrinkage


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class WaveletAnalysis(Result):
    """Each gene's time course, taken apart by scale.

    Attributes
    ----------
    variance
        A row for each gene and level, with an interval.
    ranking
        Genes by their variance at ``cycle_level``. The index is each gene's position in the input.
    scalogram
        The energy of genes × levels.
    denoised
        Genes × times, on the log2 scale.
    components
        Parts × genes × times: the levels and the smooth, which add up to the series.
    period
        The period that chose ``cycle_level``, if one was given or found.
    gene, time_period
        One gene, and its amplitude by time and period.
    anova
        The comparison of groups, if there were any.
    """

    command = "wavelet"

    series: Series
    shrinkage: Shrinkage
    variance: pd.DataFrame
    ranking: pd.DataFrame
    scalogram: pd.DataFrame
    denoised: pd.DataFrame
    components: Floats
    period: float | None
    cycle_level: int
    gene: str
    time_period: pd.DataFrame
    anova: CurveAnova | None = None

    def power(self, rows: Ints) -> Floats:
        """Return the squared coefficients of the genes at these rows, as genes × levels × times."""
        coefficients = self.shrinkage.transform(fill_gaps(self.series.values[rows]))
        moved = modwt.aligned(coefficients, self.shrinkage.bank)[..., : len(self.series.times)]
        return moved.swapaxes(0, 1) ** 2

    def band(self, level: int) -> str:
        """Say which periods a level covers."""
        shortest, longest = self.series.periods(level)
        unit = self.series.data.time_unit
        return f"{shortest:.4g}–{longest:.4g}" + (f" {unit}" if unit else "")

    def tables(self) -> dict[str, pd.DataFrame]:
        series = self.series
        tables = {} if self.anova is None else {"anova": self.anova.table}
        parts = {"component": part_names(self.shrinkage.levels)}
        tables |= {
            "ranking": self.ranking,
            "variance": self.variance,
            "scalogram": series.data.gene_index.with_symbols(self.scalogram.reset_index()),
            "denoised": self._stacked(self.denoised.to_numpy()[:, None], {}),
            "components": self._stacked(self.components.swapaxes(0, 1), parts),
            "time_period": self.time_period,
        }
        rows, columns = np.nonzero(np.isnan(series.values) & series.usable[:, None])
        if len(rows):
            filled = {"gene": series.data.values.index[rows], "time": series.times[columns]}
            tables["filled"] = pd.DataFrame(filled)
        if self.anova is not None:
            groups = {"group": self.anova.groups[1:]}
            tables["effects"] = self._stacked(self.anova.effects, groups)
            tables["pointwise_effects"] = self._stacked(self.anova.pointwise_effects, groups)
        return tables

    def summary(self) -> dict[str, Any]:
        summary: dict[str, Any] = {
            "n_genes": len(self.ranking),
            "n_analysed": int(self.series.usable.sum()),
            "n_times": len(self.series.times),
            "step": self.series.step,
            "even": self.series.even,
            "filter": self.shrinkage.bank.name,
            "levels": self.shrinkage.levels,
            "period": self.period,
            "cycle_level": self.cycle_level,
            "gene": self.gene,
        }
        if self.anova is not None:
            summary |= {
                "groups": self.anova.groups,
                "n_different": int((self.anova.table["q_value"] < 0.05).sum()),
                "n_different_time_domain": int(
                    (self.anova.table["time_domain_q_value"] < 0.05).sum()
                ),
            }
        return summary

    def own_findings(self) -> list[str]:
        summary = self.summary()
        findings = [
            f"{summary['n_analysed']:,} genes were split into {summary['levels']} levels with the "
            f"{summary['filter']} filter."
        ]
        if left_out := describe_status(self.series.status):
            findings[0] += f" Left out: {left_out}."
        best = self.series.data.gene_index.symbols[
            self.ranking.index[self.ranking["status"] == OK][:5]
        ]
        if len(best):
            findings.append(
                f"At level {self.cycle_level} (periods of {self.band(self.cycle_level)}), "
                f"these vary most: {preview(best)}."
            )
        if self.anova is not None:
            findings.append(
                f"{summary['n_different']:,} genes' curves differ between "
                f"{', '.join(self.anova.groups[:-1])} and {self.anova.groups[-1]} at q < 0.05; "
                "ANOVA time by time finds "
                f"{summary['n_different_time_domain']:,}."
            )
        return findings

    def _stacked(self, values: Floats, labels: dict[str, list[str]]) -> pd.DataFrame:
        """Lay genes × curves × times out as a row per gene and curve."""
        n_genes, n_curves, n_times = values.shape
        headers = [f"{time:.10g}" for time in self.series.times]
        table = pd.DataFrame(values.reshape(-1, n_times), columns=headers)
        for name, curve_names in labels.items():
            table.insert(0, name, curve_names * n_genes)
        table.insert(0, "gene", self.series.data.values.index.repeat(n_curves))
        return table


@dataclass(frozen=True, eq=False, repr=False)
class Transform:
    """The maximal-overlap transform of every gene, with the ends wrapped round.

    Attributes
    ----------
    coefficients
        Parts × genes × times. The parts are the levels, finest first, and then the smooth.
    """

    series: Series
    bank: Filter
    coefficients: Floats

    @property
    def parts(self) -> list[str]:
        """The names of the parts: ``level_1``, ``level_2``… and ``smooth``."""
        return part_names(len(self.coefficients) - 1)

    def part(self, name: str) -> pd.DataFrame:
        """Return one part's coefficients, as genes × times."""
        require_choice("part", name, self.parts)
        return self.series.frame(self.coefficients[self.parts.index(name)])

    def inverse(self) -> pd.DataFrame:
        """Return the series that have these coefficients."""
        return self.series.frame(modwt.inverse(self.coefficients, self.bank))

    def components(self) -> dict[str, pd.DataFrame]:
        """Return the multiresolution components, which add up to the series."""
        components = modwt.components(self.coefficients, self.bank)
        return dict(zip(self.parts, map(self.series.frame, components), strict=True))

    def scalogram(self) -> pd.DataFrame:
        """Return the energy of genes × parts. Each row adds up to the series' sum of squares."""
        energy = np.einsum("pgt,pgt->gp", self.coefficients, self.coefficients)
        return pd.DataFrame(energy, self.series.data.values.index, self.parts)


def part_names(levels: int) -> list[str]:
    """Name the levels and the smooth."""
    return [*(f"level_{level}" for level in range(1, levels + 1)), "smooth"]

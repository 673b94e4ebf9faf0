"""A population, with how it was estimated and how sure that is."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from exprlab._data.provenance import Provenance
from exprlab.asynchrony.population import Population

CONFIDENCE_QUANTILES = (0.025, 0.975)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class PopulationFit:
    """An estimated population.

    Attributes
    ----------
    source
        What it was estimated from.
    estimates
        The parameters that were estimated, with those of the assays, such as ``bud_phase``.
    draws
        Bootstrap estimates, a row each.
    curves
        For assays: the ``measured`` and ``fitted`` fraction by ``assay``, ``stage`` and ``time``.
    """

    population: Population
    source: str
    estimates: Mapping[str, float] = field(default_factory=dict)
    draws: pd.DataFrame = field(default_factory=pd.DataFrame)
    curves: pd.DataFrame | None = None
    provenance: Provenance = field(default_factory=Provenance)

    @property
    def rms(self) -> float | None:
        """The root mean square of the fitted less the measured fractions, if there were assays."""
        if self.curves is None:
            return None
        return float(np.sqrt(np.mean((self.curves["fitted"] - self.curves["measured"]) ** 2)))

    @property
    def table(self) -> pd.DataFrame:
        """Each ``parameter``, with its ``value`` and a 95% bootstrap interval."""
        values = self.population.parameters | dict(self.estimates)
        draws = self.draws.reindex(columns=list(values)).astype(float)
        lower, upper = draws.quantile(CONFIDENCE_QUANTILES).to_numpy()
        columns = {
            "parameter": list(values),
            "value": np.array(list(values.values()), dtype=float),
            "lower": lower,
            "upper": upper,
            "source": [self.source if name in self.estimates else "fixed" for name in values],
        }
        return pd.DataFrame(columns)

    def drawn_populations(self) -> Sequence[Population]:
        """Return the population of each bootstrap draw."""
        known = self.population.parameters
        return [Population.of(known | draw) for draw in self.draws.to_dict("records")]

    def __repr__(self) -> str:
        return f"<PopulationFit from {self.source}: {self.population}>"

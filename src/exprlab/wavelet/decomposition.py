"""The transform of a table, and what can be read from it."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from exprlab._runtime.arrays import Floats
from exprlab._runtime.errors import require_choice
from exprlab.wavelet import modwt
from exprlab.wavelet.filters import Filter
from exprlab.wavelet.series import Series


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

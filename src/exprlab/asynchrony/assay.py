"""Counts of cells by their visible stage of the cycle."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, Self, TypeAlias

import numpy as np

from exprlab._data.provenance import Provenance
from exprlab._data.times import Moment, common_axis
from exprlab._runtime.arrays import Bools, Floats
from exprlab._runtime.errors import InputError, preview

Numbers: TypeAlias = Floats | Sequence[float]

MIN_TIMES, MAX_TIMES = 8, 2000
"""Conventions: a fit needs more times than it has parameters, and its cost grows with them."""
NOMINAL_CELLS = 200
"""Stands for the number of cells behind a fraction. The scatter of the fit then sets the error."""


@dataclass(frozen=True, eq=False)
class Assay:
    """How many cells were in each stage at each time. Make one with `budding` or `dna_content`.

    Attributes
    ----------
    counts
        Times × stages, in the order of the cycle. Cells outside the cycle are in the first.
    counted
        Whether these are numbers of cells, and not fractions of `NOMINAL_CELLS`.
    """

    kind: Literal["budding", "DNA content"]
    times: Floats
    counts: Floats
    counted: bool
    time_unit: str | None = None
    provenance: Provenance = field(default_factory=Provenance)

    @classmethod
    def budding(
        cls,
        times: Numbers,
        budded: Numbers,
        cells: Numbers | None = None,
        *,
        time_unit: str | None = None,
    ) -> Self:
        """Take the budded among the cells counted or, without ``cells``, fractions or percentages.

        Examples
        --------
        >>> assay = Assay.budding(range(0, 80, 10), [0, 5, 40, 80, 90, 60, 30, 45])
        >>> assay.fractions[:3, 1].tolist()
        [0.0, 0.05, 0.4]
        """
        if cells is None:
            times, budded = _columns(times, budded)
            cells = np.full(len(budded), 1.0 if (budded[budded > 0] <= 1).all() else 100.0)
            counted = False
        else:
            times, budded, cells = _columns(times, budded, cells)
            counted = True
            if (budded[~np.isnan(budded)] % 1 != 0).any():
                raise InputError(
                    "Beside the number of cells, the budded ones must be counts, but some are not "
                    "whole numbers. For fractions or percentages, leave the cells out."
                )
        _refuse(budded > cells, times, "More cells are budded than were counted")
        return cls._of("budding", times, [cells - budded, budded], counted, time_unit)

    @classmethod
    def dna_content(
        cls, times: Numbers, g1: Numbers, s: Numbers, g2m: Numbers, *, time_unit: str | None = None
    ) -> Self:
        """Take the cells in G1, S and G2/M, as fractions, percentages or counts."""
        times, *stages = _columns(times, g1, s, g2m)
        # In flow cytometry the gating, not the number of cells, limits the precision.
        return cls._of("DNA content", times, stages, False, time_unit)

    @classmethod
    def _of(
        cls,
        kind: Literal["budding", "DNA content"],
        times: Numbers,
        stages: Sequence[Numbers],
        counted: bool,
        time_unit: str | None,
    ) -> Self:
        times, counts = np.asarray(times), np.column_stack(stages)
        _refuse(((counts < 0) | np.isinf(counts)).any(axis=1), times, "A count is negative")
        kept = np.flatnonzero(np.isfinite(times) & (counts.sum(axis=1) > 0))
        order = kept[np.lexsort((*counts[kept].T, times[kept]))]
        steps = [f"{len(times) - len(kept)} incomplete rows of the {kind} table were left out."]
        record = Provenance().add(steps=steps if len(kept) < len(times) else [])
        times, counts = times[order], counts[order]
        if len(np.unique(times)) < MIN_TIMES or len(times) > MAX_TIMES:
            raise InputError(
                f"Fitting a population needs {kind} data for {MIN_TIMES} to {MAX_TIMES:,} times, "
                f"but there are {len(times):,} rows with {len(np.unique(times)):,} times."
            )
        if not counted:
            counts = NOMINAL_CELLS * counts / counts.sum(axis=1, keepdims=True)
        return cls(kind, times, counts, counted, time_unit, record)

    @property
    def stages(self) -> tuple[str, ...]:
        """The names of the stages."""
        return ("unbudded", "budded") if self.kind == "budding" else ("G1", "S", "G2/M")

    @property
    def fractions(self) -> Floats:
        """Times × stages; each row adds up to 1."""
        fractions: Floats = self.counts / self.counts.sum(axis=1, keepdims=True)
        return fractions

    def in_unit(self, unit: str | None) -> Self:
        """Convert the times, if both units are known."""
        if unit is None or self.time_unit in (None, unit):
            return self
        axis = common_axis([Moment(1, self.time_unit), Moment(1, unit)])
        assert axis is not None
        step = f"The {self.kind} times were converted from {self.time_unit} to {unit}."
        times, record = (
            self.times * axis.times[0] / axis.times[1],
            self.provenance.add(steps=[step]),
        )
        return replace(self, times=times, time_unit=unit, provenance=record)


def _columns(*columns: Numbers) -> list[Floats]:
    arrays = [np.asarray(column, dtype=float) for column in columns]
    if any(array.shape != (arrays[0].size,) for array in arrays):
        raise InputError("Times and counts must be lists of one length.")
    return arrays


def _refuse(faulty: Bools, times: Floats, fault: str) -> None:
    if faulty.any():
        listed = preview(f"{time:g}" for time in times[faulty])
        raise InputError(f"{fault} at these times: {listed}. Check the columns.")

"""The options of the commands that take scanner files."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import Group, Parameter

import exprlab
from exprlab._data.choices import Background, Within
from exprlab._runtime.errors import InputError
from exprlab.cli.reading import DEFAULT_READING, Reading
from exprlab.cli.session import Session

if TYPE_CHECKING:
    from exprlab import Expression
    from exprlab._data.spots import Spots


@Parameter(name="*", group=Group("Scanner files", sort_key=0))
@dataclass(frozen=True, kw_only=True)
class Arrays:
    """How to treat scanner files.

    Parameters
    ----------
    background
        Background correction. By default subtract for two colours, and normexp for one.
    within
        Removal of dye bias. By default print-tip, or loess if the tips have few spots.
    controls
        Housekeeping genes, one a line, for --within control or composite.
    span
        The share of spots in each local fit.
    offset
        Added after background correction. By default 50 for normexp, otherwise 0.
    min_flag
        Spots flagged below this get weight 0 (GenePix: -100 bad, -75 absent, -50 not found).
    saturation
        Spots that reach this intensity get weight 0, such as 65535.
    min_snr
        Spots with less signal to noise in every channel get weight 0, such as 2.
    max_cv
        Replicate spots with a larger coefficient of variation get weight 0, such as 0.5.
    average_replicates
        Give one row per identifier: the mean of its good spots.
    """

    background: Background | None = None
    within: Within | None = None
    controls: Annotated[Path | None, Parameter(alias="--housekeeping")] = None
    span: float = 0.3
    offset: float | None = None
    min_flag: int = -50
    saturation: float | None = None
    min_snr: float | None = None
    max_cv: float | None = None
    average_replicates: bool = False

    def options(self, run: Session) -> dict[str, Any]:
        """Return the keywords of `exprlab.normalize.normalize`."""
        spots = asdict(self)
        options = {name: spots.pop(name) for name in ("background", "within", "controls")}
        options["controls"] = run.read_list(self.controls)
        return options | {"spots": exprlab.normalize.SpotOptions(**spots)}

    def read(self, run: Session, path: Path, reading: Reading) -> "Expression | Spots":
        """Read scanner files as spots, or else a table, and show what was understood."""
        from exprlab.io.arrays import is_spots_file, read_spots

        if not is_spots_file(path):
            return run.read(path, reading)
        if reading.scale is not None:
            raise InputError("Scanner files always hold raw intensities. Leave --scale out.")
        spots = read_spots(path)
        if reading != DEFAULT_READING:
            spots = exprlab.normalize.choose_arrays(spots, reading.read(path))
        run.terminal.facts(str(path), spots.describe())
        run.terminal.record(spots.provenance)
        return spots


DEFAULT_ARRAYS = Arrays()

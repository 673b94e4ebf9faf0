"""Raw intensities from a microarray scanner."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import pandas as pd

from exprlab._data.provenance import Provenance, Role
from exprlab._runtime.arrays import Bools, Floats


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Spots:
    """The spots of one or more arrays of one design, in the order of the first file.

    Intensities are spots × arrays, under the name of their channel: ``red`` and ``green``, or
    one of the two for one-colour arrays.

    Attributes
    ----------
    foreground, foreground_median
        The mean and the median of each spot's pixels.
    background
        The local background: its median or, from Spot, its morphological opening.
    background_sd, saturation
        The background's standard deviation, and the share of saturated pixels from 0 to 1. They
        are empty if the files lack them.
    flags
        Spots × arrays, in GenePix's codes: 0 or more is good, −50 not found, −75 absent and
        −100 bad. Spots that other programs reject are −100.
    genes
        Indexed by identifier: ``block``, ``row`` and ``column`` from 1, ``control_type`` (empty
        text for ordinary spots) and any annotation.
    targets
        Indexed by the name of the array. ``Cy3`` (green) and ``Cy5`` (red) name the sample in
        each channel, if a targets file gave them; its other columns follow.
    roles
        The columns of ``targets`` whose role the user stated.
    """

    foreground: Mapping[str, Floats]
    foreground_median: Mapping[str, Floats]
    background: Mapping[str, Floats]
    flags: Floats
    genes: pd.DataFrame
    targets: pd.DataFrame
    background_sd: Mapping[str, Floats] = field(default_factory=dict)
    saturation: Mapping[str, Floats] = field(default_factory=dict)
    roles: Mapping[str, Role] = field(default_factory=dict)
    format: str = "spots"
    provenance: Provenance = field(default_factory=Provenance)

    @property
    def intensities(self) -> Mapping[str, Floats]:
        """The foreground to normalize, as in limma: Agilent's medians, and otherwise the means."""
        return self.foreground_median if self.format == "Agilent" else self.foreground

    @property
    def two_colour(self) -> bool:
        """Whether there is both a red and a green channel."""
        return len(self.foreground) == 2

    @property
    def layout(self) -> pd.DataFrame:
        """Each spot's ``block`` (its print tip), ``row`` and ``column``."""
        return self.genes[["block", "row", "column"]]

    @property
    def controls(self) -> Bools:
        """Which spots are controls. Empty positions are not."""
        kinds = self.genes["control_type"]
        controls: Bools = (~kinds.isin(["", "empty", "ignore"])).to_numpy()
        return controls

    def describe(self) -> dict[str, str]:
        """Say what the arrays hold, as labelled lines for people."""
        blocks = self.genes["block"].nunique()
        return {
            "Arrays": f"{len(self.targets):,} ({self.format}; {' and '.join(self.foreground)})",
            "Spots": f"{len(self.genes):,}" + (f" in {blocks} blocks" if blocks > 1 else ""),
            "Control spots": f"{self.controls.sum():,}",
            "Flagged spots": f"{(self.flags < 0).sum():,} of {self.flags.size:,}",
        }

    def __repr__(self) -> str:
        return f"<Spots: {len(self.genes):,} spots × {len(self.targets):,} arrays, {self.format}>"

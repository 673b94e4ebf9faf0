"""Named sets of genes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from exprlab._core.provenance import Provenance


@dataclass(frozen=True)
class GeneSets:
    """The members of each set, such as a pathway, and the file they came from."""

    members: Mapping[str, Sequence[str]]
    provenance: Provenance = field(default_factory=Provenance)

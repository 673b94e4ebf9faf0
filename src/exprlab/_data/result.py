"""What every analysis returns."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar

from exprlab._data.provenance import Provenance

if TYPE_CHECKING:  # Every command names this class, and ``--help`` must not wait for pandas.
    import pandas as pd
    from anndata import AnnData

    from exprlab._data.expression import Expression


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Result(ABC):
    """Tables, findings and provenance. `exprlab.report.write` turns one into a folder.

    Attributes
    ----------
    provenance
        Files, steps, warnings, parameters and seed.
    data
        The expression table that was analysed, if there was one.
    normalization
        The normalization that came first, if the table needed one.
    """

    command: ClassVar[str]
    """The command that makes this result, such as ``network infer``."""

    provenance: Provenance
    data: "Expression | None" = None
    normalization: "Result | None" = None

    def __init_subclass__(cls) -> None:
        if "table" in cls.__annotations__:  # The property would pass for that field's default.
            setattr(cls, "table", field())  # noqa: B010

    @cached_property
    def table(self) -> "pd.DataFrame":
        """The main table. Most results hold it as a field of this name."""
        return next(iter(self.tables().values()))

    @abstractmethod
    def tables(self) -> "dict[str, pd.DataFrame]":
        """Return the tables by file stem, the main one first. Their index is not written."""

    @abstractmethod
    def summary(self) -> dict[str, Any]:
        """Return the headline figures, as they appear in ``run.json``."""

    @abstractmethod
    def own_findings(self) -> list[str]:
        """Return what the analysis itself found, in a few plain sentences."""

    def findings(self) -> list[str]:
        """Return the findings in plain sentences, with those of the checks on the samples."""
        return [*self.provenance.leading(), *self.own_findings(), *self.provenance.trailing()]

    def by_sample(self) -> "list[pd.DataFrame]":
        """Return the tables that have a row for each ``sample``."""
        tables = (table for table in self.tables().values() if "sample" in table)
        return [table for table in tables if table["sample"].is_unique]

    def annotate(self, adata: "AnnData", *, prefix: str | None = None, force: bool = False) -> None:
        """Add the result's columns to an AnnData: by gene to ``.var``, and by sample to ``.obs``.

        Parameters
        ----------
        adata
            Its genes and samples are matched by name, and get NaN where there is no result.
        prefix
            What the new columns' names begin with. By default the command, as in ``diff_q_value``.
        force
            Replace columns of those names that hold other values.
        """
        from exprlab._data.annotation import add_columns

        add_columns(self, adata, prefix=prefix, force=force)

    def stages(self) -> dict[str, "Result"]:
        """Return the results inside this one, by subfolder."""
        return {}

    def __repr__(self) -> str:
        return "\n".join([f"<{type(self).__name__}>", *self.findings()])

    def _repr_html_(self) -> str:
        from exprlab import report

        return report.notebook_html(self)

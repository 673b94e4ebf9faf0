"""The expression table, with its scale and what is known about its samples and genes."""

from collections.abc import Iterable, Mapping
from copy import copy
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self, get_args
from warnings import catch_warnings, filterwarnings

import numpy as np
import pandas as pd

from exprlab._data.cells import as_text
from exprlab._data.facts import Fact, Input
from exprlab._data.genes import GeneIndex
from exprlab._data.provenance import Provenance, Role
from exprlab._data.scale import Scale, ScaleKind
from exprlab._runtime.arrays import Bools, Floats, Ints
from exprlab._runtime.errors import InputError, flag, import_extra, preview, require_choice

if TYPE_CHECKING:
    from anndata import AnnData


_AS_GIVEN = Scale("unknown")
"""Stands for an origin that is the same as ``scale``, and declared."""


@dataclass(frozen=True, eq=False, repr=False)
class Expression:
    """Expression values that know their scale.

    Attributes
    ----------
    values
        Genes × samples, float64, NaN for missing. Gene names may repeat; sample names may not.
        Changing this frame never changes the `Expression`: use `with_values`.
    samples
        The sample sheet (``time``, ``series``, ``group``…), indexed by sample name. ``time`` is
        a float and ``series`` text; ``clock`` is ``ZT`` or ``CT`` if the times were so named.
    genes
        Annotation, a row for each row of ``values``.
    scale
        ``counts``, ``linear``, ``log2``, ``boolean`` or ``unknown``.
    time_unit
        The unit of ``samples["time"]``, if known.
    format
        The kind of file that was read.
    provenance
        The files read and the steps taken so far.
    origin
        The scale on which the values were read, with the base and offset of logs.
    roles
        The roles that the user gave to columns of ``samples``. A categorical column holds labels.
    """

    values: pd.DataFrame
    samples: pd.DataFrame = field(default_factory=pd.DataFrame)
    genes: pd.DataFrame = field(default_factory=pd.DataFrame)
    scale: ScaleKind = "unknown"
    time_unit: str | None = None
    format: str = "table"
    provenance: Provenance = field(default_factory=Provenance)
    origin: Scale = field(default_factory=lambda: _AS_GIVEN)
    roles: Mapping[str, Role] = field(default_factory=dict)

    def __post_init__(self) -> None:
        require_choice("scale", self.scale, get_args(ScaleKind))
        if self.origin is _AS_GIVEN:
            base = "log2" if self.scale == "log2" else None
            object.__setattr__(self, "origin", Scale(self.scale, log_base=base))
        values = self._frame.astype(np.float64)
        values.index = values.index.astype(str).rename("gene")
        values.columns = values.columns.astype(str).rename("sample")
        if values.columns.has_duplicates:
            repeated = values.columns[values.columns.duplicated()].unique()
            raise InputError(f"Sample names must differ, but these repeat: {preview(repeated)}.")
        object.__setattr__(self, "values", values)
        samples = _aligned(self.samples, values.columns)
        if not all(isinstance(name, str) for name in samples.columns):
            samples = samples.rename(columns=str)
        object.__setattr__(self, "samples", samples)
        object.__setattr__(self, "genes", _aligned(self.genes, values.index))

    @property
    def _frame(self) -> pd.DataFrame:
        """The values themselves, which pandas 2 would have to copy for any other reader."""
        frame: pd.DataFrame = self.__dict__["values"]
        return frame

    @property
    def scale_declared(self) -> bool:
        """Whether the user or the format stated the scale. An inferred log has an assumed base."""
        return self.origin.declared

    @property
    def converted_from(self) -> ScaleKind | None:
        """The scale that the values had when they were read, if it has changed since."""
        return None if self.origin.kind == self.scale else self.origin.kind

    @cached_property
    def gene_index(self) -> GeneIndex:
        """Finds rows by identifier, symbol or any other name in the annotation."""
        return GeneIndex(self._frame.index, self.genes)

    @property
    def matrix(self) -> Floats:
        """The values as a read-only array, without a copy where possible."""
        matrix: Floats = self._frame.to_numpy().view()
        matrix.flags.writeable = False
        return matrix

    def sample_column(self, column: str) -> pd.Series:
        """Return a column of the sample sheet. Letter case matters only between two alike."""
        names = list(self.samples.columns)
        alike = [name for name in names if str(name).casefold() == column.strip().casefold()]
        if column in names or len(alike) == 1:
            return self.samples[column if column in names else alike[0]]
        if column.strip().casefold() == "time" and "time_label" in names:  # It held no times.
            return self.samples["time_label"]
        known = f"Known: {preview(names, 12)}."
        if not names:
            known = f"Give a sample sheet with {flag('samples')}."
        raise InputError(f"The samples have no column '{column}'. {known}")

    def with_values(self, matrix: Floats, *, scale: ScaleKind | None = None, step: str) -> Self:
        """Return the same genes and samples with new values, and record the step."""
        values = pd.DataFrame(matrix, self._frame.index, self._frame.columns, copy=False)
        provenance = self.provenance.add(steps=[step])
        return replace(self, values=values, scale=scale or self.scale, provenance=provenance)

    def with_roles(
        self, *, subject: str | None = None, factors: Iterable[str] = (), ignore: Iterable[str] = ()
    ) -> Self:
        """Override what the design would make of some columns of the sample sheet."""
        roles = dict(self.roles)
        if subject is not None:
            roles[str(self.sample_column(subject).name)] = "subject"
        if "time_label" in self.samples:  # The sheet's own column, beside times from elsewhere.
            ignore = ["time_label" if name.casefold() == "time" else name for name in ignore]
        roles |= {str(self.sample_column(name).name): "unused" for name in ignore}
        labels = {self.sample_column(name).name: "category" for name in factors}
        return replace(self, samples=self.samples.astype(labels), roles=roles)

    def take_samples(self, which: Bools | Ints) -> Self:
        """Keep the samples given by a mask or by positions."""
        return replace(self, values=self._frame.iloc[:, which], samples=self.samples.iloc[which])

    def take_genes(self, which: Bools | Ints) -> Self:
        """Keep the genes given by a mask or by positions."""
        return replace(self, values=self._frame.iloc[which], genes=self.genes.iloc[which])

    def noted(self, *, steps: Iterable[str] = (), warnings: Iterable[str] = ()) -> Self:
        """Return the same data with more on its record."""
        return self._with_record(self.provenance.add(steps=steps, warnings=warnings))

    def recorded(self, *facts: Fact) -> Self:
        """Return the same data with facts for the methods. The first of all is its present size."""
        size = () if self.provenance.facts else (Input(*self._frame.shape),)
        return self._with_record(self.provenance.add(facts=(*size, *facts)))

    def _with_record(self, provenance: Provenance) -> Self:
        same = copy(self)  # Unlike replace, this neither checks nor copies the values again.
        # Users may edit these frames, so neither they nor an index made from them are shared.
        samples, genes = (frame.copy(deep=_COPIES_AT_ONCE) for frame in (self.samples, self.genes))
        vars(same).update(provenance=provenance, samples=samples, genes=genes)
        vars(same).pop("gene_index", None)
        return same

    def to_pandas(self) -> pd.DataFrame:
        """Return the values as a DataFrame of genes × samples, which is safe to change."""
        return self._frame.copy()

    def to_anndata(self) -> "AnnData":
        """Return an AnnData of samples × genes, with the metadata in ``obs`` and ``var``.

        A declared scale and the time unit go to ``uns["exprlab"]``, and are read back from there.
        """
        anndata = import_extra("anndata", extra="anndata")
        stored = {"time_unit": self.time_unit} if self.time_unit else {}
        if self.scale_declared and self.scale in ("counts", "linear", "log2"):
            stored["scale"] = self.scale
        with catch_warnings():
            filterwarnings("ignore", "Variable names are not unique")
            return anndata.AnnData(
                self.matrix.T.copy(),
                obs=_storable(self.samples),
                var=_storable(self.genes),
                uns={"exprlab": stored},
            )

    def describe(self) -> dict[str, str]:
        """Say what the table holds, as labelled lines for people."""
        n_genes, n_samples = self._frame.shape
        repeated = int(self._frame.index.duplicated().sum())
        missing = int(np.isnan(self.matrix).sum())
        lines = {
            "Genes": f"{n_genes:,}" + (f" ({repeated:,} repeat a name)" if repeated else ""),
            "Samples": f"{n_samples:,} ({preview(self._frame.columns, 4)})",
            "Scale": (self.converted_from or self.scale)
            + ("" if self.scale_declared else " (inferred)")
            + (f", converted to {self.scale}" if self.converted_from else ""),
            "Missing values": f"{missing:,}" if missing else "none",
        }
        if self.format != "table":
            lines = {"Format": self.format} | lines
        lines |= _time_lines(self.samples, self.time_unit)
        if metadata := [name for name in self.samples if name not in ("time", "series", "clock")]:
            lines["Sample sheet"] = preview(metadata)
        if len(self.genes.columns):
            lines["Annotation, not samples"] = preview(self.genes.columns, 12)
        return lines

    def __repr__(self) -> str:
        n_genes, n_samples = self._frame.shape
        return f"<Expression: {n_genes:,} genes × {n_samples:,} samples, {self.scale}>"

    def _repr_html_(self) -> str:
        metadata = pd.Series(self.describe()).to_frame().to_html(header=False)
        return str(metadata + self._frame.to_html(max_rows=6, max_cols=12))


# Every reader of ``values`` gets a frame of its own, which pandas 3 copies only before a change.
_COPIES_AT_ONCE = pd.__version__.startswith("2.")
Expression.values = property(  # type: ignore[assignment]
    lambda self: self._frame.copy(deep=_COPIES_AT_ONCE),
    lambda self, frame: self.__dict__.update(values=frame),
)


def _time_lines(samples: pd.DataFrame, unit: str | None) -> dict[str, str]:
    """Describe the times, and those of each series if the series differ in them."""
    metadata = samples.reindex(columns=["series", "time"])
    timed = metadata.dropna(subset="time")
    lines = {}
    if len(timed):
        courses = timed.groupby("series", sort=False, dropna=False, observed=True)["time"]
        axes = {f"Times of {name}": sorted(set(times)) for name, times in courses}
        if len(axes) > 8 or len(set(map(tuple, axes.values()))) == 1:
            axes = {"Times": sorted(set(timed["time"]))}
        for label, times in axes.items():
            listed = preview((f"{time:g}" for time in times), 60)
            lines[label] = f"{len(times)} ({listed}" + (f" {unit})" if unit else ")")
        low, high = timed.value_counts(dropna=False).agg(["min", "max"])
        lines["Samples per time"] = f"{low}" if low == high else f"{low} to {high}"
        if len(timed) < len(metadata):
            lines["Without a time"] = preview(metadata.index[metadata["time"].isna()])
    if metadata["series"].nunique() > 1:
        lines["Series"] = preview(metadata["series"].dropna().unique())
    return lines


def _aligned(metadata: pd.DataFrame, names: pd.Index) -> pd.DataFrame:
    """Put the rows of ``metadata`` in the order of ``names``, matching by name."""
    if len(metadata.columns) == 0:
        return pd.DataFrame(index=names)
    metadata = metadata.set_axis(metadata.index.astype(str).rename(names.name))
    if metadata.index.equals(names):
        return metadata
    if metadata.index.has_duplicates or not names.isin(metadata.index).all():
        raise InputError(
            f"Each {names.name} needs one row of metadata, under its own name. "
            f"The values have: {preview(names)}. The metadata have: {preview(metadata.index)}."
        )
    return metadata.loc[names]


def _storable(metadata: pd.DataFrame) -> pd.DataFrame:
    """Give metadata the types and names that every version of the h5ad format can hold."""
    stored = pd.DataFrame(index=pd.Index(metadata.index, dtype=object).rename(None))
    for name, column in metadata.items():
        cells: Any = column.to_numpy()
        if not pd.api.types.is_numeric_dtype(column):
            texts = as_text(column)
            cells = pd.Categorical(texts, pd.Index(texts.dropna().unique(), dtype=object))
        stored[str(name).replace("/", "_")] = cells
    return stored

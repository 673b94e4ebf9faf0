"""The tables of counting tools: featureCounts, HTSeq, salmon, kallisto, RSEM and STAR."""

import re
from dataclasses import replace
from pathlib import Path, PureWindowsPath

import pandas as pd

from exprlab._data.samples import short_name
from exprlab.io.tables.assembly import RawTable
from exprlab.io.tables.targets import sample_of
from exprlab.io.text import PathName

_FEATURE_COUNTS = ["Chr", "Start", "End", "Strand", "Length"]
_ONE_SAMPLE = {
    "NumReads": "salmon",
    "est_counts": "kallisto",
    "expected_count": "RSEM",
    "unstranded": "STAR",
}
_ALIGNMENTS = (".bam", ".sam", ".cram")


def as_counting_tool(raw: RawTable, path: PathName) -> RawTable:
    """Declare counts, and name the samples, if a counting tool wrote the table."""
    names = list(raw.values.columns)
    if list(raw.genes.columns[:5]) == _FEATURE_COUNTS:
        # Attributes asked for with --extraAttributes stand before the alignments.
        first = next((p for p, name in enumerate(names) if name.lower().endswith(_ALIGNMENTS)), 0)
        extra = raw.values.iloc[:, :first].set_axis(raw.genes.index)
        names, values = names[first:], raw.values.iloc[:, first:]
        raw = replace(
            raw, values=values, genes=raw.genes.join(extra), format="featureCounts", scale="counts"
        )
    elif raw.format in ("HTSeq counts", "DEXSeq counts") or (
        raw.format == "STAR counts" and len(names) == 1
    ):
        raw = replace(raw, scale="counts")
    elif re.match(r"(salmon|kallisto|rsem)\.merged\.\w*counts", Path(path).name):
        raw = replace(raw, format="merged counts", scale="counts")
    elif (counts := set(_ONE_SAMPLE) & set(names)) and any(
        n.lower().startswith("tpm") for n in names
    ):
        # The other columns are the same sample in other units.
        column, name = min(counts), sample_of(path)
        raw.notes.steps.append(f"The file holds one sample, whose counts are in '{column}'.")
        values = raw.values.iloc[:, [names.index(column)]].set_axis([name], axis="columns")
        kind = _ONE_SAMPLE[column]
        return replace(raw, values=values, samples=pd.DataFrame(), format=kind, scale="counts")
    return _with_short_names(raw, names)


def _with_short_names(raw: RawTable, names: list[str]) -> RawTable:
    if not all(name.lower().endswith(_ALIGNMENTS) for name in names):
        return raw
    for short in (map(short_name, names), (PureWindowsPath(name).parent.name for name in names)):
        shortened = list(short)
        if len(set(shortened)) == len(names) and all(shortened):
            raw.notes.steps.append("Sample names were shortened from the paths of their files.")
            samples = raw.samples.reindex(range(len(names))).assign(file=names)
            return replace(raw, values=raw.values.set_axis(shortened, axis=1), samples=samples)
    return raw

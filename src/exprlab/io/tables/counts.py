"""The tables of counting tools: featureCounts, HTSeq, salmon, kallisto, RSEM and STAR."""

import re
from dataclasses import replace
from pathlib import Path, PureWindowsPath

import pandas as pd

from exprlab._data.samples import short_name
from exprlab.io.tables.assembly import Draft
from exprlab.io.text import PathName

_FEATURE_COUNTS = ["Chr", "Start", "End", "Strand", "Length"]
_ONE_SAMPLE = {
    "NumReads": "salmon",
    "est_counts": "kallisto",
    "expected_count": "RSEM",
    "unstranded": "STAR",
}
_SAME_FOR_ALL = ("quant", "quant.genes", "abundance")


def as_counting_tool(draft: Draft, path: PathName) -> Draft:
    """Declare counts, and name the samples, if a counting tool wrote the table."""
    names = list(draft.values.columns)
    if list(draft.genes.columns[:5]) == _FEATURE_COUNTS:
        draft = replace(draft, format="featureCounts", scale="counts")
    elif draft.format == "HTSeq counts":
        draft = replace(draft, scale="counts")
    elif re.match(r"(salmon|kallisto|rsem)\.merged\.\w*counts", Path(path).name):
        draft = replace(draft, format="merged counts", scale="counts")
    elif (counts := set(_ONE_SAMPLE) & set(names)) and any(
        n.lower().startswith("tpm") for n in names
    ):
        # The other columns are the same sample in other units.
        column, name = min(counts), sample_of(path)
        draft.notes.steps.append(f"The file holds one sample, whose counts are in '{column}'.")
        values = draft.values.iloc[:, [names.index(column)]].set_axis([name], axis="columns")
        kind = _ONE_SAMPLE[column]
        return replace(draft, values=values, samples=pd.DataFrame(), format=kind, scale="counts")
    return _with_short_names(draft, names)


def sample_of(path: PathName) -> str:
    """Name a sample after its file or, if every sample's file has that name, its folder."""
    name = short_name(str(path))
    return (Path(path).absolute().parent.name or name) if name in _SAME_FOR_ALL else name


def _with_short_names(draft: Draft, names: list[str]) -> Draft:
    if not all(name.lower().endswith((".bam", ".sam", ".cram")) for name in names):
        return draft
    for short in (map(short_name, names), (PureWindowsPath(name).parent.name for name in names)):
        shortened = list(short)
        if len(set(shortened)) == len(names) and all(shortened):
            draft.notes.steps.append("Sample names were shortened from the paths of their files.")
            samples = draft.samples.reindex(range(len(names))).assign(file=names)
            return replace(draft, values=draft.values.set_axis(shortened, axis=1), samples=samples)
    return draft

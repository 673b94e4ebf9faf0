"""What a sample sheet says without the expression data: how its columns nest, cross and repeat."""

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from exprlab._data.design import level_codes, name_words, unit_codes
from exprlab._runtime.arrays import Floats, Ints
from exprlab._stats.averages import combination_codes, level_means

_PROCESSING = {
    *("batch", "run", "plate", "lane", "study", "site", "centre", "center", "lab", "laboratory"),
    *("flowcell", "chip", "slide", "platform", "instrument", "sequencer", "machine", "scanner"),
    *("operator", "technician", "kit", "protocol", "prep", "extraction", "date", "experiment"),
    *("dataset", "cohort", "hospital", "layout", "pool", "block", "gse", "project"),
}
_UNITS = {
    *("subject", "patient", "donor", "individual", "person", "participant", "animal", "mouse"),
    *("rat", "pair", "litter", "cage", "tank", "culture", "library", "rep", "replicate", "series"),
}
_NUMBERING = {"id", "identifier", "no", "nr", "num", "number", "name", "code", "label", "index"}
_MAX_NUMBERED_LEVELS = 12
"""A convention: with more levels, of uneven sizes, numbers are likelier a measurement than
labels."""
_MAX_SET = 4
"""A convention: twins and other matched sets are small, and larger ones are likelier groups."""


def names_processing(name: str) -> bool:
    """Tell whether a column is named like a batch.

    >>> names_processing("seqbatch"), names_processing("Run date"), names_processing("grade")
    (True, True, False)
    """
    words = (word.removesuffix("id") for word in name_words(name))
    return any(word in _PROCESSING or "batch" in word for word in words)


def names_unit(name: str) -> bool:
    """Tell whether a column is named like a subject, and not like a trait of one.

    >>> names_unit("Mouse no."), names_unit("patientid"), names_unit("mouse_line")
    (True, True, False)
    """
    words = [word.removesuffix("id") for word in name_words(name) if word not in _NUMBERING]
    return bool(words) and words[-1] in _UNITS


def names_labels(name: str) -> bool:
    """Tell whether a column's name says that its numbers measure nothing."""
    return names_processing(name) or names_unit(name) or "id" in name_words(name)


def is_numeric(values: pd.Series) -> bool:
    """Tell whether a column holds numbers, which True and False are not."""
    return pd.api.types.is_numeric_dtype(values) and not pd.api.types.is_bool_dtype(values)


def is_quantity(values: pd.Series) -> bool:
    """Tell whether a line can be fitted to a column: it has numbers that vary, and no gaps."""
    if not is_numeric(values):
        return False
    numbers = values.to_numpy(float, na_value=np.nan)
    return bool((np.abs(numbers) < 1e100).all() and np.ptp(numbers) > 0)


def repeating_labels(values: pd.Series) -> Ints | None:
    """Return codes, if the values are words or whole numbers that repeat. A gap is a label too."""
    codes, levels = pd.factorize(values)
    sizes = np.bincount(codes[codes >= 0])
    if not 2 <= len(sizes) < sizes.sum() or 2 * sizes.sum() < len(values):
        return None
    if is_numeric(values):
        numbers = levels.to_numpy(float)
        if not np.isfinite(numbers).all() or (numbers % 1).any():
            return None
    return unit_codes(values) if has_unpaired(values) else level_codes(values)


def has_unpaired(values: pd.Series) -> bool:
    """Tell whether gaps stand for samples on their own, beside pairs or other small sets."""
    n_gaps = values.isna().sum()
    return bool(n_gaps and values.value_counts().max() <= min(n_gaps - 1, _MAX_SET))


def plainly_labels(values: pd.Series, codes: Ints) -> bool:
    """Tell whether values are words, or numbers that repeat as litters do and ages do not."""
    sizes = np.bincount(codes)
    regular = len(sizes) <= _MAX_NUMBERED_LEVELS or len(set(sizes)) <= 2
    repeated = regular and sizes[sizes > 1].sum() >= 0.9 * sizes.sum()
    return bool(repeated) or not is_numeric(values) or names_labels(str(values.name))


def nested(inner: Ints, outer: Ints) -> bool:
    """Tell whether each level of ``inner`` lies within one of ``outer``."""
    return bool(combination_codes(inner, outer).max() == inner.max())


def crosses(codes: Ints, groups: Ints) -> bool:
    """Tell whether levels are spread over the groups as evenly as chance would spread them."""
    counts = np.zeros((codes.max() + 1, groups.max() + 1))
    np.add.at(counts, (codes, groups), 1)
    expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / len(codes)
    df = codes.max() * groups.max()
    return df == 0 or bool(chdtrc(df, (np.square(counts - expected) / expected).sum()) > 0.05)


def line_crosses(line: Floats, groups: Ints) -> bool:
    """Tell whether a standardized column differs between the groups no more than by chance."""
    between = np.square(level_means(line, groups)[:, 0]) @ np.bincount(groups)
    return not groups.any() or bool(chdtrc(groups.max(), between) > 0.05)


def linked_sets(codes: Ints, groups: Ints) -> Ints:
    """Give each sample the lowest level that a chain of shared groups links with its own."""
    lowest = pd.Series(codes)
    for _ in range(groups.max() + 1):  # A chain passes through each group at most once.
        lowest = lowest.groupby(groups).transform("min").groupby(codes).transform("min")
    return lowest.to_numpy(np.int64)

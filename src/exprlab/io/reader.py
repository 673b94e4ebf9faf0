"""Read an expression table."""

from collections.abc import Mapping
from dataclasses import replace
from os import PathLike
from typing import cast

import numpy as np
import pandas as pd

from exprlab._core.expression import Expression
from exprlab._core.provenance import InputFile, Provenance
from exprlab._core.scale import Scale, infer_scale


def read(
    path: str | PathLike[str],
    *,
    samples: str | PathLike[str] | None = None,
    where: Mapping[str, str] | None = None,
    scale: str | None = None,
) -> Expression:
    """Read a clean table of genes × samples."""
    provenance = Provenance(inputs=(InputFile.of(path),))
    separator = "," if ".csv" in str(path) else "\t"
    cells = pd.read_csv(path, sep=separator, header=None, dtype=str, keep_default_na=False)
    header = cells.iloc[0, 1:]
    names = header.where(~header.duplicated(), header + "_" + header.index.astype(str))
    values = cells.iloc[1:].set_index(0).replace(["NA", ""], np.nan).set_axis(names, axis=1)
    times = pd.to_numeric(header, errors="coerce").to_numpy(dtype=float)
    facts = pd.DataFrame({"time": times} if np.isfinite(times).all() else {}, index=names)
    if samples is not None:
        facts = pd.read_csv(samples, sep=None, engine="python", index_col=0)
    data = Expression(values, facts, provenance=provenance, scale_declared=scale is not None)
    for column, value in (where or {}).items():
        data = data.take_samples((data.fact(column).astype(str) == value).to_numpy())
    return replace(data, scale=cast("Scale | None", scale) or infer_scale(data.matrix))

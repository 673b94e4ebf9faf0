"""Unmixing: groups.

The data are those of the section on unmixing.
"""

from pathlib import Path

import numpy as np
import pandas as pd
from scipy import stats

from exprlab import Expression
from exprlab.mixture import unmix
from validation._harness import Row, data_folder
from validation.mixture import Experiment, experiment


def spiked(rat: Experiment) -> tuple[Expression, pd.Index]:
    """Double every 20th gene in the brain of every second mixture."""
    values, second = 2**rat.mixtures.values, np.arange(len(rat.fractions)) % 2 == 1
    genes = values.index[19::20]
    gain = np.outer(rat.signature.values.loc[genes, "Brain"], rat.fractions["Brain"] * second)
    values.loc[genes] += gain
    groups = pd.DataFrame({"group": second.astype(int)}, values.columns)
    return Expression(values, groups, scale="linear"), genes


def _interaction_calls(data: Expression, fractions: pd.DataFrame, cell_type: str) -> pd.Index:
    """Return the genes that least squares calls for one type, by its interaction with the group."""
    second = data.samples[["group"]].to_numpy() == 1
    design = np.hstack([fractions, fractions * second])
    effects, residuals, rank, _ = np.linalg.lstsq(design, data.matrix.T)
    term, df = fractions.shape[1] + fractions.columns.get_loc(cell_type), len(design) - rank
    t = effects[term] / np.sqrt(residuals / df * np.linalg.inv(design.T @ design)[term, term])
    return data.values.index[stats.false_discovery_control(2 * stats.t.sf(np.abs(t), df)) < 0.05]


def _differences(folder: Path) -> list[Row]:
    rat = experiment(folder, "rat3")
    data, genes = spiked(rat)
    tests = unmix(data, fractions=rat.fractions, group="group").differences
    called = tests[tests["q_value"] < 0.05]
    true = called["gene"][called["type"] == "Brain"].isin(genes)
    found, false = int(true.sum()), 1 - true.mean()
    plain = _interaction_calls(data, rat.fractions, "Brain").isin(genes)
    return [
        Row(
            f"rat3, {len(genes)} genes doubled in Brain",
            f"{found} found; {false:.1%} of calls false",
            f"least squares: {plain.sum()}; {1 - plain.mean():.1%}",
            "≥ 560; < 5%",
            found >= 560 and false < 0.05,
        ),
        Row("Calls in the two unchanged types", f"{(called['type'] != 'Brain').sum()}"),
    ]


def measure() -> list[Row]:
    return _differences(data_folder())

"""Decide what each column of the sample sheet is to an analysis."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from exprlab._data.design import Design, is_label, level_names, order_levels
from exprlab._data.expression import Expression
from exprlab._data.provenance import Column, Role
from exprlab._runtime.errors import InputError, preview


@dataclass(frozen=True, kw_only=True)
class Question:
    """The columns that the user named for an analysis.

    Attributes
    ----------
    group, baseline
        The tested column, and its reference level.
    covariates, pair, subject
        Columns to fit, the blocks within which samples are compared, and the unit of replication.
    max_groups
        More levels than this mean that the wrong column was named.
    """

    group: str | None = None
    baseline: str | float | None = None
    covariates: Sequence[str] = ()
    pair: str | None = None
    subject: str | None = None
    max_groups: int = 50

    def roles(self, data: Expression) -> dict[str, Role]:
        """Return the role of each named column, under the sheet's own spelling."""
        named: list[tuple[str | None, Role]] = [(self.group, "tested")]
        named += [(name, "covariate") for name in self.covariates if name != self.subject]
        named += [(self.pair, "block"), (self.subject, "subject")]
        roles: dict[str, Role] = {}
        for name, role in ((data.sample_column(n).name, role) for n, role in named if n):
            if name in roles:
                raise InputError(
                    f"The design is confounded: '{name}' is given twice among the group, the "
                    "covariates, the pairs and the subjects. Give it once."
                )
            roles[str(name)] = role
        return roles


def labelled_samples(data: Expression, question: Question) -> Expression:
    """Leave out the samples that lack a value in a column of the model, and say so."""
    for name in question.roles(data):
        known = (level_names(data.samples[name]) != "").to_numpy()
        if not known.any():
            raise InputError(f"The column '{name}' is empty. Give each sample a value.")
        if not known.all():
            left_out = preview(data.values.columns[~known])
            warning = (
                f"{(~known).sum():,} of {len(known):,} samples have no '{name}' and were left "
                f"out: {left_out}."
            )
            data = data.take_samples(known).noted(warnings=[warning])
    return data


def decide_design(data: Expression, question: Question, *, timed: bool) -> Design:
    """Give each column its role."""
    roles = question.roles(data)
    if timed:
        implied: dict[str, Role] = {"time": "time", "series": "series"}
        roles |= {n: role for n, role in implied.items() if n in data.samples and n not in roles}
    columns = {}
    for name in [*roles, *(str(name) for name in data.samples if name not in roles)]:
        role, values = roles.get(name, "unused"), data.samples[name]
        if role == "covariate" and values.nunique() < 2:
            raise InputError(f"The covariate '{name}' is the same for all samples. Leave it out.")
        labels = role in ("tested", "series", "subject", "block") or is_label(values)
        columns[name] = Column(name, role, labels)
    group = next((name for name, role in roles.items() if role == "tested"), None)
    if group is None:
        return Design(data.samples, columns, ("",), np.zeros(len(data.samples), dtype=np.int64))
    names = level_names(data.samples[group])
    levels = group_levels(names, group, question)
    return Design(data.samples, columns, levels, pd.Index(levels).get_indexer(pd.Index(names)))


def group_levels(names: pd.Series, column: str, question: Question) -> tuple[str, ...]:
    """List the groups in natural order, with the baseline first."""
    levels = sorted(names.unique())
    if not 2 <= len(levels) <= question.max_groups:
        raise InputError(
            f"A comparison needs 2 to {question.max_groups} groups, but '{column}' has "
            f"{len(levels):,}: {preview(levels)}. Name the column that tells the conditions apart."
        )
    return tuple(order_levels(levels, column, question.baseline))


def describe_design(design: Design) -> list[str]:
    """Say how each fitted column enters the model, a sentence each."""
    steps = []
    for name in design.covariates:
        column, n_levels = design.columns[name], design.samples[name].nunique()
        if column.role == "block":
            steps.append(f"Samples were paired by '{name}'.")
        else:
            shape = f"a factor with {n_levels} levels" if column.is_label else "a straight line"
            steps.append(f"The covariate '{name}' was fitted as {shape}.")
    return steps

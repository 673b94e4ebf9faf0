"""Decide what each column of the sample sheet is to an analysis.

The sheet's structure says what a column could be, and the expression data say whether it matters.
A column's name decides only what neither can: whether one that follows the groups is a batch,
which must be allowed for, or a consequence of the groups, which must not.
"""

import re
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from exprlab._data.design import Design, level_codes, level_names, model_columns, name_words
from exprlab._data.provenance import Column, Role
from exprlab._prepare.conditions import (
    SeveralConditions,
    follows_time,
    patterns_alike,
    patterns_differ,
    smooth_curves,
)
from exprlab._prepare.courses import is_time_course
from exprlab._prepare.overview import Overview
from exprlab._prepare.question import Question, tested_groups
from exprlab._runtime.arrays import Floats, Ints
from exprlab._runtime.errors import InputError
from exprlab._stats.association import Association, Residuals
from exprlab._stats.averages import level_means
from exprlab._stats.projection import orthonormal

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
_LANE = re.compile(r"[_.-]L00\d(_R[12])?(_001)?$")
LANES = "(lanes in the sample names)"

_P_UNNAMED, _P_NAMED = 0.005, 0.01
"""The chance that an idle column is fitted, shared among the columns. Those named like a batch or
a patient have a share of their own, since the name is prior evidence."""
_P_CONDITIONS = 0.03
"""Pooling conditions costs more than a question does, so it takes less evidence to ask."""
_MIN_Z = 4.5
"""Rules out what the sampling of genes alone gives, however many columns are tried."""
_MIN_SHARE = 0.01
"""A column that explains less of the average gene changes no answer, even with many samples."""
_UNIT_SHARE = 0.3
"""Mice numbered 1, 2, 3 in each group show in most genes; an interaction of factors in few."""
_MAX_NUMBERED_LEVELS = 12
_MAX_FITTED_LEVELS = 200
"""More blocks than this are cheaper, and about as good, as subjects."""
_MIN_DF = 2
"""No column that the user did not name may leave less than this to measure noise with."""


def decide_design(view: Overview, question: Question, *, courses: str | None) -> Design:
    """Give each column its role. ``courses`` is what the analysis makes of times, if anything."""
    data = view.data
    roles = question.roles(data)
    samples = data.samples.copy(deep=False)
    tested = [name for name, role in roles.items() if role == "tested"]
    group, slopes = next(iter(tested), None), [n for n in tested if question.is_slope(samples[n])]
    levels, labels = tested_groups(samples[[n for n in tested if n not in slopes]], question)
    # Other columns go with a quantity, or cross it, as they do with its lower and upper half.
    halves = [(samples[name].rank(method="dense", pct=True) > 0.5).to_numpy(int) for name in slopes]
    stems = samples.index.str.replace(_LANE, "", regex=True)
    if stems.has_duplicates:
        samples[LANES] = stems
    sheet = _Sheet(samples, view, _crossed(labels, *halves))
    for name, role in data.roles.items():
        if role == "unused":
            sheet.assign(name, "unused", "you asked to ignore it")
    if courses is not None:
        sheet.take_times(group)
    for name, role in roles.items():
        sheet.assign(name, role, is_label=role != "covariate" and name not in slopes)
    for name in (name for name, role in roles.items() if role == "covariate"):
        sheet.settle_covariate(name)
    if courses is not None:
        sheet.find_courses(pooled=courses == "one")
    if (group is not None or courses is not None) and (sheet.open_labels() or sheet.named("block")):
        sheet.find_batches_and_subjects()
    sheet.explain_the_rest(timed=courses is not None or not is_time_course(data))
    columns = {n: c for n, c in sheet.columns.items() if n != LANES or c.role != "unused"}
    return Design(sheet.samples, columns, levels, labels, tuple(sheet.rivals))


def names_a_nuisance(name: str) -> bool:
    """Tell whether a column is named like a batch or a subject."""
    return _is_named(name, _PROCESSING | _UNITS)


def _is_named(name: str, words: set[str]) -> bool:
    return any(word.removesuffix("id") in words for word in name_words(name))


@dataclass(eq=False)
class _Sheet:
    """A sample sheet whose columns are being given their roles, one kind after another."""

    samples: pd.DataFrame
    view: Overview
    groups: Ints
    times: Floats | None = None
    columns: dict[str, Column] = field(default_factory=dict)
    rivals: list[str] = field(default_factory=list)
    _residuals: dict[tuple[Column, ...], Residuals] = field(default_factory=dict)
    _tests: dict[str, Association] = field(default_factory=dict)

    def assign(
        self, name: str, role: Role, reason: str = "", *, is_label: bool | None = None
    ) -> None:
        if is_label is None:
            is_label = role != "unused" or not _is_numeric(self.samples[name])
        self.columns[name] = Column(name, role, is_label, reason)

    def named(self, *roles: Role) -> list[str]:
        return [name for name, column in self.columns.items() if column.role in roles]

    def open_labels(self) -> dict[str, Ints]:
        """Return the codes of the columns without a role that could be labels that repeat."""
        return {name: codes for name, codes in self._labels.items() if name not in self.columns}

    @cached_property
    def _labels(self) -> dict[str, Ints]:
        found = {str(name): _repeating_labels(values) for name, values in self.samples.items()}
        return {name: codes for name in sorted(found) if (codes := found[name]) is not None}

    def residuals(self) -> Residuals:
        """Return what the tested term, and all that is fitted so far, leave of typical genes."""
        fitted = tuple(self.columns[name] for name in self.named("covariate", "batch", "block"))
        if fitted not in self._residuals:
            self._residuals = {fitted: Residuals(self.view.typical, self.model())}
            self._tests = {}
        return self._residuals[fitted]

    def test(self, name: str) -> Association:
        """Test a column of labels beside all that is fitted so far."""
        rest = self.residuals()
        if name not in self._tests:
            self._tests[name] = rest.with_labels(self._labels[name])
        return self._tests[name]

    def matters(self, name: str, test: Association) -> bool:
        """Tell whether a column's effect is beyond chance, given how many columns are tried."""
        if test.z <= _MIN_Z or test.share <= _MIN_SHARE:
            return False
        names = [name, *self.open_labels().keys() - {name}]
        named = [n for n in names if n == LANES or _is_named(n, _PROCESSING | _UNITS)]
        limit = _P_NAMED / len(named) if name in named else _P_UNNAMED / len(names)
        return test.p_value < limit

    @property
    def cells(self) -> Ints:
        """Numbers that samples share if they are replicates: of one group, at one time."""
        if self.times is None:
            return self.groups
        return _crossed(self.groups, np.unique(self.times, return_inverse=True)[1])

    def model(self) -> Floats:
        """Return what is tested, with all that is fitted so far."""
        cells = self.cells
        tested = np.eye(cells.max() + 1)[cells]
        if self.times is not None and len(cells) - tested.shape[1] <= _MIN_DF:
            members = np.eye(self.groups.max() + 1)[self.groups]
            tested = (members[:, :, None] * smooth_curves(self.times)[:, None]).reshape(
                len(cells), -1
            )
        fitted = [
            model_columns(self.samples[name], is_label=self.columns[name].is_label)
            for name in self.named("covariate", "batch", "block")
        ]
        slopes = [name for name in self.named("tested") if not self.columns[name].is_label]
        lines = [model_columns(self.samples[name], is_label=False) for name in slopes]
        return np.hstack([tested, *lines, *fitted])

    def take_times(self, group: str | None) -> None:
        self.times = self.samples["time"].to_numpy(dtype=float)
        self.assign("time", "time", is_label=False)
        moments = np.unique(self.times, return_inverse=True)[1]
        for name, codes in self.open_labels().items():
            if name != group and _nested(codes, moments) and _nested(moments, codes):
                self.assign(name, "time", "it gives the same times", is_label=False)

    def settle_covariate(self, name: str) -> None:
        """Take a few whole numbers for labels, unless a line fits the genes as well."""
        values = self.samples[name]
        if values.nunique() < 2:
            raise InputError(f"The covariate '{name}' is the same for all samples. Leave it out.")
        if not _is_numeric(values):
            return self.assign(name, "covariate")
        if (values % 1 == 0).all() and _is_named(name, _PROCESSING | _UNITS | {"", "array"}):
            return self.assign(name, "covariate", "its name says that the numbers are labels")
        if (codes := _repeating_labels(values)) is not None and self._separable(codes):
            bends = self.residuals().with_labels(codes)
            if bends.z > _MIN_Z and bends.share > _MIN_SHARE:
                self.assign(name, "covariate", "a line fits the genes worse than its levels do")
        return None

    def find_courses(self, *, pooled: bool) -> None:
        """Find columns whose levels each have a time course, and tell conditions from repeats."""
        assert self.times is not None
        if "series" in self.samples and "series" not in self.columns:
            codes = level_codes(self.samples["series"])
            repeats = self.groups.any() and not _nested(self.groups, codes)
            self.assign("series", "subject" if repeats and not self.named("subject") else "series")
        labels = self.open_labels().items()
        courses = {n: c for n, c in labels if follows_time(c, self.times, within=self.groups)}
        for name, codes in courses.items():
            known = [level_codes(self.samples[n]) for n in self.named("series")]
            split = _crossed(self.groups, *known)
            if _nested(split, codes) or not follows_time(codes, self.times, within=split):
                continue
            if not pooled and not self.groups.any():
                # Averaging courses that are not plainly alike would invent states.
                alone = np.bincount(_crossed(split, codes, self.cells)).max() == 1
                if alone and not patterns_alike(self.view.variable, self.times, codes):
                    self.assign(name, "series", "each level has a time course of its own")
                    continue
            if _is_named(name, _UNITS) and (pooled or self.groups.any()):
                continue  # Subjects and cultures differ in their patterns too, yet are repeats.
            n_genes, p_value = patterns_differ(self.view.variable, self.times, codes, within=split)
            if n_genes and p_value < _P_CONDITIONS / len(courses):
                if pooled:
                    raise SeveralConditions(name, level_names(self.samples[name]), n_genes)
                if self.groups.any():
                    self.rivals.append(name)
                else:
                    self.assign(name, "series", "its levels have different time patterns")

    def find_batches_and_subjects(self) -> None:
        """Fit the columns that matter, the clearest first, and then look for a repeated unit."""
        while True:
            rest = self.residuals()
            found = {name: self.test(name) for name in self.open_labels()}
            found = {name: test for name, test in found.items() if self.matters(name, test)}
            clearest = sorted(found, key=lambda name: -round(found[name].z, 6))
            if not any(self._fit(name, found[name], rest.df) for name in clearest):
                break
        if self.named("subject"):
            return
        codes = self.open_labels()
        units = {n: test for n, test in found.items() if self._is_unit(codes[n])}
        if units:
            # Of cages and the mice in them, the one that inflates the variance most.
            name = max(
                units, key=lambda n: units[n].share * (len(codes[n]) / (codes[n].max() + 1) - 1)
            )
            self.assign(name, "subject", f"its samples are alike, and {_explains(units[name])}")
        else:
            self._find_numbered_units(rest)

    def _fit(self, name: str, test: Association, df: int) -> bool:
        codes = self.open_labels()[name]
        if (
            codes.max() >= _MAX_FITTED_LEVELS
            or df - test.df < _MIN_DF
            or not self._separable(codes)
        ):
            return False
        if (
            self.times is not None
            and _nested(self.cells, codes)
            and not _is_named(name, _PROCESSING)
        ):
            return False  # Light and dark, or early and late: the time itself.
        if _is_named(name, _PROCESSING):
            self.assign(name, "batch", f"it records processing, and {_explains(test)}")
        elif _crosses(codes, self.groups) and not self._is_unit(codes):
            if self._numbers_units(codes):
                return False
            self.assign(name, "block", f"its levels cross the groups, and {_explains(test)}")
        return name in self.columns

    def _separable(self, codes: Ints) -> bool:
        """Tell whether groups can still be compared once these labels are fitted."""
        members = np.eye(self.groups.max() + 1)[self.groups]
        others = [
            model_columns(self.samples[name], is_label=self.columns[name].is_label)
            for name in self.named("covariate", "batch", "block")
        ]
        both = np.hstack([members[:, :0], *others, members])
        both = both - level_means(both, codes)[codes]
        without = orthonormal(both[:, : -members.shape[1]]).shape[1]
        return bool(orthonormal(both).shape[1] - without == members.shape[1] - 1)

    def _is_unit(self, codes: Ints) -> bool:
        """Tell whether levels lie mostly within groups, with enough of them to compare."""
        if codes.max() < self.groups.max() + 2 or (not self.groups.any() and self.times is None):
            return False
        cells = self.groups if self.groups.any() else self.cells
        n_cells = pd.Series(cells).groupby(codes).nunique().to_numpy()
        mostly_within = (n_cells[codes] == 1).mean() > 0.5
        return bool(
            mostly_within or codes.max() >= _MAX_FITTED_LEVELS or not self._separable(codes)
        )

    def _numbers_units(self, codes: Ints) -> bool:
        """Tell whether a level means nothing across groups, as when each has its mice 1, 2, 3."""
        units = _crossed(codes, self.groups)
        rest = self.residuals()
        shared, own = rest.with_labels(codes), rest.with_labels(units)
        if not shared.df < own.df < rest.df:
            return False
        first, both = (t.share * (rest.df - t.df) + t.df for t in (shared, own))
        # Then the levels explain no more for each term than their interaction with the groups.
        return (
            first / shared.df < 2 * (both - first) / (own.df - shared.df)
            and own.share > _UNIT_SHARE
        )

    def _find_numbered_units(self, rest: Residuals) -> None:
        """Look for a unit that only a column and the groups name together."""
        fitted = {name: level_codes(self.samples[name]) for name in self.named("block")}
        for name, codes in (self.open_labels() | fitted).items():
            for cells in [self.groups] if self.times is None else [self.groups, self.cells]:
                units = _crossed(codes, cells)
                test = rest.with_labels(units)
                enough = units.max() >= cells.max() + 2 and units.max() > codes.max()
                if enough and test.share > _UNIT_SHARE and self.matters(name, test):
                    joint = f"{name} within {'the groups' if cells is self.groups else 'the times'}"
                    self.samples[joint] = units
                    self.assign(joint, "subject", f"its samples are alike, and {_explains(test)}")
                    return

    def explain_the_rest(self, *, timed: bool) -> None:
        """Say why the other columns are not fitted, and note any that could explain the groups."""
        if not timed and "time" not in self.columns:
            self.assign("time", "time", "this analysis makes no use of it", is_label=False)
        if "clock" in self.samples and self.named("time"):
            self.assign("clock", "time", "it says that the times are circadian")
        others = [name for name in self.samples.columns if name not in self.columns]
        if not others:
            return
        rest, labels = self.residuals(), self.open_labels()
        for name in others:
            values, test, reason, apart = self.samples[name], Association(), "", True
            if name in labels:
                test, apart = self.test(name), _crosses(labels[name], self.groups)
            elif _is_numeric(values) and 0 < np.ptp(values.to_numpy(float)) < np.inf:
                line = model_columns(values, is_label=False)
                test, apart = rest.with_columns(line), _line_crosses(line, self.groups)
            if name in labels and self.groups.any() and _nested(self.groups, labels[name]):
                reason = "it cannot be told from the groups"
                if _is_named(name, _PROCESSING):
                    self.rivals.append(name)
            elif self.matters(name, test) or (
                not apart and test.z > _MIN_Z and test.p_value < 0.05
            ):
                reason = _explains(test)
                if not apart:
                    reason += "; it goes with the groups, and may be a consequence of them"
                    self.rivals.append(name)
            self.assign(
                name, "unused", reason, is_label=True if name in labels and reason else None
            )


def _is_numeric(values: pd.Series) -> bool:
    return pd.api.types.is_numeric_dtype(values) and not pd.api.types.is_bool_dtype(values)


def _repeating_labels(values: pd.Series) -> Ints | None:
    """Return codes, if the values could be labels and some repeat. A gap is a label too."""
    codes, levels = pd.factorize(values)
    sizes = np.bincount(codes[codes >= 0])
    if not 2 <= len(sizes) < sizes.sum() or 2 * sizes.sum() < len(values):
        return None
    if _is_numeric(values):
        # Ages repeat by chance, and some do not. Numbered patients or litters all do.
        regular = len(sizes) <= _MAX_NUMBERED_LEVELS or len(set(sizes)) <= 2
        repeated = regular and sizes[sizes > 1].sum() >= 0.9 * sizes.sum()
        named = _is_named(str(values.name), _PROCESSING | _UNITS | {""})
        if (levels.to_numpy(float) % 1).any() or not (repeated or named):
            return None
    return level_codes(values)


def _explains(test: Association) -> str:
    return f"it explains {test.share:.0%} of the average gene's remaining variance"


def _crossed(*codes: Ints) -> Ints:
    """Number the combinations of several columns' levels."""
    joint = codes[0]
    for other in codes[1:]:
        joint = np.unique(joint * (other.max() + 1) + other, return_inverse=True)[1]
    return joint


def _nested(inner: Ints, outer: Ints) -> bool:
    """Tell whether each level of ``inner`` lies within one of ``outer``."""
    return bool(_crossed(inner, outer).max() == inner.max())


def _crosses(codes: Ints, groups: Ints) -> bool:
    """Tell whether levels are spread over the groups as evenly as chance would spread them."""
    counts = np.zeros((codes.max() + 1, groups.max() + 1))
    np.add.at(counts, (codes, groups), 1)
    expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / len(codes)
    df = codes.max() * groups.max()
    return df == 0 or bool(chdtrc(df, (np.square(counts - expected) / expected).sum()) > 0.05)


def _line_crosses(line: Floats, groups: Ints) -> bool:
    between = np.square(level_means(line, groups)[:, 0]) @ np.bincount(groups)
    return not groups.any() or bool(chdtrc(groups.max(), between) > 0.05)

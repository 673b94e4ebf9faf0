"""Decide what each column of the sample sheet is to an analysis.

The sheet's structure says what a column could be, and the expression data say whether it matters.
A column's name decides only what neither can: whether one that follows the groups is a batch,
which must be allowed for, or a consequence of the groups, which must not.
"""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from exprlab._data.design import Design, level_codes, level_names, model_columns
from exprlab._data.provenance import Column, Role
from exprlab._data.samples import LANE
from exprlab._prepare.conditions import (
    SeveralConditions,
    follows_time,
    patterns_alike,
    patterns_differ,
    shares_times,
    smooth_curves,
)
from exprlab._prepare.courses import is_time_course
from exprlab._prepare.overview import Overview
from exprlab._prepare.question import Question, tested_groups
from exprlab._prepare.structure import (
    crosses,
    has_unpaired,
    is_numeric,
    is_quantity,
    line_crosses,
    linked_sets,
    names_labels,
    names_processing,
    names_unit,
    nested,
    plainly_labels,
    repeating_labels,
)
from exprlab._runtime.arrays import Floats, Ints
from exprlab._runtime.errors import InputError
from exprlab._stats.association import Association, Residuals
from exprlab._stats.averages import combination_codes, level_means
from exprlab._stats.projection import orthonormal

LANES = "(lanes in the sample names)"

_P_UNNAMED, _P_NAMED = 0.005, 0.01
"""The chance that an idle column is fitted, shared among the columns. Those named like a batch or
a patient have a share of their own, since the name is prior evidence."""
_NUMBERED_CAUTION = 20
"""Crossing a column with the groups gives it a second chance. On real noise that doubled the idle
columns that were fitted, and this much more evidence removes most of them."""
_P_CONDITIONS = 0.03
"""Pooling conditions costs more than a question does, so it takes less evidence to ask."""
_MIN_Z = 4.5
"""Rules out what the sampling of genes alone gives, however many columns are tried."""
_MIN_SHARE = 0.01
"""A column that explains less of the average gene changes no answer, even with many samples."""
_UNIT_SHARE = 0.3
"""Two mice in each group show in most genes; an interaction of two factors in few."""
_MIN_SUBJECTS, _MAX_REPEATS = 5, 6
"""By convention, fewer or larger sets of samples with one response are classes, not subjects."""
_MAX_CONDITIONS = 50
"""More time courses than this are individuals."""
_MAX_TERMS = 200
"""More groups × times than this are fitted as smooth curves, to bound the time."""
_MAX_FITTED_LEVELS = 200
"""More blocks than this are cheaper, and about as good, as subjects."""
_MIN_DF = 2
"""No column that the user did not name may leave less than this to measure noise with."""


def decide_design(
    view: Overview, question: Question, *, courses: str | None, removes_batches: bool = False
) -> Design:
    """Give each column its role. The keywords are those of the analysis's `Needs`."""
    data = view.data
    roles = question.roles(data)
    samples = data.samples.copy(deep=False)
    tested = [name for name, role in roles.items() if role == "tested"]
    group, slopes = next(iter(tested), None), [n for n in tested if question.is_slope(samples[n])]
    levels, labels = tested_groups(samples[[n for n in tested if n not in slopes]], question)
    # Other columns go with a quantity, or cross it, as they do with its lower and upper half.
    halves = [np.where(samples[name].rank(method="dense", pct=True) > 0.5, 1, 0) for name in slopes]
    stems = samples.index.str.replace(LANE, "", regex=True)
    if stems.has_duplicates:
        samples[LANES] = stems
    sheet = _Sheet(samples, view, combination_codes(labels, *halves))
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
    for name in sheet.named("subject"):
        sheet.settle_subject(name)
    if (group is not None or courses is not None) and (sheet.open_labels() or sheet.named("block")):
        sheet.find_batches_and_subjects()
    elif removes_batches:
        # With nothing to test, any other column may be the very condition that makes genes vary.
        sheet.fit_columns(only_batches=True)
    if question.response is not None:
        sheet.find_measured_subjects(question.response)
    sheet.explain_the_rest(timed=courses is not None or not is_time_course(data))
    columns = {n: c for n, c in sheet.columns.items() if n != LANES or c.role != "unused"}
    return Design(sheet.samples, columns, levels, labels, tuple(sheet.rivals))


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
            is_label = role != "unused" or not is_numeric(self.samples[name])
        self.columns[name] = Column(name, role, is_label, reason)

    def named(self, *roles: Role) -> list[str]:
        return [name for name, column in self.columns.items() if column.role in roles]

    def open_labels(self) -> dict[str, Ints]:
        """Return the codes of the columns without a role that could be labels that repeat."""
        return {name: codes for name, codes in self._labels.items() if name not in self.columns}

    @cached_property
    def _labels(self) -> dict[str, Ints]:
        found = {}
        for name, values in sorted(self.samples.items(), key=lambda item: str(item[0])):
            codes = repeating_labels(values)
            if codes is not None and (plainly_labels(values, codes) or self._alike(values, codes)):
                found[str(name)] = codes
        return found

    def _alike(self, numbers: pd.Series, codes: Ints) -> bool:
        """Tell whether samples with one number are alike beyond a trend: patients, and not ages."""
        if not _is_clear(self.residuals().with_labels(codes)):
            return False
        trend = smooth_curves(numbers.fillna(numbers.median()).to_numpy(float), 3)
        return _is_clear(self._beside(trend).with_labels(codes))

    def _beside(self, terms: Floats) -> Residuals:
        return Residuals(self.view.typical, np.hstack([self.model(), terms]))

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

    def matters(self, name: str, test: Association, caution: float = 1) -> bool:
        """Tell whether a column's effect is beyond chance, given how many columns are tried."""
        if test.z <= _MIN_Z or test.share <= _MIN_SHARE:
            return False
        names = [name, *self.open_labels().keys() - {name}]
        named = [n for n in names if n == LANES or names_processing(n) or names_unit(n)]
        limit = _P_NAMED / len(named) if name in named else _P_UNNAMED / len(names)
        return test.p_value < limit / caution

    @property
    def cells(self) -> Ints:
        """Numbers that samples share if they are replicates: of one group, at one time."""
        if self.times is None:
            return self.groups
        return combination_codes(self.groups, np.unique(self.times, return_inverse=True)[1])

    def model(self) -> Floats:
        """Return what is tested, with all that is fitted so far."""
        slopes = [name for name in self.named("tested") if not self.columns[name].is_label]
        lines = [model_columns(self.samples[name], is_label=False) for name in slopes]
        return np.hstack([self._tested(), *lines, *self._fitted()])

    def _tested(self) -> Floats:
        cells = self.cells
        n_cells = cells.max() + 1
        if self.times is None or (n_cells <= _MAX_TERMS and len(cells) - n_cells > _MIN_DF):
            return np.eye(n_cells)[cells]
        members = np.eye(self.groups.max() + 1)[self.groups]
        # Where each group has times of its own, curves through all times would use up the samples.
        most = min(_MAX_TERMS // members.shape[1], len(cells) // members.shape[1] // 2 + 1)
        curves = smooth_curves(self.times, max(most, 2))
        return (members[:, :, None] * curves[:, None]).reshape(len(cells), -1)

    def _fitted(self) -> list[Floats]:
        return [
            model_columns(self.samples[name], is_label=self.columns[name].is_label)
            for name in self.named("covariate", "batch", "block")
        ]

    def take_times(self, group: str | None) -> None:
        self.times = self.samples["time"].to_numpy(dtype=float)
        self.assign("time", "time", is_label=False)
        moments = np.unique(self.times, return_inverse=True)[1]
        for name, codes in self.open_labels().items():
            if name != group and nested(codes, moments) and nested(moments, codes):
                self.assign(name, "time", "it gives the same times", is_label=False)

    def settle_covariate(self, name: str) -> None:
        """Take a few whole numbers for labels, unless a line fits the genes as well."""
        values = self.samples[name]
        if values.nunique() < 2:
            raise InputError(f"The covariate '{name}' is the same for all samples. Leave it out.")
        if not is_numeric(values):
            return self.assign(name, "covariate")
        if (values % 1 == 0).all() and (names_labels(name) or name.casefold() == "array"):
            return self.assign(name, "covariate", "its name says that the numbers are labels")
        codes = repeating_labels(values)
        if codes is not None and plainly_labels(values, codes) and self._separable(codes):
            bends = self.residuals().with_labels(codes)
            if bends.z > _MIN_Z and bends.share > _MIN_SHARE:
                self.assign(name, "covariate", "a line fits the genes worse than its levels do")
        return None

    def find_courses(self, *, pooled: bool) -> None:
        """Find columns whose levels each have a time course, and tell conditions from repeats."""
        assert self.times is not None
        if "series" in self.samples and "series" not in self.columns:
            codes = level_codes(self.samples["series"])
            repeats = self.groups.any() and not nested(self.groups, codes)
            self.assign("series", "subject" if repeats and not self.named("subject") else "series")
        times, labels = self.times, self.open_labels()
        courses = {n: c for n, c in labels.items() if follows_time(c, times, within=self.groups)}
        for name, codes in courses.items():
            known = [level_codes(self.samples[n]) for n in self.named("series")]
            split, many = combination_codes(self.groups, *known), codes.max() >= _MAX_CONDITIONS
            if nested(split, codes) or not follows_time(codes, times, within=split):
                continue
            if not pooled and not self.groups.any() and shares_times(codes, times, split):
                # Averaging courses that are not plainly alike would invent states.
                alone = np.bincount(combination_codes(split, codes, self.cells)).max() == 1
                if alone and (many or not patterns_alike(self.view.variable, times, codes)):
                    self.assign(name, "series", "each level has a time course of its own")
                    continue
            if many or (names_unit(name) and (pooled or self.groups.any())):
                continue  # Subjects and cultures differ in their patterns too, yet are repeats.
            n_genes, p_value = patterns_differ(self.view.variable, self.times, codes, within=split)
            if n_genes and p_value < _P_CONDITIONS / len(courses):
                if pooled:
                    raise SeveralConditions(name, level_names(self.samples[name]), n_genes)
                if self.groups.any():
                    self.rivals.append(name)
                else:
                    self.assign(name, "series", "its levels have different time patterns")

    def fit_columns(self, *, only_batches: bool = False) -> dict[str, Association]:
        """Fit the columns that matter, the clearest first, and return those that cannot be."""
        while names := [n for n in self.open_labels() if names_processing(n) or not only_batches]:
            rest = self.residuals()
            found = {name: self.test(name) for name in names}
            found = {name: test for name, test in found.items() if self.matters(name, test)}
            clearest = sorted(found, key=lambda name: -round(found[name].z, 6))
            if not any(self._fit(name, found[name], rest.df) for name in clearest):
                return found
        return {}

    def find_batches_and_subjects(self) -> None:
        """Fit the batches and blocks, and then look for a repeated unit."""
        found = self.fit_columns()
        if self.named("subject"):
            return
        self._choose_subject({n: t for n, t in found.items() if self._is_unit(n)})
        if not self.named("subject"):
            self._find_numbered_units(self.residuals())

    def _choose_subject(self, units: dict[str, Association]) -> None:
        """Of cages and the mice in them, take the one that inflates the variance most."""

        def merit(name: str) -> tuple[float, bool, float]:
            size = len(self.samples) / (self._labels[name].max() + 1)
            inflation = round(units[name].share * (size - 1), 9)
            # Patients' ages tell them apart too, but are spread wider than their numbers.
            values = self.samples[name]
            return inflation, names_unit(name), -values.std() if is_numeric(values) else 0

        if units:
            name = max(units, key=merit)
            self.assign(name, "subject", f"its samples are alike, and {_explains(units[name])}")

    def _fit(self, name: str, test: Association, df: int) -> bool:
        """Make a column a batch or a block if it can be one, and tell whether it became one."""
        codes, batch = self._labels[name], names_processing(name)
        if self._only_as_subject(name) or df - test.df < _MIN_DF:
            return False
        if not self._separable(codes):
            return batch and not self._is_unit(name) and self._fit_where_shared(name, test)
        if batch:
            self.assign(name, "batch", f"it records processing, and {_explains(test)}")
        elif self.times is not None and nested(self.cells, codes) and not names_unit(name):
            return False  # Light and dark, or early and late: the time itself.
        elif (
            crosses(codes, self.groups)
            and not self._is_unit(name)
            and not self._numbers_units(codes, self.groups)
        ):
            how = "cross the groups" if self.groups.any() else "recur over time"
            self.assign(name, "block", f"its levels {how}, and {_explains(test)}")
        return name in self.columns

    def _fit_where_shared(self, name: str, test: Association) -> bool:
        """Fit a batch among the groups that share its levels, though another has its own."""
        codes = self._labels[name]
        sets = linked_sets(codes, self.groups)
        shared = np.unique(np.where(codes == sets, 0, codes), return_inverse=True)[1]
        if not shared.any() or not self._separable(shared):
            return False
        self.samples[joint := f"{name} where groups share it"] = shared
        self.assign(joint, "batch", f"it records processing, and {_explains(test)}")
        self.assign(name, "unused", "some groups share none of its levels", is_label=True)
        self.rivals.append(name)
        return True

    def _separable(self, codes: Ints) -> bool:
        """Tell whether groups can still be compared once these labels are fitted."""
        members = np.eye(self.groups.max() + 1)[self.groups]
        both = np.hstack([*self._fitted(), codes[:, None] == np.arange(codes.max() + 1), members])
        without = orthonormal(both[:, : -members.shape[1]]).shape[1]
        return bool(orthonormal(both).shape[1] - without == members.shape[1] - 1)

    def _only_as_subject(self, name: str) -> bool:
        return self._labels[name].max() >= _MAX_FITTED_LEVELS or has_unpaired(self.samples[name])

    def _is_unit(self, name: str) -> bool:
        """Tell whether levels lie mostly within groups, with enough of them to compare."""
        codes = self._labels[name]
        if codes.max() < self.groups.max() + 2 or (not self.groups.any() and self.times is None):
            return False
        cells = self.groups if self.groups.any() else self.cells
        n_cells = pd.Series(cells).groupby(codes).nunique().to_numpy()
        mostly_within = (n_cells[codes] == 1).mean() > 0.5
        return bool(mostly_within or self._only_as_subject(name) or not self._separable(codes))

    def _numbers_units(self, codes: Ints, cells: Ints) -> bool:
        """Tell whether a level means nothing across cells, as when each has its mice 1, 2, 3."""
        rest = self.residuals()
        shared, own = rest.with_labels(codes), rest.with_labels(combination_codes(codes, cells))
        if not 0 < shared.df < own.df < rest.df or not _could_be_units(own, codes):
            return False
        first, both = (t.share * (rest.df - t.df) + t.df for t in (shared, own))
        # Then the levels explain no more for each term than their interaction with the cells.
        nameless = first / shared.df < 2 * (both - first) / (own.df - shared.df)
        return nameless and self._alike_in_every_group(combination_codes(codes, cells), own.share)

    def _alike_in_every_group(self, units: Ints, share: float) -> bool:
        """Mice differ in every group. Doses or stages may act in one, and not in its control."""
        for group in range(self.groups.max() + 1):
            rows = self.groups == group
            rest = Residuals(self.view.typical[rows], self._tested()[rows])
            test = rest.with_labels(np.unique(units[rows], return_inverse=True)[1])
            if test.z and test.share < share / 4:
                return False
        return True

    def _find_numbered_units(self, rest: Residuals) -> None:
        """Look for a unit that only a column and the groups name together."""
        fitted = {name: level_codes(self.samples[name]) for name in self.named("block")}
        for name, codes in (self.open_labels() | fitted).items():
            for cells in [self.groups] if self.times is None else [self.groups, self.cells]:
                units = combination_codes(codes, cells)
                if units.max() < cells.max() + 2 or units.max() == codes.max():
                    continue
                test = rest.with_labels(units)
                if self.matters(name, test, _NUMBERED_CAUTION) and (
                    test.share > _UNIT_SHARE and self._alike_in_every_group(units, test.share)
                    if name in fitted
                    else self._numbers_units(codes, cells)
                ):
                    self._number_anew(name, codes, cells)
                    return

    def _number_anew(self, name: str, codes: Ints, cells: Ints) -> None:
        joint = f"{name} within {'the groups' if cells is self.groups else 'the times'}"
        self.samples[joint] = units = combination_codes(codes, cells)
        test = self.residuals().with_labels(units)
        self.assign(joint, "subject", f"its samples are alike, and {_explains(test)}")

    def settle_subject(self, name: str) -> None:
        """Take mouse 1 of one group for another than mouse 1 of the next, if the genes do."""
        codes = level_codes(self.samples[name])
        if not nested(codes, self.groups) and self._numbers_units(codes, self.groups):
            self.assign(name, "unused", "it numbers the subjects anew in each group", is_label=True)
            self._number_anew(name, codes, self.groups)

    def find_measured_subjects(self, response: str) -> None:
        """Look for a unit with a few samples that are alike, and have much the same response."""
        if self.named("subject") or not is_quantity(self.samples[response]):
            return
        line, found = model_columns(self.samples[response], is_label=False), {}
        for name, codes in self.open_labels().items():
            few = _MIN_SUBJECTS <= codes.max() + 1 >= len(codes) / _MAX_REPEATS
            if names_unit(name) or (few and np.var(level_means(line, codes)[codes]) > 0.9):
                found[name] = self._beside(line).with_labels(codes)
        self._choose_subject({n: test for n, test in found.items() if self.matters(n, test)})

    def explain_the_rest(self, *, timed: bool) -> None:
        """Say why the other columns are not fitted, and note any that could explain the groups."""
        idle_times = not timed and "time" not in self.columns
        if "clock" in self.samples and (idle_times or self.named("time")):
            self.assign("clock", "time", "it says that the times are circadian")
        others = [name for name in self.samples.columns if name not in self.columns]
        if not others:
            return
        rest, labels = self.residuals(), self.open_labels()
        for name in others:
            values, test, reason, apart = self.samples[name], Association(), "", True
            if name in labels:
                test, apart = self.test(name), crosses(labels[name], self.groups)
            elif is_quantity(values):
                line = model_columns(values, is_label=False)
                test, apart = rest.with_columns(line), line_crosses(line, self.groups)
            if name in labels and self.groups.any() and nested(self.groups, labels[name]):
                reason = "it cannot be told from the groups"
                if names_processing(name):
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
        if idle_times and "time" not in self.rivals:
            self.assign("time", "time", "this analysis makes no use of it", is_label=False)


def _is_clear(test: Association) -> bool:
    return test.z > _MIN_Z and test.share > _MIN_SHARE and test.p_value < 0.05


def _could_be_units(test: Association, codes: Ints) -> bool:
    """Two levels are more often a second factor than two mice, so they must explain more."""
    return test.share > _UNIT_SHARE or (codes.max() >= 2 and _is_clear(test))


def _explains(test: Association) -> str:
    return f"it explains {test.share:.0%} of the average gene's remaining variance"

"""One set of untreated samples at time 0, from which several conditions start."""

from dataclasses import replace

from exprlab._data.design import level_name, level_names
from exprlab._data.expression import Expression
from exprlab._prepare.question import Question, group_levels


def shares_start(table: Expression, group: str) -> bool:
    """Tell whether the samples at time 0 were meant as the start of every condition.

    They are if they have a label of their own, or none. If they bear one condition's, the others'
    may just have failed or be staggered, unless they are several and later times coincide.
    """
    if "time" not in table.samples:
        return False
    names, times = level_names(table.sample_column(group)), table.samples["time"]
    start, later = names[times == 0], names[(times > 0) & (names != "")]
    if times.min() != 0 or start.nunique() > 1 or later.empty:
        return False
    if start.iloc[0] not in set(later):
        return True
    return len(start) > 1 and 1 < later.nunique() == later.groupby(times).nunique().max()


def with_start_in_baseline(table: Expression, question: Question) -> tuple[Expression, Question]:
    """Give the baseline the samples at time 0. A single other condition needs no group."""
    column, start = table.sample_column(str(question.group)), table.samples["time"] == 0
    names = level_names(column)
    later = names[~start & (names != "")]
    if question.baseline is not None and level_name(question.baseline) in {*names} - {*later}:
        question = replace(question, baseline=None)
    if later.nunique() == 1:
        first, question = later.iloc[0], replace(question, group=None, baseline=None)
        table = table.noted(steps=[f"The samples at time 0 were taken as the start of '{first}'."])
    else:
        first = group_levels(later, str(question.group), question)[0]
    samples = table.samples.copy()
    samples[column.name] = column.mask(start, column[names == first].iloc[0])
    return replace(table, samples=samples), question

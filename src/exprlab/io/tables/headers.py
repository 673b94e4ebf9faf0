"""Times and series from sample names. The names are read as a whole, never one by one."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from statistics import median
from typing import NamedTuple

from exprlab._data.times import (
    NUMBER,
    UNIT,
    Moment,
    TimeAxis,
    axis_of_dates,
    common_axis,
    hours_on_clock,
    is_time_of_day,
    past_midnight,
    unit_named,
)
from exprlab._runtime.errors import preview

EDGES = "_.-:;,() "
_GAP = re.compile(r"[_.\- ]+")

_REPLICATE = re.compile(
    r"(?i:[_.\- ]*(?:(?<![a-z])(?:(?:bio(?:logical)?|tech(?:nical)?)[_ ]?)?|(?<=\dh)|(?<=\dmin))"
    r"rep(?:licate)?[_.\- ]?(?:\d+|[a-f]))"
    r"(?![A-Za-z\d])|(?:[_.\- ]+|(?<=\d)|^)(?:[rR]|BR)\d{1,2}(?![A-Za-z\d])"
    r"|[_.\- ](?:n|(?i:mouse|rat|animal))\d{1,2}$"
)
_CLOCK = re.compile(rf"(?:(?<![A-Za-z])|(?<=[a-z])(?=[ZC]T))(?i:(zt|ct))[_. ]?(-?{NUMBER})(?:hr?)?")
_SIGNED = rf"(?:(?<![^_ ])-)?{NUMBER}"
_WITH_UNIT = re.compile(
    rf"(?:(?<![a-z])(?!(?<=\d)[tx]_)(?:time|t|x)[_ =]?)?"
    rf"(?<!\d)({_SIGNED})[_ .]?({UNIT})(?![a-z\d])",
    re.IGNORECASE,
)
_UNIT_FIRST = re.compile(rf"(?<![a-z])(day|week|hour|hr|min)s?[_ .]?({NUMBER})", re.IGNORECASE)
_BARE = re.compile(rf"X?(-?{NUMBER}(?:[eE][-+]\d\d?)?)([_\- ]\d{{1,2}}|[_.\- ]?[A-Za-z])?")
_TWO_DOTS = re.compile(r"\D*\d+\.\d+\.(\d)")
_HOURS_MINUTES = r"(?<![\d:.])\d{1,3}(:[0-5]\d(:00)?|h(00|15|20|30|40|45)|h[0-5]?\dmin)(?![\d:a-z])"
_TIME_OF_DAY = re.compile(
    r"(?<![\d:.])\d\d?(?:(?::[0-5]\d)? ?(?:[ap]m|[AP]M)(?![A-Za-z])|:[0-5]\d(?::00)?(?![\d:]))"
)
_LAST_NUMBER = re.compile(rf"(.*?)({NUMBER})()")
_NUMBER_THEN_REPLICATE = re.compile(rf"(.*?)({NUMBER})([_\- ]\d|[_.\- ]?[a-fA-F])")
_NOT_TIME = re.compile(
    r"(.*[^a-z])?(gs[me]|[sed]r[rxs]|samples?|patient|subject|donor|mouse|rat|animal|array|chip|"
    r"slide|lane|well|cell|clone|case|id|lib|run|dose|conc|temp|age|col(umn)?|pt|tumou?r|cluster|"
    r"mix|fraction|passage)|[spcnvm]",
    re.IGNORECASE,
)
_LONGEST_NAME = 200
"""A convention: longer text is hardly a sample's name, and would be slow to search for times."""


@dataclass(frozen=True)
class HeaderTimes:
    """What sample names say. ``ambiguity`` explains why apparent times were not taken."""

    axis: TimeAxis | None = None
    series: Sequence[str] = ()
    ambiguity: str = ""


class _Part(NamedTuple):
    """A name, taken apart around its time. ``number`` is empty if it has none."""

    before: str
    number: str = ""
    after: str = ""
    unit: str | None = None
    clock: str | None = None


def times_from_names(names: Sequence[str]) -> HeaderTimes:
    """Read times, and the series that they belong to, from sample names.

    >>> times_from_names(["CT2.1", "CT2.2", "CT4.1", "CT4.2"]).axis.times
    [2.0, 2.0, 4.0, 4.0]
    >>> times_from_names(["0", "15min", "1hour"]).axis.times
    [0.0, 0.25, 1.0]
    >>> times_from_names(["GSM100", "GSM110", "GSM120"]).axis is None
    True
    """
    if not names or max(map(len, names)) > _LONGEST_NAME:
        return HeaderTimes()
    stems = [_REPLICATE.sub("", name).strip("_. ") for name in names]
    numbered = sum(stem != name for stem, name in zip(stems, names, strict=True)) > len(names) / 2
    if (uncounted := _without_counters(stems)) != stems:
        stems, numbered = uncounted, True
    if dated := axis_of_dates(stems):
        return HeaderTimes(dated, [""] * len(stems))
    stems = _respelled(_past_midnight(stems, names))
    for reading in (_marked, _bare, _prefixed):
        if parts := reading(stems):
            found = _assemble(parts, names, dots_may_count=not numbered)
            if found.axis or found.ambiguity:
                return found
    return HeaderTimes()


def _without_counters(stems: list[str]) -> list[str]:
    """R and pandas call a second 0.5 "0.5.1", which shows what their other dots mean."""
    counters = {found[1] for stem in stems if (found := _TWO_DOTS.fullmatch(stem))}
    cut = [stem.rpartition(".") for stem in stems]
    bases = [base if base and end in counters else base + dot + end for base, dot, end in cut]
    return bases if set(bases) <= set(stems) else stems


def _past_midnight(stems: list[str], names: Sequence[str]) -> list[str]:
    """Write times of day as hours that run on past 24, within names that are otherwise alike."""
    found = [match for stem in stems if (match := _TIME_OF_DAY.search(stem))]
    marked = (re.search(r"(?i)[zc]t|\d[-./]\d+[-./]\d", stem) for stem in stems)
    if len(found) < len(stems) or any(marked) or not all(is_time_of_day(m[0]) for m in found):
        return stems
    hours = [hours_on_clock(match[0]) or 0.0 for match in found]
    courses = defaultdict(list)
    for place, name in enumerate(names):
        courses[_TIME_OF_DAY.sub("", name)].append(place)
    # Names that number the animals or libraries are all different, and make one course.
    for places in courses.values() if 3 * len(courses) <= len(names) else [[*range(len(names))]]:
        for place, hour in zip(places, past_midnight([hours[p] for p in places]), strict=True):
            hours[place] = hour
    return [_TIME_OF_DAY.sub(f"{h:.6f}h", stem, 1) for stem, h in zip(stems, hours, strict=True)]


def _respelled(stems: list[str]) -> list[str]:
    """Write ``1h30``, ``0p5h``, ``ZT-4`` and R's ``X.2h`` as plain numbers with their signs."""

    def everywhere(pattern: str, new: str | Callable[[re.Match[str]], str]) -> list[str]:
        return [re.sub(pattern, new, stem) for stem in stems]

    def anywhere(pattern: str) -> bool:
        return any(re.search(pattern, stem) for stem in stems)

    if not anywhere(r"\d{4}-\d\d-\d\d|\d[./]\d+[./]\d\d"):  # With a date, the hour is not all.
        stems = everywhere(_HOURS_MINUTES, lambda found: f"{hours_on_clock(found[0]):.6f}h")
    stems = everywhere(rf"(?<=\d)p(?=\d+(?:{UNIT})(?![a-z]))", ".")
    if not anywhere(rf"\d_(?!(?:5|25|75)\D)\d+(?:{UNIT})"):  # Unless numbers precede other times.
        stems = everywhere(rf"(?<![^_])(\d)_(?=(?:5|25|75)(?:{UNIT})(?![a-z]))", r"\1.")
    if not anywhere(r"(?i)[zc]t[_. ]?\d"):  # A hyphen is a minus only if other times lack it.
        stems = everywhere(r"(?i)(?<=[zc]t)-", "")
    return everywhere(r"^X\.(?=\d)", "-") if anywhere(r"^X\d") else stems


def _marked(stems: list[str]) -> list[_Part] | None:
    """Read times that say what they are: ``ZT4``, ``15min``, ``day3``."""
    parts = [_marked_part(stem) for stem in stems]
    timed = [part for part in parts if part.number and part.unit]
    if 2 * len(timed) < len(parts):
        return None
    # CT1, CT2, CT3 are controls, and 1D, 1H or 2M are wells or animals.
    whole = all(part.number for part in parts)
    if all(part.clock == "CT" for part in timed) and _counts_up([part.number for part in timed]):
        return parts if whole and len({part.number for part in timed}) >= 12 else None
    numbers = {part.number for part in timed}
    others = {n for part in parts if not part.number for n in re.findall(r"\d+", part.before)}
    if 2 * len(timed) <= len(parts) + 1 and 2 * len(numbers & others) > max(len(numbers), 2):
        return None  # HR1, HR2 beside LR1, LR2 are two groups.
    if all(re.search(r"\dD(?![A-Za-z])", stem) for stem in stems) and numbers <= {"2", "3"}:
        return None  # Cultures in two and three dimensions.
    wells = all(re.fullmatch(r"\d\d?[A-H]", stem) for stem in stems)
    return None if wells and len({stem[-1] for stem in stems}) > 1 else parts


def _marked_part(stem: str) -> _Part:
    if found := _CLOCK.search(stem):
        return _Part(stem[: found.start()], found[2], stem[found.end() :], "h", found[1].upper())
    candidates = [(found, found[1], found[2]) for found in _WITH_UNIT.finditer(stem)]
    candidates = [item for item in candidates if item[2] not in ("M", "S", "W")]
    if len(candidates) > 1:  # T47D is a cell line.
        candidates = [item for item in candidates if item[2] not in ("D", "H")]
    candidates = candidates or [(m, m[2], m[1]) for m in _UNIT_FIRST.finditer(stem)]
    if len(candidates) == 1:
        found, number, word = candidates[0]
        return _Part(stem[: found.start()], number, stem[found.end() :], unit_named(word))
    if found := re.fullmatch(r"(.*[_ ]|)[XTt]?0([_. -]\w)?", stem):  # Zero needs no unit.
        return _Part(found[1], "0", found[2] or "")
    return _Part(stem)


def _bare(stems: list[str]) -> list[_Part] | None:
    """Read plain numbers, with or without the ``X`` that R puts before them."""
    found = [_BARE.fullmatch(stem) for stem in stems]
    parts = [
        _Part("", match[1], match[2] or "") if match else _Part(stem)
        for match, stem in zip(found, stems, strict=True)
    ]
    numbers = [part.number for part in parts if part.number]
    if len(numbers) < 0.75 * len(parts) or min(map(_value, numbers)) >= 1000:
        return None
    decorated = any(part.after for part in parts) or any(stem[:1] == "X" for stem in stems)
    if decorated and _counts_up(numbers):
        return None
    values = sorted(set(map(_value, numbers)))
    uneven = len({round(later - earlier, 6) for earlier, later in pairwise(values)}) > 2
    letters = {part.after[-1].lower() for part in parts if part.after[-1:].isalpha()}
    padded = values[0] > 0 and values[-1] < 100 and any(re.match(r"0\d\d", n) for n in numbers)
    if padded or (uneven and values[0] >= min(100, 10 * (values[-1] - values[0]))):
        return None  # 001, 002 and 101, 102, 105, 230 and 17.002, 17.019 number the animals.
    plain = len(numbers) == len(parts) and (not letters or "a" in letters)  # Not 12T and 12N.
    return parts if plain or _spaced_like_times(numbers) else None


def _prefixed(stems: list[str]) -> list[_Part] | None:
    """Read ``alpha7`` and ``cdc15_10``, if the numbers are spaced like times, not labels."""
    for pattern in (_LAST_NUMBER, _NUMBER_THEN_REPLICATE):
        found = [pattern.fullmatch(stem) for stem in stems]
        parts = [
            _Part(*match.group(1, 2, 3)) if match else _Part(stem)
            for match, stem in zip(found, stems, strict=True)
        ]
        numbers = defaultdict(list)
        for part in parts:
            if part.number:
                numbers[part.before].append(part.number)
        timed = {prefix for prefix in numbers if _is_course(prefix.strip(EDGES), numbers[prefix])}
        if sum(len(numbers[prefix]) for prefix in timed) >= 0.75 * len(parts):
            return [
                part._replace(before=re.sub(r"(?i)(?<![a-z])(time|t)[_ ]?$", "", part.before))
                if part.before in timed
                else _Part(part.before)
                for part in parts
            ]
    return None


def _is_course(prefix: str, numbers: list[str]) -> bool:
    values = set(map(_value, numbers))
    word = re.split(r"[\W_]", prefix)[-1].lower()
    if word == "time" or (word in ("t", "d", "h") and 0 in values):
        return len(values) >= 3
    return not _NOT_TIME.fullmatch(prefix) and _spaced_like_times(numbers)


def _spaced_like_times(numbers: list[str]) -> bool:
    values = sorted(set(map(_value, numbers)))
    gaps = [round(later - earlier, 6) for earlier, later in pairwise(values)]
    if len(values) < 4 or values[0] >= 100 or values[-1] >= 10_000 or median(gaps) == 1:
        return False
    if values[0] == 0 and min(later / earlier for earlier, later in pairwise(values[1:])) >= 5:
        return False  # Doses rise like that.
    step, count = Counter(gaps).most_common(1)[0]
    regular = len(values) >= 5 and count >= 0.6 * len(gaps) and step != 1
    return values[0] == 0 or (regular and (step > 2 or values[0] % step == 0))


def _counts_up(numbers: list[str]) -> bool:
    values = set(map(_value, numbers))
    return values == set(range(1, len(values) + 1))


def _value(number: str) -> float:
    return float(number.replace(",", "."))


def _assemble(parts: list[_Part], names: Sequence[str], *, dots_may_count: bool) -> HeaderTimes:
    dots = _meaning_of_dots([part for part in parts if part.number]) if dots_may_count else "time"
    if dots == "either":
        dotted = preview((name for name in names if re.search(r"\d\.\d", name)), 3)
        return HeaderTimes(
            ambiguity=f"In {dotted}, the digits after the point could be a fraction or a "
            "replicate, so no times were read. Give them in a sample sheet."
        )
    if dots == "replicate":
        parts = [part._replace(number=part.number.partition(".")[0]) for part in parts]
    axis = common_axis(
        [Moment(_value(p.number) if p.number else math.nan, p.unit, p.clock) for p in parts]
    )
    if axis is None:
        return HeaderTimes()
    series = series_labels([p.before for p in parts], [p.after for p in parts], axis.times)
    longest = longest_course(series, axis.times)
    marked = all(part.number for part in parts) and any(part.unit for part in parts)
    return HeaderTimes(axis, series) if longest >= (2 if marked else 3) else HeaderTimes()


def _meaning_of_dots(parts: list[_Part]) -> str:
    """Tell whether ``2.1`` is a time, or replicate 1 of time 2, as R and pandas also name it."""
    endings = defaultdict(set)
    for part in parts:
        whole, _, ending = part.number.partition(".")
        endings[part.before, whole].add(ending)
    used = {ending for group in endings.values() for ending in group if ending}
    values = sorted({_value(part.number) for part in parts})
    even = len({round(later - earlier, 6) for earlier, later in pairwise(values)}) == 1
    countable = all(
        ending.isdecimal() and 0 < int(ending[0]) <= int(ending) < 25 for ending in used
    )
    if "1" not in used or not countable or any(part.unit and not part.clock for part in parts):
        return "time"
    if len(endings) == 1 or (even and len(used) > 1):
        return "time"
    counted = [len(group) > 1 and _counts_up([*filter(None, group)]) for group in endings.values()]
    if 2 * sum(counted) > len(counted):
        return "replicate"
    return "either" if _counts_up(list(used)) and len(used) < 9 else "time"


def series_labels(before: list[str], after: list[str], times: list[float]) -> list[str]:
    """Label the samples by the parts of their names before and after the time.

    >>> series_labels(["WT_"] * 4, ["_1", "_2", "_1", "_2"], [0, 0, 4, 4])
    ['WT', 'WT', 'WT', 'WT']
    """
    rests = _without_replicates([_GAP.split(text.strip(EDGES)) for text in after])
    labels = [
        "_".join(filter(None, [start.strip(EDGES), *rest]))
        for start, rest in zip(before, rests, strict=True)
    ]
    if not any(map(math.isnan, times)) and longest_course(labels, times) == 1:
        # Labels that never recur at another time number the animals or the libraries.
        return _without_serial_numbers(labels, times)
    return labels


def longest_course(labels: Sequence[str], times: list[float]) -> int:
    """Return the most different times that any one series has."""
    grouped = defaultdict(set)
    for label, time in zip(labels, times, strict=True):
        if not math.isnan(time):
            grouped[label].add(time)
    return max(map(len, grouped.values()), default=0)


def _without_replicates(rests: list[list[str]]) -> list[list[str]]:
    """Drop the last word that varies, if it counts 1, 2, 3 or a, b, c. Doses do not count so."""
    shared: list[str] = []
    while all(len(rest) > 1 and rest[-1] == rests[0][-1] for rest in rests):
        shared, rests = [rests[0][-1], *shared], [rest[:-1] for rest in rests]
    last = {rest[-1].lower() for rest in rests} - {""}
    letters = last == set("abcdefghijkl"[: len(last)])
    numbers = {int(word) for word in last} if all(map(str.isdecimal, last)) else set()
    if letters or (min(numbers, default=0) == 1 and max(numbers) <= len(numbers) + 1):
        rests = [rest[:-1] for rest in rests]
    return [rest + shared for rest in rests]


def _without_serial_numbers(labels: list[str], times: list[float]) -> list[str]:
    tokens = [_GAP.split(label) for label in labels]
    seen = defaultdict(set)
    for words, time in zip(tokens, times, strict=True):
        for word in words:
            seen[word].add(time)
    serial = {word for word in seen if len(seen[word]) == 1 and re.search(r"\d", word)}
    stems = {word: re.sub(r"\d.*", "", word) if word in serial else word for word in seen}
    # WT1 and KO3 still tell two groups apart, as S1 and S3 do not.
    left = ["_".join(filter(None, map(stems.get, words))) for words in tokens]
    if len(set(left)) > 1:
        return left
    return ["_".join(word for word in words if word not in serial) for words in tokens]

"""Name each sample's series by what is left of its name without time and replicate."""

import math
import re
from collections import defaultdict
from collections.abc import Sequence

EDGES = "_.-:;,() "
_GAP = re.compile(r"[_.\- ]+")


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

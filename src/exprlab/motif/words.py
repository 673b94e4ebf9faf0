"""Words and spaced pairs that are more or less frequent than a Markov model expects."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import gammainc, gammaincc, xlogy

from exprlab._data.result import Result
from exprlab._runtime.arrays import Floats, Ints
from exprlab._runtime.errors import InputError
from exprlab._runtime.options import documented_by
from exprlab._runtime.parallel import run_tasks
from exprlab._sequence.dna import MARGIN, Dna
from exprlab._sequence.promoters import PromotersLike, as_promoters
from exprlab._stats.fdr import adjust
from exprlab.motif import _kernels
from exprlab.motif.options import LONGEST_WORD, MAX_GAP, WordOptions
from exprlab.motif.shapes import Shape, reverse_codes

SIGNIFICANT = 0.05
"""The conventional false discovery rate."""
_HALF = 3
"""The letters on each side of a gap. Three is a convention, and keeps pairs as common as 6-mers."""
_PIECE = 2_000_000
_PIECES_AT_ONCE = 16


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Words(Result):
    """Over- and under-represented words.

    Attributes
    ----------
    table
        A row per word and its reverse complement, the most significant first: ``count`` on either
        strand, ``expected``, their ``ratio``, ``clumping`` (the count's variance over its
        mean), ``z``, the tails ``p_over`` and ``p_under``, ``p_value`` and ``q_value``.
    """

    command = "words"

    table: pd.DataFrame
    n_sequences: int
    n_bases: int
    order: int

    def leading(self, direction: str) -> pd.DataFrame:
        """Return the significant words that are ``over`` or ``under`` their expected count."""
        table = self.table
        return table[(table["q_value"] < SIGNIFICANT) & (table["direction"] == direction)]

    def tables(self) -> dict[str, pd.DataFrame]:
        return {"words": self.table}

    def summary(self) -> dict[str, Any]:
        counts = {f"n_{side}": len(self.leading(side)) for side in ("over", "under")}
        sizes = {"n_sequences": self.n_sequences, "n_bases": self.n_bases}
        return sizes | {"n_words": len(self.table)} | counts

    def own_findings(self) -> list[str]:
        lines = [
            f"{len(self.table):,} words were counted in {self.n_bases:,} bases, against a Markov "
            f"background of order {self.order}."
        ]
        for side in ("over", "under"):
            words = self.leading(side)["word"]
            first = f", led by {', '.join(words[:3])}" if len(words) else ""
            lines.append(f"{len(words):,} are {side}-represented (q < {SIGNIFICANT}){first}.")
        return lines


@documented_by(WordOptions)
def count_words(
    sequences: PromotersLike,
    /,
    *,
    min_length: int = 5,
    max_length: int = LONGEST_WORD,
    max_gap: int = MAX_GAP,
    order: int = 3,
) -> Words:
    """Test every word and spaced pair against a Markov model of the same sequences.

    A word and its reverse complement are one word, and windows with an unknown base are skipped.
    Words that overlap themselves come in clumps, so both counts are divided by the size of
    the clumps before the Poisson tests.
    RSAT's ``oligo-analysis`` and ``dyad-analysis`` answer the same question.

    Parameters
    ----------
    sequences
        Promoters, chromosomes or any DNA, by name.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> dna = "TGACTCA".join("".join(rng.choice(list("ACGT"), 200)) for _ in range(60))
    >>> count_words({"a": dna}, min_length=7, max_length=7, max_gap=0, order=0).table["word"][0]
    'TGACTCA'
    """
    options = WordOptions.of(locals())
    given = as_promoters(sequences)
    tested = [Shape(length) for length in range(min_length, max_length + 1)]
    tested += [Shape(_HALF, gap) for gap in range(1, max_gap + 1)]
    shapes = list(dict.fromkeys([*tested, *(Shape(length) for length in range(1, order + 2))]))
    counts = dict(zip(shapes, _count(list(given.sequences.values()), shapes), strict=True))
    if not counts[Shape(max_length)].any():
        raise InputError(f"The sequences have no {max_length} known bases in a row. Check them.")
    models = [_frequencies(counts[Shape(size)][:, 0], size) for size in range(1, order + 2)]
    table = pd.concat([_test(shape, counts[shape], models) for shape in tested])
    table["p_value"] = np.minimum(2 * np.minimum(table["p_over"], table["p_under"]), 1)
    table["q_value"] = adjust(table["p_value"].to_numpy())
    # The smallest p-values are all 0 in floating point.
    table = table.iloc[np.lexsort((-table["z"].abs(), table["p_value"]))]
    return Words(
        table=table.reset_index(drop=True),
        n_sequences=len(given.sequences),
        n_bases=int(counts[Shape(1)][:, 0].sum()),
        order=order,
        provenance=given.provenance.with_options(options),
    )


def _count(sequences: list[str], shapes: list[Shape]) -> list[Ints]:
    """Count a few pieces at a time, so that a genome is never packed or copied whole."""
    totals = [np.zeros((len(shape.codes), 2), dtype=np.int64) for shape in shapes]
    pieces: list[list[tuple[int, int]]] = [[]]
    room = _PIECE
    for number, text in enumerate(sequences):
        for start in range(0, len(text), _PIECE):
            size = min(len(text) - start, _PIECE) + MARGIN
            if size > room:
                pieces.append([])
                room = _PIECE
            pieces[-1].append((number, start))
            room -= size
    for first in range(0, len(pieces), _PIECES_AT_ONCE):
        batch = [
            [sequences[number][start : start + _PIECE + MARGIN] for number, start in piece]
            for piece in pieces[first : first + _PIECES_AT_ONCE]
            if piece
        ]
        for counted in run_tasks(_count_piece, batch, shared=(shapes,), label="Counting words"):
            for total, part in zip(totals, counted, strict=True):
                total += part
    return totals


def _count_piece(shapes: list[Shape], texts: list[str]) -> list[Ints]:
    """Words that start in the overhang of a long sequence are left to the next piece."""
    dna = Dna.of(texts)
    counted = []
    for shape in shapes:
        table = np.zeros((len(shape.codes) + 1, 4), dtype=np.int64)
        _kernels.count_clumps(shape.read(dna)[: dna.starts[-1] + _PIECE], shape.span, table)
        counted.append(table[:-1, :2])
    return counted


def _frequencies(counts: Ints, length: int) -> Floats:
    """Return the frequency of every word of a length, on both strands together."""
    both = np.zeros(4**length)
    both[Shape(length).codes] = counts
    both += both[reverse_codes(length)]
    return both / max(both.sum(), 1)


def _chances(models: list[Floats], length: int) -> Floats:
    """Return the probability of every word, under the highest order among the models."""
    if length <= len(models):
        return models[length - 1]
    joint = models[-1].reshape(-1, 4)
    following = joint / np.maximum(joint.sum(axis=1, keepdims=True), 1e-300)
    shorter = _chances(models, length - 1).reshape(-1, len(joint), 1)
    chances: Floats = (shorter * following).ravel()
    return chances


def _pair_chances(models: list[Floats], gap: int) -> Floats:
    """Walk the chain over triplets from the first half, across the gap, to the second."""
    steps, codes = _chances(models, _HALF + 1), np.arange(4 ** (_HALF + 1))
    moves = np.zeros((4**_HALF, 4**_HALF))
    moves[codes // 4, codes % 4**_HALF] = steps
    triplets = moves.sum(axis=1, keepdims=True)
    moves /= np.maximum(triplets, 1e-300)
    chances: Floats = (triplets * np.linalg.matrix_power(moves, gap + _HALF)).ravel()
    return chances


def _overlaps(shape: Shape, models: list[Floats]) -> Floats:
    """Return how many further occurrences are expected to overlap one occurrence."""
    codes, half = shape.codes, shape.half
    strands = (codes, reverse_codes(shape.n_letters)[codes])
    halves = [np.divmod(strand, 4**half) if shape.gap else (strand,) for strand in strands]
    whole, expected = _chances(models, half), np.zeros(len(codes))
    for shift in range(1, half):
        shared = np.maximum(_chances(models, half - shift), 1e-300)
        for first in halves:
            for second in halves:
                chance = np.ones(len(codes))
                for before, after in zip(first, second, strict=True):
                    start = after // 4**shift
                    chance *= (before % 4 ** (half - shift) == start) * whole[after] / shared[start]
                expected += chance
    return expected / np.where(strands[0] == strands[1], 4, 2)


def _test(shape: Shape, counts: Ints, models: list[Floats]) -> pd.DataFrame:
    models = models[: _HALF + 1 if shape.gap else shape.half - 1]
    chances = _pair_chances(models, shape.gap) if shape.gap else _chances(models, shape.half)
    codes, flipped = shape.codes, reverse_codes(shape.n_letters)[shape.codes]
    count, squares = counts.T
    expected = count.sum() * (chances[codes] + chances[flipped] * (codes != flipped))
    # The observed clumps allow for tandem repeats; the model's cover words that are too rare.
    clumping = np.maximum(squares / np.maximum(count, 1), 1 + 2 * _overlaps(shape, models))
    events, rate = count / clumping, np.maximum(expected / clumping, 1e-300)
    deviance = 2 * (xlogy(events, events) - events * np.log(rate) - events + rate)
    words = shape.spell(np.arange(len(codes)))
    complement = str.maketrans("ACGT", "TGCA")
    columns = {
        "word": words,
        "reverse_complement": [word.translate(complement)[::-1] for word in words],
        "direction": np.where(count > expected, "over", "under"),
        "count": count,
        "expected": expected,
        "ratio": count / np.where(expected > 0, expected, np.nan),
        "clumping": clumping,
        "z": np.sign(count - expected) * np.sqrt(np.maximum(deviance, 0)),
        "p_over": np.where(count > 0, gammainc(np.maximum(events, 1e-9), rate), 1),
        "p_under": gammaincc(events + 1, rate),
    }
    return pd.DataFrame(columns)

import numpy as np
import pytest
from scipy.stats import poisson

from exprlab import InputError
from exprlab.motif import count_words, words


def sticky_dna(size, seed=0):
    """A first-order chain that repeats its last base, so that words clump."""
    rng = np.random.default_rng(seed)
    fresh = np.maximum.accumulate(np.arange(size) * (rng.random(size) < 0.7))
    return "".join(rng.choice(list("ACGT"), size, p=[0.3, 0.2, 0.2, 0.3])[fresh])


def occurrences(text, word):
    flipped = word.translate(str.maketrans("ACGT", "TGCA"))[::-1]
    return sum(text[i : i + len(word)] in (word, flipped) for i in range(len(text)))


def test_expected_counts_follow_the_markov_formula():
    text = sticky_dna(30_000)
    table = count_words({"a": text}, max_length=5, max_gap=0, order=2).table.set_index("word")
    row = table.loc["ACCTC"]
    triplets = np.prod([occurrences(text, word) for word in ("ACC", "CCT", "CTC")])
    assert row["count"] == occurrences(text, "ACCTC")
    pairs = occurrences(text, "CC") * occurrences(text, "CT")
    assert row["expected"] == pytest.approx(triplets / pairs, rel=1e-3)
    assert row["clumping"] == 1
    count, mean = row["count"], row["expected"]
    tails = [poisson.sf(count - 1, mean), poisson.cdf(count, mean)]
    assert [row["p_over"], row["p_under"]] == pytest.approx(tails)
    assert table["expected"].sum() == pytest.approx(table["count"].sum())


def test_markov_dna_has_no_unusual_words_even_where_they_clump():
    table = count_words({"a": sticky_dna(1_000_000)}, order=1).table
    assert table["q_value"].min() > 0.05
    assert 0.03 < (table["p_value"] < 0.05).mean() < 0.06


def test_a_tandem_repeat_is_one_event():
    table = count_words({"a": sticky_dna(50_000) + "CAG" * 100}, max_gap=0).table.set_index("word")
    assert table.loc["CAGCAGCA", "count"] > 90
    assert table.loc["CAGCAGCA", "q_value"] > 0.05


def test_added_pairs_and_removed_words_stand_out():
    text = sticky_dna(300_000).replace("GAATTC", "GATATC")
    pieces = [text[i : i + 2000] for i in range(0, len(text), 2000)]
    found = count_words({str(i): f"CGG{piece[:11]}CCG{piece}" for i, piece in enumerate(pieces)})
    assert "CGG" + "N" * 11 + "CCG" in found.leading("over")["word"][:2].tolist()
    assert found.leading("under")["word"].iloc[0] == "GAATTC"


def test_pieces_of_a_long_sequence_lose_and_repeat_nothing(monkeypatch):
    sequences = {"a": sticky_dna(70), "b": sticky_dna(5010, 1), "c": "", "d": sticky_dna(990, 2)}
    whole = count_words(sequences, max_length=6).table.set_index("word")["count"]
    monkeypatch.setattr(words, "_PIECE", 1000)
    cut = count_words(sequences, max_length=6).table.set_index("word")["count"]
    assert cut.to_dict() == whole.to_dict()


@pytest.mark.parametrize(
    "options", [{"order": -1}, {"max_length": 9}, {"min_length": 1}, {"max_gap": float("nan")}]
)
def test_bad_options_are_refused(options):
    with pytest.raises(InputError, match="whole number"):
        count_words({"a": "ACGT" * 9}, **options)


def test_sequences_without_dna_are_refused():
    with pytest.raises(InputError, match="no 8 known bases"):
        count_words({"a": "NNNNACGNNNNNN"})

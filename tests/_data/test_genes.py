import pandas as pd
import pytest

from exprlab import InputError
from exprlab._data.genes import GeneIndex

SOURCES = ("the list", "the table")
INDEX = GeneIndex(
    ["ENSG01.4", "ENSG02.1", "ENSG03.9", "dl", "Dl"],
    pd.DataFrame(
        {
            "Symbol": ["TP53", "A /// B", "TP53", None, "dl"],
            "Length": [7157, 900, 12, 13, 14],
            "entrez_id": [1.0, 7157.0, None, None, None],
        }
    ),
)


@pytest.mark.parametrize(
    ("name", "rows"),
    [
        ("ENSG02.1", [1]),
        ("ENSG02", [1]),
        ("ensg03.2", [2]),
        ("TP53", [0, 2]),
        ("tp53", [0, 2]),
        ("B", [1]),
        ("7157", [1]),  # An Entrez identifier, and not a length.
        ("900", []),
        ("dl", [3]),  # The identifier wins over another row's symbol.
    ],
)
def test_a_gene_is_found_by_any_of_its_names(name, rows):
    assert INDEX.find([name], sources=SOURCES, minimum=0).every_right.tolist() == rows


def test_letter_case_decides_nothing_between_two_genes():
    assert GeneIndex(["dl", "Dl"]).find(["DL"], sources=SOURCES, minimum=0).missing == ["DL"]


def test_the_other_side_may_have_the_names_in_its_annotation():
    probes = GeneIndex(["p1", "p2", "p3"], pd.DataFrame({"gene": ["B", "none", "TP53"]}))
    match = INDEX.find(probes, sources=SOURCES)
    assert (match.left.tolist(), match.right.tolist(), match.missing) == ([0, 2], [1, 0], ["p2"])


def test_too_small_an_overlap_shows_both_sides():
    with pytest.raises(InputError, match=r"In the list: x.*In the table: ENSG01.4"):
        INDEX.find(["x"], sources=SOURCES)


def test_results_get_symbols_only_where_some_are_known():
    table = pd.DataFrame({"gene": ["ENSG03.9", "dl"]})
    assert INDEX.with_symbols(table)["symbol"].tolist() == ["TP53", "dl"]
    assert "symbol" not in GeneIndex(["dl"]).with_symbols(table)

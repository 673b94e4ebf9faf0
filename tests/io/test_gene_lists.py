"""Gene lists and gene sets, as people type and save them."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from exprlab import InputError
from exprlab.io import read_gene_sets, read_list

GENES = ["Per1", "Per2", "Cry1", "Dbp", "Clock", "Arntl"]


@pytest.mark.parametrize(
    "text",
    [
        "Per1, Per2,\nCry1, Dbp,\nClock, Arntl\n",
        "Per1, Per2\nCry1, Dbp\nClock, Arntl\n",
        "Per1;Per2;Cry1;Dbp\nClock;Arntl",
        "Per1|Per2|Cry1\nDbp|Clock|Arntl",
        "Per1 Per2 Cry1 Dbp Clock Arntl",
        "Per1  Per2 Cry1 Dbp Clock\nArntl",
        '[1] "Per1" "Per2" "Cry1" "Dbp"\n[5] "Clock" "Arntl"',
        'c("Per1", "Per2", "Cry1",\n  "Dbp", "Clock", "Arntl")',
        str(GENES),
        "sep=,\ngene\n" + "\n".join(GENES),
        "My genes\ngene|score\n" + "".join(f"{gene}|Per3\n" for gene in GENES),
        "rank|gene\n" + "".join(f"{n}|{gene}\n" for n, gene in enumerate(GENES, start=1)),
        '"x"\n' + "".join(f'"{n}" "{gene}"\n' for n, gene in enumerate(GENES, start=1)),
    ],
)
def test_lists_with_several_on_a_line(save, text):
    assert read_list(save(text)) == GENES


@pytest.mark.parametrize(
    "line",
    [
        *("{n}. {g}", "{n}) {g}", "{n} {g}", "{n}|{g}", "{n}.|{g}", "{n},{g}", "- {g}", "• {g}"),
        *("'{g}'", "“{g}”", '"{g}",', "|{g}", "{g}|0.{n}", "{g},up", "{g}|ENSMUSG0000000000{n}"),
    ],
)
def test_what_stands_around_a_name_is_left_out(save, line):
    text = "\n".join(line.format(n=n, g=gene) for n, gene in enumerate(GENES, start=1))
    assert read_list(save(text)) == GENES


@pytest.mark.parametrize(
    "names",
    [
        ["1", "2", "3"],
        ["CLN2", "ARG5,6", "YAL001C"],
        ["2.1", "3'UTR"],
        ["block 1 row 2", "block 1 row 3"],
    ],
)
def test_odd_identifiers_stay_whole(save, names):
    assert read_list(save("\n".join(names))) == names


def test_two_columns_of_names_are_ambiguous(save):
    with pytest.raises(InputError, match="a table, or one list"):
        read_list(save("Per1|Per2\nCry1|Dbp\n"))


@given(
    st.lists(st.from_regex(r"[A-F]{3}[1-9]", fullmatch=True), min_size=1, unique=True), st.data()
)
def test_wrapping_changes_no_list(tmp_path_factory, genes, data):
    width, mark = data.draw(st.integers(1, 5)), data.draw(st.sampled_from([", ", "; ", " "]))
    path = tmp_path_factory.getbasetemp() / "wrapped.txt"
    lines = [mark.join(genes[start : start + width]) for start in range(0, len(genes), width)]
    path.write_text(data.draw(st.sampled_from(["\n", f"{mark}\n"])).join(lines))
    assert read_list(path) == genes


@pytest.mark.parametrize(
    ("text", "members"),
    [
        ("clock|" + "|".join(GENES), {"clock": GENES}),
        (
            "a|TP53|MDM2\nb|EGFR\nc|TP53|ATM",
            {"a": ["TP53", "MDM2"], "b": ["EGFR"], "c": ["TP53", "ATM"]},
        ),
        ("S1||A,1.0|B,0.25", {"S1": ["A", "B"]}),
        ("S1|A,1.0|B,1", {"S1": ["A", "B"]}),
        ("S1|na|ARG5,6|CLN2", {"S1": ["ARG5,6", "CLN2"]}),
        ("S1|GO:0007623|PER1|DBP", {"S1": ["PER1", "DBP"]}),
        ("S1|Daily rhythm|Per1", {"S1": ["Per1"]}),
        ("a|KEGG|PER1\nb|KEGG|DBP", {"a": ["PER1"], "b": ["DBP"]}),
        ("S1|dawn|gene1|gene2,", {"S1": ["gene1", "gene2"]}),
        ("MYC|MYC|PER1", {"MYC": ["PER1"]}),
    ],
)
def test_gene_sets_keep_every_gene_and_no_description(save, text, members):
    assert read_gene_sets(save(text)).members == members

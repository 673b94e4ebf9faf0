import gzip

import biodivine_aeon as aeon
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from exprlab import InputError
from exprlab.io import read_network, write_network
from exprlab.io.networks.bnet import format_bnet, parse_bnet
from exprlab.io.networks.sbml import format_sbml, parse_sbml
from exprlab.network import BooleanNetwork, Rule, attractors
from validation._plain_networks import all_states

AWKWARD = BooleanNetwork.from_rules(
    {
        "H2-K1": "!H2_K1 & `all` | 2310001A20Rik & !`TNF α`",
        "H2_K1": "H2-K1 | `0`",
        "all": "1",
        "0": "0",
        "TNF α": "!`TNF α` & 2310001A20Rik",
    }
)


def same(first, second):
    return first.genes == second.genes and (all_states(first)[1] == all_states(second)[1]).all()


names = st.text(st.characters(exclude_categories=["C", "Zl", "Zp"]), min_size=1, max_size=5)


@given(
    st.lists(names.map(str.strip).filter(bool), min_size=1, max_size=5, unique=True),
    st.integers(0, 99),
)
def test_any_names_and_rules_survive_a_round_trip(genes, seed):
    rng = np.random.default_rng(seed)
    sizes = rng.integers(0, len(genes) + 1, len(genes))
    network = BooleanNetwork(
        genes, [Rule.from_table(genes[:k], rng.integers(0, 2, 1 << k)) for k in sizes]
    )
    assert same(parse_bnet(format_bnet(network)), network)
    assert same(parse_sbml(format_sbml(network)), network)


@pytest.mark.parametrize("extension", ["bnet", "sbml"])
def test_aeon_loads_exports_and_finds_the_same_attractors(tmp_path, extension):
    path = write_network(AWKWARD, tmp_path / f"model.{extension}")
    graph = aeon.AsynchronousGraph(aeon.BooleanNetwork.from_file(str(path)))
    sizes = sorted(found.cardinality() for found in aeon.Attractors.attractors(graph))
    assert sizes == sorted(attractors(AWKWARD, update="async").table["size"])
    assert same(read_network(path), AWKWARD)


@pytest.mark.parametrize(
    "text",
    [
        "A, !B & C\nB, A | 0",
        "\ufeffTargets,Factors\r\n\r\nA,!B&C # why\r\nB , A\r\n,\r\n",
        "My model\ntargets;factors\nA;NOT B AND C\nB;A or false\n",
        'targets\tfactors\n"A"\t"!B && C"\n"B"\t"A"\t\n',
        "targets, factors, probabilities\nA, all(!B, C), 1\nB, A, 1.0\n",
    ],
)
@pytest.mark.parametrize("save", [str.encode, lambda text: gzip.compress(text.encode("utf-16"))])
def test_files_as_people_save_them(tmp_path, text, save):
    (tmp_path / "model.txt").write_bytes(save(text))
    expected = BooleanNetwork.from_rules({"A": "!B & C", "B": "A"})
    assert same(read_network(tmp_path / "model.txt"), expected)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("targets, factors\nA, B\n\nB, (A & !C", "line 4, column 4: this '\\(' is never closed"),
        ("A, B\nB  A", "line 2, column 2: expected a gene, a comma"),
        ("A, B\nB,", "line 2, column 2"),
        ("A, B\nA, !B", "line 2: A already has a rule, on line 1"),
        ("A, B, 0.5\nA, !B, 0.5", "probabilistic network"),
        ("# nothing\n", "has no rules"),
        ("# exprlab network format 2\nA, B", "later exprlab"),
        ("<sbml>\n<model></sbml>", "line 2, column 10: the XML is damaged"),
        ("<sbml/>", "no qualitative species"),
        ('<!DOCTYPE x [<!ENTITY a "b">]><sbml/>', "XML entities"),
    ],
)
def test_errors_name_the_place(tmp_path, text, message):
    (tmp_path / "model").write_text(text)
    with pytest.raises(InputError, match=message):
        read_network(tmp_path / "model")


def test_a_name_in_another_case_is_flagged():
    assert "cycb and CycB" in parse_bnet("CycB, !cycb").provenance.warnings[0]


def sbml(formula, *, default=0, level=1):
    species = "".join(f'<qualitativeSpecies id="{x}" maxLevel="{level}"/>' for x in "abc")
    return f"""<sbml>{species}<transition id="t">
        <input id="theta" qualitativeSpecies="b" thresholdLevel="1"/>
        <output qualitativeSpecies="a"/><defaultTerm resultLevel="{default}"/>
        <functionTerm resultLevel="{1 - default}"><math>{formula}</math></functionTerm>
        </transition></sbml>"""


@pytest.mark.parametrize(
    ("formula", "meaning"),
    [
        ("<apply><geq/><ci>b</ci><ci>theta</ci></apply>", "b"),
        ("<apply><gt/><cn> 1 </cn><ci>b</ci></apply>", "!b"),
        ("<apply><lt/><ci>b</ci><ci>c</ci></apply>", "!b & c"),
        ("<apply><xor/><ci>b</ci><ci>c</ci></apply>", "b & !c | !b & c"),
        ("<apply><implies/><ci>b</ci><false/></apply>", "!b"),
        ("<apply><not/>" * 3001 + "<ci>c</ci>" + "</apply>" * 3001, "!c"),
    ],
    ids=range(6),
)
def test_mathml(formula, meaning):
    for default, rule in enumerate([meaning, f"!({meaning})"]):
        expected = BooleanNetwork.from_rules({"a": rule, "b": "b", "c": "c"})
        assert same(parse_sbml(sbml(formula, default=default)), expected)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (sbml("<true/>", level=10), "levels up to 9"),
        (sbml("<ci>z</ci>"), "'z' is no species"),
        (sbml("<apply><plus/><ci>b</ci></apply>"), "no Boolean operation"),
        (sbml("<apply><not/>" * 9000 + "<true/>" + "</apply>" * 9000), "may nest"),
        (sbml("<apply><xor/>" + "<ci>b</ci>" * 60 + "</apply>"), "too large"),
    ],
    ids=range(5),
)
def test_sbml_that_is_refused(text, message):
    with pytest.raises(InputError, match=message):
        parse_sbml(text)


@pytest.mark.parametrize("name", ["bbm023", "bbm026", "bbm070", "bbm095"])
def test_published_sbml_equals_its_bnet(shared_data, name):
    first, second = (
        read_network(shared_data / f"networks/models/{name}.{x}") for x in ("sbml", "bnet")
    )
    order = [first.positions[gene] for gene in second.genes]
    states = np.random.default_rng(0).integers(0, 2, (2000, len(first.genes)))
    assert len(order) == len(first.genes)
    assert (first.step(states)[:, order] == second.step(states[:, order])).all()

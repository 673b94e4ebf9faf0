import itertools
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from exprlab import InputError
from exprlab.io import read_network, read_pbn, write_network
from exprlab.io.networks import boolean, markup
from exprlab.network import (
    BooleanNetwork,
    attractors,
    classify,
    fates,
    rank_interventions,
    screen,
    steady_state,
    trajectory,
)

CASES = Path(__file__).parents[2] / "fixtures/cases/models"
# X follows Dose. Y is on at the middle level of X only, and Z at its highest unless Y is on.
GINML = """<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE gxl SYSTEM "GINML_2_2.dtd">
<gxl><graph class="regulatory" nodeorder="Dose X Y Z-1">
<node id="Z-1" maxvalue="1"><parameter idActiveInteractions=" X:Z-1" val="1"/></node>
<node id="Dose" maxvalue="2" input="true"/>
<node id="X" maxvalue="2">
  <value val="1"><exp str="Dose:1"/></value><value val="2"><exp str="Dose:2"/></value></node>
<node id="Y" maxvalue="1"><value val="1"><exp str="X:1"/></value></node>
<edge id="Dose:X" from="Dose" to="X" effects="1:positive 2:positive"/>
<edge id="X:Y:1" from="X" to="Y" minvalue="1" maxvalue="1"/>
<edge id="X:Z-1" from="X" to="Z-1" minvalue="2"/><edge id="Y:Z-1" from="Y" to="Z-1" minvalue="1"/>
</graph></gxl>"""
STEADY = [[0, 0, 0, 0], [1, 1, 1, 0], [2, 2, 0, 1]]


def saved(folder, text):
    (folder / "model").write_text(text)
    return folder / "model"


def archive(folder, text, name="GINsim-data/regulatoryGraph.ginml"):
    with zipfile.ZipFile(folder / "model.zginml", "w", zipfile.ZIP_DEFLATED) as file:
        file.writestr(name, text)
    return folder / "model.zginml"


@pytest.fixture
def graded(tmp_path):
    return read_network(archive(tmp_path, GINML))


def same_rules(network, rules):
    expected = BooleanNetwork.from_rules(rules)
    states = np.array(list(itertools.product([0, 1], repeat=len(expected.genes))))
    return network.genes == expected.genes and (network.step(states) == expected.step(states)).all()


@pytest.mark.parametrize(
    ("name", "rules"),
    [
        *(
            (x, {"A": "!B", "B": "!A"})
            for x in ("toggle.aeon", "toggle.booleannet", "toggle2.booleannet")
        ),
        *((x, {"Aa": "Bb & !Cc", "Bb": "Aa", "Cc": "!Aa"}) for x in ("rules.txt", "table.txt")),
        ("delay_one.bnet", {"A": "B", "B": "A"}),
        ("target_factor_header.bnet", {"Factor": "!Target", "Target": "Factor"}),
    ],
)
def test_dialects(name, rules):
    assert same_rules(read_network(CASES / f"{name}.gz"), rules)
    assert same_rules(read_pbn(CASES / f"{name}.gz").most_likely(), rules)


@pytest.mark.parametrize(
    ("text", "rules"),
    [
        ("Target, Factor\nFactor, !Target", {"Target": "Factor", "Factor": "!Target"}),
        ("A, Ca2+ & Na+K\nNa+K, A", {"A": "`Ca2+` & `Na+K`", "Na+K": "A"}),
        ("#name:x\nB -> A\nC -? A\n$A: B ^ C", {"A": "B & !C | !B & C"}),
        ("B -| A\nC -> A\n$A: B => C\n$B: true", {"A": "!B | C", "B": "1"}),
        ("A = B = Random\nC = True\n1: A* = B and not C", {"A": "B & !C", "B": "B", "C": "1"}),
        ("A\t*=\tB\nB*\t= not A", {"A": "B", "B": "!A"}),
    ],
)
def test_finer_points(tmp_path, text, rules):
    assert same_rules(read_network(saved(tmp_path, text)), rules)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CASES / "edge_list.tsv.gz", "an edge list"),
        (CASES / "toggle.bnd.gz", "a MaBoSS file"),
        (CASES / "petri.sbml.gz", "a Petri net"),
        (CASES / "plus.bnet.gz", r"line 2: '\+' is no operator"),
        ("A\tB\nB\tC\n", "an edge list"),
        ("A 1 B\nB -1 C\n", "an edge list"),
        ("A -> B\nB -| A\n", "an edge list"),
        ("TF,Target,weight\nA,B,1\n", "an edge list"),
        ("digraph G {\nA -> B\n}", "Graphviz"),
        ('{"Model": {}}', "a JSON file"),
        ("<graphml/>", "is GraphML"),
        ("A -> B\n$A: f(B)", "line 2: f is an unknown function"),
        ("A -> B\nB -> A\n$A: B", "rules of B unknown"),
        ("A* = B\nB* = A and", "line 2, column 11"),
        (GINML.replace("Dose:2", "Y"), "'Y', which is no edge"),
        (GINML.replace('maxvalue="2" input', 'maxvalue="999999999" input'), "levels up to 9"),
        ("A = True\nB = not A\nA* = B", "line 2: a rule needs a star"),
        ("A* = B or random", "write Random as rules"),
        ("A' = B\nB' = !A", "Remove the primes"),
        ("A:2 <- B\nB <- !A", "bioLQM's .mnet"),
        (
            '<sbml><qualitativeSpecies id="A"/><qualitativeSpecies id="B"/><transition id="t">'
            '<input qualitativeSpecies="A"/><output qualitativeSpecies="B"/></transition></sbml>',
            "'t' has regulators but no function",
        ),
    ],
    ids=range(21),
)
@pytest.mark.parametrize("read", [read_network, read_pbn])
def test_other_files_are_refused_by_name(tmp_path, read, text, message):
    with pytest.raises(InputError, match=message):
        read(text if isinstance(text, Path) else saved(tmp_path, text))


def test_a_ginsim_gene_without_a_rule_is_named(tmp_path, graded):
    bare = GINML.replace('<value val="1"><exp str="X:1"/></value>', "")
    assert read_network(saved(tmp_path, bare)).provenance.warnings[0].endswith("GINsim: Y.")
    assert not graded.provenance.warnings


def test_a_simulated_screen_starts_evenly_among_the_levels_left_free(tmp_path, monkeypatch):
    # X keeps level 0 or 1, and falls from 2 to 1.
    text = """<gxl><graph><node id="X" maxvalue="2"><value val="1"><exp str="X"/></value></node>
    <node id="Y"/><edge id="X:X" from="X" to="X" minvalue="1"/></graph></gxl>"""
    model = read_network(saved(tmp_path, text))
    monkeypatch.setattr("exprlab.network.dynamics.screening._EXACT_STATES", 0)
    assert screen(model, "X", fix={"X:2": 0}).table["X"][0] == pytest.approx(0.5, abs=0.02)


def test_sbml_levels_that_are_not_declared():
    states = attractors(read_network(CASES / "level2_no_maxlevel.sbml.gz")).states
    assert states[["A", "B"]].to_numpy().tolist() == [[0, 0], [1, 0], [2, 1]]
    states = attractors(read_network(CASES / "level2_initial.sbml.gz")).states
    assert states[["A", "B"]].to_numpy().tolist() == [[2, 1]]


@pytest.mark.parametrize("options", [{}, {"method": "sat"}, {"update": "async"}, {"only": "traps"}])
def test_results_show_levels_and_no_inadmissible_state(graded, options):
    found = attractors(graded, **options)
    assert list(found.states.columns) == ["attractor", "Dose", "X", "Y", "Z-1"]
    assert found.states.iloc[:, 1:].astype(int).to_numpy().tolist() == STEADY
    if not options:
        assert found.table["basin"].tolist() == [12, 12, 12]
    if found.has_shares:
        assert found.table["basin_share"].tolist() == pytest.approx([1 / 3] * 3)


def test_levels_in_every_analysis(graded):
    assert graded.inputs == ("Dose",)
    assert trajectory(graded, {"Dose": 2})["X"].tolist()[:4] == [0, 1, 2, 2]
    for method in ("exact", "simulate"):
        assert fates(graded, method=method).states.iloc[:, 1:].to_numpy().tolist() == STEADY
    table = screen(graded, ["X", "Y"], fix={"Dose": 1}).table.set_index("mutant")
    assert table.loc[["wild type", "X=2"], ["X", "X:2", "Y"]].round(9).to_numpy().tolist() == [
        [1, 0, 1],
        [1, 1, 0],
    ]
    on = steady_state(graded, fix={"Dose": 0}, perturbation=0.2, perturbation_model="noise")
    chances = on.marginals.set_index("gene")["probability"]
    # Level 2 needs a flip while level 1 is on, which from level 0 takes a flip too.
    assert chances["X:2"] < 0.3 * chances["X:1"]
    best = rank_interventions(graded, {"Z-1": 1}, fix={"Dose": 0}, genes=["X"]).table.iloc[0]
    assert (best["intervention"], best["goal_probability"] > 0.9) == ("over-expression", True)
    with pytest.raises(InputError, match="a level from 0 to 2"):
        attractors(graded, fix={"X": 3})
    with pytest.raises(InputError, match="levels above 1"):
        classify(graded)


@pytest.mark.parametrize("extension", ["bnet", "sbml", "graphml", "pbn", "bif"])
def test_levels_are_never_written_as_genes(graded, tmp_path, extension):
    with pytest.raises(InputError, match="levels above 1"):
        write_network(graded, tmp_path / f"out.{extension}")
    assert not (tmp_path / f"out.{extension}").exists()


def test_archives_and_xml_are_bounded(tmp_path, monkeypatch):
    secret = tmp_path / "secret.dtd"
    secret.write_text('<!ENTITY x "Y">')
    refused = {
        "may nest": "<gxl>" * 1_000_000,
        "XML entities": f'<!DOCTYPE gxl [<!ENTITY x SYSTEM "{secret.as_uri()}">]><gxl>&x;</gxl>',
        "damaged": f'<!DOCTYPE gxl SYSTEM "{secret.as_uri()}"><gxl>&x;</gxl>',
    }
    for message, text in refused.items():
        with pytest.raises(InputError, match=message):
            read_network(archive(tmp_path, text))
    with pytest.raises(InputError, match="no GINsim"):
        read_network(archive(tmp_path, GINML, "xl/workbook.xml"))
    assert read_network(archive(tmp_path, GINML, "sub/../graph.ginml")).levels
    assert {path.name for path in tmp_path.iterdir()} == {"secret.dtd", "model.zginml"}
    monkeypatch.setattr(markup, "MAX_TAGS", 10)
    with pytest.raises(InputError, match="more XML tags"):
        read_network(archive(tmp_path, GINML))
    monkeypatch.setattr(boolean, "MAX_MODEL_BYTES", 2**20)
    with pytest.raises(InputError, match="limit of 1 MiB"):
        read_network(archive(tmp_path, " " * 2**21))


@pytest.mark.parametrize("name", ["bbm091", "bbm149", "bbm165", "bbm183", "bbm185"])
def test_published_formats_have_the_same_rules(shared_data, name):
    first = read_network(shared_data / "models" / name / "model.bnet")
    for path in (shared_data / "models" / name).iterdir():
        network = read_network(path)
        names = pd.Index(network.genes).str.removeprefix("v_").str.replace(":", "_b")
        order = [first.positions[f"v_{gene}"] for gene in names]
        states = network.random_states(np.random.default_rng(0), 500, {})
        assert (first.step(states[:, np.argsort(order)])[:, order] == network.step(states)).all()

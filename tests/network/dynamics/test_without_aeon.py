"""ARM Linux has no biodivine-aeon."""

import sys

import pytest

import exprlab
from tests.manual import ROOT

FAURE = ROOT / "examples" / "faure.bnet"


@pytest.fixture(autouse=True)
def _hidden(monkeypatch):
    monkeypatch.setitem(sys.modules, "biodivine_aeon", None)


@pytest.mark.parametrize("option", ["--update async", "--only traps"])
def test_what_needs_it_says_so(cli, tmp_path, option):
    out = tmp_path / "out"
    message = cli("network", "attractors", FAURE, *option.split(), "--out", out, status=2).stderr
    assert f"{option} needs biodivine-aeon" in message
    assert not out.exists()


@pytest.mark.parametrize(
    ("options", "sizes"),
    [({}, [1, 7]), ({"method": "sat"}, [1, 7]), ({"only": "steady", "update": "async"}, [1])],
)
def test_other_searches_are_complete(options, sizes):
    found = exprlab.network.attractors(exprlab.io.read_network(FAURE), **options)
    assert (sorted(found.table["size"]), found.complete) == (sizes, True)


def test_only_rules_with_its_own_operators_are_refused(tmp_path):
    path = tmp_path / "model.aeon"
    path.write_text("A -> A\nA -> B\nB -| B\n$A: A\n$B: A & !B\n")
    assert list(exprlab.io.read_network(path).genes) == ["A", "B"]
    path.write_text("A -> A\nA -? B\nB -? B\n$A: A\n$B: A ^ B\n")
    with pytest.raises(exprlab.InputError, match="line 5: this rule needs biodivine-aeon"):
        exprlab.io.read_network(path)

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from exprlab import InputError
from exprlab.io.networks.bif import format_bif, parse_bif
from exprlab.io.networks.models import read_pbn, write_network
from exprlab.io.networks.pbn import format_pbn, parse_pbn
from exprlab.network.probabilistic.chain import transition_matrix
from exprlab.network.probabilistic.dbn import DynamicBayesianNetwork, Node, to_dbn
from exprlab.network.probabilistic.from_dbn import from_dbn, from_transition_matrix
from exprlab.network.probabilistic.model import ProbabilisticNetwork
from exprlab.simulate.pbn import random_pbn
from validation._plain_pbn import (
    agrum_marginals,
    all_states,
    any_dbn,
    any_pbn,
    import_pyagrum,
    plain_matrix,
)

seeds, sizes = st.integers(0, 10_000), st.integers(1, 4)
networks = st.builds(
    any_pbn,
    seeds,
    sizes,
    dependent=st.booleans(),
    perturbation=st.sampled_from([0, 0.01, 0.3]),
    model=st.sampled_from(["flip", "noise"]),
)
FOREIGN = """/* by hand */ network "two genes" { property "a; b" ; }
variable "a0" { type discrete[2] { "on" "off" }; property position = (1, 2) ; }
variable at { type discrete [ 2 ] { False, True }; }
variable b0 { type discrete [ 2 ] { 0, 1 }; }
variable bt { type discrete [ 2 ] { 1, 0 }; }
probability ( a0 ) { table 0.3 0.7 ; }
probability ( b0 ) { table 0.5, 0.5; }
probability ( at | a0, b0 ) { table 0.9 0.8 0.7 0.6 0.1 0.2 0.3 0.4; }
probability ( bt | a0 ) { default 0.25, 0.75; (on) 1, 0; } // the end
"""


def close(first, second, tolerance=1e-12):
    return np.abs(first - second).max() < tolerance


@pytest.mark.slow
@given(networks, st.booleans())
def test_conversions_keep_the_transition_matrix(network, within_slice):
    expected, dbn = plain_matrix(network), to_dbn(network, within_slice=within_slice)
    assert close(dbn.transition_matrix(), expected)
    back = from_dbn(parse_bif(format_bif(dbn)))
    assert back.genes == network.genes
    assert close(transition_matrix(parse_pbn(format_pbn(back))), expected)
    assert close(transition_matrix(network.as_dependent()), expected)


@given(seeds, sizes)
def test_any_two_slice_network_converts(seed, n_genes):
    dbn = any_dbn(seed, n_genes)
    network = from_dbn(dbn)
    assert close(plain_matrix(network), dbn.transition_matrix())
    assert close(to_dbn(network).transition_matrix(), dbn.transition_matrix())


@given(seeds, st.integers(1, 3))
def test_any_matrix_converts(seed, n_genes):
    matrix = np.random.default_rng(seed).dirichlet(np.full(2**n_genes, 0.3), 2**n_genes)
    assert close(plain_matrix(from_transition_matrix(matrix, "ABC"[:n_genes])), matrix)


@pytest.mark.parametrize("dependent", [False, True])
@pytest.mark.parametrize(("perturbation", "model"), [(0, "flip"), (0.03, "flip"), (0.03, "noise")])
def test_pyagrum_agrees_and_its_files_are_read(tmp_path, dependent, perturbation, model):
    network = any_pbn(4, 8, dependent=dependent, perturbation=perturbation, model=model)
    path, states = write_network(network, tmp_path / "ours.bif"), all_states(8)
    matrix = transition_matrix(network)
    for row in (0, 77, 200):
        assert close(agrum_marginals(path, 8, states[row]), matrix[row] @ states, 1e-6)
    gum = import_pyagrum()
    gum.saveBN(gum.loadBN(str(path)), str(tmp_path / "theirs.bif"))
    back = read_pbn(tmp_path / "theirs.bif")
    assert back.genes == network.genes
    assert close(transition_matrix(back), matrix, 1e-6)


def test_flips_are_recognised_in_any_order_and_at_any_size():
    dbn = to_dbn(random_pbn(n_genes=60).perturbed(0.001))
    back = from_dbn(DynamicBayesianNetwork(dbn.genes[::-1], dbn.nodes))
    assert (back.perturbation, back.dependent) == (0.001, False)


def test_edited_flips_are_not_taken_for_a_perturbation():
    dbn = to_dbn(any_pbn(1, 3, perturbation=0.1))
    edited = DynamicBayesianNetwork(dbn.genes, {**dbn.nodes, "H2-K1_flip": Node((), [0.7, 0.3])})
    assert close(transition_matrix(from_dbn(edited)), edited.transition_matrix())


def test_other_spellings_of_bif():
    network = from_dbn(parse_bif(FOREIGN))
    assert network.genes == ("a", "b")
    expected = [[0.3, 0.4, 0.1, 0.2], [0.25, 0.25, 1, 1]]
    assert np.allclose(network.on_probabilities(all_states(2).T == 1), expected)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("0.25, 0.75", "0.25, 0.7", "sum to 1"),
        ("0.25, 0.75", "-0.25, 1.25", "negative"),
        ("default 0.25, 0.75;", "", "line 9: the table of bt lacks rows"),
        ("(on)", "(up)", "line 9.*does not fit"),
        ("0.3 0.4; }", "0.3 0.4;", "line 8: expected a whole"),
        ("| a0 )", "| c0 )", "need a variable and a probability: c0"),
        ("bt", "later", "no partner: b0"),
        ("( b0 ) { table", "( b0 | at ) { default", "first slice, but depend"),
        (
            "( bt | a0 ) { default 0.25, 0.75; (on)",
            "( bt | bt ) { default 0.25, 0.75; (1)",
            "cycle",
        ),
        ('"two genes"', "exprlab_dbn_2", "later exprlab"),
    ],
)
def test_faults_in_bif_are_named(old, new, message):
    with pytest.raises(InputError, match=message):
        parse_bif(FOREIGN.replace(old, new))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("A, A, 0.5\nA, !A, 0.4", "rules of A .* sum to 0.9"),
        ("A, A, 0.5\nA, !A, -0.5\nA, 1, 1", "line 2.*negative"),
        ("A, A\nA, !A", "sum to 2"),
        ("dependent\nA, A, .5\nA, B, .5\nB, A, .4\nB, B, .6", "same probabilities"),
        ("A, A, 1\n# perturbation 0.9 flip", "chance of flipping"),
    ],
)
def test_faults_in_probabilities_are_named(text, message):
    with pytest.raises(InputError, match=message):
        parse_pbn(text)


def test_conversions_that_would_explode_are_refused():
    wide = ProbabilisticNetwork.from_rules({"A": " | ".join(f"g{i}" for i in range(40))})
    with pytest.raises(InputError, match="rules of A read 40 genes"):
        to_dbn(wide)
    large = random_pbn(n_genes=40).perturbed(0.001)
    with pytest.raises(InputError, match="Keep it independent"):
        large.as_dependent()
    with pytest.raises(InputError, match="limited to 9 genes"):
        to_dbn(large, within_slice=True)
    noisy = np.array([[0.9, 0.1], [0.2, 0.8]])
    chain = {f"g{i}_t": Node((f"g{i - 1}_t" if i else "g0_0",), noisy) for i in range(40)}
    with pytest.raises(InputError, match="constituent networks"):
        from_dbn(DynamicBayesianNetwork(tuple(f"g{i}" for i in range(40)), chain))


def test_convert_command(cli, tmp_path):
    source = write_network(any_pbn(4, 4), tmp_path / "model.pbn")
    cli("network", "convert", source, tmp_path / "a.bif", "--perturbation", 0.01)
    cli("network", "convert", tmp_path / "a.bif", tmp_path / "b.pbn")
    expected = plain_matrix(any_pbn(4, 4, perturbation=0.01))
    assert close(transition_matrix(read_pbn(tmp_path / "b.pbn")), expected)
    assert "--force" in cli("network", "convert", source, tmp_path / "b.pbn", status=2).stderr
    assert "would lose" in cli("network", "convert", source, tmp_path / "c.bnet", status=2).stderr
    cli("network", "convert", source, tmp_path / "c.sbml", "--most-likely")
    cli("network", "convert", tmp_path / "c.sbml", tmp_path / "c.bnet")
    likeliest = transition_matrix(any_pbn(4, 4).most_likely())
    assert close(transition_matrix(read_pbn(tmp_path / "c.bnet")), likeliest)

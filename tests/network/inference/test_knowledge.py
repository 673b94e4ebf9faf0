import numpy as np
import pandas as pd
import pytest

from exprlab import InputError
from exprlab.io import read_prior
from exprlab.network import infer
from exprlab.report.views.inferred_network import sections
from validation._plain_networks import independent_genes


def prior_of(*rows):
    return pd.DataFrame(rows, columns=["regulator", "target", "probability"])


@pytest.fixture(scope="module")
def twins():
    """T follows A, and so its near copy B; C is noise."""
    rng = np.random.default_rng(0)
    a, c, *noise = rng.normal(size=(4, 40))
    rows = {"A": a, "B": a + 0.01 * noise[0], "C": c, "T": np.roll(a, 1) + 0.3 * noise[1]}
    return pd.DataFrame(rows, index=[f"{hour}h" for hour in range(40)]).T


def chances(data, prior):
    edges = infer(data, prior=prior, surrogates=0).edges
    return edges[edges["target"] == "T"].set_index("regulator")["probability"]


@pytest.mark.parametrize(("favoured", "other"), ["AB", "BA"])
def test_a_prior_decides_what_the_data_cannot(twins, favoured, other):
    found = chances(twins, prior_of((favoured, "T", 0.8)))
    assert found[favoured] > 0.8 and found[other] < 0.2


def test_the_data_overrule_a_prior(twins):
    found = chances(twins.drop("B"), prior_of(("A", "T", 0.01), ("C", "T", 0.5)))
    assert found["A"] > 0.5 and found["C"] < 0.5


def test_the_usual_odds_as_a_prior_change_nothing(twins):
    assert np.allclose(chances(twins, prior_of(("A", "T", 1 / 5))), chances(twins, None))


def test_a_confident_prior_does_not_make_noise_beat_chance():
    rng = np.random.default_rng(1)
    tables = [independent_genes(0.5, rng) for _ in range(8)]
    genes = tables[0].values.index
    prior = prior_of(*((a, b, 0.99) for a in genes[:3] for b in genes))
    results = [infer(x, prior=prior, surrogates=19, max_inputs=1) for x in tables]
    unsupported = [result for result in results if result.unsupported]
    assert len(unsupported) >= 7
    (section,) = sections(unsupported[0])
    assert [block.title for block in section.blocks[1:]] == ["Against chance"]
    assert unsupported[0].own_findings() == [unsupported[0].verdict()]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"prior": prior_of(("A", "T", 2))}, "from 0 to 1. Check: A → T"),
        ({"prior": prior_of(("x", "y", 0.5))}, "It names x, y, and the table has A"),
        ({"prior": prior_of().iloc[:, :2]}, "and 'probability'"),
        ({"prior": prior_of(), "method": "best-fit"}, "weighs the edges"),
    ],
)
def test_bad_priors_are_refused(twins, options, message):
    with pytest.raises(InputError, match=message):
        infer(twins, **options)


def test_a_prior_is_read_from_a_file(tmp_path):
    path = tmp_path / "prior.tsv"
    path.write_text("tf\ttarget\tprobability\nA\tT\t0.25\n")
    assert read_prior(path).to_numpy().tolist() == [["A", "T", 0.25]]
    path.write_text("tf\ttarget\tprobability\nA\tT\thigh\n")
    with pytest.raises(InputError, match="line 2"):
        read_prior(path)

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from exprlab import InputError
from exprlab.normalize import SpotOptions, normalize
from exprlab.normalize.background import correct, fit_normexp, normexp
from exprlab.normalize.within import bias
from tests.fixtures.arrays import biased_arrays, spots_of
from tests.fixtures.limma.answers import answers

R = answers("spots")
CONTROLS = np.arange(1, 481) % 4 == 0
BACKGROUND = {"red": R.red_background, "green": R.green_background}
SPOTS = spots_of(R.red, R.green, tips=4, controls=CONTROLS, background=BACKGROUND)
SIGNS = np.array([1, -1, 1, -1])


def banana(level):
    return np.exp((7 - level) / 2) - 0.4


@pytest.mark.parametrize("method", ["half", "minimum", "normexp"])
def test_background_agrees_with_limma(method):
    ours = [correct(R.red[:, j], R.red_background[:, j], method) for j in range(2)]
    assert_allclose(np.transpose(ours) + 50 * (method == "normexp"), getattr(R, method), rtol=1e-6)


def test_normexp_recovers_its_parameters_and_stays_positive():
    rng = np.random.default_rng(0)
    values = rng.normal(20, 30, 20_000) + rng.exponential(500, 20_000)
    assert_allclose(fit_normexp(values), [20, 30, 500], rtol=0.1)
    for odd in (values, -values, np.append(values, -1e6), np.array([1.0, 1, 1, 1, 2])):
        assert (normexp(odd) > 0).all()


@pytest.mark.parametrize("method", ["median", "loess", "print-tip", "control", "composite"])
def test_within_agrees_with_limma(method):
    ours = normalize(SPOTS, within=method, between="none").data.matrix
    assert_allclose(ours, getattr(R, method.replace("-", "_")), atol=1e-6)


@pytest.mark.parametrize("method", ["loess", "print-tip"])
def test_spot_weights_agree_with_limma(method):
    raw = normalize(SPOTS, within="none", between="none").after
    m, a, tips = raw.values[:, 0], raw.intensities[:, 0], np.arange(480) // 120
    ours = m - bias(m, a, R.weights[:, 0], tips, CONTROLS, method, 0.3)
    assert_allclose(ours, getattr(R, f"weighted_{method}".replace("-", "_"))[:, 0], atol=1e-6)


def test_flagged_spots_do_not_move_the_median():
    raw = normalize(SPOTS, within="none", between="none").data.matrix
    flagged = replace(SPOTS, flags=np.where(raw > 1, -100, 0))
    ours = normalize(flagged, within="median", between="none").data.matrix
    assert_allclose(ours, raw - np.nanmedian(np.where(raw > 1, np.nan, raw), axis=0))


@pytest.mark.parametrize("method", ["scale", "quantile", "a-quantile"])
def test_between_agrees_with_limma(method):
    result = normalize(SPOTS, within="loess", between=method)
    ours = result.intensities if method == "a-quantile" else result.data.matrix
    assert_allclose(ours, getattr(R, method.replace("-", "_")), atol=1e-6)


def test_rank_invariant_spots_withstand_one_sided_change():
    spots, change = biased_arrays(banana, changed=0.3, one_sided=True)
    error = normalize(spots, within="rank-invariant", between="none").data.matrix - np.outer(
        change, SIGNS
    )
    assert np.abs(error[change == 0].mean(axis=0)).max() < 0.05
    assert np.abs(error[change != 0].mean(axis=0)).max() < 0.05
    assert error.std() < 0.17


def test_anova_removes_array_and_gene_dye_effects():
    preference = np.random.default_rng(1).normal(0, 0.5, (4000, 1))
    spots, change = biased_arrays(lambda _: preference + np.array([1, 0.2, -0.5, 0.7]))
    m = normalize(spots, within="none", between="anova").data.matrix
    assert (m - np.outer(change, SIGNS)).std() < 0.15


def test_anova_refuses_arrays_without_dye_swaps():
    with pytest.raises(InputError, match="'dye' and 'sample'"):
        normalize(spots_of(R.red, R.green, swapped=[0, 0]), between="anova")


@pytest.mark.parametrize("method", ["vsn", "cyclic-loess", "pairwise-loess"])
def test_channel_methods_remove_a_dye_factor(method):
    spots, change = biased_arrays(lambda _: 0.8, n_spots=600, n_arrays=2)
    m = normalize(spots, within="none", between=method).data.matrix
    assert np.abs(m - np.outer(change, SIGNS[:2])).mean() < 0.16


@pytest.mark.parametrize(("count", "tolerance"), [(10, 0.4), (300, 0.2)])
def test_a_housekeeping_list_anchors_a_global_shift(count, tolerance):
    spots, change = biased_arrays(banana, changed=0.7, one_sided=True)
    listed = [f"G{row}" for row in np.flatnonzero(change == 0)[:count]]
    result = normalize(spots, controls=[*listed, "Actb"], between="none")
    assert (result.data.matrix - np.outer(change, SIGNS)).std() < tolerance
    assert "not on the arrays: Actb" in result.provenance.warnings[0]


def test_each_filter_marks_its_own_spots():
    red, green, flags = np.full((3, 8, 1), [[[1000.0]], [[1000.0]], [[0.0]]])
    flags[0], flags[1], red[2], red[3], green[3:5], red[6] = -100, -50, 65535, 10, 10, 9000
    noise = dict.fromkeys(["red", "green"], np.full((8, 1), 20.0))
    spots = spots_of(red, green, flags=flags, background_sd=noise, names=list("abcdefxx"))
    options = SpotOptions(saturation=65535, min_snr=2, max_cv=0.5)
    assert normalize(spots, spots=options).weights[:, 0].tolist() == [0, 1, 0, 0, 1, 1, 0, 0]
    assert normalize(spots).weights[:, 0].tolist() == [0, 1, 1, 1, 1, 1, 1, 1]


def test_averaging_skips_bad_spots_and_keeps_controls_apart():
    red, flags = (
        2.0 ** np.array([[1, 5, 3, 9, 4, 6, 7]]).T,
        np.array([[0, -100, 0, -100, 0, 0, 0]]).T,
    )
    controls = np.arange(7) >= 5
    spots = spots_of(red, red * 0 + 1, flags=flags, names=list("abaadcc"), controls=controls)
    result = normalize(spots, within="none", spots=SpotOptions(average_replicates=True))
    assert list(result.data.values["a0"].items()) == [
        ("a", 2),
        ("b", 5),
        ("d", 4),
        ("c", 6),
        ("c", 7),
    ]
    assert result.weights[:, 0].tolist() == [1, 0, 1, 1, 1]


def test_tiny_print_tips_do_not_erase_differences():
    spots, change = biased_arrays(banana, n_spots=800, tips=100)
    m = normalize(spots, within="print-tip", between="none").data.matrix
    assert (m - np.outer(change, SIGNS)).std() < 0.17


def test_only_replicate_arrays_are_scaled_by_default():
    assert normalize(SPOTS).summary()["between"] == "scale"
    assorted = replace(SPOTS, targets=SPOTS.targets.assign(Cy3="pool"))
    assert normalize(assorted).summary()["between"] == "none"


def test_one_colour_arrays_lose_no_spot():
    result = normalize(spots_of(R.red, background=BACKGROUND))
    assert [result.summary()[step] for step in ("background", "between")] == [
        "normexp",
        "cyclic-loess",
    ]
    assert np.isfinite(result.data.matrix).all()


def test_inputs_are_not_changed():
    before = R.red.copy()
    normalize(SPOTS, background="none", between="anova", impute="auto")
    assert_array_equal(SPOTS.foreground["red"], before)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"between": "tmm"}, "read counts"),
        ({"within": "lowess"}, "Choose from"),
        ({"controls": ["Actb"]}, "Actb"),
        ({"controls": ["g1"]}, "usable control"),
        ({"controls": ["g1"], "within": "loess"}, "within='control'"),
        ({"spots": {"span": np.nan}}, "span="),
        ({"spots": {"offset": -1}}, "offset="),
        ({"spots": {"max_cv": 0}}, "max_cv="),
        ({"spots": {"min_snr": 2}}, "background's SD"),
        ({"spots": {"saturation": 1}}, "No spot is usable"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        options = options | {"spots": SpotOptions(**options.get("spots", {}))}
        normalize(SPOTS, **options)

import numpy as np
import pytest

import exprlab
from exprlab.differential import compare
from tests.fixtures.arrays import table_of


def groups(n_samples, seed=0):
    rng, treated = np.random.default_rng(seed), np.arange(n_samples) % 2
    values = rng.normal(8, 2, (500, 1)) + rng.normal(0, 0.3, (500, n_samples))
    values[:40] += 1.5 * treated * rng.choice([-1, 1], (40, 1))
    return values, np.where(treated, "treated", "control")


def course(times, phase=0.0, seed=0):
    rng = np.random.default_rng(seed)
    values = 8 + rng.normal(0, 0.25, (300, len(times)))
    values[:50] += np.cos(2 * np.pi * ((times - phase) / 24 - np.arange(50)[:, None] / 50))
    return values


def test_a_clean_study_says_that_nothing_was_found():
    values, labels = groups(8)
    findings = compare(table_of(values, group=labels), group="group").findings()
    assert findings[0].startswith("treated vs control")
    assert "No sample looks failed or sits with another group." in findings
    assert "the first (" in findings[-1]
    assert "goes with 'group'" in findings[-1]


@pytest.mark.parametrize("n_samples", [6, 20])
def test_swapped_labels_are_named_and_left_alone(n_samples):
    values, labels = groups(n_samples)
    labels[[2, 3]] = labels[[3, 2]]
    result = compare(table_of(values, group=labels), group="group")
    assert "s2 ('treated', but like 'control'); s3 ('control', but like" in result.findings()[0]
    assert result.labels.tolist() == labels.tolist()


def test_a_failed_sample_is_named():
    values, labels = groups(10)
    values[:, 4] += np.random.default_rng(1).normal(0, 1, 500)
    table = table_of(values, group=labels)
    assert "failed ones are: s4." in compare(table, group="group").findings()[0]
    assert exprlab.io.inspect(table).quality.samples["outlier"].tolist() == list(np.arange(10) == 4)


def test_samples_at_the_wrong_time_are_named():
    times = np.arange(0.0, 48, 2)
    values = course(times)
    assert not exprlab.io.inspect(table_of(values, time=times)).provenance.leading()
    values[:, [3, 9]] = values[:, [9, 3]]
    alert = exprlab.rhythm.detect(table_of(values, time=times), period=24).findings()[0]
    assert "s3 (at 6," in alert
    assert "s9 (at 18," in alert


def test_a_scrambled_course_is_named_but_not_a_shifted_one():
    times = np.arange(0.0, 24, 2)
    parts = [course(times, phase, seed) for seed, phase in enumerate([0, 0, 0, 0, 10, 0])]
    parts[5] = parts[5][:, np.random.default_rng(0).permutation(12)]
    data = table_of(np.hstack(parts), time=np.tile(times, 6), series=np.repeat(list("ABCDEF"), 12))
    (alert,) = exprlab.io.inspect(data).provenance.leading()
    assert alert.startswith("The time labels of F look wrong")


def test_real_tissues_with_wrong_times_and_real_failed_libraries(shared_data):
    tissues = exprlab.read(shared_data / "courses/tissues.tsv.gz")
    for where in None, {"series": "BAT"}:
        (alert,) = exprlab.io.inspect(
            exprlab.as_expression(tissues, where=where)
        ).provenance.leading()
        assert alert.startswith("The time labels of BAT look wrong")
    samples = exprlab.io.inspect(
        exprlab.read(shared_data / "cohorts/yeast_wt.tsv.gz")
    ).quality.samples
    failed = {int(name[-2:]) for name in samples.index[samples["outlier"]]}
    assert len(failed) >= 4
    assert failed <= {21, 22, 25, 28, 34, 36}  # As the study's authors found.

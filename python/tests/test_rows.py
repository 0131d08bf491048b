"""Frequencies, exposures, proportions and dependent rows, given as arrays."""

import numpy as np
import pytest
import sparsel
from numpy.testing import assert_allclose


def test_frequency_weights_equal_repeated_rows(xy):
    x, y = xy
    counts = np.arange(len(y)) % 4
    actual = sparsel.select(x, y, frequency_weights=counts, score="bic").to_dict()
    expected = sparsel.select(x.repeat(counts, axis=0), y.repeat(counts), score="bic").to_dict()
    assert actual["rows"] == expected["rows"]
    assert actual["criterion"] == pytest.approx(expected["criterion"])


def test_exposure_equals_log_offset(xy):
    x, _ = xy
    rng = np.random.default_rng(1)
    exposures = rng.uniform(10, 1000, len(x))
    counts = rng.poisson(exposures * np.exp(0.5 * x[:, 0] - 4))
    actual = sparsel.select(x, counts, exposure=exposures)
    expected = sparsel.select(x, counts, offset=np.log(exposures), family="poisson")
    assert_allclose(actual.predict(x, exposure=exposures), expected.predict(x, offset=np.log(exposures)))


def test_proportion_target_predicts_probabilities(xy):
    x, _ = xy
    trials = np.full(len(x), 50)
    probabilities = 1 / (1 + np.exp(-x[:, 0]))
    proportions = np.random.default_rng(2).binomial(trials, probabilities) / trials
    with pytest.warns(sparsel.SparselWarning, match="trials"):
        result = sparsel.select(x, proportions, weights=trials, family="binomial", refit=True)
    assert_allclose(result.predict(x), probabilities, atol=0.05)


def test_estimator_groups_duplicate_rows_in_folds():
    x, y = np.random.default_rng(3).normal(size=(120, 40)), np.arange(120) < 12
    rows = np.r_[np.arange(120), np.arange(96) % 12]
    with pytest.warns(sparsel.SparselWarning, match="duplicates"):
        grouped = sparsel.SparseClassifier().fit(x[rows], y[rows])
    ungrouped = sparsel.SparseClassifier(independent_rows=True).fit(x[rows], y[rows])
    assert np.count_nonzero(grouped.coef_) < 5 < np.count_nonzero(ungrouped.coef_)

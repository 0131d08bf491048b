"""Mean predictions, exposures and warnings."""

import numpy as np
import pytest
import sparsel
from numpy.testing import assert_allclose


def test_log_target_mean_applies_smearing_factor() -> None:
    rng = np.random.default_rng(0)
    x = rng.normal(size=(200, 2))
    y = np.exp(x[:, 0] + rng.normal(size=200))
    selection = sparsel.select(x, y, log_target=True, method="ols")
    medians = selection.predict(x)
    assert_allclose(selection.predict(x, mean=True), medians * np.mean(y / medians))
    assert selection.estimates == "unpenalized"
    with pytest.raises(ValueError, match="has no mean"):
        sparsel.select(x, y > 1).predict(x, mean=True)


def test_predict_requires_exposure_after_fit_with_exposure() -> None:
    rng = np.random.default_rng(1)
    x = rng.normal(size=(200, 2))
    exposure = rng.uniform(1, 20, 200)
    y = rng.poisson(exposure * np.exp(0.5 * x[:, 0]))
    selection = sparsel.select(x, y, family="poisson", exposure=exposure, method="ols")
    assert selection.predict(x, exposure=exposure).sum() == pytest.approx(y.sum())
    with pytest.raises(TypeError, match="exposure="):
        selection.predict(x, offset=np.log(exposure))
    with pytest.raises(TypeError, match="exposure="):
        selection.predict(x)


def test_outlier_in_array_warns() -> None:
    x = np.random.default_rng(2).normal(size=(100, 3))
    y = x.sum(axis=1)
    x[9, 1] = 5000
    with pytest.warns(UserWarning, match='row 10, column "x1"'):
        sparsel.select(x, y)

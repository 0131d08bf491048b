"""The accuracy checks accept known optima and reject perturbed solutions."""

import numpy as np
import pytest
from harness.verify import (
    KKT_TOLERANCE,
    Design,
    FittedPath,
    compute_max_kkt_violation,
    compute_max_loss_ratio,
)
from scipy import sparse
from sklearn.linear_model import ElasticNet, LogisticRegression, PoissonRegressor
from sklearn.metrics import log_loss, mean_poisson_deviance, mean_squared_error

ROW_COUNT = 200
LAMBDA = 0.05


@pytest.fixture
def x():
    return np.random.default_rng(0).normal(3, [1, 10, 0.1, 2, 5], (ROW_COUNT, 5))


def simulate_target(x):
    return 2 * x[:, 0] - 0.1 * x[:, 1] + np.random.default_rng(1).normal(size=ROW_COUNT)


def make_problem(x, family):
    """Returns a target, `l1_ratio`, and a scikit-learn estimator with the same objective."""
    y = simulate_target(x)
    solver_settings = {"tol": 1e-12, "max_iter": 100_000}
    if family == "gaussian":
        l1, l2 = LAMBDA / 2, LAMBDA / 2 / y.std()
        return y, 0.5, ElasticNet(l1 + l2, l1_ratio=l1 / (l1 + l2), **solver_settings)
    if family == "poisson":
        return np.abs(y).round(), 0, PoissonRegressor(alpha=LAMBDA, **solver_settings)
    classes = np.digitize(y, [6] if family == "binomial" else [5, 7])
    return (
        classes,
        1,
        LogisticRegression(C=1 / (ROW_COUNT * LAMBDA), l1_ratio=1, solver="saga", **solver_settings),
    )


@pytest.mark.parametrize("storage", [np.asarray, sparse.csc_matrix])
@pytest.mark.parametrize("family", ["gaussian", "binomial", "multinomial", "poisson"])
def test_kkt_check_accepts_only_the_optimum(x, family, storage):
    y, l1_ratio, estimator = make_problem(x, family)
    optimum = estimator.fit((x - x.mean(axis=0)) / x.std(axis=0), y).coef_ / x.std(axis=0)

    def compute_violation(coefficients):
        intercepts = np.atleast_1d(estimator.intercept_ - coefficients @ x.mean(axis=0))
        path = FittedPath.from_arrays(intercepts, sparse.csr_matrix(coefficients.ravel()))
        return compute_max_kkt_violation(
            Design.from_numeric(storage(x)), y, family, l1_ratio, np.array([LAMBDA]), path
        )

    assert compute_violation(optimum) < KKT_TOLERANCE
    assert compute_violation(optimum * 1.01) > KKT_TOLERANCE
    assert compute_violation(optimum * 0) > KKT_TOLERANCE


def test_single_category_optimum_shrinks_level_means(x):
    codes = np.digitize(x[:, 0], [2, 3, 4])
    y = simulate_target(x)
    effects = np.bincount(codes, y) / np.bincount(codes) - y.mean()
    optimum = effects * (1 - LAMBDA * (np.sqrt(3) + 2) / 3 / effects[codes].std())

    def compute_violation(coefficients):
        path = FittedPath.from_arrays(np.array([y.mean()]), sparse.csr_matrix(coefficients))
        return compute_max_kkt_violation(
            Design.from_categorical(codes[:, None]), y, "gaussian", 1, np.array([LAMBDA]), path
        )

    assert compute_violation(optimum) < 1e-10
    assert compute_violation(optimum * 1.01) > KKT_TOLERANCE


@pytest.mark.parametrize("family", ["gaussian", "binomial", "multinomial", "poisson"])
def test_losses_are_compared_at_equal_size(x, family):
    y, _, estimator = make_problem(x, family)
    x = (x - x.mean(axis=0)) / x.std(axis=0)
    fit = estimator.fit(x, y)
    if family in ("binomial", "multinomial"):
        mean_deviance = 2 * log_loss(y, fit.predict_proba(x))
    else:
        mean_deviance = (mean_poisson_deviance if family == "poisson" else mean_squared_error)(
            y, fit.predict(x)
        )
    size = np.atleast_2d(fit.coef_).any(axis=0).sum()
    path = FittedPath.from_arrays(np.atleast_1d(fit.intercept_), sparse.csr_matrix(fit.coef_.ravel()))

    def compute_ratio(peer_losses):
        return compute_max_loss_ratio(Design.from_numeric(x), y, family, path, peer_losses)

    assert compute_ratio({size: mean_deviance * ROW_COUNT / 2}) == pytest.approx(2)
    assert compute_ratio({size + 1: 1.0}) == np.inf


@pytest.mark.parametrize("storage", [np.asarray, sparse.csc_matrix])
@pytest.mark.parametrize("point", range(3))
def test_nan_at_any_point_fails_both_checks(x, storage, point):
    y = simulate_target(x)
    design = Design.from_numeric(storage(x))
    coefficients = np.tri(3, 5)[:, None, :]
    coefficients[point, 0, 0] = np.nan
    path = FittedPath(np.zeros((3, 1)), coefficients)

    assert np.isnan(compute_max_kkt_violation(design, y, "gaussian", 1, np.full(3, LAMBDA), path))
    assert np.isnan(compute_max_loss_ratio(design, y, "gaussian", path, {1: 1.0, 2: 1.0, 3: 1.0}))

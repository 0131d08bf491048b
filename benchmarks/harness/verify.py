"""Checks a path against the definition of the problem, sharing no code with sparsel.

The objective is mean loss + λ Σⱼ wⱼ [α‖bⱼ‖ + (1−α)‖bⱼ‖²/(2s)], where b is on standardised columns and s is
the standard deviation of a Gaussian target, else 1. Let g be minus the gradient of its smooth part. At the
optimum gⱼ = λαwⱼ bⱼ/‖bⱼ‖ where bⱼ ≠ 0, and ‖gⱼ‖ ≤ λαwⱼ elsewhere. A violation is the distance from that.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse, special

from .store import Array, Matrix

KKT_TOLERANCE = 1e-3
LOSS_TOLERANCE = 1e-8


@dataclass(frozen=True)
class Design:
    """Encoded columns, the scale of each, and the features that they form."""

    x: Matrix
    scales: Array
    starts: Array
    """Each feature's first column."""
    weights: Array

    @staticmethod
    def from_numeric(x: Matrix) -> "Design":
        """Each column is a feature."""
        x = x.astype(float, copy=False)
        if sparse.issparse(x):
            variances = np.ravel(x.power(2).mean(axis=0)) - np.ravel(x.mean(axis=0)) ** 2
        else:
            variances = x.var(axis=0)
        return Design(x, np.sqrt(variances), np.arange(x.shape[1]), np.ones(x.shape[1]))

    @staticmethod
    def from_categorical(codes: Array) -> "Design":
        """An indicator for each level, scaled so that ‖bⱼ‖ is the root mean square of the contribution."""
        levels = codes.max(axis=0).astype(int) + 1
        starts = np.cumsum(levels) - levels
        rows = np.repeat(np.arange(len(codes)), codes.shape[1])
        x = sparse.csc_matrix((np.ones(codes.size), (rows, (codes.astype(int) + starts).ravel())))
        return Design(x, np.sqrt(np.ravel(x.mean(axis=0))), starts, (np.sqrt(levels - 1) + 2) / 3)

    def compute_norms(self, values: Array) -> Array:
        """The norm of each feature's part of the last axis."""
        return np.asarray(np.sqrt(np.add.reduceat(values**2, self.starts, axis=-1)))

    def repeat_by_column(self, values: Array) -> Array:
        """Repeats each feature's value for its columns."""
        return np.repeat(values, np.diff(self.starts, append=len(self.scales)), axis=-1)

    def compute_lambda_max(self, y: Array, family: str) -> float:
        """The smallest λ at which the lasso selects nothing."""
        observed = _encode_target(y, family)
        gradients = (
            _multiply_stack(observed - observed.mean(axis=1, keepdims=True), self.x) / len(y) / self.scales
        )
        return float(np.max(self.compute_norms(gradients) / self.weights))


@dataclass(frozen=True)
class FittedPath:
    """Models in the data's units."""

    intercepts: Array
    """Points × outputs. There is one output, or one for each class of a multinomial target."""
    coefficients: Array
    """Points × outputs × columns."""

    @staticmethod
    def from_arrays(intercepts: Array, coefficients: Matrix) -> "FittedPath":
        """From `result.path`, where a multinomial point lists its coefficients class by class."""
        intercepts = intercepts.reshape(coefficients.shape[0], -1)
        return FittedPath(intercepts, coefficients.toarray().reshape(*intercepts.shape, -1))

    def predict_means(self, x: Matrix, family: str) -> Array:
        """Fitted means: points × outputs × rows."""
        predictors = _multiply_stack(self.coefficients, x.T) + self.intercepts[..., None]
        if family == "multinomial":
            return np.asarray(special.softmax(predictors, axis=1))
        mean = {"gaussian": np.asarray, "binomial": special.expit, "poisson": np.exp}[family]
        return np.asarray(mean(predictors))

    def compute_deviances(self, x: Matrix, y: Array, family: str) -> Array:
        """Each point's deviance, which for a Gaussian target is its residual sum of squares."""
        observed = _encode_target(y, family)
        means = self.predict_means(x, family)
        losses = (observed - means) ** 2 if family == "gaussian" else 2 * special.kl_div(observed, means)
        if family == "binomial":
            losses += 2 * special.kl_div(1 - observed, 1 - means)
        return np.asarray(losses.sum(axis=(1, 2)))


def _encode_target(y: Array, family: str) -> Array:
    """Outputs × rows."""
    return (np.unique(y)[:, None] == y).astype(float) if family == "multinomial" else y[None]


def _multiply_stack(stack: Array, x: Matrix) -> Array:
    return np.asarray(stack.reshape(-1, stack.shape[-1]) @ x).reshape(*stack.shape[:-1], -1)


def compute_max_kkt_violation(
    design: Design, y: Array, family: str, l1_ratio: float, lambdas: Array, path: FittedPath
) -> float:
    """The largest violation over all points, features and intercepts, in units of λα (λ for ridge).

    It is NaN if any coefficient is, so test it with `violation <= bound`.
    """
    residuals = _encode_target(y, family) - path.predict_means(design.x, family)
    intercept_gradients = residuals.mean(axis=-1, keepdims=True)
    gradients = _multiply_stack(residuals - intercept_gradients, design.x) / len(y) / design.scales

    lambdas = lambdas[:, None, None]
    standardized = path.coefficients * design.scales
    target_scale = y.std() if family == "gaussian" else 1
    gradients -= lambdas * (1 - l1_ratio) / target_scale * standardized

    norms = design.compute_norms(standardized)
    thresholds = lambdas * l1_ratio * design.weights
    penalty_gradients = design.repeat_by_column(thresholds / np.where(norms > 0, norms, 1)) * standardized
    violations = design.compute_norms(gradients - penalty_gradients) - np.where(norms > 0, 0, thresholds)
    return float(np.max(np.maximum(violations, np.abs(intercept_gradients)) / (lambdas * (l1_ratio or 1))))


def compute_max_loss_ratio(
    design: Design, y: Array, family: str, path: FittedPath, peer_losses: dict[int, float]
) -> float:
    """The largest ratio of sparsel's deviance to a peer's at equal size; infinite if a size is absent."""
    sizes = np.count_nonzero(design.compute_norms(path.coefficients).any(axis=1), axis=1)
    deviances = path.compute_deviances(design.x, y, family)
    # Unlike the built-in max, np.max propagates NaN.
    return float(
        np.max(
            [np.min(deviances[sizes == size], initial=np.inf) / loss for size, loss in peer_losses.items()]
        )
    )

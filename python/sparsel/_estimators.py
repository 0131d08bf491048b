"""scikit-learn estimators over `select`."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

try:
    from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, is_classifier
    from sklearn.feature_selection import SelectorMixin
    from sklearn.utils import _safe_indexing
    from sklearn.utils.multiclass import check_classification_targets, type_of_target
    from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data
except ImportError as error:
    raise ImportError(
        "the estimators need scikit-learn 1.6 or later: pip install 'sparsel[sklearn]'"
    ) from error

from . import _native
from ._call import get_column_names
from ._inputs import Data, is_frame, to_float_array
from ._options import Names
from ._results import Selection
from ._select import select

if TYPE_CHECKING:
    from typing_extensions import Self

_SPARSE_FORMATS = ("csc", "csr")
# An integer target with more distinct values than this is treated as continuous.
_MAX_INFERRED_CLASSES = 20


@dataclass(kw_only=True, repr=False, eq=False)
class _Estimator(BaseEstimator):  # type: ignore[misc]
    """The shared parameters. Except for `criterion` and `cv`, each is the `select` option of the same name."""

    method: str = "lasso"
    family: str | None = None
    criterion: str | Callable[[list[str]], float] | None = None
    """The option `score`, whose name scikit-learn reserves for a method."""
    choose: str | None = None
    size: int | None = None
    max_size: int | None = None
    threshold: float | None = None
    l0: float | None = None
    time_limit: float | None = None
    lambdas: ArrayLike | None = None
    l1_ratio: ArrayLike | None = None
    budget: float | None = None
    refit: bool = False
    relax: bool = False
    penalty_factor: Mapping[str, float] | None = None
    non_negative: bool = False
    no_intercept: bool = False
    no_standardize: bool = False
    tol: float | None = None
    log_target: bool = False
    relative_weights: bool = False
    folds: Any = None
    cv: Any = None
    """scikit-learn's name for `folds`."""
    independent_rows: bool = False
    validation: float | None = None
    stability: bool = False
    features: Names = None
    ignore: Names = None
    keep: Names = None
    categorical: Names = None
    missing: Any = None
    no_missing_codes: bool = False
    split_levels: bool = False
    text: Names = None
    ngrams: int | None = None
    min_count: int | None = None
    per: str | None = None
    per_features: Names = None
    degree: int | None = None
    interactions: bool = False
    basis: str | Iterable[str] | None = None
    seed: int | None = None
    threads: int | None = None

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.target_tags.required = True
        return tags

    def fit(
        self, X: Data, y: Any, sample_weight: ArrayLike | None = None, groups: ArrayLike | None = None
    ) -> "Self":
        """Selects features and fits them. Rows that share a value of `groups` are held out together."""
        if _has_feature_names(X):
            X, y = validate_data(self, X, y, skip_check_array=True)
            # scikit-learn 1.6 doesn't find the names of a Polars 2 frame.
            self.feature_names_in_ = np.array(get_column_names(X), dtype=object)
        else:
            # The fit itself detects non-finite values, which saves a pass over X.
            X, y = validate_data(
                self, X, y, accept_sparse=_SPARSE_FORMATS, ensure_all_finite=False, ensure_min_samples=3
            )
        options = {name: getattr(self, name) for name in _Estimator.__dataclass_fields__}
        options["score"] = options.pop("criterion")
        if (cv := options.pop("cv")) is not None:
            if self.folds is not None:
                raise ValueError("cv is another name for folds; give one of them")
            options["folds"] = cv
        y, options["family"] = self._resolve_target(column_or_1d(y, warn=True), sample_weight)
        self.result_: Selection = select(X, y, weights=sample_weight, groups=groups, **options)
        return self

    def _resolve_target(self, y: NDArray[Any], weights: ArrayLike | None) -> tuple[Any, str | None]:
        """Returns the target and family to fit."""
        return y, self.family

    def _validate_input(self, X: Data) -> Data:
        """Validates `X` against the training data. The result has column names only if the training data did."""
        check_is_fitted(self)
        if _has_feature_names(X) and hasattr(self, "feature_names_in_"):
            return validate_data(self, X, reset=False, skip_check_array=True)
        if not hasattr(self, "feature_names_in_"):
            return validate_data(self, X, reset=False, accept_sparse=_SPARSE_FORMATS)
        X = validate_data(self, X, reset=False, dtype=None, ensure_all_finite=False)
        return dict(zip(self.feature_names_in_, X.T, strict=True))

    def _get_input_names(self) -> list[str]:
        """Returns each input column's name in `result_`, which normalises names as in a file header."""
        if not hasattr(self, "feature_names_in_"):
            return [f"x{index}" for index in range(self.n_features_in_)]
        normalized_names = iter(_native.header([(name, np.empty(0)) for name in self.feature_names_in_]))
        # The index that pandas saves with a frame is never read.
        return [
            name if name.startswith("__index_level_") else next(normalized_names)
            for name in self.feature_names_in_
        ]


def _has_feature_names(X: Data) -> bool:
    """Whether `X` has feature names in scikit-learn's sense: it is a frame, and they are all strings."""
    if not is_frame(X) or isinstance(X, Mapping):
        return False
    return all(isinstance(name, str) for name in get_column_names(X))


class _LinearEstimator(_Estimator):
    def _get_response_values(self, key: str) -> list[Any]:
        check_is_fitted(self)
        value = getattr(self.result_, key)
        return list(value.values()) if self.result_.family == "multinomial" else [value]

    @property
    def coef_(self) -> NDArray[np.float64]:
        """The coefficient of each input column, if every selected feature is an unencoded numeric column."""
        responses = self._get_response_values("coefficients")
        names = self._get_input_names()
        if set().union(*responses) - set(names):
            raise AttributeError(
                "the model has levels, missing-value indicators or derived features; see result_.coefficients"
            )
        coefficients = np.array([[response.get(name, 0.0) for name in names] for response in responses])
        return coefficients if is_classifier(self) else coefficients[0]

    @property
    def intercept_(self) -> Any:
        """The intercept; for a classifier, an array of them."""
        intercepts = self._get_response_values("intercept")
        return np.array(intercepts) if is_classifier(self) else intercepts[0]


class SparseRegressor(RegressorMixin, _LinearEstimator):  # type: ignore[misc]
    """A linear model of numbers or counts that chooses its own features; by default a cross-validated lasso.

    The parameters are the options of `sparsel.select`, with `criterion` for `score`. `X` may be a data frame with
    categories, dates, text and missing values. After `fit`, `result_` holds the `Selection`.
    """

    def _resolve_target(self, y: NDArray[Any], weights: ArrayLike | None) -> tuple[Any, str | None]:
        if self.family in ("binomial", "multinomial"):
            raise ValueError(
                f"a regressor's family must predict numbers, but {self.family!r} predicts classes"
            )
        return to_float_array(y), self.family or "gaussian"

    def predict(self, X: Data) -> NDArray[np.float64]:
        """Each row's expected value."""
        X = self._validate_input(X)
        return self.result_.predict(X)


class SparseClassifier(ClassifierMixin, _LinearEstimator):  # type: ignore[misc]
    """Logistic regression that chooses its own features; by default a cross-validated lasso.

    The parameters are the options of `sparsel.select`, with `criterion` for `score`. `X` may be a data frame with
    categories, dates, text and missing values. After `fit`, `result_` holds the `Selection`.
    """

    def _resolve_target(self, y: NDArray[Any], weights: ArrayLike | None) -> tuple[Any, str | None]:
        if self.family not in (None, "binomial", "multinomial"):
            raise ValueError(f"a classifier's family is binomial or multinomial, not {self.family!r}")
        check_classification_targets(y)
        self.classes_, codes = np.unique(y, return_inverse=True)
        has_weights = weights is not None and to_float_array(weights).shape == codes.shape
        if len(np.unique(codes[to_float_array(weights) != 0] if has_weights else codes)) == 1:
            raise ValueError("the rows to fit have only one class, so there is nothing to predict")
        return codes, self.family or ("binomial" if len(self.classes_) == 2 else "multinomial")

    def predict_proba(self, X: Data) -> NDArray[np.float64]:
        """The probability of each of `classes_`, as a rows × classes array."""
        X = self._validate_input(X)
        model_probabilities = self.result_.predict_proba(X)
        # A class whose rows all have zero weight isn't in the model.
        probabilities = np.zeros((len(model_probabilities), len(self.classes_)))
        probabilities[:, self.result_.classes] = model_probabilities
        return probabilities

    def predict(self, X: Data) -> NDArray[Any]:
        """Each row's most probable class."""
        X = self._validate_input(X)
        return np.asarray(self.classes_[self.result_.predict(X)])


class Selector(SelectorMixin, _Estimator):  # type: ignore[misc]
    """Keeps the columns that `sparsel.select` selects, as input to any model.

    The parameters are the options of `sparsel.select`, with `criterion` for `score`. An integer `y` with 3 to 20
    values, each in two rows or more, holds classes unless `family` says otherwise. After `fit`, `result_` holds the
    `Selection`.
    """

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def fit(
        self, X: Data, y: Any, sample_weight: ArrayLike | None = None, groups: ArrayLike | None = None
    ) -> "Self":
        """Selects features. Rows that share a value of `groups` are held out together."""
        if str(getattr(y, "dtype", None)) == "category":
            # scikit-learn converts y to an array, where integer categories would be read as continuous.
            y = getattr(y, "cat", y).rename_categories(str)
        return super().fit(X, y, sample_weight, groups)

    def _resolve_target(self, y: NDArray[Any], weights: ArrayLike | None) -> tuple[Any, str | None]:
        if self.family or self.log_target or y.dtype.kind not in "iu":
            return y, self.family
        _, row_counts = np.unique(y, return_counts=True)
        has_few_values = len(row_counts) <= _MAX_INFERRED_CLASSES and all(row_counts >= 2)
        return y, "multinomial" if has_few_values and type_of_target(y) == "multiclass" else None

    def _get_support_mask(self) -> NDArray[np.bool_]:
        check_is_fitted(self)
        selected_columns = set(self.result_.columns)
        return np.array([name in selected_columns for name in self._get_input_names()])

    def transform(self, X: Data) -> Any:
        """The columns of `X` that the selected features are derived from. A data frame stays one."""
        if _has_feature_names(X) and hasattr(self, "feature_names_in_"):
            return _safe_indexing(self._validate_input(X), self.get_support(indices=True).tolist(), axis=1)
        return super().transform(X)

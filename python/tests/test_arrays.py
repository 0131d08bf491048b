import numpy as np
import pytest
import sparsel
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.linear_model import Lasso
from sklearn.model_selection import GroupKFold, KFold, TimeSeriesSplit


def test_path_matches_scikit_learn(xy):
    x, y = xy
    path = sparsel.select(x, y, lambdas=np.array([1.0, 0.1, 0.01]), tol=1e-9).path
    for lambda_, intercept, row in zip(
        path.lambdas, path.intercepts, path.coefficients.toarray(), strict=True
    ):
        reference = Lasso(alpha=lambda_, tol=1e-14).fit(x / x.std(axis=0), y)
        assert_allclose(row, reference.coef_ / x.std(axis=0), atol=1e-7)
        assert intercept == pytest.approx(reference.intercept_, abs=1e-7)


def to_sparse_with_duplicates(x):
    """A sparse array that stores each value as two duplicate entries of half the value."""
    canonical = sparse.csr_array(x)
    return sparse.csr_array(
        (np.repeat(canonical.data / 2, 2), np.repeat(canonical.indices, 2), 2 * canonical.indptr), x.shape
    )


@pytest.mark.parametrize(
    "convert",
    [
        np.asfortranarray,
        np.ndarray.tolist,
        lambda x: x.astype(np.float32),
        lambda x: x.astype(np.int8),
        lambda x: x.astype(">f8"),
        lambda x: np.repeat(x, 2, axis=1)[:, ::2],
        sparse.csc_array,
        sparse.csr_matrix,
        sparse.coo_array,
        to_sparse_with_duplicates,
    ],
)
def test_result_is_independent_of_array_storage(xy, convert):
    x, y = xy[0].round(), xy[1]
    expected = sparsel.select(x, y)
    result = sparsel.select(convert(x), y)
    assert result.selected == expected.selected
    assert_allclose(result.predict(convert(x)), expected.predict(x), rtol=1e-6)
    transformed = result.transform(convert(x))
    transformed = transformed.toarray() if sparse.issparse(transformed) else transformed
    assert_array_equal(transformed, x[:, [int(name[1:]) for name in result.features]])


@pytest.mark.parametrize(
    "labels",
    [[0, 1], [False, True], ["NA", "EU"], [-1.5, 2.5], ["a", "b", "c"], ["007", "010"], ["TRUE", "FALSE"]],
)
def test_predicted_classes_keep_input_type(xy, labels):
    x, y = xy
    classes = np.array(labels)[np.searchsorted(np.quantile(y, [0.5, 0.75][: len(labels) - 1]), y)]
    result = sparsel.select(x, classes)
    assert np.mean(result.predict(x) == classes) > 0.9
    assert_array_equal(result.classes[result.predict_proba(x).argmax(axis=1)], result.predict(x))


def test_multinomial_path_is_class_major(xy):
    x, y = xy
    result = sparsel.select(x, np.digitize(y, [-2, 2]), family="multinomial", lambdas=0.02)
    odds = np.exp(x @ result.path.coefficients.toarray().reshape(3, 8).T + result.path.intercepts[0])
    assert_allclose(result.predict_proba(x), odds / odds.sum(axis=1, keepdims=True), atol=1e-4)


def test_weights_repeat_rows_and_offsets_shift_target(xy):
    x, y = xy
    weights = np.arange(150) % 3
    offset = np.linspace(0, 9, 150)
    repeated = sparsel.select(np.repeat(x, weights, axis=0), np.repeat(y, weights), lambdas=0.1)
    result = sparsel.select(x, y + offset, weights=weights, offset=offset, lambdas=0.1)
    assert_allclose(result.predict(x, offset=offset), repeated.predict(x) + offset, atol=1e-6)
    with pytest.raises(TypeError, match="offset="):
        result.predict(x)


def test_folds_accept_labels_splits_or_splitter(xy):
    labels = np.arange(150) // 30
    expected = sparsel.select(*xy, folds=labels).path.errors
    for options in [
        {"folds": KFold(5)},
        {"folds": KFold(5).split(xy[0])},
        {"folds": [f"fold {label}" for label in labels]},
        {"folds": GroupKFold(5), "groups": labels},
    ]:
        assert_allclose(sparsel.select(*xy, **options).path.errors, expected, rtol=1e-6)
    assert sparsel.select(*xy, folds=TimeSeriesSplit(4)).folds == 4


def test_interactions_are_generated_from_arrays(xy):
    x, y = xy
    result = sparsel.select(x, y + 4 * x[:, 0] * x[:, 2], interactions=True)
    assert {"x0*x2", "x1", "x4"} <= set(result.selected)


def test_integer_options_index_columns(xy):
    assert sorted(sparsel.select(*xy, keep=0, ignore=np.array([1, 2]), size=2).selected) == ["x0", "x4"]


def test_search_minimizes_custom_score(xy):
    def score(names):
        return len(set(names) ^ {"x0", "x7"})

    assert sorted(sparsel.select(*xy, method="forward", score=score).selected) == ["x0", "x7"]
    with pytest.raises(ZeroDivisionError):
        sparsel.select(*xy, method="forward", score=lambda names: 1 / 0)


@pytest.mark.parametrize(
    ("call", "error_type", "message"),
    [
        (lambda x, y: sparsel.select(np.where(x > 2.5, np.nan, x), y), ValueError, "NaN"),
        (lambda x, y: sparsel.select(np.ma.masked_greater(x, 2.5), y), ValueError, "NaN"),
        (lambda x, y: sparsel.select(x, y[1:]), ValueError, "149 values"),
        (lambda x, y: sparsel.select(x, x), ValueError, "one value for each row"),
        (lambda x, y: sparsel.select(x), TypeError, "nothing to predict"),
        (lambda x, y: sparsel.select(y, y), ValueError, "2 dimensions"),
        (lambda x, y: sparsel.select(None, y), TypeError, "NoneType"),
        (lambda x, y: sparsel.select(x * 1j, y), TypeError, "real numbers"),
        (lambda x, y: sparsel.select(x[:0], y[:0]), ValueError, "too few rows"),
        (lambda x, y: sparsel.select(x[:, :0], y), ValueError, "feature"),
        (lambda x, y: sparsel.select(x, y, metod="ols"), ValueError, '"method"'),
        (lambda x, y: sparsel.select(x, y, alpha=0.1), ValueError, "lambdas="),
        (lambda x, y: sparsel.compare(x, y, methods=["foward"]), ValueError, '"foward".*forward'),
        (lambda x, y: sparsel.select(x, y, size=-1), ValueError, '"size"'),
        (lambda x, y: sparsel.select(x, y, tol=np.nan), ValueError, '"tol"'),
        (lambda x, y: sparsel.select(x, y, keep=object()), TypeError, '"keep"'),
        (lambda x, y: sparsel.select(x, y, weights=-y * y), ValueError, "negative"),
        (lambda x, y: sparsel.select(x, y).predict(x[:, :5]), ValueError, "5 columns"),
        (lambda x, y: sparsel.select(x, y).predict_proba(x), TypeError, "no classes"),
        (lambda x, y: sparsel.select("absent.csv", target="y"), FileNotFoundError, "absent.csv"),
    ],
)
def test_invalid_input_raises_descriptive_error(xy, call, error_type, message):
    with pytest.raises(error_type, match=message):
        call(*xy)

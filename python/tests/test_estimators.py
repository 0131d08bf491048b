import numpy as np
import pandas as pd
import polars as pl
import pytest
import sparsel
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import GridSearchCV, StratifiedKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.utils import estimator_checks

pytestmark = pytest.mark.filterwarnings("ignore::sparsel.SparselWarning")
ESTIMATORS = [sparsel.SparseRegressor(), sparsel.SparseClassifier(), sparsel.Selector()]


@estimator_checks.parametrize_with_checks(ESTIMATORS)
def test_scikit_learn_estimator_checks(estimator, check):
    check(estimator)


def test_estimators_accept_select_options(xy):
    x, y = xy
    regressor = sparsel.SparseRegressor(method="elastic-net", l1_ratio=0.7, criterion="bic").fit(x, y)
    assert (
        regressor.result_.to_dict()
        == sparsel.select(x, y, method="elastic-net", l1_ratio=0.7, score="bic").to_dict()
    )
    assert_allclose(x @ regressor.coef_ + regressor.intercept_, regressor.predict(x))


def test_classifier_keeps_similar_labels_distinct(xy):
    x, y = xy
    labels = np.array(["yes", "YES", "NA"])[np.digitize(y, [-2, 2])]
    classifier = sparsel.SparseClassifier(folds=StratifiedKFold(4)).fit(x, labels)
    assert classifier.score(x, labels) > 0.85
    scores = x @ classifier.coef_.T + classifier.intercept_
    assert_array_equal(classifier.classes_[scores.argmax(axis=1)], classifier.predict(x))


def test_parallel_grid_search_on_mixed_frame(houses):
    search = GridSearchCV(sparsel.SparseRegressor(), {"size": [1, 5]}, cv=3, n_jobs=2)
    search.fit(houses.drop(columns="price"), houses.price)
    assert search.best_params_ == {"size": 5}
    assert not hasattr(search.best_estimator_, "coef_")


def test_selector_in_pipeline(xy):
    pipeline = make_pipeline(sparsel.Selector(size=2), LinearRegression())
    assert cross_val_score(pipeline, *xy, cv=3).min() > 0.98
    assert list(pipeline.fit(*xy)[0].get_feature_names_out()) == ["x1", "x4"]


@pytest.mark.parametrize("convert", [lambda frame: frame, pl.from_pandas])
def test_selector_preserves_frame_columns(houses, convert):
    x = convert(houses.drop(columns="price"))
    selector = sparsel.Selector(size=5).fit(x, houses.price)
    assert_array_equal(selector.get_support(), [True] * 5 + [False])
    assert selector.transform(x).equals(x[["area", "rooms", "town", "garage", "sold"]])


def test_normalized_names_map_to_input_columns(xy):
    names = ["__index_level_0__", "two\nlines", "", " padded ", "cafe\u0301"]
    x = pd.DataFrame(xy[0][:, :5], columns=names)
    y = x[names[1:]].sum(axis=1)
    assert list(sparsel.Selector().fit(x, y).get_feature_names_out()) == names[1:]
    assert_allclose(sparsel.SparseRegressor(method="ols").fit(x, y).coef_, [0, 1, 1, 1, 1])


def test_selector_treats_integer_categories_as_classes(xy):
    x, y = xy
    classes = pd.Series(np.digitize(y, [-2, 2]), dtype="category")
    assert sparsel.Selector().fit(x, classes).result_.family == "multinomial"


def test_selector_supports_set_output(xy):
    selected = sparsel.Selector(size=2).set_output(transform="pandas").fit_transform(*xy)
    assert list(selected.columns) == ["x1", "x4"]


def test_array_columns_match_frame_names_by_position(houses):
    x = houses[["noise", "rooms"]]
    regressor = sparsel.SparseRegressor().fit(x, houses.price)
    with pytest.warns(UserWarning, match="feature names"):
        assert_array_equal(regressor.predict(x.to_numpy()), regressor.predict(x))


def test_selector_infers_multinomial_from_few_integers(xy):
    x, y = xy
    classes = np.digitize(y, [-2, 0, 2])

    def get_family(y, **options):
        return sparsel.Selector(**options).fit(x, y).result_.family

    assert get_family(classes) == "multinomial"
    assert get_family(classes, family="poisson") == "poisson"
    assert get_family(classes.astype(float)) == get_family((10 * y).astype(int)) == "gaussian"

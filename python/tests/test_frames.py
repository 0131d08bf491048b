import pickle
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import sparsel
from numpy.testing import assert_allclose, assert_array_equal

FRAME_CONVERTERS = {
    "pandas": lambda frame: frame,
    "indexed": lambda frame: frame.set_axis(pd.Index(range(len(frame), 0, -1), name="label")),
    "nullable": lambda frame: frame.convert_dtypes(),
    "arrow-backed": lambda frame: frame.convert_dtypes(dtype_backend="pyarrow"),
    "objects": lambda frame: frame.astype(object),
    "categories": lambda frame: frame.astype({"town": "category"}),
    "zoned": lambda frame: frame.assign(sold=frame.sold.dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo")),
    "dict": lambda frame: {name: column.tolist() for name, column in frame.items()},
    "polars": pl.from_pandas,
    "polars-categories": lambda frame: pl.from_pandas(frame).cast({"town": pl.Categorical}),
    "arrow": pa.Table.from_pandas,
}


@pytest.mark.parametrize("convert", FRAME_CONVERTERS.values(), ids=FRAME_CONVERTERS)
def test_every_frame_type_matches_command(houses, convert, command, tmp_path):
    houses.to_csv(tmp_path / "houses.csv", index=False)
    expected = command("select", tmp_path / "houses.csv", "--target", "price", "--seed", 3, "--json")
    result = sparsel.select(convert(houses), target="price", seed=3)
    assert result.to_dict() == expected
    assert {"area", "rooms", "town", "garage", "sold"} <= set(result.selected)
    assert_array_equal(result.predict(convert(houses)), result.predict(tmp_path / "houses.csv"))


def test_target_may_be_passed_separately(houses):
    expected = sparsel.select(houses, target="price").to_dict()
    x = houses.drop(columns="price")
    assert sparsel.select(x, houses.price).to_dict() == expected
    assert sparsel.select(x, target=houses[["price"]]).to_dict() == expected


@pytest.mark.parametrize("name", ["pandas", "polars"])
def test_target_column_is_excluded_from_features(houses, name):
    frame = FRAME_CONVERTERS[name](houses)
    with pytest.warns(sparsel.SparselWarning, match='left out the column "price"') as caught:
        result = sparsel.select(frame, frame["price"], ignore="noise")
    assert caught[0].filename == __file__
    assert result.to_dict() == sparsel.select(frame, target="price", ignore="noise").to_dict()


def test_permuted_index_is_rejected(houses):
    x = houses.drop(columns="price")
    with pytest.raises(ValueError, match="another order"):
        sparsel.select(x.sort_values("rooms"), houses.price)
    relabelled = houses.price.set_axis(houses.index + 1)
    assert sparsel.select(x, relabelled).error == sparsel.select(x, houses.price).error


def test_integer_column_names(xy):
    assert sparsel.select(pd.DataFrame(np.column_stack(xy)), target=8, size=2).selected == ["1", "4"]


@pytest.mark.parametrize("name", ["pandas", "polars", "arrow"])
def test_string_classes_are_predicted_as_strings(houses, name):
    frame = FRAME_CONVERTERS[name](houses.assign(price=np.where(houses.price > 280, "1", "0")))
    result = pickle.loads(pickle.dumps(sparsel.select(frame, target="price")))
    assert set(result.predict(frame)) == {"0", "1"}


def test_integer_categories_stay_categorical(houses):
    result = sparsel.select(houses.astype({"rooms": "category"}), target="price")
    assert "rooms=3" in result.coefficients
    assert_array_equal(result.predict(houses), result.predict(houses.astype({"rooms": "category"})))


def test_model_file_is_shared_with_command(houses, command, tmp_path):
    data, python_model, command_model = (
        tmp_path / name for name in ["houses.csv", "python.json", "command.json"]
    )
    houses.to_csv(data, index=False)
    sparsel.select(data, target="price", degree=2).save(python_model)
    command("select", data, "--target", "price", "--degree", 2, "--model", command_model)
    assert python_model.read_text() == command_model.read_text()
    printed = command("predict", python_model, data).split()[1:]
    assert_array_equal(sparsel.load(command_model).predict(houses), np.array(printed, dtype=float))


def test_predict_needs_only_selected_columns_and_warns_of_unseen_levels(houses):
    result = sparsel.select(houses, target="price", features=["rooms", "town"])
    new_rows = pd.DataFrame({"other": [[1], [2]], "town": ["York", "Hull"], "rooms": [2, 2]})
    with pytest.warns(sparsel.SparselWarning, match="not seen in training in 1 row") as caught:
        york, hull = result.predict(new_rows)
    assert caught[0].filename == __file__
    assert york - hull == pytest.approx(result.coefficients["town=York"])
    with pytest.raises(ValueError, match='no column "rooms"'):
        result.predict(new_rows.drop(columns="rooms"))


@pytest.mark.parametrize("name", ["indexed", "polars", "arrow"])
def test_transform_preserves_frame_type(houses, name):
    frame = FRAME_CONVERTERS[name](houses)
    transformed = sparsel.select(houses, target="price", ignore="noise").transform(frame)
    assert type(transformed) is type(frame)
    if name == "indexed":
        assert transformed.index.equals(frame.index)
    else:
        transformed = transformed.to_pandas()
    expected = houses.drop(columns=["noise", "price"]).astype({"garage": float})
    pd.testing.assert_frame_equal(transformed.reset_index(drop=True), expected, check_dtype=False)


def test_selection_prints_converts_and_pickles(houses):
    result = sparsel.select(houses, target="price")
    assert all(name in repr(result) for name in result.selected)
    assert f"and {len(result.selected) - 1} weaker" in result.text(top=1)
    frame = result.to_frame()
    assert dict(zip(frame.column, frame.coefficient, strict=True)) == result.coefficients
    assert result.path.to_frame()["lambda"][result.path.chosen] == result.lambda_
    chosen = dict(
        zip(result.encoded_columns, result.path.coefficients.toarray()[result.path.chosen], strict=True)
    )
    assert_allclose(
        [chosen[name] for name in result.coefficients], list(result.coefficients.values()), rtol=1e-2
    )
    copy = pickle.loads(pickle.dumps(result))
    assert (copy.to_dict(), repr(copy)) == (result.to_dict(), repr(result))
    assert_array_equal(copy.predict(houses), result.predict(houses))


def test_compare_orders_methods_by_error(houses):
    comparison = pickle.loads(pickle.dumps(sparsel.compare(houses, target="price", methods=["lasso", "ols"])))
    assert sorted(comparison.to_frame().index) == ["lasso", "ols"]
    assert np.all(np.diff(comparison.to_frame().error) >= 0)
    assert comparison["lasso"].selected == sparsel.select(houses, target="price").selected
    assert "ols" in repr(comparison)


@pytest.mark.parametrize(
    ("corrupt", "message"),
    [
        (lambda frame: frame.rename(columns={"price": "prize"}), 'nearest name is "prize"'),
        (lambda frame: frame.assign(noise=np.inf), 'column "noise"'),
        (lambda frame: frame.assign(noise=[*frame.noise[1:], "oops"]), 'row 200, column "noise"'),
        (lambda frame: frame[[]], "no columns"),
        (lambda frame: frame[:0], "rows"),
        (lambda frame: {"price": [1, 2, 3], "area": [1, 2]}, "length|row count"),
    ],
)
def test_invalid_frame_raises_descriptive_error(houses, corrupt, message):
    with pytest.raises(ValueError, match=message):
        sparsel.select(corrupt(houses), target="price")


def test_html_output_escapes_column_names(houses, tmp_path):
    frame = houses.rename(columns={"rooms": "<script>"})
    for result in [sparsel.select(frame, target="price"), sparsel.compare(frame, "price", methods="lasso")]:
        result.report(tmp_path / "report.html")
        for html in [result._repr_html_(), (tmp_path / "report.html").read_text()]:
            assert "&lt;script&gt;" in html and "<script>" not in html
    assert "<svg" in result["lasso"].plot("paths").html
    with pytest.raises(ValueError, match="it has methods"):
        result.plot("paths")


def test_target_leakage_warns(houses):
    with pytest.warns(sparsel.SparselWarning, match="tax"):
        sparsel.select(houses.assign(tax=houses.price / 5), target="price")
    with pytest.warns(sparsel.SparselWarning, match="tax"):
        sparsel.compare(houses.assign(tax=houses.price / 5), target="price", methods="lasso")


@pytest.mark.parametrize("convert", [lambda value: Decimal(int(value)), np.int64, np.float64, np.float32])
@pytest.mark.parametrize("missing", [None, pd.NA, np.float32("nan"), Decimal("NaN")])
@pytest.mark.filterwarnings("ignore::sparsel.SparselWarning")
def test_numeric_objects_are_converted_to_floats(houses, convert, missing):
    houses = houses.assign(price=houses.price.round().mask(houses.index == 0), weight=houses.rooms + 1)
    expected = sparsel.select(houses, target="price", weights="weight", offset="rooms")
    y, weights, offset = (
        [missing if np.isnan(value) else convert(value) for value in houses.pop(name)]
        for name in ["price", "weight", "rooms"]
    )
    actual = sparsel.select(houses, pd.Series(y, dtype=object), weights=weights, offset=offset)
    assert (actual.family, actual.coefficients) == ("gaussian", expected.coefficients)


@pytest.mark.parametrize("dtype", ["category", "str", object])
@pytest.mark.filterwarnings("ignore::sparsel.SparselWarning")
def test_stored_labels_stay_distinct_at_fit_and_predict(houses, dtype, tmp_path):
    releases = houses.town.map({"Bath": "2.1", "York": "2.10", "Leeds": "NA"})
    frame = houses.assign(town=releases.astype(dtype))
    sparsel.select(frame, target="price", method="ols").save(tmp_path / "model.json")
    expected = sparsel.select(houses, target="price", method="ols").predict(houses)
    assert_allclose(sparsel.load(tmp_path / "model.json").predict(frame), expected)


def test_missing_values_by_column(houses):
    coded = houses.assign(area=houses.area.fillna(2))
    actual = sparsel.select(coded, target="price", missing={"area": 2})
    expected = sparsel.select(houses, target="price")
    assert actual.coefficients == expected.coefficients
    assert_array_equal(actual.predict(coded), expected.predict(houses))


def test_named_parquet_index_is_excluded_from_features(houses, tmp_path):
    frame = houses.set_index("rooms")
    frame.to_parquet(tmp_path / "houses.parquet")
    result = sparsel.select(tmp_path / "houses.parquet", target="price")
    assert result.coefficients == sparsel.select(frame, target="price").coefficients
    assert sparsel.select(tmp_path / "houses.parquet", target="price", features="rooms").selected == ["rooms"]


@pytest.mark.parametrize("stream", ["always", "never"])
def test_stored_classes_stay_distinct(houses, stream, tmp_path):
    releases = houses.town.map({"Bath": "2.1", "York": "2.10", "Leeds": "NA"}).fillna("02")
    frame = houses.assign(release=releases)
    frame.to_parquet(tmp_path / "houses.parquet")
    with pytest.warns(sparsel.SparselWarning):
        result = sparsel.select(tmp_path / "houses.parquet", target="release", lambdas=0.01, stream=stream)
    assert_array_equal(result.predict(frame), releases)

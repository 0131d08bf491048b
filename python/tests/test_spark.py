import os
import sys

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import sparsel
import sparsel.spark
from pyspark import TaskContext
from pyspark.sql import SparkSession, functions

pytestmark = pytest.mark.filterwarnings("ignore::sparsel.SparselWarning", "ignore:PySpark does not yet")

FEATURES = ["area", "serial", "town", "garage", "sold", "noise.level"]


@pytest.fixture(scope="module")
def spark():
    """Two cores, where a task may fail once, and batches are small."""
    os.environ.update(PYSPARK_PYTHON=sys.executable, SPARK_LOCAL_IP="127.0.0.1")
    settings = {
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.sql.execution.arrow.maxRecordsPerBatch": "150",
        "spark.sql.session.timeZone": "UTC",
    }
    session = SparkSession.builder.master("local[2, 2]").config(map=settings).getOrCreate()
    yield session
    session.stop()


@pytest.fixture(scope="module")
def table():
    """`serial` is like 10⁹ ± 1. Ely is only in the last rows, and the first have no town or garage."""
    rng = np.random.default_rng(2)
    row_count = 1200
    row_index = np.arange(row_count)
    area = rng.normal(size=row_count)
    serial = rng.uniform(-1, 1, row_count)
    days = rng.integers(0, 400, row_count)
    town = np.where(row_index >= row_count - 40, "Ely", rng.choice(["Bath", "York"], row_count))
    garage = rng.random(row_count) < 0.5
    signal = area + serial + (town == "York") - 2 * (town == "Ely") + garage + days / 400 - 1.5
    return pa.table(
        {
            "area": pa.array(area, mask=row_index % 13 == 0),
            "serial": 1e9 + serial,
            "town": pa.array(town, mask=row_index < 200),
            "garage": pa.array(garage, mask=row_index < 200),
            "sold": np.datetime64("2024-01-01") + days,
            "noise.level": rng.normal(size=row_count),
            "tags": [["a"]] * row_count,
            "weight": rng.integers(0, 3, row_count),
            "fold": row_index % 4,
            "price": signal + rng.normal(size=row_count),
            "taken": np.where(signal + rng.logistic(size=row_count) > 0, "yes", "no"),
        }
    )


@pytest.fixture(scope="module")
def frame(spark, table):
    """Two partitions with rows, and an empty one."""
    rows = spark.createDataFrame(table.append_column("id", [np.arange(len(table))]))
    frame = spark.range(0, len(table) * 3 // 2, numPartitions=3).join(functions.broadcast(rows), "id")
    frame = frame.drop("id").cache()
    assert frame.rdd.glom().map(len).collect() == [600, 600, 0]
    return frame


def assert_selections_match(distributed, local, tolerance):
    assert distributed.selected == local.selected
    assert distributed.coefficients == pytest.approx(local.coefficients, rel=tolerance, abs=tolerance)
    assert distributed.error == pytest.approx(local.error, rel=1e-5)
    assert distributed.certified == local.certified


@pytest.mark.parametrize(
    ("options", "tolerance"),
    [
        ({"target": "price", "weights": "weight"}, 1e-8),
        ({"target": "price", "method": "best-subset"}, 1e-8),
        ({"target": "taken", "lambdas": [0.03, 0.01, 0.003]}, 1e-6),
    ],
)
def test_fixed_folds_match_in_memory_fit(frame, table, options, tolerance):
    options = options | {"features": FEATURES, "fold_column": "fold"}
    local = sparsel.select(table, **options)
    assert {"serial", "town"} <= set(local.selected)
    assert_selections_match(sparsel.spark.select(frame, **options), local, tolerance)


def test_hashed_folds_are_independent_of_partitioning(frame):
    options = {"target": "price", "ignore": ["tags", "taken"], "test": 0.2}
    few, many = (sparsel.spark.select(rows, **options) for rows in (frame, frame.repartition(4, "serial")))
    assert_selections_match(many, few, 1e-8)
    assert many.test_error == pytest.approx(few.test_error)


def test_retried_task_is_counted_once(frame, table, tmp_path):
    def fail_once(batches):
        yield from batches
        context = TaskContext.get()
        if context.partitionId() == 1 and context.attemptNumber() == 0:
            (tmp_path / "failed").touch()
            raise OSError("a lost executor")

    options = {"target": "price", "features": FEATURES[:-1], "fold_column": "fold"}
    flaky = frame.drop("noise.level")
    flaky = flaky.mapInArrow(fail_once, flaky.schema)
    retried = sparsel.spark.select(flaky, **options)
    assert (tmp_path / "failed").exists()
    assert_selections_match(retried, sparsel.select(table, **options), 1e-8)


def test_model_predicts_spark_frame(frame, table):
    price_model, class_model = (
        sparsel.select(table, target=name, features=FEATURES) for name in ("price", "taken")
    )
    scored = pd.DataFrame(price_model.predict(frame).toArrow().to_pydict())
    assert list(scored.columns) == [*frame.columns, "prediction"]
    np.testing.assert_allclose(scored["prediction"], price_model.predict(table))
    scored = class_model.predict(frame).toArrow()
    assert scored["prediction"].to_pylist() == list(class_model.predict(table))
    np.testing.assert_allclose(scored["probability_yes"], class_model.predict_proba(table)[:, 1])
    with pytest.raises(ValueError, match='no column "area"'):
        price_model.predict(frame.drop("area"))
    with pytest.raises(ValueError, match='already has a column "prediction"'):
        price_model.predict(price_model.predict(frame))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"target": "prise"}, 'nearest name is "price"'),
        ({"target": "price", "features": FEATURES, "weights": "noise.level"}, "is negative"),
        ({"target": "price", "features": None}, 'column "tags" has the type'),
        ({"target": "price", "text": "town"}, "can't be streamed: text needs"),
    ],
)
def test_invalid_input_raises_descriptive_error(frame, options, message):
    with pytest.raises(ValueError, match=message):
        sparsel.spark.select(frame, **({"features": FEATURES} | options))


def test_empty_frame_is_rejected(frame):
    with pytest.raises(ValueError, match="has no rows"):
        sparsel.spark.select(frame.limit(0), target="price", features=FEATURES)

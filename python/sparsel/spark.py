"""Selection from a Spark DataFrame, whose rows never reach the driver.

In each pass the executors reduce their partitions to summaries, which merge in a tree. The driver runs the same
solvers as for a table in memory.
"""

import json
import os
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import count
from typing import TYPE_CHECKING

import pyarrow as pa
from pyspark import TaskContext, inheritable_thread_target
from pyspark.sql import DataFrame, types
from pyspark.sql.pandas.types import from_arrow_schema

from . import _native
from ._inputs import serialize_options, to_native_data
from ._model import Model
from ._notices import warn
from ._results import Selection

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from ._options import Options

__all__ = ["predict", "select"]

_SPARK_TYPES_BY_KIND = [
    ("number", (types.NumericType, types.DayTimeIntervalType)),
    ("boolean", (types.BooleanType,)),
    ("date", (types.DateType, types.TimestampType, types.TimestampNTZType)),
    ("text", (types.StringType,)),
]

_PassResult = bytes | ValueError | None
"""The summary of some partitions, an error in their data, or `None` for no partitions."""


def select(frame: DataFrame, **options: "Unpack[Options]") -> Selection:
    """As `sparsel.select`, for a Spark DataFrame. The result's `predict` takes such a frame too.

    The frame is read once for each pass and must give the same rows every time, so cache one that is costly
    or random. Strings are categories. Folds come from `fold_column`, or else from a hash of each row.
    """
    serialized_options = serialize_options(options)
    names = frame.columns
    required_mask = _native.columns_read(to_native_data(_make_empty_table(names)), serialized_options)
    rows = _rename_by_index(frame).select(
        [str(index) for index, is_required in enumerate(required_mask) if is_required]
    )
    kinds = [
        (field.name, kind)
        for field in frame.schema
        for kind, spark_types in _SPARK_TYPES_BY_KIND
        if isinstance(field.dataType, spark_types)
    ]

    # Passes start on another thread, which should have this one's job group and scheduler pool.
    @inheritable_thread_target(frame.sparkSession)
    def run_pass(task: bytes) -> bytes | None:
        summarize = partial(_summarize_partition, task, names, json.dumps(kinds))
        partition_results = rows.mapInArrow(summarize, "summary binary, error_message string").rdd
        result = partition_results.map(_decode_result).treeAggregate(None, _merge_results, _merge_results)
        if isinstance(result, ValueError):
            raise result
        return result

    native = _native.select_in_passes("the Spark DataFrame", run_pass, serialized_options)
    warn(native.warnings())
    return Selection(native)


def predict(model: Model, frame: DataFrame) -> DataFrame:
    """`frame` with a `prediction` column, and for classes a `probability_CLASS` column each."""
    classes = model.classes
    names = frame.columns
    # Pickling a `Selection` would send its whole path to the executors.
    model = Model(model._model)
    labels = pa.array(classes) if len(classes) else pa.array([], pa.float64())
    output_names = ["prediction", *(f"probability_{label}" for label in model._target["classes"])]
    if conflicts := [name for name in names if name.lower() in map(str.lower, output_names)]:
        raise ValueError(f'the frame already has a column "{conflicts[0]}"; rename or drop it')
    # This fails now, rather than in some later job, if a column is missing.
    model.predict(_make_empty_table(names))
    indexed_frame = _rename_by_index(frame)
    output_schema = pa.schema(
        zip(map(str, count(len(names))), [labels.type] + [pa.float64()] * len(labels), strict=False)
    )

    def predict_batches(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        _limit_threads()
        for batch in batches:
            values, class_indices, probabilities = model._predict(_restore_names(batch, names), None, {})
            columns = [
                labels.take(class_indices) if len(labels) else pa.array(values),
                *map(pa.array, probabilities),
            ]
            yield pa.record_batch(batch.columns + columns, schema=pa.schema([*batch.schema, *output_schema]))

    schema = types.StructType(indexed_frame.schema.fields + from_arrow_schema(output_schema).fields)
    return indexed_frame.mapInArrow(predict_batches, schema).toDF(*names, *output_names)


def _make_empty_table(names: list[str]) -> pa.Table:
    return pa.table([pa.nulls(0)] * len(names), names=names)


def _rename_by_index(frame: DataFrame) -> DataFrame:
    """`frame` with its columns named by index, since `mapInArrow` fails on a name with a dot."""
    return frame.toDF(*map(str, range(len(frame.columns))))


def _restore_names(batch: pa.RecordBatch, names: list[str]) -> pa.RecordBatch:
    """Reverses `_rename_by_index` for a batch, with null columns for those that weren't sent.

    Strings become dictionaries, so that their inferred type doesn't depend on the rest of its batch.
    """
    columns = [pa.nulls(batch.num_rows)] * len(names)
    for index_name, column in zip(batch.schema.names, batch.columns, strict=True):
        is_text = column.type in (pa.string(), pa.large_string())
        columns[int(index_name)] = column.dictionary_encode() if is_text else column
    return pa.record_batch(columns, names=names)


def _limit_threads() -> None:
    """Limits each of an executor's concurrent tasks to the cores that Spark allocated to it."""
    if context := TaskContext.get():
        os.environ.setdefault("RAYON_NUM_THREADS", str(context.cpus()))


def _summarize_partition(
    task: bytes, names: list[str], kinds: str, batches: Iterable[pa.RecordBatch]
) -> Iterator[pa.RecordBatch]:
    """Yields one row for a partition. A data error is returned, not raised, since a retry would fail too."""
    _limit_threads()
    accumulator = _native.Accumulator(task, kinds)
    error_message = None
    for batch in batches:
        try:
            accumulator.add(to_native_data(_restore_names(batch, names)))
        except ValueError as error:
            error_message = f"{error} (rows are counted within one batch of the frame)"
            break
    summary = pa.array([accumulator.summary()], pa.binary())
    yield pa.record_batch(
        [summary, pa.array([error_message], pa.string())], names=["summary", "error_message"]
    )


def _decode_result(row: types.Row) -> _PassResult:
    return ValueError(row.error_message) if row.error_message else bytes(row.summary)


def _merge_results(first: _PassResult, second: _PassResult) -> _PassResult:
    _limit_threads()
    if isinstance(first, bytes) and isinstance(second, bytes):
        return _native.merge_summaries(first, second)
    return second if first is None or isinstance(second, ValueError) else first

"""The arguments of `select` and `compare`, split into options and per-row values."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from numbers import Integral, Number
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._inputs import (
    Data,
    is_array,
    is_frame,
    is_instance,
    serialize_options,
    to_native_column,
    to_native_data,
)
from ._notices import warn
from ._progress import ProgressCallback
from ._training import TrainingMetadata

NamedColumn = tuple[str, object] | None
RowIndices = NDArray[np.uint32]

_SINGLE_COLUMN_OPTIONS = ("target", "fold_column", "group_column", "time_column", "split_column", "per")
_COLUMN_LIST_OPTIONS = ("features", "ignore", "keep", "categorical", "text", "per_features")

# Option names of other libraries and of the command, with the equivalent to suggest in the error message.
_OPTION_SUGGESTIONS = {
    "alpha": "lambdas= for the penalty's strength, or l1_ratio= for the elastic net's mix",
    "cv": "folds=",
    "foldid": "folds=",
    "nfolds": "folds=",
    "n_jobs": "threads=",
    "random_state": "seed=",
    "sample_weight": "weights=",
    "model": "the result's save(path)",
    "report": "the result's report(path)",
    "top": "the result's text(top)",
}


@dataclass
class Call:
    """The arguments for the native module, and the training metadata for the result."""

    data: object
    options: str
    target: NamedColumn
    weights: NamedColumn
    frequency_weights: NamedColumn
    exposure: NamedColumn
    offset: NamedColumn
    folds: NamedColumn
    groups: NamedColumn
    splits: list[tuple[RowIndices, RowIndices]]
    score: Callable[[list[str]], float] | None
    progress: ProgressCallback | None
    training: TrainingMetadata


def prepare_call(data: Data, y: Any, options: dict[str, Any], progress: ProgressCallback | None) -> Call:
    """Converts the arguments, removing per-row values, splitters and callables from `options`."""
    for name in options:
        if name in _OPTION_SUGGESTIONS:
            raise ValueError(f'there is no option "{name}"; use {_OPTION_SUGGESTIONS[name]}')
    _convert_column_indices(data, options)

    def pop_row_values(name: str) -> Any:
        return None if isinstance(options.get(name), str | Number) else options.pop(name, None)

    if isinstance(y, str) and options.get("target") is None:
        options["target"] = y
        y = None
    y = pop_row_values("target") if y is None else y
    if y is None and options.get("target") is None:
        raise TypeError("there is nothing to predict; pass y, or name a column with target=")
    if is_frame(y) and len(names := get_column_names(y)) == 1:
        y = y[names[0]]
    _ignore_target_column(data, getattr(y, "name", None), options)
    targets = _find_column(data, options["target"]) if y is None else y

    row_values = {
        name: pop_row_values(name)
        for name in ("weights", "frequency_weights", "exposure", "offset", "folds", "groups")
    }
    for name, values in {"y": y, **row_values}.items():
        _check_index_order(data, values, name)
    folds = row_values.pop("folds")
    groups = row_values.pop("groups")
    if isinstance(options.get("groups"), str):
        options["group_column"] = options.pop("groups")
    splits = []
    if hasattr(folds, "split"):
        folds = _run_splitter(folds, targets, groups)
        groups = None
    if folds is not None and not hasattr(folds, "shape"):
        folds = list(folds)
        if folds and isinstance(folds[0], tuple | list):
            splits = [(_to_row_indices(train), _to_row_indices(held_out)) for train, held_out in folds]
            folds = None
    score = options.pop("score") if callable(options.get("score")) else None
    return Call(
        data=to_native_data(data),
        options=serialize_options(options),
        target=_to_named_column(y, getattr(y, "name", None) or "y"),
        **{name: _to_named_column(values, name) for name, values in row_values.items()},
        folds=_to_named_column(folds, "folds"),
        groups=_to_named_column(groups, "groups"),
        splits=splits,
        score=score,
        progress=progress,
        training=TrainingMetadata.from_data(data, targets),
    )


def get_column_names(frame: Data) -> list[Any]:
    """Returns the column names of `frame`, which may not be strings."""
    if isinstance(frame, Mapping):
        return list(frame)
    return list(frame.schema.names if hasattr(frame, "num_columns") else getattr(frame, "columns", ()))


def _convert_column_indices(data: Data, options: dict[str, Any]) -> None:
    """Replaces each integer `i` in a column option with the name `xi` for an array, or `i` for a frame."""
    prefix = "x" if is_array(data) else ""

    def to_column_name(name: object) -> object:
        return f"{prefix}{name}" if isinstance(name, Integral) and not isinstance(name, bool) else name

    for option in options.keys() & {*_SINGLE_COLUMN_OPTIONS, *_COLUMN_LIST_OPTIONS}:
        value = options[option]
        is_list = (
            option in _COLUMN_LIST_OPTIONS and isinstance(value, Iterable) and not isinstance(value, str)
        )
        options[option] = [to_column_name(name) for name in value] if is_list else to_column_name(value)


def _ignore_target_column(data: Data, name: object, options: dict[str, Any]) -> None:
    """Adds the column `name` to `ignore`, so `select(frame, frame.price)` doesn't leak the target."""
    if not (isinstance(name, str) and is_frame(data) and name in get_column_names(data)):
        return
    ignored = options.get("ignore") or []
    ignored = [ignored] if isinstance(ignored, str) else ignored
    if name not in ignored and not options.get("features"):
        options["ignore"] = [*ignored, name]
        warn([f'left out the column "{name}", which has the name of the target'], stack_depth=3)


def _check_index_order(data: Data, values: Any, name: str) -> None:
    """Rows are matched by position, which is ambiguous if one pandas index is a permutation of the other."""
    if not (is_instance(data, "pandas", "DataFrame") and is_instance(values, "pandas", "Series")):
        return
    data_index = data.index
    values_index = values.index
    if (
        len(data_index) == len(values_index)
        and not data_index.equals(values_index)
        and values_index.isin(data_index).all()
    ):
        raise ValueError(
            f"{name} has the data frame's row labels in another order; pass {name}.loc[frame.index] to match "
            f"rows by label, or {name}.to_numpy() to match them by position"
        )


def _find_column(data: Data, name: str) -> Any:
    """Returns the column of `data` named exactly `name`, or `None`."""
    # A record batch stream has column names, but reading a column would consume it.
    names = get_column_names(data) if is_frame(data) and hasattr(data, "__getitem__") else []
    return next((data[candidate] for candidate in names if str(candidate) == name), None)


def _to_named_column(values: Any, name: object) -> NamedColumn:
    return None if values is None else (str(name), to_native_column(values, str(name)))


def _run_splitter(splitter: Any, targets: Any, groups: Any) -> Any:
    if targets is None:
        raise ValueError("a splitter needs y, or a data frame with the target; for a file use fold_column=")
    targets = np.asarray(targets)
    return splitter.split(np.empty((len(targets), 0)), targets, groups)


def _to_row_indices(indices: Any) -> RowIndices:
    rows = np.asarray(indices)
    if rows.dtype.kind == "b":
        rows = np.flatnonzero(rows)
    if rows.ndim != 1 or (
        rows.size and (rows.dtype.kind not in "iu" or rows.min() < 0 or rows.max() >= 2**32)
    ):
        raise ValueError("each split must be two lists of row positions: training rows and held-out rows")
    return rows.astype(np.uint32)

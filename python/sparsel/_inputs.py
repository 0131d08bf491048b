"""Converts user data to the representations that the native module accepts."""

import json
import math
import os
import sys
from collections.abc import Collection, Mapping
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

Data = Any
"""A path, a pandas, Polars or Arrow table, a dict of columns, a NumPy array, or a SciPy sparse array."""

# Integers of this magnitude or more lose precision as float64.
_EXACT_INTEGER_LIMIT = 2**53


def is_instance(value: object, module: str, name: str) -> bool:
    """`isinstance` for a class of an optional library, without importing it."""
    return isinstance(value, getattr(sys.modules.get(module), name, ()))


def is_sparse(data: Data) -> bool:
    """Whether `data` is a SciPy sparse array or matrix."""
    return is_instance(data, "scipy.sparse", "sparray") or is_instance(data, "scipy.sparse", "spmatrix")


def is_frame(data: Data) -> bool:
    """Whether `data` is in memory and has named columns."""
    is_table = hasattr(data, "__arrow_c_stream__") and len(getattr(data, "shape", (0, 0))) == 2
    return is_table or isinstance(data, Mapping) or is_instance(data, "pandas", "DataFrame")


def is_array(data: Data) -> bool:
    """Whether `data` is a numeric matrix without column names."""
    return not (isinstance(data, str | os.PathLike) or is_frame(data))


def to_native_data(data: Data, required_columns: Collection[str] | None = None) -> object:
    """Converts `data` for the native module. A frame's columns outside `required_columns` may be skipped."""
    if isinstance(data, str | os.PathLike):
        return os.fspath(data)
    # pandas streams only through pyarrow, which may be absent, and adds its index to the columns.
    if isinstance(data, Mapping) or is_instance(data, "pandas", "DataFrame"):
        columns = [(str(name), column) for name, column in data.items()]
        if not columns:
            raise ValueError("the data frame has no columns")
        if required_columns and (required_names := set(required_columns)) <= {name for name, _ in columns}:
            columns = [(name, column) for name, column in columns if name in required_names]
        return [(name, to_native_column(column, name)) for name, column in columns]
    if is_frame(data):
        return data.__arrow_c_stream__()
    return _to_native_sparse(data) if is_sparse(data) else _to_native_dense(data)


def to_float_array(values: Any, order: Any = "C") -> NDArray[np.float64]:
    """Returns `values` as contiguous float64, copying only if necessary. Missing values become NaN."""
    array = np.asanyarray(values)
    if array.dtype.kind not in "biufO":
        raise TypeError(f"expected real numbers, not {array.dtype}; pass other columns in a data frame")
    if is_instance(array, "numpy.ma", "MaskedArray"):
        array = np.ma.filled(array.astype(np.float64), np.nan)
    if array.dtype == object and "pandas" in sys.modules:
        array = np.where(sys.modules["pandas"].isna(array), np.nan, array)
    return np.require(array, np.float64, [order, "ALIGNED", "ENSUREARRAY"])


def _to_native_dense(data: Data) -> NDArray[np.floating[Any]]:
    array = np.asanyarray(data)
    if array.ndim == 0:
        raise TypeError(f"the data must be a path, a data frame or an array, not {type(data).__name__}")
    _check_two_dimensions(array.ndim)
    if array.dtype in (np.float32, np.float64) and not is_instance(array, "numpy.ma", "MaskedArray"):
        return np.require(array, None, ["C" if array.flags.c_contiguous else "F", "ALIGNED", "ENSUREARRAY"])
    return to_float_array(array, "F")


def _to_native_sparse(data: Data) -> object:
    _check_two_dimensions(data.ndim)
    if data.format not in ("csc", "csr"):
        data = data.tocsc()
    if not data.has_canonical_format:
        data = data.copy()
        data.sum_duplicates()
    indices = np.ascontiguousarray(data.indices[: data.nnz])
    indices = indices.view(np.uint32) if indices.dtype == np.int32 else indices.astype(np.uint32)
    return (
        data.format == "csr",
        data.shape,
        data.indptr.astype(np.uintp),
        indices,
        to_float_array(data.data[: data.nnz]),
    )


def _check_two_dimensions(dimension_count: int) -> None:
    if dimension_count != 2:
        raise ValueError(
            f"the array must have 2 dimensions, not {dimension_count}; for one column use reshape(-1, 1)"
        )


def to_native_column(column: Any, name: str) -> object:
    """Converts one column for the native module, preserving categories, dates and missing values."""
    if is_instance(column, "pandas", "Series") or is_instance(column, "pandas", "Index"):
        column = column.to_numpy() if isinstance(column.dtype, np.dtype) else column.array
    if is_instance(column, "pandas", "Categorical"):
        return column.codes.astype(np.int32), [format_label(label) for label in column.categories]
    if hasattr(column, "isna") and not isinstance(column.dtype, np.dtype) and column.ndim == 1:
        column = _convert_pandas_array(column)
    array = np.asanyarray(column)
    if isinstance(column, list | tuple) and array.dtype.kind == "U":
        # NumPy would have turned a NaN among strings into "nan".
        array = np.array(column, dtype=object)
    if array.ndim == 2 and array.shape[1] == 1:
        array = np.asarray(array)[:, 0]
    if array.ndim != 1:
        raise ValueError(f"{name} must have one value for each row, but has the shape {array.shape}")
    match array.dtype.kind:
        case "b":
            return np.ascontiguousarray(array)
        case "M":
            return array.astype("datetime64[us]").view(np.int64)
        case "m":
            return to_float_array(array / np.timedelta64(1, "D"))
        case "i" | "u" if array.size and max(int(array.max()), -int(array.min())) >= _EXACT_INTEGER_LIMIT:
            return [str(value) for value in array.tolist()]
        case "i" | "u" | "f" | "c":
            return to_float_array(array)
    return _convert_objects(array.tolist())


def _convert_pandas_array(column: Any) -> Any:
    """Converts a pandas extension array to a NumPy array."""
    kind = column.dtype.kind
    if kind == "M":
        return column.to_numpy("datetime64[us]", na_value=np.datetime64("NaT"))
    if kind == "f":
        return column.to_numpy(np.float64, na_value=np.nan)
    is_missing = np.asarray(column.isna())
    if not is_missing.any():
        return np.asarray(column)
    values = np.array(column, dtype=object)
    values[is_missing] = None
    return values


def _convert_objects(values: list[Any]) -> object:
    """Converts `values` to float64 if all are representable numbers, and otherwise to strings."""
    values = [value if type(value) is str or not _is_missing(value) else None for value in values]
    if all(value is None or _fits_float(value) for value in values):
        return np.array(values, dtype=np.float64)
    return [value if value is None or type(value) is str else format_label(value) for value in values]


def _is_missing(value: Any) -> bool:
    if isinstance(value, float | np.floating):
        return math.isnan(value)
    if isinstance(value, np.datetime64 | np.timedelta64):
        return bool(np.isnat(value))
    if isinstance(value, Decimal):
        return value.is_nan()
    pandas = sys.modules.get("pandas")
    return pandas is not None and (value is pandas.NA or value is pandas.NaT)


def _fits_float(value: Any) -> bool:
    """Whether `value` is a number, other than a large integer, which may be an identifier."""
    if isinstance(value, float | np.floating):
        return True
    is_number = isinstance(value, int | Decimal | Real) and not isinstance(value, bool | np.timedelta64)
    return is_number and bool(-_EXACT_INTEGER_LIMIT < value < _EXACT_INTEGER_LIMIT)


def format_label(value: object) -> str:
    """Returns the label of `value`. Booleans and integers are formatted as in a column of that type."""
    if isinstance(value, bytes):
        return value.decode()
    if isinstance(value, bool | np.bool_):
        return str(value).lower()
    return str(value).removesuffix(".0") if isinstance(value, float | np.floating) else str(value)


def serialize_options(options: Mapping[str, object]) -> str:
    """Serialises `options` as a JSON object."""

    def to_serializable(value: Any) -> object:
        if hasattr(value, "tolist"):
            return value.tolist()
        if isinstance(value, Collection) and not isinstance(value, bytes):
            return dict(value) if isinstance(value, Mapping) else list(value)
        raise TypeError(f"a value of type {type(value).__name__} isn't allowed")

    entries = []
    for name, value in options.items():
        if name == "missing" and isinstance(value, Mapping):
            value = [f"{column}={code}" for column, codes in value.items() for code in np.ravel(codes)]
        # These options hold a cell value or a sheet name, which the native module takes as strings.
        if name in ("positive", "missing", "sheet") and value is not None:
            is_list = isinstance(value, Collection) and not isinstance(value, str)
            value = [str(item) for item in value] if is_list else str(value)  # type: ignore[attr-defined]
        try:
            entries.append(
                f"{json.dumps(name)}:{json.dumps(value, default=to_serializable, allow_nan=False)}"
            )
        except (TypeError, ValueError) as error:
            raise type(error)(f'option "{name}": {error}') from None
    return "{" + ",".join(entries) + "}"

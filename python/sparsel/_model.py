"""Fitted models: prediction, transformation, and the model file that the command also uses."""

import json
from os import PathLike
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _native
from ._inputs import Data, is_array, is_instance, is_sparse, serialize_options, to_float_array, to_native_data
from ._notices import warn
from ._options import ReadOptions
from ._training import TrainingMetadata

if TYPE_CHECKING:
    from typing_extensions import Unpack

_MILLISECONDS_PER_DAY = 86_400_000


class Model:
    """The selected features and their coefficients. New data may come in any form that `select` takes."""

    def __init__(self, native: _native.Model, training: TrainingMetadata | None = None) -> None:
        self._model = native
        self._target = json.loads(native.target())
        self._has_exposure = bool(self._target.get("exposure"))
        self._training = training or TrainingMetadata()

    def __repr__(self) -> str:
        return f"<sparsel.Model: {self.family}, {self._target['name']!r} from {len(self.features)} features>"

    @property
    def family(self) -> str:
        """The value of the `family` option, such as `gaussian`."""
        return str(self._target["family"])

    @property
    def features(self) -> list[str]:
        """The selected features, in the order of the data."""
        return self._model.features()

    @property
    def columns(self) -> list[str]:
        """The columns that the selected features are derived from."""
        return self._model.columns()

    @property
    def classes(self) -> NDArray[Any]:
        """The classes, in their original type. For a binomial target, the positive class is second.

        Classes from a file are numbers or booleans if every label parses as one.
        """
        return self._training.decode_classes(self._target["classes"])

    def predict(
        self,
        data: Data,
        *,
        offset: ArrayLike | None = None,
        exposure: ArrayLike | None = None,
        mean: bool = False,
        **read_options: "Unpack[ReadOptions]",
    ) -> NDArray[Any]:
        """Each row's expected value or most probable class. Under `log_target`, the median unless `mean`.

        A Spark DataFrame gives a DataFrame, as `sparsel.spark.predict` describes.
        """
        model = Model(self._model.to_mean_model(), self._training) if mean else self
        if (offset if self._has_exposure else exposure) is not None:
            raise TypeError(
                "the model was fitted with an exposure; pass exposure= rather than offset="
                if self._has_exposure
                else "the model was fitted without an exposure, so it takes none"
            )
        offset = exposure if self._has_exposure else offset
        if is_instance(data, "pyspark.sql", "DataFrame"):
            from .spark import predict

            if offset is not None or read_options:
                raise TypeError("a Spark DataFrame takes no options; give an offset or exposure as a column")
            return predict(model, data)  # type: ignore[return-value]
        values, labels, _ = model._predict(data, offset, read_options)
        return self.classes[labels] if self._target["classes"] else values

    def predict_proba(
        self, data: Data, *, offset: ArrayLike | None = None, **read_options: "Unpack[ReadOptions]"
    ) -> NDArray[np.float64]:
        """The probability of each of `classes`, as a rows × classes array."""
        if not self._target["classes"]:
            raise TypeError(f"a {self.family} model has no classes; use predict")
        return np.column_stack(self._predict(data, offset, read_options)[2])

    def transform(self, data: Data, **read_options: "Unpack[ReadOptions]") -> Any:
        """The selected features: an array for an array, a frame for a frame, or else a dict of columns."""
        row_count, native_columns, notices = self._model.transform(
            self._convert_input(data, self.columns), serialize_options(read_options)
        )
        warn(notices)
        if is_sparse(data) and all(kind in ("numbers", "sparse") for _, kind, _ in native_columns):
            return _build_sparse_array(row_count, native_columns)
        columns = {name: _decode_column(row_count, kind, values) for name, kind, values in native_columns}
        if is_array(data):
            return np.column_stack(list(columns.values())) if columns else np.empty((row_count, 0))
        if is_instance(data, "pandas", "DataFrame"):
            return type(data)(columns, index=data.index)
        column_values = {
            name: values.tolist() if values.dtype == object else values for name, values in columns.items()
        }
        if is_instance(data, "polars", "DataFrame"):
            return type(data)(column_values, nan_to_null=True)
        return type(data).from_pydict(column_values) if hasattr(data, "from_pydict") else columns

    def save(self, path: str | PathLike[str]) -> None:
        """Writes the model file, which `sparsel.load` and `sparsel predict` read."""
        self._model.save(path)

    def _predict(
        self, data: Data, offset: ArrayLike | None, read_options: ReadOptions
    ) -> tuple[NDArray[np.float64], NDArray[np.uint32], list[NDArray[np.float64]]]:
        required_columns = self.columns + (
            [self._target["offset"]] if self._target["offset"] and offset is None else []
        )
        offsets = None if offset is None else to_float_array(offset).ravel()
        keyword = "exposure" if self._has_exposure else "offset"
        if offset is None and self._target["offset"] == keyword and is_array(data):
            raise TypeError(f"the model was fitted with an {keyword}; pass each row's as {keyword}=")
        values, labels, probabilities, notices = self._model.predict(
            self._convert_input(data, required_columns), serialize_options(read_options), offsets
        )
        warn(notices, stack_depth=2)
        return values, labels, probabilities

    def _convert_input(self, data: Data, required_columns: list[str]) -> object:
        converted = to_native_data(data, required_columns)
        if (
            (column_count := self._training.column_count) is not None
            and is_array(data)
            and np.shape(data)[1] != column_count
        ):
            raise ValueError(
                f"the array has {np.shape(data)[1]} columns, but the model was fitted on {column_count}"
            )
        return converted


def load(path: str | PathLike[str]) -> Model:
    """Reads a model file, whether `save` or the command wrote it."""
    return Model(_native.Model.load(path))


def _decode_column(row_count: int, kind: str, values: Any) -> NDArray[Any]:
    match kind:
        case "text":
            codes, labels = values
            return np.array([*labels, None], dtype=object)[np.minimum(codes, len(labels))]  # type: ignore[no-any-return]
        case "dates":
            return np.round(values * _MILLISECONDS_PER_DAY).astype("datetime64[ms]")  # type: ignore[no-any-return]
        case "sparse":
            dense = np.zeros(row_count)
            dense[values[0]] = values[1]
            return dense
    return np.asarray(values)


def _build_sparse_array(row_count: int, native_columns: list[tuple[str, str, Any]]) -> Any:
    from scipy import sparse

    if not native_columns:
        return sparse.csc_array((row_count, 0))
    indices, values = zip(
        *(
            column if kind == "sparse" else (np.arange(row_count), column)
            for _, kind, column in native_columns
        ),
        strict=True,
    )
    column_offsets = np.cumsum([0, *map(len, values)])
    return sparse.csc_array(
        (np.concatenate(values), np.concatenate(indices), column_offsets),
        shape=(row_count, len(native_columns)),
    )

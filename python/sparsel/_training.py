"""Metadata about the Python objects that a model was fitted on. It isn't saved in the model file."""

import re
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._inputs import Data, is_array

# A label with an underscore or a leading zero is a code, although Python parses it as a number.
_NON_CANONICAL_NUMBER = re.compile(r"_|^0\d")


@dataclass(frozen=True)
class TrainingMetadata:
    """Validates the shape of new arrays, and restores classes to their original type."""

    column_count: int | None = None
    """The number of columns, if the data was an array."""
    original_labels: dict[float, str] = field(default_factory=dict)
    """The target's strings that parse as a number or a boolean, keyed by the parsed value."""

    @classmethod
    def from_data(cls, data: Data, targets: Any) -> "TrainingMetadata":
        """Extracts the metadata. `targets` is `None` if the target isn't in memory."""
        values = np.asarray(targets)
        original_labels = {}
        for label in dict.fromkeys(values.ravel().tolist() if values.dtype.kind in "OUT" else ()):
            if isinstance(label, str):
                with suppress(ValueError):
                    original_labels[float({"false": 0, "true": 1}.get(label.strip().lower(), label))] = label
        return cls(np.shape(data)[1] if is_array(data) else None, original_labels)

    def decode_classes(self, labels: list[str]) -> NDArray[Any]:
        """Converts a model's `labels` to the original class values."""
        classes = _parse_labels(labels)
        if labels and all(value in self.original_labels for value in classes.tolist()):
            return np.array([self.original_labels[value] for value in classes.tolist()], dtype=object)
        return classes


def _parse_labels(labels: list[str]) -> NDArray[Any]:
    if set(labels) == {"false", "true"}:
        return np.array([label == "true" for label in labels])
    for number_type in (int, float):
        with suppress(ValueError, OverflowError):
            values = np.array([number_type(label) for label in labels], dtype=number_type)
            is_lossless = len(set(values)) == len(labels) and not any(
                map(_NON_CANONICAL_NUMBER.search, labels)
            )
            if np.isfinite(values).all() and is_lossless:
                return values
    return np.array(labels, dtype=object)

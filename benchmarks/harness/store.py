"""A workload on disk: raw little-endian arrays, which R reads as easily as NumPy does."""

import json
import string
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

Array = NDArray[Any]
Matrix = Any  # A NumPy array or a SciPy sparse matrix.

TABLE = "table.csv"
"""The file of a workload that is read from text."""

SPARSE_TABLE = "table.svm"
"""The same for a sparse workload, in svmlight format."""

TEXT_COLUMN = "review"


def save(directory: Path, x: Matrix, y: Array) -> None:
    """Writes x in column-major order, and y."""
    if sparse.issparse(x):
        x.data.astype("<f8").tofile(directory / "values")
        x.indices.astype("<i4").tofile(directory / "indices")
        x.indptr.astype("<i4").tofile(directory / "starts")
    else:
        np.ascontiguousarray(x.T, dtype="<f8").tofile(directory / "values")
    y.astype("<f8").tofile(directory / "y")
    (directory / "shape.json").write_text(json.dumps(x.shape))


def find_table(directory: Path) -> Path:
    """The workload's text file."""
    return directory / (SPARSE_TABLE if (directory / SPARSE_TABLE).exists() else TABLE)


def decode_labels(codes: Array) -> Array:
    """The names of a category's levels."""
    return np.array(list(string.ascii_lowercase))[codes.astype(int)]


def read_shape(directory: Path) -> tuple[int, int]:
    """The rows and columns of x."""
    row_count, column_count = json.loads((directory / "shape.json").read_text())
    return row_count, column_count


def load(directory: Path) -> tuple[Matrix, Array]:
    """Reads x, column-major or CSC, and y."""
    values = np.fromfile(directory / "values", "<f8")
    y = np.fromfile(directory / "y", "<f8")
    if (directory / "starts").exists():
        indices, starts = (np.fromfile(directory / name, "<i4") for name in ("indices", "starts"))
        return sparse.csc_matrix((values, indices, starts), shape=read_shape(directory)), y
    return values.reshape(read_shape(directory), order="F"), y

"""The preprocessing that a peer needs for a real table: reading with Polars, and encoding as a matrix."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer

from .store import Array, Matrix


def _encode_levels(column: pl.Series) -> Array:
    """Returns level codes from 0. Missing values form a level."""
    return column.cast(pl.String).fill_null("").rank("dense").to_numpy() - 1


def _encode_one_hot(column: pl.Series) -> Matrix:
    codes = _encode_levels(column)
    return sparse.csc_matrix((np.ones(len(codes)), (np.arange(len(codes)), codes)))


def make_loader(path: Path, separator: str = ",", **roles: Any) -> Callable[[], tuple[Matrix, Array]]:
    """Returns a function that loads x and y. The schema is inferred beforehand, as a user could supply it."""
    read = partial(pl.read_csv, path, separator=separator, null_values=["NA", "?"])
    schema = read(infer_schema_length=None).schema
    return lambda: _encode(read(schema=schema), **roles)


def _encode(
    table: pl.DataFrame,
    target: str,
    ignore: Sequence[str] = (),
    categorical: Sequence[str] = (),
    text: str | None = None,
) -> tuple[Matrix, Array]:
    """Missing numbers are imputed with the mean. x is sparse if most of its columns are levels or words."""
    table = table.drop(ignore).drop_nulls(target)
    numeric_columns = []
    encoded = []
    for column in table.drop(target):
        if column.name == text:
            encoded.append(CountVectorizer(min_df=2, dtype=float).fit_transform(column))
            continue
        # Polars infers the string type for numbers padded with spaces.
        values = column.str.strip_chars().cast(float, strict=False) if column.dtype == pl.String else column
        if column.name in categorical or values.null_count() > column.null_count():
            encoded.append(_encode_one_hot(column))
        else:
            numeric_columns.append(values.cast(float).fill_null(strategy="mean").to_numpy())

    y = table[target].to_numpy() if table[target].dtype.is_numeric() else _encode_levels(table[target])
    if sum(block.shape[1] for block in encoded) > 2 * len(numeric_columns):
        return sparse.hstack(
            [*(sparse.csc_matrix(values[:, None]) for values in numeric_columns), *encoded], "csc"
        ), y
    return np.vstack([*numeric_columns, *(block.T.toarray() for block in encoded)]).T, y

"""Seeded recipes for the data.

A recipe's repr is its cache key and, in the survey, the source of its seed. So renaming a class or a field
changes the survey's data.
"""

import itertools
import shutil
import string
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import polars as pl
from scipy import sparse, special
from sklearn.datasets import dump_svmlight_file, load_diabetes

from . import encoding, store
from .job import assign_folds
from .store import Array, Matrix

SEED = 1
CLASS_COUNT = 4
DECIMALS = 6


class Workload(Protocol):
    """Anything that can write its data into a directory."""

    def write(self, directory: Path, rng: np.random.Generator) -> None: ...


def _simulate_signal(rng: np.random.Generator, x: Matrix, candidate_count: int, true_count: int) -> Array:
    """A standardised combination of `true_count` of the first `candidate_count` columns."""
    coefficients = np.zeros(x.shape[1])
    effects = rng.uniform(0.5, 1.5, true_count) * rng.choice([-1, 1], true_count)
    coefficients[rng.choice(candidate_count, true_count, replace=False)] = effects
    signal = x @ coefficients
    return np.asarray((signal - signal.mean()) / signal.std())


def _simulate_target(
    rng: np.random.Generator,
    x: Matrix,
    candidate_count: int,
    true_count: int,
    family: str,
    signal_to_noise: float,
) -> Array:
    row_count = x.shape[0]

    def draw_predictor() -> Array:
        return np.asarray(np.sqrt(signal_to_noise) * _simulate_signal(rng, x, candidate_count, true_count))

    match family:
        case "gaussian":
            return np.asarray(draw_predictor() + rng.standard_normal(row_count))
        case "binomial":
            return np.asarray(rng.random(row_count) < special.expit(draw_predictor()))
        case "poisson":
            # The full signal would give a few rows counts in the thousands.
            return np.asarray(rng.poisson(np.exp(draw_predictor() / 3)))
        case "multinomial":
            scores = np.column_stack([draw_predictor() for _ in range(CLASS_COUNT)])
            return np.asarray(np.argmax(scores + rng.gumbel(size=scores.shape), axis=1))
    raise ValueError(f"unknown family {family}")


def _sample_zipf(rng: np.random.Generator, vocabulary: int, exponent: float, count: int) -> Array:
    weights = np.arange(1.0, vocabulary + 1) ** -exponent
    return np.asarray(rng.choice(vocabulary, count, p=weights / weights.sum()))


@dataclass(frozen=True)
class Dense:
    """Gaussian columns with correlation rho^|i-j|, or rho between every pair if `equal`."""

    rows: int
    columns: int
    rho: float = 0.5
    true: int = 20
    family: str = "gaussian"
    signal_to_noise: float = 3
    equal: bool = False

    def write(self, directory: Path, rng: np.random.Generator) -> None:
        x = rng.standard_normal((self.columns, self.rows)).T
        if self.equal:
            x *= np.sqrt(1 - self.rho)
            x += np.sqrt(self.rho) * rng.standard_normal((self.rows, 1))
        else:
            for column in range(1, self.columns):
                x[:, column] = self.rho * x[:, column - 1] + np.sqrt(1 - self.rho**2) * x[:, column]
        store.save(
            directory, x, _simulate_target(rng, x, self.columns, self.true, self.family, self.signal_to_noise)
        )


@dataclass(frozen=True)
class WordCounts:
    """Sparse counts of Zipf-distributed words; the true features are among the `common` most likely."""

    rows: int
    family: str = "gaussian"
    vocabulary: int = 100_000
    words: int = 100
    true: int = 200
    common: int = 2_000

    def write(self, directory: Path, rng: np.random.Generator) -> None:
        words = _sample_zipf(rng, self.vocabulary, 1.05, self.rows * self.words)
        rows = np.repeat(np.arange(self.rows), self.words)
        x = sparse.csc_matrix((np.ones(len(words)), (rows, words)), shape=(self.rows, self.vocabulary))
        x = x[:, np.diff(x.indptr) > 0]
        store.save(directory, x, _simulate_target(rng, x, self.common, self.true, self.family, 3))


@dataclass(frozen=True)
class Scattered:
    """Sparse Gaussian values at random positions."""

    rows: int
    columns: int
    true: int
    family: str
    density: float = 0.1

    def write(self, directory: Path, rng: np.random.Generator) -> None:
        shape = (self.rows, self.columns)
        x = sparse.csc_matrix(rng.standard_normal(shape).round(DECIMALS) * (rng.random(shape) < self.density))
        store.save(directory, x, _simulate_target(rng, x, self.columns, self.true, self.family, 3))


@dataclass(frozen=True)
class Categories:
    """Categorical columns of 3 to 20 unevenly frequent levels, stored as codes from 0."""

    rows: int
    columns: int
    true: int = 20
    family: str = "gaussian"

    def write(self, directory: Path, rng: np.random.Generator) -> None:
        levels = rng.integers(3, 21, self.columns)
        codes = np.column_stack([_sample_zipf(rng, count, 0.5, self.rows) for count in levels])
        # Levels first appear in sorted order, so every way of numbering them agrees.
        codes[: levels.max()] = np.minimum(np.arange(levels.max())[:, None], levels - 1)
        effects = np.take_along_axis(rng.standard_normal((levels.max(), self.columns)), codes, axis=0)
        store.save(directory, codes, _simulate_target(rng, effects, self.columns, self.true, self.family, 3))


@dataclass(frozen=True)
class Diabetes:
    """The table of Efron, Hastie, Johnstone and Tibshirani (2004), from scikit-learn."""

    quadratic: bool = False
    """Adds the squares (but not of the two-valued `sex`) and the products: 64 columns."""

    def write(self, directory: Path, rng: np.random.Generator) -> None:
        x, y = load_diabetes(return_X_y=True, scaled=self.quadratic)
        if self.quadratic:
            squares = np.delete(x, 1, axis=1) ** 2
            x = np.column_stack([x, squares, *(a * b for a, b in itertools.combinations(x.T, 2))])
            x -= x.mean(axis=0)
            x /= np.linalg.norm(x, axis=0)
        store.save(directory, x, y)


@dataclass(frozen=True)
class Corpus:
    """Documents of synthetic words with Zipf frequencies, the common ones short."""

    documents: int
    mean_words: int = 237
    vocabulary: int = 50_000

    def write(self, directory: Path, rng: np.random.Generator) -> None:
        letters = list(string.ascii_lowercase)
        lengths = (2 + 0.6 * np.log(np.arange(1, self.vocabulary + 1))).astype(int)
        lexicon = np.array(["".join(rng.choice(letters, length)) for length in lengths])
        sizes = 1 + rng.negative_binomial(2, 2 / (1 + self.mean_words), self.documents)
        words = lexicon[_sample_zipf(rng, self.vocabulary, 1.1, int(sizes.sum()))]
        texts = [" ".join(part).capitalize() + "." for part in np.split(words, np.cumsum(sizes)[:-1])]
        pl.DataFrame({store.TEXT_COLUMN: texts}).write_csv(directory / store.TABLE)


def _write_table(directory: Path, folds: int, *, categorical: bool) -> None:
    """Writes the stored workload as text too, with each row's fold."""
    x, y = store.load(directory)
    labels = np.array(assign_folds(len(y), folds))
    if sparse.issparse(x):
        dump_svmlight_file(x.tocsr(), y, str(directory / store.SPARSE_TABLE), query_id=labels)
        return
    columns = (store.decode_labels(x) if categorical else x).T
    table = pl.DataFrame({f"x{index}": column for index, column in enumerate(columns)})
    table.with_columns(y=y, fold=labels).write_csv(directory / store.TABLE, float_precision=DECIMALS)


@dataclass(frozen=True)
class AsCsv:
    """A dense workload that is also written as text, with the columns `y` and `fold`."""

    source: Dense
    folds: int = 10

    def write(self, directory: Path, rng: np.random.Generator) -> None:
        self.source.write(directory, rng)
        _write_table(directory, self.folds, categorical=False)


@dataclass(frozen=True)
class Surveyed:
    """A workload with a separate seed, rounded so that its arrays and text file hold identical values."""

    source: Dense | WordCounts | Scattered | Categories
    seed: int

    def write(self, directory: Path, rng: np.random.Generator) -> None:
        self.source.write(directory, np.random.default_rng(self.seed))
        x, y = store.load(directory)
        store.save(directory, x if sparse.issparse(x) else x.round(DECIMALS), y.round(DECIMALS))
        _write_table(directory, 10, categorical=isinstance(self.source, Categories))


@dataclass(frozen=True)
class RealTable:
    """A CSV file from `--data`, and the matrix that the peers make of it."""

    path: Path
    roles: dict[str, Any]
    """Arguments of `encoding.loader`."""

    def write(self, directory: Path, rng: np.random.Generator) -> None:
        shutil.copyfile(self.path, directory / store.TABLE)
        store.save(directory, *encoding.make_loader(self.path, **self.roles)())


@dataclass(frozen=True)
class UserFile:
    """A CSV file from `--data`: documents, or numbers with the target `y`."""

    path: Path

    def write(self, directory: Path, rng: np.random.Generator) -> None:
        table = pl.read_csv(self.path, infer_schema_length=None)
        if store.TEXT_COLUMN in table.columns:
            shutil.copyfile(self.path, directory / store.TABLE)
        else:
            store.save(directory, table.drop("y").to_numpy(), table["y"].to_numpy())

"""The keywords of `select`, for type checkers and editors. The native module checks their values."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, Literal, TypedDict

from numpy.typing import ArrayLike

Names = str | int | Iterable[str | int] | None


class ReadOptions(TypedDict, total=False):
    """Options that override the automatic detection of a file's format."""

    sheet: str | int | None
    encoding: str | None
    separator: str | None
    decimal: Literal["point", "comma"] | None
    day_first: bool
    month_first: bool
    header_line: int | None
    skip_lines: int | Iterable[int] | None
    keep_last_row: bool
    missing: str | float | Iterable[str | float] | Mapping[str, Any] | None


class Options(ReadOptions, total=False):
    """The command's options, with underscores. `None` means the default."""

    target: str | ArrayLike | None
    family: Literal["gaussian", "binomial", "multinomial", "poisson", "gamma"] | None
    positive: object
    log_target: bool
    weights: str | ArrayLike | None
    relative_weights: bool
    frequency_weights: str | ArrayLike | None
    exposure: str | ArrayLike | None
    offset: str | ArrayLike | None

    features: Names
    ignore: Names
    keep: Names
    no_intercept: bool

    method: str | None
    score: str | Callable[[list[str]], float] | None
    choose: Literal["1se", "min"] | None
    size: int | None
    max_size: int | None
    threshold: float | None
    l0: float | None
    time_limit: float | None

    lambdas: ArrayLike | None
    l1_ratio: ArrayLike | None
    budget: float | None
    refit: bool
    relax: bool
    penalty_factor: Mapping[str, float] | None
    non_negative: bool
    no_standardize: bool
    tol: float | None

    folds: Any
    groups: str | ArrayLike | None
    fold_column: str | None
    group_column: str | None
    time_column: str | None
    independent_rows: bool
    validation: float | None
    test: float | None
    split_column: str | None
    nested: bool
    stability: bool

    categorical: Names
    no_missing_codes: bool
    split_levels: bool
    text: Names
    ngrams: int | None
    min_count: int | None
    per: str | None
    per_features: Names
    degree: int | None
    interactions: bool
    basis: str | Iterable[str] | None

    seed: int | None
    threads: int | None
    stream: Literal["auto", "always", "never"] | None
    memory: float | None

"""The survey's cases: every method, family and shape at two sizes; real tables; and the growth checks."""

import zlib
from dataclasses import dataclass, replace
from itertools import cycle, product
from pathlib import Path
from typing import Any

from .suite import (
    ABESS,
    ADELIE,
    ADELIE_SERIAL,
    FASTCAN,
    GLMNET,
    GLMNET_STABILITY,
    LEAPS,
    SKLEARN_RIDGE,
    SKLEARN_SERIAL,
    STEP,
    Benchmark,
    Solver,
)
from .workloads import Categories, Dense, RealTable, Scattered, Surveyed, WordCounts

FAMILIES = ["gaussian", "binomial", "poisson", "multinomial"]
SHAPES = ["tall", "wide", "sparse", "grouped"]

STRUCTURES: list[dict[str, Any]] = [
    {"rho": 0.3},
    {"rho": 0.97},
    {"rho": 0.4, "equal": True},
    {"rho": 0.7, "true": 10**9},
    {"rho": 0, "signal_to_noise": 0},
]
"""Dense cases cycle through these. `true` is clamped to the column count, so the fourth is a dense model."""

GLMNET_SERIAL = Solver("glmnet 1 job", "r", "glmnet", {"parallel": False})
GLMNET_UNSCALED = Solver("glmnet unscaled", "r", "glmnet", {"standardize": False})
ADELIE_STABILITY = Solver("adelie", "adelie", "adelie_stability", {"n_threads": 1})
SKLEARN_FILTER = Solver("scikit-learn", "python", "filter_and_fit")
SKLEARN_FILTER_SERIAL = Solver("scikit-learn 1 thread", "python", "filter_and_fit", {"threads": 1})

PATH_ONLY = {"score": "fit"}
METHODS: dict[str, tuple[dict[str, Any], tuple[int, int, int]]] = {
    # Options, and the larger size for a Gaussian target, for two classes or counts, and for four classes.
    "lasso": (PATH_ONLY, (480, 320, 160)),
    "lasso-cv": ({"method": "lasso"}, (200, 100, 60)),
    "elastic-net": (PATH_ONLY | {"l1_ratio": 0.3}, (480, 320, 160)),
    "ridge": (PATH_ONLY, (320, 200, 100)),
    "relaxed": ({"method": "lasso", "relax": True}, (100, 60, 60)),
    "stability": ({"max_size": 5}, (200, 160, 100)),
    "best-subset": (PATH_ONLY, (36, 16, 10)),
    "forward": (PATH_ONLY | {"max_size": 5}, (480, 100, 60)),
    "backward": ({"score": "bic"}, (400, 40, 24)),
    "stepwise": ({"score": "bic", "max_size": 10}, (100, 100, 60)),
    "l0": (PATH_ONLY | {"max_size": 8}, (480, 200, 100)),
    "correlation": (PATH_ONLY | {"size": 8}, (480, 480, 320)),
    "threshold": (PATH_ONLY | {"method": "ols"}, (320, 200, 160)),
}
SMALL_SIZE_FRACTIONS = {"best-subset": 0.8, "correlation": 0.5, "threshold": 0.5}
"""The ratio of the small size to the large one, where it isn't 0.25."""


def _choose_peers(method: str, family: str, shape: str, is_small: bool) -> list[Solver]:
    """Returns the peers that can be fastest at the job, or none if no package supports it."""
    is_gaussian = family == "gaussian"
    is_grouped = shape == "grouped"
    # adelie's multinomial penalty groups the classes, which is another problem.
    adelie = [] if family == "multinomial" else [ADELIE_SERIAL if is_small else ADELIE]
    glmnet = [GLMNET_SERIAL if is_small and method in ("lasso-cv", "relaxed") else GLMNET]
    match method:
        case "lasso" | "elastic-net" | "lasso-cv" if is_grouped:
            return adelie
        case "lasso" | "elastic-net" | "lasso-cv" if is_gaussian and shape == "tall":
            return [SKLEARN_SERIAL, *glmnet]
        case "lasso" | "elastic-net" if shape != "sparse":
            return glmnet + adelie
        case "ridge":
            sklearn = [SKLEARN_RIDGE] if is_gaussian and shape != "sparse" else []
            return [GLMNET_UNSCALED if is_grouped else GLMNET, *sklearn]
        case "relaxed" if family == "multinomial" and shape != "tall":
            return []  # glmnet stops with an error once a refit separates the classes.
        case "lasso" | "elastic-net" | "lasso-cv" | "relaxed":
            return [] if is_grouped else glmnet
        case "stability":
            return [ADELIE_STABILITY for _ in adelie] if is_grouped else [GLMNET_STABILITY]
        case "best-subset":
            return [LEAPS] if is_gaussian and not is_grouped else []
        case "forward" if is_gaussian and not is_grouped:
            return [FASTCAN, LEAPS] if shape == "tall" else [FASTCAN]
        case "backward" if is_gaussian and not is_grouped:
            return [LEAPS]
        case "forward" | "backward" | "stepwise":
            return [STEP]
        case "l0":
            # abess aborts on groups with several classes.
            return [] if is_grouped and family == "multinomial" else [ABESS]
    if is_grouped:
        return []
    # With threads, scikit-learn's Poisson fit is many times slower.
    return [SKLEARN_FILTER_SERIAL] if family == "poisson" else [SKLEARN_FILTER_SERIAL, SKLEARN_FILTER]


def _make_workload(method: str, family: str, shape: str, size: int, structure: dict[str, Any]) -> Surveyed:
    """`size` is about the shorter side. Searches get fewer columns, as they or their peers need."""
    is_narrow = method in ("best-subset", "backward", "stepwise") or (
        method == "forward" and family != "gaussian"
    )
    row_count = max(25 * size, 400)
    true_count = 4 + size // 10
    source: Dense | WordCounts | Scattered | Categories
    if shape == "grouped":
        column_count = 4 + size // (30 if method == "backward" else 10)
        # Certification needs a finite optimum, and so every class in every level.
        source = Categories(
            (5_000 if method == "best-subset" else 1_500) + 15 * size, column_count, column_count // 2, family
        )
    elif shape == "sparse" and (is_narrow or method == "forward"):
        source = Scattered(1_000 + row_count, size, true_count, family)
    elif shape == "sparse":
        row_count = 100 + size**2 // 20
        source = WordCounts(
            row_count, family, vocabulary=3 * row_count, words=30, true=2 * true_count, common=10 + size
        )
    else:
        wide_shape = (size + 80, 2 * size + 100) if is_narrow else (size + 40, row_count)
        wide_shape = (size + 40, size + 50) if method == "best-subset" else wide_shape
        row_count, column_count = (row_count, size) if shape == "tall" else wide_shape
        source = Dense(
            row_count,
            column_count,
            family=family,
            **structure | {"true": min(structure.get("true", true_count), column_count)},
        )
    return Surveyed(source, seed=zlib.crc32(repr(source).encode()))


def _make_case(method: str, family: str, shape: str, size_name: str, structure: dict[str, Any]) -> Benchmark:
    method_options, (gaussian_size, single_response_size, multinomial_size) = METHODS[method]
    options = {"method": method, "family": family} | method_options
    size = {"gaussian": gaussian_size, "multinomial": multinomial_size}.get(family, single_response_size)
    if size_name == "small":
        size = int(size * SMALL_SIZE_FRACTIONS.get(method, 0.25))
    peers = _choose_peers(method, family, shape, size_name == "small")
    if not peers and (family, shape) == ("multinomial", "grouped"):
        size //= 2  # These would take a tenth of the run, with no peer to compare.
    if method == "best-subset":
        options["max_size"] = {"wide": 4 if family == "gaussian" else 2, "grouped": 4}.get(shape, size)
    elif method == "backward" and peers == [LEAPS]:
        options |= PATH_ONLY | {"max_size": size}
    elif method == "threshold" and shape in ("wide", "sparse"):
        options |= {"method": "ridge", "lambdas": [1.0]}
    return Benchmark(
        f"{method}/{family}/{shape}/{size_name}",
        _make_workload(method, family, shape, size, structure),
        options,
        peers,
        folds=10 if method in ("lasso-cv", "relaxed") else None,
        layout="categories" if shape == "grouped" else "columns",
        passing_count=8 if method == "threshold" else None,
    )


def make_generated_cases() -> list[Benchmark]:
    """Every combination but backward search on wide data, which sparsel rejects."""
    combinations = product(METHODS, FAMILIES, SHAPES, ["small", "large"])
    cases = [
        _make_case(*combination, structure) for combination, structure in zip(combinations, cycle(STRUCTURES))
    ]
    return [case for case in cases if not (case.name.startswith("backward") and "/wide/" in case.name)]


TABLES: dict[str, dict[str, Any]] = {
    "adult": {"target": "income"},
    "ames": {"target": "SalePrice", "ignore": ["Order", "PID"]},
    "bike_hour": {"target": "cnt", "ignore": ["instant", "dteday", "casual", "registered"]},
    "communities": {
        "target": "ViolentCrimesPerPop",
        "ignore": ["state", "county", "community", "communityname", "fold"],
    },
    "Credit": {"target": "Balance", "ignore": ["ID"]},
    "diabetes": {"target": "y"},
    "diabetes_x2": {"target": "y"},
    "eyedata": {"target": "y"},
    "Hitters": {"target": "Salary", "ignore": ["Player"]},
    "imdb_reviews_5000": {"target": "sentiment", "ignore": ["id"], "text": "review"},
    "InstEval": {"target": "y", "categorical": ["s", "d", "studage", "lectage", "dept"]},
    "kc_house_data": {"target": "price", "ignore": ["id", "date"], "categorical": ["zipcode"]},
    "prostate": {"target": "lpsa", "ignore": ["train"]},
    "riboflavin": {"target": "y"},
    "rt_polarity": {"target": "label", "text": "text"},
    "SAheart": {"target": "chd", "ignore": ["row.names"]},
    "sleepstudy": {"target": "Reaction", "categorical": ["Subject"]},
    "sms_spam": {"target": "label", "text": "text"},
    "student-mat": {"target": "G3", "separator": ";"},
    "student-por": {"target": "G3", "separator": ";"},
    "subset_42": {"target": "y"},
    "subset_60": {"target": "y"},
    "winequality-red": {"target": "quality", "separator": ";"},
    "winequality-white": {"target": "quality", "separator": ";"},
}
"""The command's options for each CSV file that `--data` may hold."""

BINOMIAL_TABLES = {"adult", "imdb_reviews_5000", "rt_polarity", "SAheart", "sms_spam"}
LARGE_TABLES = {"adult", "imdb_reviews_5000", "InstEval", "rt_polarity", "sms_spam"}


def _make_table_case(file: Path, roles: dict[str, Any]) -> Benchmark:
    family = "binomial" if file.stem in BINOMIAL_TABLES else "gaussian"
    # sparsel gives a column's words one scale, as glmnet does when it doesn't standardise.
    peers = [GLMNET, GLMNET_UNSCALED] if "text" in roles else [GLMNET]
    if file.stem not in LARGE_TABLES:
        peers += [GLMNET_SERIAL, SKLEARN_SERIAL] if family == "gaussian" else [GLMNET_SERIAL]
    options = {"method": "lasso", "family": family}
    return Benchmark(f"table/{file.stem}", RealTable(file, roles), options, peers, folds=10)


def make_table_cases(directory: Path) -> list[Benchmark]:
    """Cross-validated lassos of the tables in `directory`."""
    files = {directory.resolve() / f"{name}.csv": roles for name, roles in TABLES.items()}
    return [_make_table_case(file, roles) for file, roles in files.items() if file.exists()]


@dataclass(frozen=True)
class GrowthCheck:
    """A job that is run at its base size, with ten times the rows, and with ten times the columns."""

    data: Dense | WordCounts
    options: dict[str, Any]
    column_time_factor: int
    """The expected growth in time for ten times the columns. For rows, and for memory, it is 10."""


_TALL = Dense(10_000, 50, true=10)
_WIDE = Dense(200, 5_000, true=10)
_WORDS = WordCounts(1_000, vocabulary=2_000, words=10, true=50, common=500)
_LOGISTIC = {"method": "lasso", "family": "binomial", "score": "fit"}

GROWTH = {
    # On tall data the moments or the Hessian have an entry for each pair of columns. On wide data
    # the model's size is fixed, since it would grow with the rows.
    "lasso-cv-tall": GrowthCheck(_TALL, {"method": "lasso"}, 100),
    "lasso-cv-wide": GrowthCheck(_WIDE, {"method": "lasso", "max_size": 100}, 10),
    "lasso-cv-sparse": GrowthCheck(_WORDS, {"method": "lasso"}, 10),
    "logistic-tall": GrowthCheck(replace(_TALL, family="binomial"), _LOGISTIC, 100),
    "logistic-wide": GrowthCheck(replace(_WIDE, family="binomial"), _LOGISTIC | {"max_size": 100}, 10),
    "ridge-tall": GrowthCheck(_TALL, PATH_ONLY | {"method": "ridge"}, 100),
    "stability-wide": GrowthCheck(_WIDE, {"method": "stability", "max_size": 10}, 10),
    "forward-wide": GrowthCheck(_WIDE, PATH_ONLY | {"method": "forward", "max_size": 20}, 10),
    "backward-tall": GrowthCheck(_TALL, PATH_ONLY | {"method": "backward"}, 100),
    "l0-wide": GrowthCheck(_WIDE, PATH_ONLY | {"method": "l0", "max_size": 20}, 10),
}


def make_growth_cases() -> list[Benchmark]:
    """The three sizes of each growth check. Ten times the words come with ten times the vocabulary."""
    benchmarks = []
    for name, check in GROWTH.items():
        data = check.data
        if isinstance(data, Dense):
            wider: Dense | WordCounts = replace(data, columns=10 * data.columns)
        else:
            wider = replace(data, vocabulary=10 * data.vocabulary, words=10 * data.words)
        sizes = {"base": data, "rows": replace(data, rows=10 * data.rows), "columns": wider}
        options = {"family": "gaussian"} | check.options
        benchmarks += [
            Benchmark(f"growth/{name}/{size}", workload, options, []) for size, workload in sizes.items()
        ]
    return benchmarks

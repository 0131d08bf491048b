"""The benchmarks that have targets. Each entry of BENCHMARKS is a row of the report."""

from dataclasses import dataclass, field, replace
from typing import Any, Literal

from .job import Layout
from .workloads import AsCsv, Categories, Corpus, Dense, Diabetes, WordCounts, Workload

Environment = Literal["r", "python", "adelie", "sparsel"]


@dataclass(frozen=True)
class Solver:
    """One side of a comparison."""

    label: str
    environment: Environment
    function: str
    """Its key in peers.R, peers.py or sparsel_worker.py."""
    settings: dict[str, Any] = field(default_factory=dict)
    layout: Layout | None = None
    """Overrides the benchmark's layout."""


@dataclass(frozen=True)
class Benchmark:
    """A job, its peers, and the target."""

    name: str
    workload: Workload
    options: dict[str, Any]
    """Arguments of `sparsel.select`. The harness adds the grid and the folds."""
    peers: list[Solver]
    ratio: float | None = None
    """The target: the fastest peer's time divided by sparsel's."""
    seconds: float | None = None
    """The target where no peer can be installed."""
    folds: int | None = None
    layout: Layout = "columns"
    file: str | None = None
    """The file in `--data` that replaces the workload."""
    peak_bytes: int | None = None
    """The limit on the command's peak resident memory, where it streams."""
    grid_step: int = 1
    """The stride through the λ grid, for a peer that fits each λ separately."""
    passing_count: int | None = None
    """How many features should pass a filter's threshold, which the harness then finds."""


GLMNET = Solver("glmnet", "r", "glmnet")
GLMNET_STABILITY = Solver("glmnet", "r", "stability")
LEAPS = Solver("leaps", "r", "leaps")
STEP = Solver("R step", "r", "step")
ADELIE = Solver("adelie", "adelie", "adelie")
ADELIE_SERIAL = Solver("adelie 1 thread", "adelie", "adelie", {"n_threads": 1})
SKLEARN = Solver("scikit-learn", "python", "elastic_net")
SKLEARN_SERIAL = Solver("scikit-learn 1 job", "python", "elastic_net", {"n_jobs": 1})
SKLEARN_RIDGE = Solver("scikit-learn", "python", "ridge")
SKLEARN_FORWARD = Solver("scikit-learn", "python", "sequential")
SKLEARN_CSV = Solver("Polars + scikit-learn", "python", "csv_to_model")
VECTORIZER = Solver("CountVectorizer", "python", "count_terms")
FASTCAN = Solver("fastcan", "python", "fastcan")
ABESS = Solver("abess", "python", "abess")
MLLIB = Solver("MLlib", "python", "mllib")
SPARSEL_ARRAY = Solver("sparsel on an array", "sparsel", "select", layout="columns")

TALL = Dense(200_000, 200)
SQUARE = Dense(5_000, 2_000, rho=0.8, true=50)
WIDE = Dense(500, 50_000)
MEDIUM = Dense(10_000, 500, true=50)
BROAD = Dense(300, 10_000)
SMALL = Dense(5_000, 100)
LOGISTIC_TALL = Dense(20_000, 500, true=30, family="binomial")
LOGISTIC_WIDE = Dense(500, 20_000, family="binomial")
COUNTS = Dense(10_000, 300, family="poisson")
CLASSES = Dense(5_000, 200, family="multinomial")
LONG = Dense(2_000_000, 50)
ON_SPARK = Dense(200_000, 50)
SPARSE = WordCounts(20_000)
SPARSE_LOGISTIC = WordCounts(20_000, family="binomial")
GROUPS = Categories(10_000, 100)
SUBSET_42 = Dense(1_000, 42, true=10, signal_to_noise=1)
SUBSET_60 = replace(SUBSET_42, columns=60)
QUADRATIC = Diabetes(quadratic=True)

LASSO = {"method": "lasso", "family": "gaussian"}
LOGISTIC = LASSO | {"family": "binomial"}
POISSON = LASSO | {"family": "poisson"}
MULTINOMIAL = LASSO | {"family": "multinomial"}
RIDGE = LASSO | {"method": "ridge"}
ELASTIC_NET = LASSO | {"method": "elastic-net", "l1_ratio": 0.5}

UNTUNED: dict[str, dict[str, Any]] = {
    "correlated": {"rho": 0.95},
    "equicorrelated": {"rho": 0.5, "equal": True},
    "dense-truth": {"true": 300},
    "noise": {"signal_to_noise": 0},
}


def make_path_benchmark(
    name: str, workload: Workload, options: dict[str, Any], ratio: float, *peers: Solver
) -> Benchmark:
    """The whole path, with no held-out work."""
    return Benchmark(f"{name}-path", workload, options | {"score": "fit"}, list(peers), ratio)


def make_cv_benchmark(
    name: str, workload: Workload, options: dict[str, Any], ratio: float, *peers: Solver
) -> Benchmark:
    """Ten-fold cross-validation, and the path on all rows."""
    return Benchmark(f"{name}-cv", workload, options, list(peers), ratio, folds=10)


def make_spark_benchmark(name: str, source: Dense, options: dict[str, Any], ratio: float) -> Benchmark:
    """Five-fold cross-validation of a Spark DataFrame, on every fourth λ."""
    workload = AsCsv(source, folds=5)
    return Benchmark(f"{name}-cv", workload, options, [MLLIB], ratio, folds=5, layout="spark", grid_step=4)


def make_search_options(method: str, max_size: int) -> dict[str, Any]:
    """A search's model of every size up to `max_size`."""
    return {"method": method, "score": "fit", "max_size": max_size}


def make_untuned_benchmarks(name: str, changes: dict[str, Any]) -> list[Benchmark]:
    """The lasso on a tall and a wide workload with an unusual structure."""
    tall = replace(Dense(5_000, 300), **changes)
    wide = replace(Dense(300, 5_000), **changes)
    return [
        make_path_benchmark(f"{name}-tall", tall, LASSO, 2, SKLEARN, GLMNET),
        make_cv_benchmark(f"{name}-tall", tall, LASSO, 2, SKLEARN, GLMNET),
        make_path_benchmark(f"{name}-wide", wide, LASSO, 2, GLMNET, ADELIE),
        make_cv_benchmark(f"{name}-wide", wide, LASSO, 2, GLMNET, ADELIE),
    ]


BENCHMARKS = [
    make_path_benchmark("tall", TALL, LASSO, 2.5, SKLEARN),
    make_cv_benchmark("tall", TALL, LASSO, 20, SKLEARN, SKLEARN_SERIAL),
    make_path_benchmark("square", SQUARE, LASSO, 4, ADELIE, ADELIE_SERIAL, GLMNET, SKLEARN),
    make_cv_benchmark("square", SQUARE, LASSO, 6, GLMNET, ADELIE),
    make_path_benchmark("wide", WIDE, LASSO, 4, ADELIE, ADELIE_SERIAL, GLMNET),
    make_cv_benchmark("wide", WIDE, LASSO, 8, GLMNET, ADELIE),
    make_path_benchmark("logistic-tall", LOGISTIC_TALL, LOGISTIC, 3, ADELIE, ADELIE_SERIAL, GLMNET),
    make_cv_benchmark("logistic-tall", LOGISTIC_TALL, LOGISTIC, 6, GLMNET, ADELIE),
    make_path_benchmark("logistic-wide", LOGISTIC_WIDE, LOGISTIC, 3, ADELIE, ADELIE_SERIAL, GLMNET),
    make_cv_benchmark("logistic-wide", LOGISTIC_WIDE, LOGISTIC, 6, GLMNET, ADELIE),
    make_path_benchmark("sparse", SPARSE, LASSO, 2, GLMNET),
    make_cv_benchmark("sparse", SPARSE, LASSO, 3, GLMNET),
    make_path_benchmark("sparse-logistic", SPARSE_LOGISTIC, LOGISTIC, 2, GLMNET),
    make_cv_benchmark("sparse-logistic", SPARSE_LOGISTIC, LOGISTIC, 3, GLMNET),
    # Searches. lmSubsets, the only peer that finishes two of them, is on neither conda-forge nor PyPI.
    Benchmark(
        "subset-42", SUBSET_42, make_search_options("best-subset", 42), [LEAPS], 2_000, file="subset_42.csv"
    ),
    Benchmark(
        "subset-60", SUBSET_60, make_search_options("best-subset", 60), [], seconds=0.31, file="subset_60.csv"
    ),
    Benchmark(
        "subset-diabetes-8",
        QUADRATIC,
        make_search_options("best-subset", 8),
        [LEAPS],
        20,
        file="diabetes_x2.csv",
    ),
    Benchmark(
        "subset-diabetes-bic",
        QUADRATIC,
        {"method": "best-subset", "score": "bic"},
        [],
        seconds=14,
        file="diabetes_x2.csv",
    ),
    Benchmark(
        "forward", Dense(10_000, 1_000, true=50), make_search_options("forward", 50), [FASTCAN, LEAPS], 8
    ),
    Benchmark("backward", MEDIUM, make_search_options("backward", 500), [LEAPS], 15),
    Benchmark("stepwise-aic", Dense(5_000, 60), {"method": "stepwise", "score": "aic"}, [STEP], 500),
    Benchmark(
        "forward-cv-each",
        SMALL,
        {"method": "forward", "score": "cv-each", "size": 10},
        [SKLEARN_FORWARD],
        500,
        folds=5,
    ),
    Benchmark("l0", WIDE, make_search_options("l0", 30), [ABESS], 4),
    # Tables and text.
    Benchmark(
        "ngrams", Corpus(5_000), {"ngrams": 3}, [VECTORIZER], 10, layout="text", file="imdb_reviews_5000.csv"
    ),
    replace(make_cv_benchmark("csv", AsCsv(TALL), LASSO, 6, SKLEARN_CSV), layout="csv"),
    replace(make_cv_benchmark("pandas", TALL, LASSO, 1 / 1.3, SPARSEL_ARRAY), layout="pandas"),
    replace(make_cv_benchmark("polars", TALL, LASSO, 1 / 1.3, SPARSEL_ARRAY), layout="polars"),
    make_cv_benchmark("diabetes", Diabetes(), LASSO, 10, SKLEARN, SKLEARN_SERIAL),
    # Streaming and Spark.
    replace(
        make_cv_benchmark("stream", AsCsv(LONG), LASSO, 2, SKLEARN_CSV), layout="csv", peak_bytes=300_000_000
    ),
    make_spark_benchmark("spark", ON_SPARK, LASSO, 10),
    make_spark_benchmark("spark-logistic", replace(ON_SPARK, family="binomial"), LOGISTIC, 3),
    # Other penalties and families.
    make_path_benchmark("ridge-tall", MEDIUM, RIDGE, 3, SKLEARN_RIDGE, GLMNET),
    make_cv_benchmark("ridge-tall", MEDIUM, RIDGE, 3, SKLEARN_RIDGE),
    make_path_benchmark("ridge-wide", BROAD, RIDGE, 3, SKLEARN_RIDGE, GLMNET),
    make_cv_benchmark("ridge-wide", BROAD, RIDGE, 3, SKLEARN_RIDGE),
    make_path_benchmark("elastic-net-tall", MEDIUM, ELASTIC_NET, 3, SKLEARN, GLMNET),
    make_cv_benchmark("elastic-net-tall", MEDIUM, ELASTIC_NET, 3, SKLEARN),
    make_path_benchmark("elastic-net-wide", BROAD, ELASTIC_NET, 3, GLMNET, ADELIE),
    make_cv_benchmark("elastic-net-wide", BROAD, ELASTIC_NET, 3, GLMNET, ADELIE),
    make_cv_benchmark("relaxed-tall", SMALL, LASSO | {"relax": True}, 3, GLMNET),
    make_cv_benchmark("relaxed-wide", Dense(200, 2_000), LASSO | {"relax": True}, 3, GLMNET),
    make_path_benchmark("poisson", COUNTS, POISSON, 3, GLMNET, ADELIE, ADELIE_SERIAL),
    make_cv_benchmark("poisson", COUNTS, POISSON, 3, GLMNET, ADELIE),
    # adelie's multinomial penalty groups the classes, which is another problem.
    make_path_benchmark("multinomial", CLASSES, MULTINOMIAL, 3, GLMNET),
    make_cv_benchmark("multinomial", CLASSES, MULTINOMIAL, 3, GLMNET),
    replace(make_path_benchmark("group", GROUPS, LASSO, 3, ADELIE, ADELIE_SERIAL), layout="categories"),
    replace(make_cv_benchmark("group", GROUPS, LASSO, 3, ADELIE), layout="categories"),
    Benchmark("stability-tall", MEDIUM, {"method": "stability"}, [GLMNET_STABILITY], 3),
    Benchmark("stability-wide", BROAD, {"method": "stability"}, [GLMNET_STABILITY], 3),
    # Other memory layouts, and structures that the solvers weren't tuned on.
    replace(make_path_benchmark("row-major-tall", TALL, LASSO, 2, SKLEARN), layout="rows"),
    replace(make_path_benchmark("row-major-wide", WIDE, LASSO, 2, ADELIE), layout="rows"),
    replace(make_path_benchmark("float32-tall", TALL, LASSO, 2, SKLEARN), layout="float32"),
    replace(make_path_benchmark("float32-wide", WIDE, LASSO, 2, ADELIE), layout="float32"),
    *(benchmark for name, changes in UNTUNED.items() for benchmark in make_untuned_benchmarks(name, changes)),
]

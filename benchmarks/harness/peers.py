"""The Python peers' worker. Each `prepare_*` function does the untimed setup and returns the call to time.

Peers are imported where they are used, because adelie is installed in a separate environment.
"""

import csv
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse

from . import store, verify
from .job import FOLD_SEED, Job, Response, measure_best_time, serve
from .spark import prepare_mllib
from .store import Array, Matrix

Call = Callable[[], Any]


def _scale_target(job: Job, y: Array) -> tuple[Array, Array]:
    """y and the grid, scaled so that the usual objective is glmnet's."""
    lambdas = np.array(job.options.get("lambdas", []))
    return ((y - y.mean()) / y.std(), lambdas / y.std()) if job.family == "gaussian" else (y, lambdas)


def _standardize(job: Job, x: Matrix, y: Array) -> tuple[Array, Array, Array]:
    """x (dense, and changed in place), y and the grid, scaled so that the usual objective is glmnet's."""
    if job.layout == "categories":
        design = verify.Design.from_categorical(x)
        x = design.x.toarray("F") / design.scales / np.sqrt(design.repeat_by_column(design.weights))
        x -= x.mean(axis=0)
    else:
        x = _to_dense(x)
        x -= x.mean(axis=0, dtype=float)
        x /= np.sqrt(np.einsum("ij,ij->j", x, x) / len(x))
    y, lambdas = _scale_target(job, y)
    return x, y.astype(x.dtype), lambdas.astype(x.dtype)


def _to_dense(x: Matrix) -> Array:
    return np.asarray(x.toarray("F") if sparse.issparse(x) else x)


def _make_splitter(labels: Any) -> Any:
    from sklearn.model_selection import PredefinedSplit

    return PredefinedSplit(labels)


def _cross_validate_elastic_net(job: Job, x: Array, y: Array, lambdas: Array, folds: Any) -> object:
    from sklearn.linear_model import ElasticNetCV

    # LassoCV is this estimator at an l1_ratio of 1. The data is centred already.
    settings = {"n_jobs": job.threads, "fit_intercept": False, "copy_X": False} | job.settings
    return ElasticNetCV(l1_ratio=job.l1_ratio, alphas=lambdas, cv=_make_splitter(folds), **settings).fit(x, y)


def prepare_elastic_net(job: Job) -> Call:
    """scikit-learn's coordinate descent, on the Gram matrix."""
    from sklearn.linear_model import enet_path

    x, y, lambdas = _standardize(job, *job.load())
    if job.folds:
        return lambda: _cross_validate_elastic_net(job, x, y, lambdas, job.folds)
    return lambda: enet_path(
        x, y, l1_ratio=job.l1_ratio, alphas=lambdas, precompute=x.T @ x, Xy=x.T @ y, check_input=False
    )


def prepare_csv_to_model(job: Job) -> Call:
    """Polars reads the file, and scikit-learn cross-validates."""
    import polars as pl

    def call() -> object:
        table = pl.read_csv(job.table)
        x = table.drop("y", "fold").to_numpy(writable=True)
        x, y, lambdas = _standardize(job, x, table["y"].to_numpy())
        return _cross_validate_elastic_net(job, x, y, lambdas, table["fold"].to_numpy())

    return call


def prepare_ridge(job: Job) -> Call:
    """scikit-learn's Ridge with one copy of the target for each λ, so that they share a Gram matrix."""
    from sklearn.linear_model import Ridge

    x, y, lambdas = _standardize(job, *job.load())
    targets = np.tile(y[:, None], len(lambdas))

    def fit(rows: Any) -> Any:
        training_targets = targets[rows]
        return Ridge(lambdas * len(training_targets), fit_intercept=False, copy_X=False).fit(
            x[rows], training_targets
        )

    def call() -> object:
        splits = _make_splitter(job.folds).split() if job.folds else []
        errors = [((fit(train).predict(x[test]) - targets[test]) ** 2).mean(axis=0) for train, test in splits]
        return fit(slice(None)), errors

    return call


def _encode_adelie_categories(codes: Array, threads: int) -> tuple[Any, dict[str, Array]]:
    """Indicator columns scaled so that adelie's group norm is sparsel's, and their groups."""
    from adelie import matrix

    counts = [np.bincount(column.astype(int)) for column in codes.T]
    levels = np.array([len(count) for count in counts])
    frequencies = np.concatenate(counts) / len(codes)
    indicators = matrix.one_hot(codes, levels, n_threads=threads)
    x = matrix.standardize(indicators, np.zeros_like(frequencies), np.sqrt(frequencies), n_threads=threads)
    return x, {"groups": np.cumsum(levels) - levels, "penalty": (np.sqrt(levels - 1) + 2) / 3}


def _make_adelie_problem(job: Job) -> tuple[Any, Array, Array, dict[str, Any]]:
    """x, y, the grid and the settings."""
    defaults = {"n_threads": job.threads, "alpha": job.l1_ratio, "early_exit": False, "progress_bar": False}
    settings: dict[str, Any] = defaults | job.settings
    x, y = job.load()
    if job.layout != "categories":
        return *_standardize(job, x, y), settings
    x, groups = _encode_adelie_categories(x, settings["n_threads"])
    return x, *_scale_target(job, y), settings | groups


def prepare_adelie(job: Job) -> Call:
    """adelie's path in full, and its own cross-validation on the same grid and folds."""
    import adelie as ad

    x, y, lambdas, settings = _make_adelie_problem(job)
    family = getattr(ad.glm, job.family)(y)

    def call() -> object:
        # On a row-major array adelie is far slower than a transposing copy.
        columns = np.asfortranarray(x) if job.layout == "rows" else x
        if job.folds:
            grid = {"min_ratio": lambdas[-1] / lambdas[0], "lmda_path_size": len(lambdas)}
            ad.cv_grpnet(columns, family, n_folds=max(job.folds), seed=FOLD_SEED, **grid, **settings)
        state = ad.grpnet(columns, family, lmda_path=lambdas, **settings)
        if len(state.lmdas) < len(lambdas):
            raise RuntimeError(f"adelie stopped after {len(state.lmdas)} of {len(lambdas)} points")
        return state

    return call


def prepare_adelie_stability(job: Job) -> Call:
    """adelie on 50 complementary pairs of half-samples, each path ending once it has enough features."""
    import adelie as ad

    x, y, _, settings = _make_adelie_problem(job)
    settings["exit_cond"] = lambda state: state.active_set_size >= job.options["max_size"]
    rng = np.random.default_rng(FOLD_SEED)
    family = getattr(ad.glm, job.family)
    first_halves = [rng.permutation(len(y)) < len(y) / 2 for _ in range(50)]
    halves = [*first_halves, *(~half for half in first_halves)]
    return lambda: [ad.grpnet(x, family(y, weights=half / half.sum()), **settings) for half in halves]


def prepare_fastcan(job: Job) -> Call:
    """Forward selection by canonical correlation, which for one target is by least squares."""
    from fastcan import FastCan

    x, y = job.load()
    x = _to_dense(x)
    return lambda: FastCan(job.options["max_size"], verbose=0, **job.settings).fit(x, y)


def prepare_sequential(job: Job) -> Call:
    """scikit-learn's forward selection by cross-validated error."""
    from sklearn.feature_selection import SequentialFeatureSelector
    from sklearn.linear_model import LinearRegression

    x, y = job.load()
    selector = SequentialFeatureSelector(
        LinearRegression(),
        n_features_to_select=job.options["size"],
        scoring="neg_mean_squared_error",
        cv=_make_splitter(job.folds),
        **job.settings,
    )
    return lambda: selector.fit(x, y)


def _compute_deviance(job: Job, fit: Any, x: Matrix, y: Array) -> float:
    """Of a fitted estimator whose `coef_` is outputs × columns."""
    path = verify.FittedPath.from_arrays(np.ravel(fit.intercept_), sparse.csr_matrix(np.ravel(fit.coef_)))
    return float(path.compute_deviances(x, y, job.family)[0])


def _make_abess_problem(job: Job) -> tuple[Matrix, Array, Callable[[Any], Any]]:
    """x, y, and a function that fits the given sizes."""
    import abess

    x, y = job.load()
    settings: dict[str, Any] = {"thread": job.threads} | job.settings
    if job.layout == "categories":
        # Without each category's first level, so that its columns are independent.
        design = verify.Design.from_categorical(x)
        x = np.delete(_to_dense(design.x), design.starts, axis=1)
        settings["group"] = np.delete(design.repeat_by_column(np.arange(len(design.starts))), design.starts)
    kind = {"gaussian": "Linear", "binomial": "Logistic"}.get(job.family, job.family.capitalize())
    estimator = getattr(abess, f"{kind}Regression")
    return x, y, lambda sizes: estimator(support_size=sizes, **settings).fit(x, y)


def prepare_abess(job: Job) -> Call:
    """Splicing, for every size."""
    _, _, fit = _make_abess_problem(job)
    return lambda: fit(range(job.options["max_size"] + 1))


def _compute_abess_losses(job: Job) -> dict[int, float]:
    """abess returns only one model of a path, so every tenth size from the last is fitted by itself."""
    x, y, fit = _make_abess_problem(job)
    fits = {size: fit([size]) for size in range(job.options["max_size"], 0, -10)}
    for model in fits.values():
        model.coef_ = model.coef_.T
    return {size: _compute_deviance(job, model, x, y) for size, model in fits.items()}


def _make_regression(job: Job, lambda_: float, row_count: int) -> Any:
    """scikit-learn's estimator for the family, with a ridge penalty of this λ."""
    from sklearn import linear_model

    if job.family == "gaussian":
        return linear_model.Ridge(lambda_ * row_count)
    if job.family == "poisson":
        return linear_model.PoissonRegressor(alpha=lambda_)
    return linear_model.LogisticRegression(C=1 / (lambda_ * row_count) if lambda_ else np.inf)


def _make_filter_problem(job: Job) -> tuple[Matrix, Array, Callable[[], Array]]:
    """x, y, and a function that gives each column's importance. Sparse columns are scaled but not centred."""
    from sklearn.feature_selection import r_regression
    from sklearn.preprocessing import scale

    x, y = job.load()
    x = scale(x, with_mean=not sparse.issparse(x))
    if job.options["method"] == "correlation":
        targets = np.unique(y)[:, None] == y if job.family == "multinomial" else [y]
        return x, y, lambda: np.abs([r_regression(x, target) for target in targets]).max(axis=0)
    (lambda_,) = job.options.get("lambdas", [0])
    estimator = _make_regression(job, lambda_ / (y.std() if job.family == "gaussian" else 1), len(y))
    return x, y, lambda: np.abs(np.atleast_2d(estimator.fit(x, y).coef_)).max(axis=0)


def prepare_filter_and_fit(job: Job) -> Call:
    """scikit-learn ranks the columns by correlation or coefficient, and fits those that pass."""
    from threadpoolctl import ThreadpoolController

    x, y, compute_importances = _make_filter_problem(job)

    @ThreadpoolController().wrap(limits=job.settings.get("threads", job.threads))
    def call() -> object:
        importances = compute_importances()
        threshold = job.options.get("threshold") or np.sort(importances)[-job.options["size"]]
        return _make_regression(job, 0, len(y)).fit(_to_dense(x[:, importances >= threshold]), y)

    return call


def prepare_read_workload(job: Job) -> Call:
    """The fastest reader of the workload's file, given the schema, and the matrix that a peer needs."""
    import polars as pl
    from sklearn.datasets import load_svmlight_file

    if job.table.name == store.SPARSE_TABLE:
        return lambda: load_svmlight_file(job.table)[0].tocsc()
    with job.table.open(encoding="utf-8") as file:
        *columns, target, fold = file.readline().rstrip().split(",")
    kind = pl.Categorical if job.layout == "categories" else pl.Float64
    schema = dict.fromkeys(columns, kind) | {target: pl.Float64, fold: pl.Float64}
    if job.layout == "categories":
        return lambda: pl.read_csv(job.table, schema=schema).select(pl.all().to_physical()).to_numpy()
    return lambda: pl.read_csv(job.table, schema=schema).to_numpy()


def prepare_read_and_encode(job: Job) -> Call:
    """A real table, from its file to a matrix."""
    from .encoding import make_loader

    return make_loader(job.table, **job.settings)


def prepare_count_terms(job: Job) -> Call:
    """scikit-learn's CountVectorizer, keeping terms of two or more documents as sparsel does."""
    from sklearn.feature_extraction.text import CountVectorizer

    with job.table.open(encoding="utf-8", newline="") as file:
        documents = [record[store.TEXT_COLUMN] for record in csv.DictReader(file)]
    return lambda: CountVectorizer(ngram_range=(1, job.options["ngrams"]), min_df=2).fit_transform(documents)


PEERS = {
    peer.__name__.removeprefix("prepare_"): peer
    for peer in (
        prepare_elastic_net,
        prepare_ridge,
        prepare_adelie,
        prepare_adelie_stability,
        prepare_fastcan,
        prepare_sequential,
        prepare_abess,
        prepare_filter_and_fit,
        prepare_mllib,
        prepare_csv_to_model,
        prepare_read_workload,
        prepare_read_and_encode,
        prepare_count_terms,
    )
}


def _handle_job(job: Job) -> Response:
    if job.solver == "threshold":
        _, _, compute_importances = _make_filter_problem(job)
        size = job.options["size"]
        return {"threshold": float(np.sort(compute_importances())[-size - 1 :][:2].mean())}
    seconds = measure_best_time(job, PEERS[job.solver](job))
    return {"seconds": seconds, "losses": _compute_abess_losses(job) if job.solver == "abess" else {}}


if __name__ == "__main__":
    serve(_handle_job)

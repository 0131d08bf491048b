"""Checks sparsel's statistical guarantees on seeded data with a known model, and compares the methods.

    python benchmarks/simulation.py [--repeats N]

It prints Markdown tables. It exits 1 if stability selection exceeds its bound, if it or a filter favours noise
categories over noise numbers, or if the nested error deviates from the true one.
"""

import argparse
import sys
import warnings
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import sparsel
from numpy.typing import NDArray

Array = NDArray[np.float64]

SEED = 2024
Z_THRESHOLD = 3
"""A check fails only if its limit is exceeded by this many standard errors."""
NESTED_BIAS_ALLOWANCE = 0.1
"""The outer folds train on 90% of the rows, so the nested error may exceed the true one by this fraction."""

METHODS: dict[str, dict[str, Any]] = {
    "lasso": {},
    "lasso --choose min": {"choose": "min"},
    "lasso --relax": {"relax": True},
    "elastic-net": {"method": "elastic-net"},
    "ridge": {"method": "ridge"},
    "best-subset": {"method": "best-subset"},
    "forward": {"method": "forward"},
    "l0": {"method": "l0"},
    "correlation": {"method": "correlation"},
    "stability": {"method": "stability"},
}
MAX_EXACT_SEARCH_COLUMNS = 30
FORWARD_CV_OPTIONS: dict[str, Any] = {"method": "forward", "score": "cv-each", "max_size": 10}


@dataclass(frozen=True)
class Setting:
    """Gaussian columns with correlation rho^distance, of which some, evenly spaced, have coefficient 1."""

    name: str
    row_count: int
    column_count: int
    rho: float
    signal_to_noise: float
    true_count: int = 5

    @property
    def coefficients(self) -> Array:
        coefficients = np.zeros(self.column_count)
        coefficients[np.linspace(0, self.column_count, self.true_count, endpoint=False).astype(int)] = 1
        return coefficients

    def compute_variance(self, coefficients: Array) -> float:
        support = np.flatnonzero(coefficients)
        correlations = self.rho ** np.abs(support[:, None] - support)
        return float(coefficients[support] @ correlations @ coefficients[support])

    @property
    def noise_variance(self) -> float:
        """The variance of the noise, which is also the error of the true model."""
        return self.compute_variance(self.coefficients) / self.signal_to_noise if self.true_count else 1.0

    def draw_samples(self, repeats: int) -> Iterator[tuple[Array, Array]]:
        for repeat in range(repeats):
            rng = np.random.default_rng([SEED, repeat])
            x = np.asfortranarray(rng.standard_normal((self.row_count, self.column_count)))
            for column in range(1, self.column_count):
                x[:, column] = self.rho * x[:, column - 1] + np.sqrt(1 - self.rho**2) * x[:, column]
            yield (
                x,
                x @ self.coefficients + np.sqrt(self.noise_variance) * rng.standard_normal(self.row_count),
            )

    def evaluate_result(self, result: dict[str, Any]) -> tuple[int, int, float]:
        """The true and false selections of a result, and its exact error on new rows over the true model's."""
        fitted = np.zeros(self.column_count)
        for name, coefficient in result["coefficients"].items():
            fitted[int(name.removeprefix("x"))] = coefficient
        true_count = np.count_nonzero(fitted * self.coefficients)
        excess = self.compute_variance(fitted - self.coefficients) + result["intercept"] ** 2
        return int(true_count), len(result["selected"]) - int(true_count), 1 + excess / self.noise_variance


SETTINGS = [
    Setting("Few, independent", row_count=200, column_count=25, rho=0, signal_to_noise=2),
    Setting("Few, correlated", row_count=200, column_count=25, rho=0.8, signal_to_noise=2),
    Setting("Many, independent", row_count=150, column_count=500, rho=0, signal_to_noise=2),
    Setting("Many, correlated", row_count=150, column_count=500, rho=0.8, signal_to_noise=2),
    Setting("Many, weak signal", row_count=150, column_count=500, rho=0.5, signal_to_noise=0.4),
]
NOISE_SETTINGS = [
    Setting("Few, pure noise", row_count=200, column_count=25, rho=0, signal_to_noise=0, true_count=0),
    Setting("Many, pure noise", row_count=150, column_count=500, rho=0.5, signal_to_noise=0, true_count=0),
]


TRUE_NUMBERS = ["number_a", "number_b", "number_c"]
TRUE_CATEGORY = "category"
TRUE_LEVEL_COUNT = 20
NOISE_CATEGORIES = {
    f"noise_{kind}_{level_count}": (level_count, exponent)
    for level_count in (4, 12, 40, 80)
    for kind, exponent in (("balanced", 0), ("unbalanced", 1))
}
"""The level count and Zipf exponent of each."""
NOISE_NUMBERS = [f"noise_number_{index}" for index in range(len(NOISE_CATEGORIES))]

FILTERS: dict[str, dict[str, Any]] = {
    "correlation --size 8": {"method": "correlation", "size": 8},
    "correlation --threshold 0.05": {"method": "correlation", "threshold": 0.05},
    "ols --threshold 0.1": {"method": "ols", "threshold": 0.1},
    "ridge --lambda 0.3 --threshold 0.05": {"method": "ridge", "lambdas": [0.3], "threshold": 0.05},
}
"""Their settings are lenient enough to select some noise, so that its kinds can be compared."""
CATEGORY_METHODS = {name: options for name, options in METHODS.items() if name != "ridge"} | FILTERS


@dataclass(frozen=True)
class CategorySetting:
    """Independent numbers and categories. Each true feature adds `effect` standard deviations to the predictor."""

    family: str
    effect: float
    row_count: int = 600

    @property
    def name(self) -> str:
        return self.family.capitalize() + ("" if self.effect else ", pure noise")

    def draw_target(self, rng: np.random.Generator, predictor: Array) -> NDArray[Any]:
        match self.family:
            case "gaussian":
                return predictor + rng.standard_normal(self.row_count)
            case "binomial":
                return (predictor + rng.logistic(size=self.row_count) > 0).astype(int)
            case "poisson":
                return rng.poisson(np.exp(predictor))
            case _:
                utilities = np.outer(predictor, [-1, 0, 1]) + rng.gumbel(size=(self.row_count, 3))
                return np.asarray(utilities.argmax(axis=1))

    def draw_table(self, repeat: int) -> dict[str, NDArray[Any]]:
        rng = np.random.default_rng([SEED, repeat])
        table: dict[str, NDArray[Any]] = {
            name: rng.standard_normal(self.row_count) for name in TRUE_NUMBERS + NOISE_NUMBERS
        }
        for name, (level_count, exponent) in NOISE_CATEGORIES.items():
            weights = 1 / np.arange(1, level_count + 1) ** exponent
            table[name] = rng.choice(level_count, self.row_count, p=weights / weights.sum())
        table[TRUE_CATEGORY] = rng.integers(TRUE_LEVEL_COUNT, size=self.row_count)
        level_effects = np.linspace(-1, 1, TRUE_LEVEL_COUNT)
        predictor = (level_effects / level_effects.std())[table[TRUE_CATEGORY]]
        predictor += np.sum([table[name] for name in TRUE_NUMBERS], axis=0)
        return table | {"y": self.draw_target(rng, self.effect * predictor)}

    def run_selections(self, repeats: int, options: dict[str, Any]) -> list[dict[str, Any]]:
        options = options | {"family": self.family, "categorical": [TRUE_CATEGORY, *NOISE_CATEGORIES]}
        tables = map(self.draw_table, range(repeats))
        return [sparsel.select(table, target="y", **options).to_dict() for table in tables]


CATEGORY_EFFECTS = {"gaussian": 0.4, "binomial": 0.8, "poisson": 0.35, "multinomial": 0.6}
CATEGORY_SETTINGS = [CategorySetting(family, effect) for family, effect in CATEGORY_EFFECTS.items()]
CATEGORY_NOISE_SETTINGS = [CategorySetting(family, effect=0) for family in CATEGORY_EFFECTS]


def count_selected(selections: Iterable[dict[str, Any]], features: Collection[str]) -> Array:
    """How many of `features` each selection holds."""
    return np.array(
        [sum(name in features for name in selection["selected"]) for selection in selections], float
    )


def exceeds_significantly(values: Sequence[float] | Array, limit: float) -> bool:
    """Whether the mean of `values` is above `limit` by more than chance."""
    mean, error = compute_mean_and_error(values)
    return mean - Z_THRESHOLD * error > limit


def compute_mean_and_error(values: Sequence[float] | Array) -> tuple[float, float]:
    return float(np.mean(values)), float(np.std(values, ddof=1) / np.sqrt(len(values)))


def format_mean_and_error(values: Sequence[float] | Array) -> str:
    return "{:.2f} ± {:.2f}".format(*compute_mean_and_error(values))


def print_table(title: str, headings: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    print(f"\n{title}\n\n| {' | '.join(headings)} |\n|{'---|' * len(headings)}")
    for row in rows:
        print(f"| {' | '.join(row)} |", flush=True)


def run_selections(setting: Setting, repeats: int, options: dict[str, Any]) -> list[dict[str, Any]]:
    return [sparsel.select(x, y, **options).to_dict() for x, y in setting.draw_samples(repeats)]


def check_stability(repeats: int) -> bool:
    rows = []
    holds = True
    for setting in SETTINGS + NOISE_SETTINGS:
        selections = run_selections(setting, repeats, METHODS["stability"])
        false_counts = [setting.evaluate_result(result)[1] for result in selections]
        bound = selections[0]["false_selections"]
        holds &= bound <= 1 and not exceeds_significantly(false_counts, bound)
        rows.append([setting.name, f"{bound:.2f}", format_mean_and_error(false_counts)])
    print_table("Stability selection", ["Features", "Bound", "False selections"], rows)
    return holds


def check_stability_with_categories(repeats: int) -> bool:
    """Whether the bound holds, and noise categories are selected no more often than noise numbers."""
    rows = []
    holds = True
    for setting in CATEGORY_SETTINGS + CATEGORY_NOISE_SETTINGS:
        selections = setting.run_selections(repeats, METHODS["stability"])
        bound = selections[0]["false_selections"]
        true_features = [*TRUE_NUMBERS, TRUE_CATEGORY] if setting.effect else []
        false_counts = np.array([len(selection["selected"]) for selection in selections], float)
        false_counts -= count_selected(selections, true_features)
        number_frequencies, category_frequencies = (
            np.array(
                [np.mean([selection["frequencies"][name] for name in names]) for selection in selections]
            )
            for names in (NOISE_NUMBERS, NOISE_CATEGORIES)
        )
        holds &= bound <= 1 and not exceeds_significantly(false_counts, bound)
        holds &= not exceeds_significantly(category_frequencies - number_frequencies, 0)
        detection_rate = f"{count_selected(selections, [TRUE_CATEGORY]).mean():.0%}" if setting.effect else ""
        frequencies = [format_mean_and_error(number_frequencies), format_mean_and_error(category_frequencies)]
        rows.append(
            [setting.name, f"{bound:.2f}", format_mean_and_error(false_counts), *frequencies, detection_rate]
        )
    headings = ["Target", "Bound", "False selections", "Noise number", "Noise category", "True category"]
    print_table("Stability selection with categories; frequencies of noise features", headings, rows)
    return holds


def check_methods_with_categories(repeats: int) -> bool:
    """Tabulates the methods, and returns whether no filter favours noise categories over noise numbers."""
    rows = []
    holds = True
    for method, options in CATEGORY_METHODS.items():
        cells = []
        for setting in CATEGORY_SETTINGS[:2]:
            is_slow = setting.family != "gaussian" and method not in FILTERS
            if is_slow and method == "best-subset":
                cells.append("")
                continue
            selections = setting.run_selections(max(2, repeats // 4) if is_slow else repeats, options)
            kinds = (TRUE_NUMBERS, [TRUE_CATEGORY], NOISE_NUMBERS, NOISE_CATEGORIES)
            counts = [count_selected(selections, features) for features in kinds]
            *_, noise_number_counts, noise_category_counts = counts
            holds &= method not in FILTERS or not exceeds_significantly(
                noise_category_counts - noise_number_counts, 0
            )
            cells.append("{:.1f} + {:.1f} / {:.1f} + {:.1f}".format(*np.mean(counts, axis=1)))
        rows.append([f"`{method}`", *cells])
    title = "True numbers (of 3) + true categories (of 1) / noise numbers + noise categories (of 8 each)"
    print_table(title, ["Method", *(setting.name for setting in CATEGORY_SETTINGS[:2])], rows)
    return holds


def check_nesting(repeats: int) -> bool:
    rows = []
    holds = True
    for setting in SETTINGS + NOISE_SETTINGS:
        selections = run_selections(setting, repeats, FORWARD_CV_OPTIONS | {"nested": True})
        true_errors = np.array([setting.evaluate_result(result)[2] for result in selections])
        search_errors = np.array([result["error"] for result in selections]) / setting.noise_variance
        nested_errors = np.array([result["nested_error"] for result in selections]) / setting.noise_variance
        bias, error = compute_mean_and_error(nested_errors - true_errors)
        holds &= (
            -Z_THRESHOLD * error
            <= bias
            <= Z_THRESHOLD * error + NESTED_BIAS_ALLOWANCE * float(true_errors.mean())
        )
        rows.append(
            [
                setting.name,
                format_mean_and_error(true_errors),
                format_mean_and_error(nested_errors),
                format_mean_and_error(search_errors),
            ]
        )
    headings = ["Features", "True error", "Nested error", "Searched error"]
    print_table("Forward search under cv-each; errors are relative to the true model's", headings, rows)
    return holds


def tabulate_methods(repeats: int) -> None:
    def format_cell(setting: Setting, method: str) -> str:
        if method == "best-subset" and setting.column_count > MAX_EXACT_SEARCH_COLUMNS:
            return ""
        evaluations = [
            setting.evaluate_result(result) for result in run_selections(setting, repeats, METHODS[method])
        ]
        return "{:.1f} / {:.1f} / {:.2f}".format(*np.mean(evaluations, axis=0))

    rows = ([f"`{method}`", *(format_cell(setting, method) for setting in SETTINGS)] for method in METHODS)
    title = "True selections (of 5) / false selections / error relative to the true model's"
    print_table(title, ["Method", *(setting.name for setting in SETTINGS)], rows)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--repeats", type=int, default=40, help="samples for each setting; at least 2")
    repeats = parser.parse_args().repeats
    if repeats < 2:
        parser.error("--repeats must be at least 2")
    # Unpenalised fits of rare levels warn of separation.
    warnings.simplefilter("ignore", sparsel.SparselWarning)
    checks = {
        "the stability bound": check_stability(repeats),
        "stability selection with categories": check_stability_with_categories(repeats),
        "the filters with categories": check_methods_with_categories(repeats),
        "the nested error": check_nesting(repeats),
    }
    tabulate_methods(repeats)
    failed_checks = [name for name, holds in checks.items() if not holds]
    print(f"\nFailed: {', '.join(failed_checks)}" if failed_checks else "\nEvery check passed.")
    return 1 if failed_checks else 0


if __name__ == "__main__":
    sys.exit(main())

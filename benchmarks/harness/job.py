"""One measurement: the request to a worker process, and the timing loop."""

import json
import signal
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import numpy as np

from . import store
from .store import Array, Matrix

Layout = Literal["columns", "rows", "float32", "pandas", "polars", "categories", "csv", "spark", "text"]
"""The representation in which a solver receives the workload."""

FOLD_SEED = 0

# A call is repeated for `repeat_seconds` or MAX_RUNS runs, and the minimum time is reported. The first call
# also loads code, so there is a second unless it took FIRST_RUN_BUDGET_FACTOR × `repeat_seconds`.
# peers.R and the time_select example do the same.
MAX_RUNS = 50
FIRST_RUN_BUDGET_FACTOR = 3

RESPONSE_PREFIX = "response: "
"""Marks the worker's response on standard output, since peers print there too."""

Response = dict[str, Any]


@dataclass(frozen=True)
class Job:
    """Sent to a worker as a line of JSON on standard input."""

    solver: str
    settings: dict[str, Any]
    """Arguments for the peer's own function."""
    options: dict[str, Any]
    """What to fit, as arguments of `sparsel.select`; peers translate them."""
    layout: Layout
    folds: list[int] | None
    threads: int
    workload: str
    output: str
    """A directory for output that is too large for the response."""
    repeat_seconds: float = field(default=1.5, repr=False)
    timeout_seconds: float | None = field(default=None, repr=False)
    """A call that takes longer is terminated."""

    def load(self) -> tuple[Matrix, Array]:
        """The workload, in the memory order and precision of the job's layout."""
        x, y = store.load(Path(self.workload))
        if self.layout == "rows":
            x = np.ascontiguousarray(x)
        elif self.layout == "float32":
            x = x.astype(np.float32)
        return x, y

    @property
    def table(self) -> Path:
        """The workload's text file."""
        return store.find_table(Path(self.workload))

    @property
    def family(self) -> str:
        """The family, by the name that sparsel and glmnet share."""
        return str(self.options.get("family", "gaussian"))

    @property
    def l1_ratio(self) -> float:
        """The elastic-net mix: 1 for the lasso, 0 for ridge."""
        return float(self.options.get("l1_ratio", self.options["method"] != "ridge"))


def assign_folds(row_count: int, fold_count: int) -> list[int]:
    """Fold labels from 1. They are the folds that adelie draws from FOLD_SEED, as it accepts no labels."""
    labels = np.empty(row_count, dtype=int)
    order = np.random.RandomState(FOLD_SEED).permutation(row_count)
    for label, row_indices in enumerate(np.array_split(order, fold_count), start=1):
        labels[row_indices] = label
    return [int(label) for label in labels]


def serve(handle_job: Callable[[Job], Response]) -> None:
    """Responds to each job on standard input."""
    for line in sys.stdin:
        print(f"\n{RESPONSE_PREFIX}{json.dumps(handle_job(Job(**json.loads(line))))}", flush=True)


def time_call(job: Job, call: Callable[[], object]) -> float:
    """The wall time of one call. At `timeout_seconds`, SIGALRM ends the process, even inside compiled code."""
    signal.setitimer(signal.ITIMER_REAL, job.timeout_seconds or 0)
    start = time.perf_counter()
    call()
    seconds = time.perf_counter() - start
    signal.setitimer(signal.ITIMER_REAL, 0)
    return seconds


def repeat_timing(job: Job, run: Callable[[], float], first_seconds: float | None = None) -> float:
    """The minimum of the times that `run` returns, counting `first_seconds` as the first run."""
    times = [run() if first_seconds is None else first_seconds]
    if times[0] < FIRST_RUN_BUDGET_FACTOR * job.repeat_seconds:
        times.append(run())
    while sum(times) < job.repeat_seconds and len(times) < MAX_RUNS:
        times.append(run())
    return min(times)


def measure_best_time(job: Job, call: Callable[[], object], first_seconds: float | None = None) -> float:
    """The best wall time of repeated calls."""
    return repeat_timing(job, lambda: time_call(job, call), first_seconds)

"""Times sparsel and its peers on one benchmark, and verifies sparsel's result."""

import os
import subprocess
import tempfile
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from . import store, verify
from .job import Job, Response, assign_folds
from .suite import Benchmark
from .workspace import RELEASE_DIRECTORY, Workspace

PENALIZED = ("lasso", "ridge", "elastic-net")

TIMED_OUT = "abandoned at the time cap"

MIN_BYTES_FOR_MEMORY_CHECK = 16_000_000
"""Below this many bytes, code pages and thread stacks outweigh the data, so memory isn't checked."""

SPARK_REPEAT_SECONDS = 20
"""A first call also starts workers and compiles, so a second call needs a larger time budget."""


@dataclass
class Measurement:
    """The results of one benchmark."""

    benchmark: Benchmark
    peers: dict[str, float] = field(default_factory=dict)
    timed_out_peers: set[str] = field(default_factory=set)
    """The peers that timed out, whose times are lower bounds."""
    peer_losses: dict[int, float] = field(default_factory=dict)
    """The peers' minimum deviance, by model size."""
    seconds: float | None = None
    violation: float | None = None
    loss_ratio: float | None = None
    lambdas: list[float] = field(default_factory=list)
    train_errors: list[float] = field(default_factory=list)
    input_bytes: int | None = None
    extra_bytes: int | None = None
    allowed_bytes: int | None = None
    failures: list[str] = field(default_factory=list)
    """Unmet targets other than time."""

    @property
    def ratio(self) -> float | None:
        """The fastest peer's time divided by sparsel's."""
        return min(self.peers.values()) / self.seconds if self.peers and self.seconds else None

    @property
    def unmet_targets(self) -> list[str]:
        """All unmet targets, including time."""
        exceeds_time_limit = self.seconds and self.benchmark.seconds and self.seconds > self.benchmark.seconds
        is_below_ratio = self.ratio and self.benchmark.ratio and self.ratio < self.benchmark.ratio
        return (["time"] if exceeds_time_limit or is_below_ratio else []) + self.failures


def prepare_job(workspace: Workspace, benchmark: Benchmark) -> Job:
    """Creates the environments and workload of `benchmark`, and returns the job that all solvers share."""
    for peer in benchmark.peers:
        workspace.ensure_worker_command(peer.environment)
    directory = workspace.ensure_workload(benchmark.workload)
    thread_count = os.cpu_count() or 1
    job = Job("", {}, benchmark.options, benchmark.layout, None, thread_count, str(directory), output="")
    if benchmark.layout == "spark":
        job = replace(job, repeat_seconds=SPARK_REPEAT_SECONDS)
    if benchmark.passing_count:
        threshold_option = _find_threshold(workspace, job, benchmark.passing_count)
        job = replace(job, options=benchmark.options | threshold_option)
    elif benchmark.options.get("method") in PENALIZED:
        lambdas = _make_lambda_grid(workspace, job)[:: benchmark.grid_step]
        job = replace(job, options=benchmark.options | {"lambdas": lambdas})
    if benchmark.folds:
        job = replace(job, folds=assign_folds(store.read_shape(directory)[0], benchmark.folds))
    return job


def _find_threshold(workspace: Workspace, job: Job, passing_count: int) -> dict[str, Any]:
    """A threshold that `passing_count` of scikit-learn's coefficients exceed; a constant for categories."""
    if job.layout == "categories":
        return {"threshold": 0.1}
    request = replace(job, solver="threshold", options=job.options | {"size": passing_count})
    return workspace.run_cached("python", request, reuse=True)


def _make_lambda_grid(workspace: Workspace, job: Job) -> list[float]:
    """glmnet's default λ grid. It has no group penalty, so the grid for categories is computed here."""
    if job.layout == "categories":
        codes, y = job.load()
        design = verify.Design.from_categorical(codes)
        lambda_max = design.compute_lambda_max(y, job.family) / max(job.l1_ratio, 1e-3)
        return [float(value) for value in lambda_max * np.geomspace(1, 0.01 if job.l1_ratio else 1e-4, 100)]
    options = {"method": job.options["method"], "family": job.family, "l1_ratio": job.l1_ratio}
    request = replace(job, solver="grid", options=options, layout="columns")
    return list(workspace.run_cached("r", request, reuse=True)["lambdas"])


def time_peers(
    workspace: Workspace, job: Job, measurement: Measurement, *, reuse: bool, with_sparsel: bool
) -> None:
    """Times each peer of the benchmark. Where the peer is sparsel itself, the cache is not used."""
    for peer in measurement.benchmark.peers:
        is_sparsel = peer.environment == "sparsel"
        if is_sparsel and not with_sparsel:
            continue
        request = replace(job, solver=peer.function, settings=peer.settings, layout=peer.layout or job.layout)
        try:
            response = workspace.run_cached(peer.environment, request, reuse=reuse and not is_sparsel)
        except subprocess.CalledProcessError:
            measurement.failures.append(f"{peer.label} failed")
            continue
        measurement.peers[peer.label] = response["seconds"]
        if response.get("capped"):
            measurement.timed_out_peers.add(peer.label)
        # leaps also reports nested models beyond the largest size that was searched.
        for size, loss in response.get("losses", {}).items():
            if int(size) <= job.options.get("max_size", np.inf):
                measurement.peer_losses[int(size)] = min(loss, measurement.peer_losses.get(int(size), np.inf))


def time_sparsel(workspace: Workspace, job: Job, measurement: Measurement, *, check: bool) -> None:
    """Times `job.solver`, or else the entry point for `job.layout`, and checks the response."""
    solver_by_layout = {"csv": "command", "spark": "on_spark", "text": "count_terms"}
    solver = job.solver or solver_by_layout.get(job.layout, "select")
    settings = {"binary": str(workspace.command), "examples": str(RELEASE_DIRECTORY / "examples")}
    with tempfile.TemporaryDirectory() as output:
        job = replace(job, solver=solver, settings=settings, output=output)
        try:
            response = workspace.run("sparsel", job)
        except subprocess.CalledProcessError:
            measurement.failures.append("sparsel failed")
            return
        measurement.seconds = response["seconds"]
        if response.get("capped"):
            measurement.failures.append(TIMED_OUT)
            return
        measurement.lambdas = response.get("lambdas", [])
        measurement.train_errors = response.get("train_errors", [])
        requires_certificate = (
            job.options.get("method") in (*PENALIZED, "best-subset")
            and not measurement.benchmark.passing_count
        )
        if requires_certificate and not response["certified"]:
            measurement.failures.append("not certified")
        measurement.input_bytes = response.get("input_bytes")
        measurement.extra_bytes = response.get("extra_bytes")
        has_target = measurement.benchmark.ratio or measurement.benchmark.seconds
        if measurement.extra_bytes is not None and has_target:
            _check_memory(job, response, measurement)
        if check and solver == "select":
            _check_path(job, response, measurement)


def _check_memory(job: Job, response: Response, measurement: Measurement) -> None:
    """Checks that memory beyond the input is at most half the input, plus the moments and the result."""
    benchmark = measurement.benchmark
    if benchmark.peak_bytes:
        measurement.extra_bytes = response["peak_bytes"]
        measurement.allowed_bytes = benchmark.peak_bytes
        if response["peak_bytes"] > benchmark.peak_bytes:
            measurement.failures.append("memory")
        return
    row_count, column_count = store.read_shape(Path(job.workload))
    moments_bytes = 8 * column_count**2 * (1 + (benchmark.folds or 0)) if column_count <= row_count else 0
    allowed_bytes = response["input_bytes"] // 2 + moments_bytes + response["result_bytes"]
    if response["input_bytes"] >= MIN_BYTES_FOR_MEMORY_CHECK:
        measurement.allowed_bytes = allowed_bytes
        if response["extra_bytes"] > allowed_bytes:
            measurement.failures.append("memory")


def _check_path(job: Job, response: Response, measurement: Measurement) -> None:
    # The optimality conditions don't describe the unpenalised fits of a relaxed path or a filter.
    has_kkt_conditions = "lambdas" in job.options and not job.options.keys() & {"relax", "threshold"}
    if not (has_kkt_conditions or measurement.peer_losses):
        return
    x, y = job.load()
    design = (
        verify.Design.from_categorical(x) if job.layout == "categories" else verify.Design.from_numeric(x)
    )
    coefficients = sparse.load_npz(Path(job.output) / "coefficients.npz")
    path = verify.FittedPath.from_arrays(np.array(response["intercepts"]), coefficients)
    if measurement.peer_losses:
        measurement.loss_ratio = verify.compute_max_loss_ratio(
            design, y, job.family, path, measurement.peer_losses
        )
        if not measurement.loss_ratio <= 1 + verify.LOSS_TOLERANCE:
            measurement.failures.append("loss")
        return
    lambdas = np.array(job.options["lambdas"])
    if len(response["lambdas"]) != len(lambdas) or not np.allclose(response["lambdas"], lambdas, 1e-12, 0):
        measurement.failures.append("grid not solved in full")
        return
    measurement.violation = verify.compute_max_kkt_violation(
        design, y, job.family, job.l1_ratio, lambdas, path
    )
    if not measurement.violation <= verify.KKT_TOLERANCE:
        measurement.failures.append("KKT")

"""Measures the survey's cases, as records for a CSV file."""

import csv
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from . import measure, store
from .job import Job
from .measure import Measurement
from .suite import Benchmark
from .workloads import RealTable
from .workspace import Workspace

INTERFACES = {"python": "select", "rust": "in_rust", "command": "command"}
"""Each interface's entry point in sparsel_worker.py."""

SPARSEL_REPEAT_SECONDS = 0.03
SPARSEL_TIMEOUT_SECONDS = 5
PEER_REPEAT_SECONDS = 0.1
PEER_TIMEOUT_SECONDS = 1.5
TABLE_TIMEOUT_SECONDS = 8

AGREEMENT_TOLERANCE = 1e-6
"""The fraction of the largest training error by which the interfaces' paths may differ."""

FIELDS = ["case", "interface", "seconds", "peer", "peer_seconds", "reading_seconds", "ratio", "peer_capped"]
FIELDS += ["kkt", "loss_ratio", "faults", "input_bytes", "extra_bytes", "rows", "columns", "workload"]

Record = dict[str, Any]


def load_records(file: Path) -> list[Record]:
    """The records of an earlier run, as text."""
    with file.open(encoding="utf-8", newline="") as lines:
        return list(csv.DictReader(lines))


def save_records(file: Path, records: list[Record]) -> None:
    """Writes the records."""
    with file.open("w", encoding="utf-8", newline="") as lines:
        writer = csv.DictWriter(lines, FIELDS, lineterminator="\n")
        writer.writeheader()
        writer.writerows(records)


def _is_growth(benchmark: Benchmark) -> bool:
    """Only these get a process of their own, in which memory can be measured."""
    return benchmark.name.startswith("growth/")


def _make_record(job: Job, interface: str, measurement: Measurement, reading_seconds: float = 0) -> Record:
    peer = min(measurement.peers, key=measurement.peers.__getitem__, default=None)
    workload = measurement.benchmark.workload
    values = [
        measurement.benchmark.name,
        interface,
        measurement.seconds,
        peer,
        peer and measurement.peers[peer],
        reading_seconds or None,
        peer and measurement.seconds and (measurement.peers[peer] + reading_seconds) / measurement.seconds,
        "yes" if peer in measurement.timed_out_peers else None,
        measurement.violation,
        measurement.loss_ratio,
        ", ".join(measurement.failures),
        *(
            (measurement.input_bytes, measurement.extra_bytes)
            if _is_growth(measurement.benchmark)
            else (None, None)
        ),
        *store.read_shape(Path(job.workload)),
        workload.path.name if isinstance(workload, RealTable) else workload,
    ]
    cells = (
        f"{value:.6g}" if isinstance(value, float) else "" if value is None else str(value)
        for value in values
    )
    return dict(zip(FIELDS, cells, strict=True))


def _errors_agree(first: list[float], second: list[float]) -> bool:
    return len(first) == len(second) and np.allclose(first, second, 0, AGREEMENT_TOLERANCE * max(first))


def _time_peer_reading(
    workspace: Workspace, job: Job, solver: str, roles: dict[str, Any], reuse: bool
) -> float:
    """Returns the time that a peer needs to load the matrix from the file."""
    request = replace(job, solver=solver, settings=roles, options={}, folds=None)
    return float(workspace.run_cached("python", request, reuse=reuse)["seconds"])


def _measure_table(
    workspace: Workspace, benchmark: Benchmark, job: Job, roles: dict[str, Any], reuse: bool
) -> Record:
    """The command chooses its grid, and the peers get the same one in proportion to their own largest λ."""
    measurement = Measurement(benchmark)
    sparsel_job = replace(
        job, solver="command", options={"method": "lasso"} | roles, repeat_seconds=PEER_REPEAT_SECONDS
    )
    measure.time_sparsel(workspace, sparsel_job, measurement, check=False)
    if not measurement.seconds:
        return _make_record(job, "command", measurement)
    # Rounded, so that a change in the last digits doesn't invalidate the cached response.
    grid = [
        float(f"{value / measurement.lambdas[0] * job.options['lambdas'][0]:.4g}")
        for value in measurement.lambdas
    ]
    peer_job = replace(job, repeat_seconds=PEER_REPEAT_SECONDS, timeout_seconds=TABLE_TIMEOUT_SECONDS)
    grid_job = replace(peer_job, options=job.options | {"lambdas": grid})
    measure.time_peers(workspace, grid_job, measurement, reuse=reuse, with_sparsel=False)
    return _make_record(
        job, "command", measurement, _time_peer_reading(workspace, peer_job, "read_and_encode", roles, reuse)
    )


def measure_case(
    workspace: Workspace, benchmark: Benchmark, job: Job, interfaces: list[str], *, reuse: bool, check: bool
) -> Iterator[Record]:
    """A record for each interface that the case has. The peers are timed once for all of them."""
    if isinstance(benchmark.workload, RealTable):
        yield _measure_table(workspace, benchmark, job, benchmark.workload.roles, reuse)
        return
    if _is_growth(benchmark):
        workspace.stop_workers()
        interfaces = ["python"]
        check = False

    peer_job = replace(job, repeat_seconds=PEER_REPEAT_SECONDS, timeout_seconds=PEER_TIMEOUT_SECONDS)
    peer_measurement = Measurement(benchmark)
    measure.time_peers(workspace, peer_job, peer_measurement, reuse=reuse, with_sparsel=False)
    reference_errors: list[float] = []
    for interface in interfaces:
        measurement = replace(peer_measurement, failures=list(peer_measurement.failures))
        # A timeout ends the worker, which would leave another interface's program running.
        timeout_seconds = SPARSEL_TIMEOUT_SECONDS if interface == "python" else None
        # A new process starts with cold caches, so the command gets the same time budget as a peer.
        seconds = PEER_REPEAT_SECONDS if interface == "command" else SPARSEL_REPEAT_SECONDS
        sparsel_job = replace(
            job, solver=INTERFACES[interface], repeat_seconds=seconds, timeout_seconds=timeout_seconds
        )
        measure.time_sparsel(workspace, sparsel_job, measurement, check=check)
        if measure.TIMED_OUT in measurement.failures:
            yield _make_record(job, interface, measurement)
            return
        reference_errors = reference_errors or measurement.train_errors
        if measurement.seconds and not _errors_agree(reference_errors, measurement.train_errors):
            measurement.failures.append("interfaces disagree")
        includes_reading = interface == "command" and benchmark.peers
        reading_seconds = (
            _time_peer_reading(workspace, peer_job, "read_workload", {}, reuse) if includes_reading else 0
        )
        yield _make_record(job, interface, measurement, reading_seconds)

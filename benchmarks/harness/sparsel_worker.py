"""sparsel's worker. It runs in the interpreter under test, and saves the path for verification."""

import json
import re
import resource
import subprocess
import sys
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from . import spark, store
from .job import Job, Response, measure_best_time, repeat_timing, serve, time_call
from .store import Array, Matrix

PROC_DIRECTORY = Path("/proc/self")
"""Memory is measured only on Linux."""


def _read_memory_bytes(field: str) -> int:
    status = dict(line.split(":", 1) for line in (PROC_DIRECTORY / "status").read_text().splitlines())
    return int(status[field].split()[0]) * 1024


def _reset_peak_memory() -> int:
    """Resets the peak to the current resident set size, and returns that size."""
    (PROC_DIRECTORY / "clear_refs").write_text("5")
    return _read_memory_bytes("VmRSS")


def _make_frame(job: Job, x: Array, y: Array) -> Any:
    columns: dict[str, Any] = {f"x{index}": column.copy() for index, column in enumerate(x.T)}
    if job.layout == "polars":
        import polars as pl

        return pl.DataFrame(columns | {"y": y})
    import pandas as pd

    if job.layout == "categories":
        columns = {name: pd.Categorical(store.decode_labels(codes)) for name, codes in columns.items()}
    return pd.DataFrame(columns | {"y": y})


def _count_bytes(x: Matrix) -> int:
    return int(x.data.nbytes + x.indices.nbytes + x.indptr.nbytes if sparse.issparse(x) else x.nbytes)


def _summarize_result(result: dict[str, Any]) -> Response:
    """Extracts the fields to verify from a result's JSON, which all interfaces share."""
    path = result["path"]
    return {
        "certified": result["certified"],
        "lambdas": [point["lambda"] for point in path if "lambda" in point],
        "train_errors": [point["train_error"] for point in path],
    }


def time_python(job: Job) -> Response:
    """`sparsel.select` on data in memory."""
    import sparsel

    x, y = job.load()
    options = job.options | {"threads": job.threads}
    if job.folds:
        options["folds"] = np.array(job.folds)
    data: tuple[Any, ...] = (x, y)
    if job.layout in ("pandas", "polars", "categories"):
        data = (_make_frame(job, x, y),)
        options["target"] = "y"

    results: list[Any] = []
    baseline_bytes = _reset_peak_memory() if sys.platform == "linux" else None
    first_seconds = time_call(job, lambda: results.append(sparsel.select(*data, **options)))
    extra_bytes = None if baseline_bytes is None else _read_memory_bytes("VmHWM") - baseline_bytes
    seconds = measure_best_time(job, lambda: sparsel.select(*data, **options), first_seconds)

    path = results[0].path
    coefficients = sparse.csr_matrix(path.coefficients)
    sparse.save_npz(Path(job.output) / "coefficients.npz", coefficients, compressed=False)
    return _summarize_result(results[0].to_dict()) | {
        "seconds": seconds,
        "intercepts": np.asarray(path.intercepts).tolist(),
        "extra_bytes": extra_bytes,
        "input_bytes": _count_bytes(x),
        "result_bytes": _count_bytes(coefficients),
    }


def time_rust(job: Job) -> Response:
    """The `time_select` example, which times the crate on data in memory."""
    program = Path(job.settings["examples"]) / "time_select"
    response = json.loads(subprocess.check_output(program, input=json.dumps(asdict(job)), text=True))
    return _summarize_result(response["result"]) | {"seconds": response["seconds"]}


def _to_command_flags(options: dict[str, Any]) -> list[str]:
    """Arguments of `sparsel.select` as the command takes them."""
    flags = []
    for name, value in options.items():
        flags.append("--" + name.replace("lambdas", "lambda").replace("_", "-"))
        if value is not True:
            flags.append(",".join(map(str, np.atleast_1d(value))))
    return flags


def time_command(job: Job) -> Response:
    """`sparsel select` on a file, from the start of the process to its end."""
    options = job.options | {"threads": job.threads, "json": True}
    if "target" not in options:
        target, fold = ("target", "qid") if job.table.name == store.SPARSE_TABLE else ("y", "fold")
        options |= {"target": target, "fold_column" if job.folds else "ignore": fold}
    arguments = [job.settings["binary"], "select", job.table, *_to_command_flags(options)]
    runs = []
    seconds = measure_best_time(
        job, lambda: runs.append(subprocess.run(arguments, capture_output=True, check=False))
    )
    if runs[0].returncode:
        sys.exit(runs[0].stderr.decode())
    row_count, column_count = store.read_shape(Path(job.workload))
    input_bytes = 8 * row_count * column_count
    peak_bytes = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024
    return _summarize_result(json.loads(runs[0].stdout)) | {
        "seconds": seconds,
        "extra_bytes": max(peak_bytes - input_bytes, 0) if sys.platform == "linux" else None,
        "peak_bytes": peak_bytes,
        "input_bytes": input_bytes,
        "result_bytes": len(runs[0].stdout),
    }


def time_spark(job: Job) -> Response:
    """`sparsel.spark.select` on a cached frame."""
    call = spark.prepare_sparsel(job)
    results = []
    seconds = measure_best_time(job, lambda: results.append(call()))
    return {"seconds": seconds, "certified": results[0].certified}


def time_count_terms(job: Job) -> Response:
    """The `count_terms` example, which times its counting separately from reading the file."""
    program = Path(job.settings["examples"]) / "count_terms"
    arguments = [program, job.table, store.TEXT_COLUMN, str(job.options["ngrams"])]

    def run() -> float:
        return float(re.findall(r"\d+\.\d+", subprocess.check_output(arguments, text=True))[0])

    return {"seconds": repeat_timing(job, run)}


ENTRY_POINTS = {
    "select": time_python,
    "in_rust": time_rust,
    "command": time_command,
    "on_spark": time_spark,
    "count_terms": time_count_terms,
}

if __name__ == "__main__":
    serve(lambda job: ENTRY_POINTS[job.solver](job))

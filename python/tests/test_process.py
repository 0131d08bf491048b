"""Process-level behaviour: imports, signals, threads and forks."""

import multiprocessing
import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import sparsel


def run_long_search(**options):
    """An exact search that would run for hours."""
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(400, 200)), rng.normal(size=400)
    return sparsel.select(x, y, method="best-subset", score="fit", size=60, time_limit=10_000, **options)


def test_import_and_fit_load_no_optional_library():
    program = """
import sys, sparsel
assert "numpy" not in sys.modules
sparsel.select([[1.0], [2.0], [4.0], [5.0]], [1, 2, 3, 5], method="ols").path
assert not {"sklearn", "pandas", "polars", "pyarrow", "pyspark"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", program], check=True)


def test_pandas_works_without_pyarrow():
    program = """
import sys
sys.modules["pyarrow"] = None
import pandas, sparsel
frame = pandas.DataFrame({"a": list("xxxyyy"), "y": [1, 2, 3, 7, 8, 9]})
assert sparsel.select(frame, target="y", method="ols").selected == ["a"]
"""
    subprocess.run([sys.executable, "-c", program], check=True)


@pytest.mark.skipif(sys.platform == "win32", reason="needs an interval timer")
def test_sigint_cancels_fit(xy):
    previous_handler = signal.signal(signal.SIGALRM, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            signal.setitimer(signal.ITIMER_REAL, 0.3)
            run_long_search()
    finally:
        signal.signal(signal.SIGALRM, previous_handler)
    assert sparsel.select(*xy).certified


def test_long_fit_reports_progress():
    def raise_on_first_stage(stage, completed_steps, total_steps):
        if stage:
            raise TimeoutError(f"{completed_steps} of {total_steps}")

    with pytest.raises(TimeoutError, match=r"\d+ of \d+"):
        run_long_search(progress=raise_on_first_stage)


def select_features(xy):
    return sparsel.select(*xy).selected


@pytest.mark.skipif(sys.platform != "linux", reason="needs fork")
def test_fit_in_forked_child(xy):
    expected = select_features(xy)
    with multiprocessing.get_context("fork").Pool(2) as pool:
        assert pool.map_async(select_features, [xy] * 4).get(timeout=120) == [expected] * 4


def test_concurrent_fits_in_threads(xy):
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(select_features, [xy] * 8)) == [select_features(xy)] * 8


def test_score_callback_is_reentrant(xy):
    def score(names):
        return sparsel.select(*xy, method="ols", features=names).error if names else np.inf

    assert sorted(sparsel.select(*xy, method="forward", size=2, score=score).selected) == ["x1", "x4"]


def test_command_exit_status():
    process = subprocess.run(
        [sys.executable, "-m", "sparsel", "select", "absent.csv", "-t", "y"], capture_output=True, check=False
    )
    assert (process.returncode, b"absent.csv" in process.stderr) == (2, True)


@pytest.mark.skipif(sys.platform == "win32", reason="needs a named pipe")
def test_sigint_cancels_file_read(tmp_path):
    path = tmp_path / "endless.csv"
    os.mkfifo(path)

    def write_until_pipe_closes():
        rows = (b"1,2" + b" " * 1000 + b"\n") * 1000
        with path.open("wb", buffering=0) as pipe:
            pipe.write(b"x,y\n" + rows)
            os.kill(os.getpid(), signal.SIGINT)
            try:
                for _ in range(1000):
                    pipe.write(rows)
                    time.sleep(0.005)
            except BrokenPipeError:
                return True
        return False

    with ThreadPoolExecutor() as pool:
        writer = pool.submit(write_until_pipe_closes)
        with pytest.raises(KeyboardInterrupt):
            sparsel.select(path, target="y")
        assert writer.result()

"""The work directory: environments, workloads, workers and cached responses, each created on first use."""

import hashlib
import json
import os
import shutil
import signal
import subprocess
import sys
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from .job import RESPONSE_PREFIX, Job, Response
from .suite import Environment
from .workloads import SEED, Workload

HARNESS_DIRECTORY = Path(__file__).resolve().parent
CHECKOUT = HARNESS_DIRECTORY.parents[1]
R_PACKAGES = ["r-base>=4.4", "r-glmnet>=5", "r-leaps", "r-mass", "r-nnet", "r-doparallel", "r-jsonlite"]
ADELIE_PACKAGES = ["adelie", "numpy<2"]
RELEASE_DIRECTORY = CHECKOUT / os.environ.get("CARGO_TARGET_DIR", "target") / "release"


def log_status(message: str) -> None:
    """Prints `message` to standard error."""
    print(message, file=sys.stderr, flush=True)


def _hash_repr(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()[:12]


def _run_command(*arguments: str | Path, **settings: Any) -> None:
    subprocess.run(arguments, check=True, stdout=sys.stderr, **settings)


def _create_once(directory: Path, description: str, create: Callable[[Path], None]) -> Path:
    """Calls `create` unless an earlier run completed `directory`."""
    if not (directory / "complete").exists():
        log_status(f"making {description}")
        create(directory)
        (directory / "complete").touch()
    return directory


def _install_r(directory: Path) -> None:
    if not shutil.which("micromamba"):
        sys.exit("error: the R peers are installed with micromamba; install it and put it on PATH")
    _run_command(
        "micromamba", "create", "--yes", "--quiet", "-p", directory, "-c", "conda-forge", *R_PACKAGES
    )


def _install_adelie(directory: Path) -> None:
    _run_command(sys.executable, "-m", "venv", directory)
    _run_command(directory / "bin/pip", "install", "--quiet", *ADELIE_PACKAGES)


@dataclass(frozen=True)
class Workspace:
    """The work directory, and the sparsel under test. Several checkouts may share one directory."""

    root: Path
    python: Path | None
    """An interpreter that has sparsel, in place of a build of the checkout."""
    binary: Path | None
    _workers: dict[Environment, subprocess.Popen[str]] = field(default_factory=dict)

    @property
    def _build_directory(self) -> Path:
        return self.root / "builds" / _hash_repr(CHECKOUT)

    @property
    def command(self) -> Path:
        """The `sparsel` command under test."""
        return self.binary or (self.python.parent if self.python else RELEASE_DIRECTORY) / "sparsel"

    def build_package(self) -> None:
        """Builds the checkout's wheel and unpacks it into its own directory."""
        log_status("building sparsel")
        tools = Path(sys.executable).parent
        options = [
            "--quiet",
            "--upgrade",
            "--no-deps",
            "--no-build-isolation",
            "--target",
            str(self._build_directory),
        ]
        environment_variables = os.environ | {"PATH": f"{tools}{os.pathsep}{os.environ['PATH']}"}
        _run_command(tools / "pip", "install", *options, CHECKOUT, env=environment_variables)

    def build_programs(self) -> None:
        """Builds the examples that time the crate, and the command unless one was given."""
        log_status("building the Rust programs")
        targets = ["--examples"] if self.binary or self.python else ["--examples", "--bins"]
        _run_command("cargo", "build", "--quiet", "--release", *targets, cwd=CHECKOUT)

    def get_workload_directory(self, workload: Workload) -> Path:
        """Returns the cache directory of `workload`."""
        return self.root / "workloads" / _hash_repr(workload)

    def ensure_workload(self, workload: Workload) -> Path:
        """Generates `workload` if necessary, and returns its directory."""

        def create(directory: Path) -> None:
            directory.mkdir(parents=True, exist_ok=True)
            workload.write(directory, np.random.default_rng(SEED))

        return _create_once(self.get_workload_directory(workload), repr(workload), create)

    def ensure_worker_command(self, environment: Environment) -> list[str | Path]:
        """Installs `environment` if necessary, and returns the command that starts its worker."""
        match environment:
            case "r":
                directory = _create_once(self.root / "r", "the R environment", _install_r)
                return [directory / "bin/Rscript", "--vanilla", HARNESS_DIRECTORY / "peers.R"]
            case "adelie":
                directory = _create_once(self.root / "adelie", "adelie's environment", _install_adelie)
                return [directory / "bin/python", "-m", "harness.peers"]
            case "python":
                return [sys.executable, "-m", "harness.peers"]
            case "sparsel":
                return [self.python or sys.executable, "-m", "harness.sparsel_worker"]

    def _start_worker(self, environment: Environment) -> subprocess.Popen[str]:
        search_path = [HARNESS_DIRECTORY.parent, *([] if self.python else [self._build_directory])]
        environment_variables = os.environ | {
            "PYTHONPATH": os.pathsep.join(map(str, search_path)),
            "PYTHONWARNINGS": "ignore",
        }
        pipe = subprocess.PIPE
        return subprocess.Popen(
            self.ensure_worker_command(environment),
            stdin=pipe,
            stdout=pipe,
            text=True,
            env=environment_variables,
        )

    def run(self, environment: Environment, job: Job) -> Response:
        """Runs `job` in the environment's worker, then suspends the worker so that no idle thread spins."""
        if environment not in self._workers:
            self._workers[environment] = self._start_worker(environment)
        worker = self._workers[environment]
        assert worker.stdin and worker.stdout
        worker.send_signal(signal.SIGCONT)
        print(json.dumps(asdict(job)), file=worker.stdin, flush=True)
        for line in worker.stdout:
            if line.startswith(RESPONSE_PREFIX):
                worker.send_signal(signal.SIGSTOP)
                return dict(json.loads(line.removeprefix(RESPONSE_PREFIX)))
        status = self._workers.pop(environment).wait()
        if status == -signal.SIGALRM:
            return {"seconds": job.timeout_seconds, "capped": True}
        raise subprocess.CalledProcessError(status, worker.args)

    def stop_workers(self) -> None:
        """Stops all workers, so the next job gets the new process that a memory measurement needs."""
        while self._workers:
            _, worker = self._workers.popitem()
            worker.send_signal(signal.SIGCONT)
            worker.communicate()

    def run_cached(self, environment: Environment, job: Job, *, reuse: bool) -> Response:
        """As `run`; with `reuse`, returns the cached response to an identical job if there is one."""
        file = self.root / "answers" / f"{_hash_repr(job)}.json"
        if not (reuse and file.exists()):
            new_response = self.run(environment, job)
            file.parent.mkdir(exist_ok=True)
            file.write_text(json.dumps(new_response))
        response: Response = json.loads(file.read_text())
        return response

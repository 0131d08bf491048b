"""The command line behind `benchmarks/run`."""

import argparse
import os
import subprocess
import sys
from dataclasses import replace
from fnmatch import fnmatchcase
from pathlib import Path

from threadpoolctl import threadpool_limits

from . import cases, measure, report, survey, survey_report
from .job import Job
from .suite import BENCHMARKS, Benchmark
from .workloads import UserFile
from .workspace import Workspace, log_status


def _parse_existing_path(text: str) -> Path:
    # Not resolved: a virtual environment's interpreter is a link to one that lacks its packages.
    path = Path(text).absolute()
    if not path.exists():
        raise argparse.ArgumentTypeError(f"{text} doesn't exist")
    return path


def _parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="benchmarks/run", description="Time sparsel against its peers.")
    add = parser.add_argument
    add("patterns", nargs="*", metavar="ROW", default=["*"], help="row names, or patterns like 'wide-*'")
    add("--survey", action="store_true", help="run the survey in place of the rows that have targets")
    add("--list", action="store_true", help="list the rows and stop")
    add("--prepare", action="store_true", help="install, build and make the workloads, but time nothing")
    add("--peers-only", action="store_true", help="leave sparsel out")
    add("--reuse-peers", action="store_true", help="use the peers' times from an earlier run where possible")
    add("--no-build", action="store_true", help="use the last build of this checkout")
    add("--no-verify", action="store_true", help="skip the independent check of sparsel's paths")
    add(
        "--python",
        type=_parse_existing_path,
        metavar="PATH",
        help="an interpreter that has sparsel, in place of a build",
    )
    add(
        "--binary", type=_parse_existing_path, metavar="PATH", help="the sparsel command, in place of a build"
    )
    add(
        "--data",
        type=_parse_existing_path,
        metavar="DIR",
        help="real files, for the survey or in place of stand-ins",
    )
    add("--markdown", type=Path, metavar="FILE", help="also write the table as Markdown")
    add = parser.add_argument_group("the survey").add_argument
    add("--interface", action="append", choices=survey.INTERFACES, help="time only this one; repeatable")
    add("--csv", type=Path, metavar="FILE", help="write every figure to this file, case by case")
    add("--resume", action="store_true", help="keep the cases that the CSV file has, and add the others")
    arguments = parser.parse_args()
    if not arguments.survey and (arguments.interface or arguments.csv):
        parser.error("--interface and --csv need --survey")
    if arguments.resume and not arguments.csv:
        parser.error("--resume needs --csv")
    if arguments.survey and arguments.peers_only:
        parser.error("--peers-only doesn't apply to --survey")
    return arguments


def _substitute_data_file(benchmark: Benchmark, data: Path | None) -> Benchmark:
    if data and benchmark.file and (data / benchmark.file).exists():
        return replace(
            benchmark,
            name=f"{benchmark.name} ({benchmark.file})",
            workload=UserFile((data / benchmark.file).resolve()),
        )
    return benchmark


def _select_benchmarks(arguments: argparse.Namespace) -> list[Benchmark]:
    benchmarks = BENCHMARKS
    if arguments.survey:
        benchmarks = (
            cases.make_generated_cases()
            + (cases.make_table_cases(arguments.data) if arguments.data else [])
            + cases.make_growth_cases()
        )
    for pattern in arguments.patterns:
        if not any(fnmatchcase(benchmark.name, pattern) for benchmark in benchmarks):
            sys.exit(f"error: no row matches {pattern!r}; --list names them")
    selected = [
        benchmark
        for benchmark in benchmarks
        if any(fnmatchcase(benchmark.name, pattern) for pattern in arguments.patterns)
    ]
    return [_substitute_data_file(benchmark, arguments.data) for benchmark in selected]


def _build_interfaces(
    workspace: Workspace, benchmarks: list[Benchmark], arguments: argparse.Namespace
) -> None:
    layouts = {benchmark.layout for benchmark in benchmarks}
    required_interfaces = set(arguments.interface or survey.INTERFACES)
    if not arguments.survey:
        required_interfaces = {{"text": "rust", "csv": "command"}.get(layout, "python") for layout in layouts}
    if "rust" in required_interfaces or (
        "command" in required_interfaces and not (workspace.binary or workspace.python)
    ):
        workspace.build_programs()
    if "python" in required_interfaces and not workspace.python:
        workspace.build_package()


def _run_targets(
    workspace: Workspace, benchmarks: list[Benchmark], jobs: list[Job], arguments: argparse.Namespace
) -> bool:
    with_sparsel = not arguments.peers_only
    measurements = [measure.Measurement(benchmark) for benchmark in benchmarks]
    for job, measurement in zip(jobs, measurements, strict=True):
        log_status(f"timing {measurement.benchmark.name}")
        measure.time_peers(
            workspace, job, measurement, reuse=arguments.reuse_peers, with_sparsel=with_sparsel
        )
        workspace.stop_workers()
        if with_sparsel:
            measure.time_sparsel(workspace, job, measurement, check=not arguments.no_verify)
            workspace.stop_workers()
    print(report.format_text(measurements))
    if arguments.markdown:
        arguments.markdown.write_text(report.format_markdown(measurements), encoding="utf-8")
    return any(measurement.unmet_targets for measurement in measurements)


def _run_survey(
    workspace: Workspace, benchmarks: list[Benchmark], jobs: list[Job], arguments: argparse.Namespace
) -> bool:
    records = survey.load_records(arguments.csv) if arguments.resume and arguments.csv.exists() else []
    completed_cases = {record["case"] for record in records}
    interfaces = [name for name in survey.INTERFACES if name in (arguments.interface or survey.INTERFACES)]
    settings = {"reuse": arguments.reuse_peers, "check": not arguments.no_verify}
    for benchmark, job in zip(benchmarks, jobs, strict=True):
        if benchmark.name not in completed_cases:
            new_records = list(survey.measure_case(workspace, benchmark, job, interfaces, **settings))
            log_status(survey_report.format_line(new_records))
            records += new_records
            if arguments.csv:
                survey.save_records(arguments.csv, records)
    markdown = survey_report.format_markdown(records)
    print(markdown)
    if arguments.markdown:
        arguments.markdown.write_text(markdown, encoding="utf-8")
    return survey_report.has_unmet_targets(records)


def main() -> int:
    """Runs the selected benchmarks. Returns exit status 1 if any target is unmet."""
    arguments = _parse_arguments()
    benchmarks = _select_benchmarks(arguments)
    workspace = Workspace(Path(os.environ["SPARSEL_BENCH_DIR"]), arguments.python, arguments.binary)
    if arguments.list:
        width = max(len(benchmark.name) for benchmark in benchmarks)
        for benchmark in benchmarks:
            directory = workspace.get_workload_directory(benchmark.workload)
            print(f"{benchmark.name:{width}}  {directory.name}  {benchmark.workload}")
        return 0

    if not (arguments.peers_only or arguments.no_build):
        _build_interfaces(workspace, benchmarks, arguments)
    # After a check, idle BLAS threads would spin through the next measurement.
    threadpool_limits(1)
    try:
        jobs = [measure.prepare_job(workspace, benchmark) for benchmark in benchmarks]
        run = _run_survey if arguments.survey else _run_targets
        return 0 if arguments.prepare else int(run(workspace, benchmarks, jobs, arguments))
    finally:
        workspace.stop_workers()


if __name__ == "__main__":
    try:
        sys.exit(main())
    except subprocess.CalledProcessError as error:
        sys.exit(f"error: {' '.join(map(str, error.cmd))} failed")

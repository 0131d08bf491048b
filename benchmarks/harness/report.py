"""Measurements as a table, for a terminal or as Markdown."""

from collections.abc import Iterable

import numpy as np

from .measure import Measurement

HEADER = ["Row", "sparsel (s)", "Peers (s)", "Ratio", "Target", "Verdict", "Accuracy", "Extra MB / bound"]


def format_number(value: float) -> str:
    """Formats `value` to three significant digits."""
    return np.format_float_positional(value, precision=3, fractional=False, trim="-")


def _format_verdict(measurement: Measurement) -> str:
    if measurement.unmet_targets:
        return f"missed: {', '.join(measurement.unmet_targets)}"
    return "met" if measurement.seconds else ""


def _format_accuracy(measurement: Measurement) -> str:
    if measurement.violation is not None:
        return f"KKT {measurement.violation:.1e}"
    return "" if measurement.loss_ratio is None else f"loss {measurement.loss_ratio:.6f}"


def format_cells(measurement: Measurement) -> list[str]:
    """One line of the table, with the fastest peer first."""
    benchmark = measurement.benchmark
    peers = sorted(measurement.peers.items(), key=lambda peer: peer[1])
    memory = (measurement.extra_bytes, measurement.allowed_bytes)
    return [
        benchmark.name,
        format_number(measurement.seconds) if measurement.seconds else "",
        "; ".join(f"{label} {format_number(seconds)}" for label, seconds in peers),
        f"{format_number(measurement.ratio)}×" if measurement.ratio else "",
        f"{format_number(benchmark.ratio)}×" if benchmark.ratio else f"{benchmark.seconds} s",
        _format_verdict(measurement),
        _format_accuracy(measurement),
        " / ".join(f"{size / 1e6:.0f}" for size in memory if size is not None),
    ]


def format_text(measurements: list[Measurement]) -> str:
    """Aligned columns."""
    lines = [HEADER, *map(format_cells, measurements)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return "\n".join("  ".join(map(str.ljust, line, widths)).rstrip() for line in lines)


def format_markdown_table(header: list[str], lines: Iterable[list[str]]) -> str:
    """A Markdown table of these cells."""
    return "".join(f"| {' | '.join(line)} |\n" for line in [header, ["---"] * len(header), *lines])


def format_markdown(measurements: list[Measurement]) -> str:
    """A Markdown table."""
    return format_markdown_table(HEADER, map(format_cells, measurements))

"""The survey's records as Markdown."""

from itertools import groupby, product

from .cases import FAMILIES, GROWTH, METHODS, SHAPES
from .report import format_markdown_table, format_number
from .survey import Record

MIN_RATIO = 2

GROWTH_MARGIN = 1.5
"""The allowance for the higher cost per value once the data exceeds a CPU cache."""


def _filter_by_prefix(records: list[Record], prefix: str) -> list[Record]:
    return [record for record in records if record["case"].startswith(prefix)]


def _sort_by_ratio(records: list[Record]) -> list[Record]:
    return sorted(
        (record for record in records if record["ratio"]), key=lambda record: float(record["ratio"])
    )


def _is_slow(record: Record) -> bool:
    return bool(record["ratio"]) and float(record["ratio"]) < MIN_RATIO


def _format_field(record: Record, field: str) -> str:
    return format_number(float(record[field])) if record[field] else ""


def _format_ratio(record: Record) -> str:
    text = (
        f"{'>' if record['peer_capped'] else ''}{_format_field(record, 'ratio')}×" if record["ratio"] else ""
    )
    return f"**{text}**" if _is_slow(record) else text


def _format_overview(records: list[Record]) -> str:
    def format_cell(case_records: list[Record]) -> str:
        return next(map(_format_ratio, _sort_by_ratio(case_records)), "no peer") if case_records else "–"

    lines = [
        [
            method,
            family,
            *(format_cell(_filter_by_prefix(records, f"{method}/{family}/{shape}/")) for shape in SHAPES),
        ]
        for method, family in product(METHODS, FAMILIES)
        if _filter_by_prefix(records, f"{method}/{family}/")
    ]
    return format_markdown_table(["Method", "Family", *map(str.capitalize, SHAPES)], lines) if lines else ""


def _format_comparisons(records: list[Record]) -> str:
    header = [
        "Case",
        "Rows × columns",
        "Interface",
        "sparsel (s)",
        "Fastest peer (s)",
        "Its reading (s)",
        "Ratio",
    ]
    lines = [
        [
            f"`{record['case']}`",
            f"{int(record['rows']):,} × {int(record['columns']):,}",
            record["interface"],
            _format_field(record, "seconds"),
            f"{record['peer']} {_format_field(record, 'peer_seconds')}",
            _format_field(record, "reading_seconds"),
            _format_ratio(record),
        ]
        for record in records
    ]
    return format_markdown_table(header, lines) if lines else ""


def _find_slow_cases(records: list[Record]) -> list[Record]:
    """The worst interface of each case below MIN_RATIO, worst first."""
    by_case = groupby(filter(_is_slow, records), lambda record: record["case"])
    return _sort_by_ratio([_sort_by_ratio(list(case_records))[0] for _, case_records in by_case])


def _format_growth(records: list[Record]) -> str:
    def get_peak_megabytes(record: Record) -> float:
        return (int(record["input_bytes"]) + int(record["extra_bytes"] or 0)) / 1e6

    def format_cell(factor: float, expected_factor: int) -> str:
        text = f"{format_number(factor)}× / {expected_factor}×"
        return f"**{text}**" if factor > GROWTH_MARGIN * expected_factor else text

    lines = []
    for name, check in GROWTH.items():
        case_records = {
            record["case"].split("/")[-1]: record
            for record in _filter_by_prefix(records, f"growth/{name}/")
            if record["input_bytes"]
        }
        if len(case_records) < 3:
            continue
        base = case_records["base"]
        line = [f"`{name}`", f"{int(base['rows']):,} × {int(base['columns']):,}"]
        line += [_format_field(base, "seconds"), format_number(get_peak_megabytes(base))]
        for size, expected_factor in (("rows", 10), ("columns", check.column_time_factor)):
            line.append(
                format_cell(float(case_records[size]["seconds"]) / float(base["seconds"]), expected_factor)
            )
            line.append(format_cell(get_peak_megabytes(case_records[size]) / get_peak_megabytes(base), 10))
        lines.append(line)
    header = ["Job", "Rows × columns", "Seconds", "Peak MB"]
    header += [f"10× {side}: {cost} / needed" for side in ("rows", "columns") for cost in ("time", "memory")]
    return format_markdown_table(header, lines) if lines else ""


def _format_accuracy(records: list[Record]) -> str:
    names = {"kkt": "violation of the optimality conditions over λα", "loss_ratio": "deviance over a peer's"}
    lines = []
    for field, name in names.items():
        if values := [float(record[field]) for record in records if record[field]]:
            lines.append(f"- The worst {name}, in {len(values)} cases: {max(values):.6g}\n")
    failed_records = (record for record in records if record["faults"])
    return "".join(
        lines
        + [f"- `{record['case']}`, {record['interface']}: {record['faults']}\n" for record in failed_records]
    )


def format_line(records: list[Record]) -> str:
    """One case's records, for a terminal."""
    first = records[0]
    peer = [f"{first['peer']} {_format_field(first, 'peer_seconds')} s"] if first["peer"] else []
    interface_summaries = [
        f"{record['interface']} {_format_field(record, 'seconds')} s "
        f"{_format_ratio(record)} {record['faults']}"
        for record in records
    ]
    return f"{first['case']}: {'; '.join(part.strip() for part in peer + interface_summaries)}"


def has_unmet_targets(records: list[Record]) -> bool:
    """Whether a case is too slow or has a failure."""
    return any(_is_slow(record) or record["faults"] for record in records)


def format_markdown(records: list[Record]) -> str:
    """A section for each kind of result that the records hold."""
    sections = {
        "The worst ratio over sizes and interfaces": _format_overview(records),
        f"Cases under {MIN_RATIO}×": _format_comparisons(_find_slow_cases(records)),
        "Real tables": _format_comparisons(_filter_by_prefix(records, "table/")),
        "Growth": _format_growth(records),
        "Accuracy and faults": _format_accuracy(records),
    }
    return "\n".join(f"### {title}\n\n{text}" for title, text in sections.items() if text)

"""Tests of the survey's report and of the peers' table encoding."""

import numpy as np
from harness import survey, survey_report
from harness.encoding import make_loader


def make_record(case, interface, ratio, **overrides):
    fields = {"case": case, "interface": interface, "ratio": ratio, "rows": "1", "columns": "1"}
    return dict.fromkeys(survey.FIELDS, "") | fields | overrides


def test_overview_shows_minimum_ratio_over_sizes_and_interfaces(tmp_path):
    records = [
        make_record("lasso/poisson/tall/small", "python", "10"),
        make_record("lasso/poisson/tall/large", "python", "1.9"),
        make_record("lasso/poisson/tall/large", "command", "1.5"),
        make_record("lasso/poisson/wide/small", "rust", "30", peer_capped="yes"),
        make_record("lasso/poisson/sparse/small", "rust", ""),
        make_record("lasso-cv/poisson/grouped/small", "rust", "3"),
    ]
    survey.save_records(tmp_path / "survey.csv", records)
    markdown = survey_report.format_markdown(survey.load_records(tmp_path / "survey.csv"))

    assert "| lasso | poisson | **1.5×** | >30× | no peer | – |" in markdown
    assert [line.split(" | ")[2] for line in markdown.splitlines() if line.startswith("| `")] == ["command"]
    assert survey_report.has_unmet_targets(records)
    assert not survey_report.has_unmet_targets(records[3:])


def test_failure_is_unmet_target_at_any_ratio():
    records = [make_record("lasso/poisson/tall/small", "python", "10", faults="KKT")]
    assert survey_report.has_unmet_targets(records)
    assert "python: KKT" in survey_report.format_markdown(records)


def test_encoding_parses_padded_numbers_and_one_hot_encodes_text(tmp_path):
    file = tmp_path / "table.csv"
    file.write_text("id,age,town,y\n1, 20,a,no\n2,?,b,yes\n3, 40,a,yes\n4, 90,b,NA\n")
    x, y = make_loader(file, target="y", ignore=["id"])()
    np.testing.assert_array_equal(x, [[20, 1, 0], [30, 0, 1], [40, 1, 0]])
    np.testing.assert_array_equal(y, [0, 1, 1])

//! The report, as headless Chromium renders it.

use std::process::Command;

use serde_json::{Value, json};

use crate::{TestDirectory, assert_contains_all, generate_houses};

/// A column name that would run a script, and end the style sheet and the plot, if it weren't escaped.
const INJECTED_NAME: &str = "</style></svg><img/src=x/onerror=alert(1)><script>alert(2)</script>&amp;'";

/// Opens `report.html` at a phone's width and at a desktop's, and writes out measurements of the rendered page.
const VIEWER_HTML: &str = r#"<!DOCTYPE html>
<iframe src="report.html" width="340" height="600"></iframe>
<iframe src="report.html" width="1100" height="600"></iframe>
<script>
onload = () => {
  const views = [...document.querySelectorAll("iframe")].map(({contentDocument: page}) => {
    const queryAll = selector => [...page.querySelectorAll(selector)];
    const getWidth = element => element.getBoundingClientRect().width;
    return {
      overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
      sections: queryAll("section").map(section => section.dataset.name),
      active_element_count: queryAll("script, img, link, iframe, a").length,
      min_plot_width: Math.min(...queryAll(".area > svg, .track").map(getWidth)),
      visible_mark_count: queryAll("polyline, .bar").filter(mark => getWidth(mark) > 5).length,
      text: page.body.innerText,
    };
  });
  document.body.textContent = "VIEWS " + [...new TextEncoder().encode(JSON.stringify(views))] + " END";
};
</script>"#;

#[cfg(unix)]
fn is_root(directory: &TestDirectory) -> bool {
    std::os::unix::fs::MetadataExt::uid(&directory.0.path().metadata().unwrap()) == 0
}

#[cfg(not(unix))]
fn is_root(_: &TestDirectory) -> bool {
    false
}

/// Renders `report.html` at each width, asserts the invariants of every report, and returns the measurements.
fn render_views(directory: &TestDirectory) -> Vec<Value> {
    directory.write("viewer.html", VIEWER_HTML);
    let browser = std::env::var("CHROMIUM").unwrap_or("chromium".into());
    let output = Command::new(browser)
        .args(["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"])
        .args(["--disable-background-networking", "--disable-component-update"])
        .args(["--allow-file-access-from-files", "--dump-dom"])
        .args(is_root(directory).then_some("--no-sandbox"))
        .arg(format!("--user-data-dir={}", directory.0.path().join("profile").display()))
        .arg(directory.0.path().join("viewer.html"))
        .output()
        .expect("this test needs chromium on PATH, or a browser like it named in CHROMIUM");
    let page = String::from_utf8_lossy(&output.stdout);
    let bytes = page.split_once("<body>VIEWS ").and_then(|(_, rest)| rest.split_once(" END"));
    let (bytes, _) = bytes.unwrap_or_else(|| panic!("{page}{}", String::from_utf8_lossy(&output.stderr)));
    let views: Vec<Value> =
        serde_json::from_slice(&Vec::from_iter(bytes.split(',').map(|byte| byte.parse().unwrap()))).unwrap();
    for view in &views {
        assert_eq!((&view["overflow"], &view["active_element_count"]), (&json!(0), &json!(0)), "{view}");
        assert!(
            view["min_plot_width"].as_f64().unwrap() > 70.0
                && view["visible_mark_count"].as_u64().unwrap() > 1,
            "{view}"
        );
        assert_contains_all(view["text"].as_str().unwrap(), &[INJECTED_NAME, "sparsel"]);
    }
    views
}

fn create_report_directory() -> TestDirectory {
    let directory = TestDirectory::new();
    directory.write("my houses.csv", &generate_houses(120).replace("area", INJECTED_NAME));
    directory
}

fn write_report(directory: &TestDirectory, line: &str) {
    let mut command = directory.build_command(&format!("{line} --target price --report report.html"));
    crate::check_exit_status(command.arg(directory.0.path().join("my houses.csv")).output().unwrap(), 0);
}

#[test]
fn selection_report_fits_viewport_and_escapes_names() {
    let directory = create_report_directory();
    write_report(&directory, "select --method best-subset --stability");
    let sections =
        ["effects", "trust", "stability", "paths", "error", "subsets", "predictions", "columns", "command"];
    for view in render_views(&directory) {
        assert_eq!(view["sections"], json!(sections));
        let command = "sparsel select 'my houses.csv' --target price --method best-subset --stability";
        assert_contains_all(
            view["text"].as_str().unwrap(),
            &["What predicts price", "near perfect", command],
        );
    }
}

#[test]
fn comparison_report_fits_viewport_and_escapes_names() {
    let directory = create_report_directory();
    write_report(&directory, "compare");
    for view in render_views(&directory) {
        assert_eq!(view["sections"], json!(["methods", "agreement", "trust", "columns", "command"]));
    }
}

#[test]
fn report_cannot_overwrite_input_or_model() {
    let directory = TestDirectory::new();
    for line in ["select --report houses.csv", "compare --report houses.csv", "select --model a --report a"] {
        assert_contains_all(
            &directory.run(&format!("{line} houses.csv --target price"), 2).1,
            &["--report", "overwrite"],
        );
    }
    assert_eq!((directory.read("houses.csv"), directory.count_files()), (generate_houses(120), 1));
}

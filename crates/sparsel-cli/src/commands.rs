//! The implementation of each subcommand.

use std::io;
use std::path::Path;

use clap::CommandFactory;
use sparsel::model::write_atomically;
use sparsel::table::ReadOptions;
use sparsel::{Error, Model, Options, Request, Result, TableLoader, Unwatched};

use crate::arguments::{Apply, Command, Compare, Inspect, Predict, Select};
use crate::progress::Progress;
use crate::{interrupt, output, output_paths};

/// Runs `command`, writing its results and notices.
pub fn run(command: Command) -> Result<()> {
    match command {
        Command::Select(arguments) => run_select(arguments),
        Command::Compare(arguments) => run_compare(arguments),
        Command::Predict(arguments) => run_predict(arguments),
        Command::Transform(arguments) => apply_model(&arguments, |model, read_options| {
            model.write_transformed(&arguments.data.path, read_options, &arguments.carry, io::stdout())
        }),
        Command::Inspect(arguments) => run_inspect(arguments),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Command::command(), "sparsel", &mut script);
            output::print_text(String::from_utf8_lossy(&script))
        }
    }
}

fn run_select(Select { data, options, model, output_options }: Select) -> Result<()> {
    output_paths::check_paths(
        &[&data.path],
        &[("--model", model.as_deref()), ("--report", output_options.report.as_deref())],
    )?;
    let selection = Request { monitor: &Progress::new(), ..Request::new(&data.path, &options) }.select()?;
    output::print_notices(&selection.notices);
    // Files are written first, so that a closed pipe can't prevent that.
    save_file(model.as_deref(), || selection.model.to_json())?;
    save_file(output_options.report.as_deref(), || selection.report())?;
    if output_options.json {
        output::print_json(&selection.to_json())
    } else {
        output::print_text(selection.text(output_options.top))
    }
}

fn run_compare(Compare { data, methods, options, output_options }: Compare) -> Result<()> {
    output_paths::check_paths(&[&data.path], &[("--report", output_options.report.as_deref())])?;
    let comparison =
        Request { monitor: &Progress::new(), ..Request::new(&data.path, &options) }.compare(&methods)?;
    output::print_notices(&comparison.notices);
    save_file(output_options.report.as_deref(), || comparison.report())?;
    if output_options.json {
        output::print_json(&comparison.to_json())
    } else {
        output::print_text(comparison.text(output_options.top))
    }
}

fn run_predict(Predict { mean, apply: arguments }: Predict) -> Result<()> {
    apply_model(&arguments, |model, read_options| {
        let model = if mean { &model.to_mean_model()? } else { model };
        let mut notices =
            model.write_predictions(&arguments.data.path, read_options, &arguments.carry, io::stdout())?;
        if model.target().log && !mean {
            notices.push(
                "the model was fitted with --log-target, so these are medians; --mean gives means".into(),
            );
        }
        Ok(notices)
    })
}

/// Loads the model and calls `write` with it, then prints the notices that `write` returns.
fn apply_model(
    Apply { model, data, reading, .. }: &Apply,
    write: impl FnOnce(&Model, &ReadOptions) -> Result<Vec<String>>,
) -> Result<()> {
    output_paths::check_paths(&[model, &data.path], &[])?;
    let model = Model::load(model).map_err(|error| {
        let are_paths_swapped = data.path.is_file() && Model::load(&data.path).is_ok();
        if are_paths_swapped {
            Error::InvalidOption(
                format!("{} is the model, so name it before the data", data.path.display()).into(),
            )
        } else {
            error
        }
    })?;
    output::print_notices(&write(&model, &reading.to_read_options()?)?);
    Ok(())
}

fn run_inspect(Inspect { data, target, ignore, json, building, reading }: Inspect) -> Result<()> {
    output_paths::check_paths(&[&data.path], &[])?;
    let options = Options { target, ignore, building, reading, ..Options::default() };
    let table = TableLoader::new(&Unwatched).read(&data.path, &options.to_read_options()?)?;
    let inspection = sparsel::inspect(&table, &options)?;
    output::print_notices(&inspection.notices);
    if json { output::print_json(&serde_json::json!(inspection)) } else { output::print_text(inspection) }
}

/// Atomically replaces the file at `path`, unless that is `None`.
fn save_file(path: Option<&Path>, build_contents: impl FnOnce() -> String) -> Result<()> {
    let Some(path) = path else { return Ok(()) };
    let contents = build_contents();
    interrupt::run_uninterrupted(|| write_atomically(path, contents.as_bytes()))
}

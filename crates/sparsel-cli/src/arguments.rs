//! Parsing the command line.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::builder::Styles;
use clap::error::{ContextKind, ErrorKind};
use clap::{Args, Parser, ValueHint};
use sparsel::table::names::escape_control_characters;
use sparsel::{FeatureOptions, Method, Options, Reading, Selection};

const OUTPUT_HEADING: &str = "Output";

const EXAMPLES: &str = "\
Examples:
  sparsel select houses.csv --target price --model model.json
  sparsel predict model.json new-houses.csv > prices.csv
  sparsel compare houses.csv --target price

Exit status: 0 on success, 2 for bad options or data, 1 for anything else.";

const SELECT_EXAMPLES: &str = "\
Examples:
  sparsel select houses.csv --target price                      a cross-validated lasso
  sparsel select houses.csv --target price --size 5             exactly five features
  sparsel select houses.csv --target price -m best-subset       the proven best subset
  sparsel select houses.csv --target price --test 0.2 --refit   unshrunk, with a test error
  sparsel select sms.csv --target label --text text --ngrams 2  the words that mark a class
  sparsel select sleep.csv --target reaction --per subject      shared and personal effects";

const COMPARE_EXAMPLES: &str = "\
Examples:
  sparsel compare houses.csv --target price
  sparsel compare houses.csv --target price --methods lasso,forward --max-size 10";

const PREDICT_EXAMPLES: &str = "\
Examples:
  sparsel predict model.json new-houses.csv --carry id > prices.csv
  sparsel predict model.json new-houses.csv --mean       means from a --log-target model";

const TRANSFORM_EXAMPLES: &str = "\
Examples:
  sparsel transform model.json houses.csv --carry price > selected.csv";

const INSPECT_EXAMPLES: &str = "\
Examples:
  sparsel inspect houses.csv
  sparsel inspect houses.xlsx --sheet 2024 --target price --categorical floor";

const COMPLETIONS_EXAMPLES: &str = "\
Examples:
  sparsel completions bash > ~/.local/share/bash-completion/completions/sparsel
  sparsel completions fish > ~/.config/fish/completions/sparsel.fish";

/// Which columns of my data matter? Feature selection and sparse regression.
#[derive(Parser)]
#[command(name = "sparsel", bin_name = "sparsel", version, after_help = EXAMPLES)]
#[command(max_term_width = 110, styles = Styles::styled())]
pub enum Command {
    /// Choose features, fit them, and explain the result
    #[command(after_help = SELECT_EXAMPLES)]
    Select(Select),
    /// Run several methods on the same folds, side by side
    #[command(after_help = COMPARE_EXAMPLES, mut_arg("method", |method| method.hide(true)))]
    #[command(mut_arg("nested", |nested| nested.hide(true)))]
    Compare(Compare),
    /// Write a saved model's predictions as CSV
    #[command(after_help = PREDICT_EXAMPLES)]
    Predict(Predict),
    /// Write only the selected columns as CSV, for training another model
    #[command(after_help = TRANSFORM_EXAMPLES)]
    Transform(Apply),
    /// Show how each column is read, and why
    #[command(after_help = INSPECT_EXAMPLES)]
    Inspect(Inspect),
    /// Write a script that completes sparsel's arguments in a shell
    #[command(after_help = COMPLETIONS_EXAMPLES)]
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
}

impl Command {
    /// Parses `arguments`, of which the first is the program's name.
    pub fn parse_arguments(arguments: Vec<OsString>) -> Result<Self, clap::Error> {
        // An error quotes the argument, which may be an untrusted file name from a glob.
        let escaped_arguments =
            arguments.iter().map(|argument| escape_control_characters(&argument.to_string_lossy()));
        let parsed = Self::try_parse_from(&arguments)
            .map_err(|error| Self::try_parse_from(escaped_arguments).err().unwrap_or(error));
        parsed.map(Self::restore_escaped_commas)
    }

    /// Rejoins the names that contain an escaped comma (`\,`), at which clap split them.
    fn restore_escaped_commas(mut self) -> Self {
        fn get_name_lists(building: &mut FeatureOptions) -> [&mut Vec<String>; 3] {
            [&mut building.categorical, &mut building.text, &mut building.per_features]
        }
        let lists: Vec<&mut Vec<String>> = match &mut self {
            Self::Select(Select { options, .. }) | Self::Compare(Compare { options, .. }) => {
                let Options { features, ignore, keep, building, .. } = options;
                [features, ignore, keep].into_iter().chain(get_name_lists(building)).collect()
            }
            Self::Inspect(Inspect { ignore, building, .. }) => {
                get_name_lists(building).into_iter().chain([ignore]).collect()
            }
            Self::Predict(Predict { apply: Apply { carry, .. }, .. })
            | Self::Transform(Apply { carry, .. }) => vec![carry],
            Self::Completions { .. } => Vec::new(),
        };
        for list in lists {
            let names = list.chunk_by(|piece, _| piece.ends_with('\\'));
            *list = names.map(|pieces| pieces.join(",").replace("\\,", ",")).collect();
        }
        self
    }
}

/// Returns a hint for a common mistake that causes an unknown-argument `error`.
pub fn suggest_correction(error: &clap::Error) -> Option<&'static str> {
    let argument =
        error.get(ContextKind::InvalidArg).filter(|_| error.kind() == ErrorKind::UnknownArgument)?;
    let takes_target = error.get(ContextKind::Usage).is_some_and(|usage| {
        ["sparsel select", "sparsel compare"].iter().any(|command| usage.to_string().contains(command))
    });
    match argument.to_string().as_str() {
        "--alpha" => Some("scikit-learn's alpha is --lambda here, and glmnet's is --l1-ratio"),
        token if takes_target && !token.starts_with('-') => Some("name the column to predict with --target"),
        _ => None,
    }
}

#[derive(Args)]
pub struct DataArgument {
    /// A CSV, TSV, Excel, Parquet, Arrow or svmlight file, a directory of parts, or - for standard input
    #[arg(id = "data", value_name = "DATA", value_hint = ValueHint::AnyPath)]
    pub path: PathBuf,
}

#[derive(Args)]
pub struct Select {
    #[command(flatten)]
    pub data: DataArgument,
    #[command(flatten)]
    pub options: Options,
    /// Save the model to this file, for predict and transform
    #[arg(long, value_name = "FILE", help_heading = OUTPUT_HEADING)]
    pub model: Option<PathBuf>,
    #[command(flatten)]
    pub output_options: OutputOptions,
}

#[derive(Args)]
pub struct Compare {
    #[command(flatten)]
    pub data: DataArgument,
    /// The methods to compare [default: those that suit the data]
    #[arg(long, value_name = "METHOD,…", value_delimiter = ',')]
    pub methods: Vec<Method>,
    #[command(flatten)]
    pub options: Options,
    #[command(flatten)]
    pub output_options: OutputOptions,
}

/// How a result is shown.
#[derive(Args)]
#[command(next_help_heading = OUTPUT_HEADING)]
pub struct OutputOptions {
    /// Print the whole result as JSON
    #[arg(long)]
    pub json: bool,
    /// Write a web page with the finding, its plots and how far to trust it
    #[arg(long, value_name = "FILE.html")]
    pub report: Option<PathBuf>,
    /// List this many features
    #[arg(long, value_name = "N", default_value_t = Selection::TOP, conflicts_with = "json")]
    pub top: usize,
}

#[derive(Args)]
pub struct Predict {
    /// Predict means, where a model fitted with --log-target predicts medians
    #[arg(long)]
    pub mean: bool,
    #[command(flatten)]
    pub apply: Apply,
}

#[derive(Args)]
pub struct Apply {
    /// A file saved by select --model
    pub model: PathBuf,
    #[command(flatten)]
    pub data: DataArgument,
    /// Further columns to copy into the output, such as an identifier
    #[arg(long, value_name = "COLUMN,…", value_delimiter = ',')]
    pub carry: Vec<String>,
    #[command(flatten)]
    pub reading: Reading,
}

#[derive(Args)]
pub struct Inspect {
    #[command(flatten)]
    pub data: DataArgument,
    /// The column to predict, which is not a feature
    #[arg(short, long, value_name = "COLUMN")]
    pub target: Option<String>,
    /// Leave these columns out
    #[arg(long, value_name = "COLUMN,…", value_delimiter = ',')]
    pub ignore: Vec<String>,
    /// Print the result as JSON
    #[arg(long)]
    pub json: bool,
    #[command(flatten)]
    pub building: FeatureOptions,
    #[command(flatten)]
    pub reading: Reading,
}

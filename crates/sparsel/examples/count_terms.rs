//! Times the encoding of one text column: `count_terms FILE.csv COLUMN NGRAMS`.

use std::error::Error;
use std::time::Instant;

use sparsel::Unwatched;
use sparsel::encode::{FeatureOptions, Scope, encode};
use sparsel_table::ReadOptions;

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let [path, column, ngrams] = &arguments[..] else {
        return Err("usage: count_terms FILE.csv COLUMN NGRAMS".into());
    };
    let text = vec![column.clone()];
    let options =
        FeatureOptions { text: text.clone(), ngrams: Some(ngrams.parse()?), ..FeatureOptions::default() };
    let read_options =
        ReadOptions { only: Some(text), kinds: options.list_column_kinds(), ..ReadOptions::default() };
    let table = sparsel_table::read(path, &read_options)?;

    let start = Instant::now();
    let encoded = encode(&table, &vec![1.0; table.row_count], &options, &Scope::default(), &Unwatched)?;
    println!("{:.4} seconds for {} terms", start.elapsed().as_secs_f64(), encoded.features.len());
    Ok(())
}

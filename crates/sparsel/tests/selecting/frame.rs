//! Small generated tables with a known true model.

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use sparsel::{Column, Family, Selection, Table, Values};

use crate::parse_options;

pub const ROW_COUNT: usize = 300;

/// Generates seeded, approximately normal values with mean 0 and variance 1.
pub fn generate_noise(seed: u64, row_count: usize) -> Vec<f64> {
    let mut random = ChaCha8Rng::seed_from_u64(seed);
    (0..row_count).map(|_| (0..12).map(|_| random.random::<f64>()).sum::<f64>() - 6.0).collect()
}

/// Seeded random variates.
pub struct Random(ChaCha8Rng);

impl Random {
    pub fn new(seed: u64) -> Self {
        Self(ChaCha8Rng::seed_from_u64(seed))
    }

    pub fn draw_uniform(&mut self) -> f64 {
        self.0.random()
    }

    pub fn draw_poisson(&mut self, mean: f64) -> f64 {
        self.0.sample(rand_distr::Poisson::new(mean).unwrap())
    }
}

/// The columns of a table, with builder methods.
#[derive(Clone, Default)]
pub struct Frame(pub Vec<Column>);

impl Frame {
    /// Generates the columns `a` to `f`, and a target `y` that increases with `a` and decreases with `b` only.
    pub fn generate_sample(family: Family) -> Self {
        let columns = ["a", "b", "c", "d", "e", "f"].into_iter().zip(1..);
        let frame = columns.fold(Self::default(), |frame, (name, seed)| {
            frame.with_numbers(name, generate_noise(seed, ROW_COUNT))
        });
        let [a, b] = ["a", "b"].map(|name| frame.get_numbers(name));
        let error = generate_noise(0, ROW_COUNT);
        let latent = (0..ROW_COUNT).map(|row| 1.5 * a[row] - b[row] + error[row]);
        let compute_target = |latent: f64| match family {
            Family::Gaussian => latent,
            Family::Binomial => f64::from(latent > 0.0),
            Family::Multinomial => f64::from(latent > -1.0) + f64::from(latent > 1.0),
            Family::Poisson => (1.0 + latent / 3.0).exp().floor(),
            _ => unimplemented!("no sample of the {family} family"),
        };
        frame.with_numbers("y", latent.map(compute_target))
    }

    /// Generates `column_count` columns named `x0`, `x1`, … and a target, all independent.
    pub fn generate_null(row_count: usize, column_count: usize) -> Self {
        let generate_column = |index: usize| {
            Column::new(
                format!("x{index}"),
                Values::Numbers(generate_noise(100 + index as u64, row_count).into()),
            )
        };
        Self((0..column_count).map(generate_column).collect())
            .with_numbers("y", generate_noise(99, row_count))
    }

    /// Returns a copy with the numeric column `name` added or replaced.
    pub fn with_numbers(&self, name: &str, values: impl IntoIterator<Item = f64>) -> Self {
        self.with_values(name, Values::Numbers(values.into_iter().collect()))
    }

    /// As [`Self::with_numbers`], with each value computed from its row index.
    pub fn with_computed(&self, name: &str, value: impl Fn(usize) -> f64) -> Self {
        self.with_numbers(name, (0..self.to_table().row_count).map(value))
    }

    /// Returns a copy with a text column whose values are computed from the row index.
    pub fn with_text<T: AsRef<str>>(&self, name: &str, text: impl Fn(usize) -> T) -> Self {
        self.with_values(
            name,
            Values::Text((0..self.to_table().row_count).map(|row| Some(text(row))).collect()),
        )
    }

    pub fn with_values(&self, name: &str, values: Values) -> Self {
        let mut columns = self.0.clone();
        let new_column = Column::new(name, values);
        match columns.iter_mut().find(|column| column.name == name) {
            Some(existing) => *existing = new_column,
            None => columns.push(new_column),
        }
        Self(columns)
    }

    /// Returns a copy with a column `fold` that assigns the rows to five folds in round-robin order.
    pub fn with_folds(&self) -> Self {
        self.with_computed("fold", |row| (row % 5) as f64)
    }

    /// Returns `rows` of a numeric table, in that order.
    pub fn select_rows(&self, rows: impl IntoIterator<Item = usize>) -> Self {
        let rows: Vec<usize> = rows.into_iter().collect();
        let gather_rows = |column: &Column| {
            let values = self.get_numbers(&column.name);
            Column::new(&column.name, Values::Numbers(rows.iter().map(|&row| values[row]).collect()))
        };
        Self(self.0.iter().map(gather_rows).collect())
    }

    pub fn get_numbers(&self, name: &str) -> &[f64] {
        match self.0.iter().find(|column| column.name == name).map(|column| &column.values) {
            Some(Values::Numbers(values)) => values,
            _ => panic!("there is no column of numbers named {name}"),
        }
    }

    pub fn to_table(&self) -> Table {
        Table::new("the sample", self.0.clone()).unwrap()
    }

    /// Runs the selection that the command-line `arguments` specify.
    #[track_caller]
    pub fn select(&self, arguments: &str) -> Selection {
        match sparsel::select(&self.to_table(), &parse_options(arguments)) {
            Ok(selection) => selection,
            Err(error) => panic!("{arguments}: {error}"),
        }
    }

    /// Returns the message of the input error that the command-line `arguments` cause.
    #[track_caller]
    pub fn get_error_message(&self, arguments: &str) -> String {
        let Err(error) = sparsel::select(&self.to_table(), &parse_options(arguments)) else {
            panic!("{arguments} was accepted")
        };
        assert!(error.is_bad_input(), "{error}");
        error.to_message().spell(sparsel::Spelling::Flags)
    }
}

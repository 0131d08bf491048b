//! The settings of the lasso, ridge and the elastic net.

use std::sync::Arc;

use crate::penalty::{FixedWeighting, PenaltyWeighting};

/// The lasso, ridge or elastic net, as a [`Method`](crate::Method).
#[derive(Debug, Clone)]
pub struct Penalized {
    /// The mixing parameters α to try, each in [0, 1]: 1 is the lasso and 0 is ridge.
    pub l1_ratios: Vec<f64>,
    /// Gives each feature its weight in the penalty, separately in each fold.
    pub weighting: Arc<dyn PenaltyWeighting>,
    /// The λ values to solve for each α.
    pub grid: Grid,
    /// The path ends before the first model with more features than this.
    pub max_size: Option<usize>,
    /// Whether the coefficients of numeric features are constrained to be non-negative.
    pub non_negative: bool,
    /// Whether the path also holds blends of each point with its unpenalised refit: the relaxed lasso.
    pub relax: bool,
    /// The largest violation of the KKT conditions, as a fraction of λα.
    pub tolerance: f64,
}

/// The λ values of a path.
#[derive(Debug, Clone, PartialEq)]
pub enum Grid {
    /// Geometric, from the smallest λ that selects nothing.
    Automatic,
    /// These non-negative values, solved in decreasing order.
    Given(Vec<f64>),
    /// As `Automatic`, ending in the first interval of λ with this many features. Choose with `Rule::Last`.
    Size(usize),
    /// As `Automatic`, ending where ‖β‖₁ (‖β‖₂² for ridge) reaches this. Choose with `Rule::Last`.
    Budget(f64),
}

impl Default for Penalized {
    /// The lasso on an automatic grid.
    fn default() -> Self {
        Self {
            l1_ratios: vec![1.0],
            weighting: Arc::new(FixedWeighting),
            grid: Grid::Automatic,
            max_size: None,
            non_negative: false,
            relax: false,
            tolerance: 1e-3,
        }
    }
}

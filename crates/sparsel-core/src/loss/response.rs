//! The observed side of a loss.

/// The targets and weights of the rows that a loss is evaluated on.
#[derive(Debug, Clone, Copy, Default)]
pub struct Response<'a> {
    /// Each row's number, or its class numbered from 0.
    pub target: &'a [f64],
    /// Each row's weight. A row of weight 0 has no effect.
    pub weights: &'a [f64],
}

impl Response<'_> {
    /// The number of rows, whatever their weight.
    pub fn row_count(self) -> usize {
        self.weights.len()
    }
}

//! Backtracking line search: the step shrinks geometrically until the objective falls enough.

const HALVING_FACTOR: f64 = 0.5;
const MAX_HALVINGS: usize = 30;

/// The step sizes to try, in order. The caller takes the first that it accepts.
pub(super) struct Backtracking {
    step_size: f64,
    contraction: f64,
    remaining_trials: usize,
}

impl Backtracking {
    /// Yields up to `max_trials` step sizes from `initial`, each `contraction` times the last.
    pub fn new(initial: f64, contraction: f64, max_trials: usize) -> Self {
        Self { step_size: initial, contraction, remaining_trials: max_trials }
    }

    /// The full Newton step, then half of it, and so on.
    pub fn halving() -> Self {
        Self::new(1.0, HALVING_FACTOR, 1 + MAX_HALVINGS)
    }

    /// The full step alone.
    pub fn full_step() -> Self {
        Self::new(1.0, HALVING_FACTOR, 1)
    }
}

impl Iterator for Backtracking {
    type Item = f64;

    fn next(&mut self) -> Option<f64> {
        self.remaining_trials = self.remaining_trials.checked_sub(1)?;
        let next_step_size = self.step_size * self.contraction;
        Some(std::mem::replace(&mut self.step_size, next_step_size))
    }
}

/// Returns the point `step_size` of the way from `start` to `end`. A full step gives `end` exactly, zeros included.
pub(super) fn interpolate(start: &[f64], end: &[f64], step_size: f64) -> Vec<f64> {
    start.iter().zip(end).map(|(start, end)| (1.0 - step_size) * start + step_size * end).collect()
}

/// Returns the next trial point of [`Backtracking::halving`], for a caller that can evaluate only one in each pass.
pub(super) fn halve_step(start: &[f64], rejected: &[f64]) -> Vec<f64> {
    interpolate(start, rejected, HALVING_FACTOR)
}

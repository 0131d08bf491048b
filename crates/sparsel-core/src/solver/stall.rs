//! Detects an iteration that has stopped making progress, as it may at the limits of rounding.

/// Counts the iterations since the violation last fell 10% below its minimum.
pub(super) struct StallDetector {
    max_stalled_iterations: usize,
    stalled_iterations: usize,
    min_violation: f64,
}

impl StallDetector {
    pub fn new(max_stalled_iterations: usize) -> Self {
        Self { max_stalled_iterations, stalled_iterations: 0, min_violation: f64::INFINITY }
    }

    /// Records the latest `violation`, and returns whether the count now exceeds `max_stalled_iterations`.
    pub fn detect_stall(&mut self, violation: f64) -> bool {
        if violation < 0.9 * self.min_violation {
            self.min_violation = violation;
            self.stalled_iterations = 0;
        }
        self.stalled_iterations += 1;
        self.stalled_iterations > self.max_stalled_iterations
    }
}

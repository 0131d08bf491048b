//! Lines, dots and error bars on two axes.

use serde::Serialize;

use super::axis::Axis;

/// The height of a line's label, in per cent of the chart's.
const LABEL_HEIGHT: f64 = 6.0;

/// Positions are in per cent, from the left and from the top. Styles are CSS classes.
#[derive(Serialize)]
pub(super) struct Chart {
    x: Axis,
    y: Axis,
    /// Whether both axes are in the same units.
    is_square: bool,
    /// Each line's style and points.
    lines: Vec<(String, String)>,
    /// Each set's style and points.
    dots: Vec<(&'static str, Vec<(f64, f64)>)>,
    /// The position of each error bar and of its two ends.
    error_bars: Vec<(f64, f64, f64)>,
    /// The style, position and label of each vertical line.
    rules: Vec<(&'static str, f64, String)>,
    /// The style, vertical position and text of each label at the end of a line.
    labels: Vec<(String, f64, String)>,
    /// Each entry's style and description.
    legend: Vec<(String, String)>,
}

impl Chart {
    pub fn new(x: Axis, y: Axis) -> Self {
        Self {
            x,
            y,
            is_square: false,
            lines: Vec::new(),
            dots: Vec::new(),
            error_bars: Vec::new(),
            rules: Vec::new(),
            labels: Vec::new(),
            legend: Vec::new(),
        }
    }

    /// Creates a square chart with a diagonal reference line.
    pub fn new_square(x: Axis, y: Axis) -> Self {
        Self { is_square: true, lines: vec![("guide".into(), "0,100 100,0".into())], ..Self::new(x, y) }
    }

    pub fn add_line(&mut self, style: &str, points: impl IntoIterator<Item = (f64, f64)>) {
        let mut positions = self.compute_positions(points);
        positions.dedup();
        let coordinates = Vec::from_iter(positions.iter().map(|(x, y)| format!("{x},{y}")));
        self.lines.push((style.into(), coordinates.join(" ")));
    }

    pub fn add_dots(&mut self, style: &'static str, points: impl IntoIterator<Item = (f64, f64)>) {
        self.dots.push((style, self.compute_positions(points)));
    }

    pub fn add_error_bar(&mut self, x: f64, low: f64, high: f64) {
        self.error_bars.push((
            self.x.compute_position(x),
            self.compute_top_offset(low),
            self.compute_top_offset(high),
        ));
    }

    pub fn add_rule(&mut self, style: &'static str, x: f64, label: String) {
        self.rules.push((style, self.x.compute_position(x), label));
    }

    /// Labels a line that ends at `y`.
    pub fn add_label(&mut self, style: &str, y: f64, text: String) {
        self.labels.push((style.into(), self.compute_top_offset(y), text));
    }

    pub fn add_legend_entry(&mut self, style: &str, description: impl Into<String>) {
        self.legend.push((style.into(), description.into()));
    }

    /// Removes the overlap between labels, preserving their order.
    pub fn separate_labels(mut self) -> Self {
        self.labels.sort_by(|a, b| a.1.total_cmp(&b.1));
        let preferred = Vec::from_iter(self.labels.iter().map(|label| label.1));
        for (label, position) in self.labels.iter_mut().zip(separate_positions(&preferred)) {
            label.1 = position;
        }
        self
    }

    fn compute_top_offset(&self, y: f64) -> f64 {
        (1e4 - 100.0 * self.y.compute_position(y)).round() / 100.0
    }

    fn compute_positions(&self, points: impl IntoIterator<Item = (f64, f64)>) -> Vec<(f64, f64)> {
        let finite = points.into_iter().filter(|(x, y)| x.is_finite() && y.is_finite());
        finite.map(|(x, y)| (self.x.compute_position(x), self.compute_top_offset(y))).collect()
    }
}

/// Returns positions near the sorted `preferred` ones that are at least `LABEL_HEIGHT` apart: the mean of resolving
/// overlaps downwards and upwards.
fn separate_positions(preferred: &[f64]) -> Vec<f64> {
    let mut down = preferred.to_vec();
    let mut up = preferred.to_vec();
    for index in 1..preferred.len() {
        let reverse_index = preferred.len() - 1 - index;
        down[index] = down[index].max(down[index - 1] + LABEL_HEIGHT);
        up[reverse_index] = up[reverse_index].min(up[reverse_index + 1] - LABEL_HEIGHT);
    }
    let average_and_clamp = |(index, (down, up)): (usize, (f64, f64))| {
        let count_above = index as f64;
        let count_below = (preferred.len() - 1 - index) as f64;
        (0.5 * (down + up)).max(count_above * LABEL_HEIGHT).min(100.0 - count_below * LABEL_HEIGHT)
    };
    down.into_iter().zip(up).enumerate().map(average_and_clamp).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn overlapping_labels_are_separated_within_bounds() {
        assert_eq!(separate_positions(&[0.0, 1.0, 50.0, 50.0, 80.0]), [0.0, 6.0, 47.0, 53.0, 80.0]);
    }
}

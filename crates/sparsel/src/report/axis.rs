//! Axes: mapping values to percentages of the axis length, and choosing ticks.

use serde::Serialize;

use crate::text::format_significant;

/// More ticks than this would overlap on a phone screen.
const MAX_TICKS: f64 = 5.5;

/// How values map to positions on an axis.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Scale {
    Linear,
    /// Linear, with ticks at integers.
    Integer,
    /// Logarithmic, with the largest value first.
    DescendingLog,
}

#[derive(Serialize)]
pub(super) struct Axis {
    title: String,
    /// The position and label of each tick.
    ticks: Vec<(f64, String)>,
    /// The length of the longest tick label, in characters.
    label_width: usize,
    #[serde(skip)]
    scale: Scale,
    /// The values at both ends, after scaling.
    #[serde(skip)]
    bounds: (f64, f64),
}

impl Scale {
    fn apply(self, value: f64) -> f64 {
        if self == Self::DescendingLog { -value.log10() } else { value }
    }
}

impl Axis {
    /// Creates an axis that spans `values`, extended at each end by the fraction `margin` of their range.
    pub fn new(title: &str, scale: Scale, values: impl IntoIterator<Item = f64>, margin: f64) -> Self {
        let scaled = values.into_iter().map(|value| scale.apply(value)).filter(|value| value.is_finite());
        let (low, high) = scaled
            .fold(None, |bounds: Option<(f64, f64)>, value| {
                Some(bounds.map_or((value, value), |(low, high)| (low.min(value), high.max(value))))
            })
            .unwrap_or_default();
        let padding =
            if high - low > 1e-12 * high.abs() { margin * (high - low) } else { 0.5 * high.abs().max(1.0) };
        let mut axis = Self {
            title: title.into(),
            ticks: Vec::new(),
            label_width: 0,
            scale,
            bounds: (low - padding, high + padding),
        };
        let tick_values = axis.compute_tick_values();
        let max_magnitude =
            tick_values.iter().fold(0.0, |max_magnitude: f64, value| max_magnitude.max(value.abs()));
        let get_magnitude = |value: f64| if scale == Scale::DescendingLog { value } else { max_magnitude };
        axis.ticks = tick_values
            .iter()
            .map(|&value| (axis.compute_position(value), format_tick_label(value, get_magnitude(value))))
            .collect();
        axis.label_width = axis.ticks.iter().map(|(_, label)| label.chars().count()).max().unwrap_or(0);
        axis
    }

    /// Returns the position of `value` along the axis, in per cent.
    pub fn compute_position(&self, value: f64) -> f64 {
        let fraction = (self.scale.apply(value) - self.bounds.0) / (self.bounds.1 - self.bounds.0);
        (1e4 * fraction.clamp(0.0, 1.0)).round() / 100.0
    }

    fn compute_tick_values(&self) -> Vec<f64> {
        let (low, high) = self.bounds;
        match self.scale {
            Scale::Linear => list_round_multiples(low, high, 0.0),
            Scale::Integer => list_round_multiples(low, high, 1.0),
            Scale::DescendingLog if high - low >= 1.7 => {
                list_round_multiples(low, high, 1.0).into_iter().map(|power| 10f64.powf(-power)).collect()
            }
            Scale::DescendingLog if high - low >= 0.8 => {
                let decades = (-high).floor() as i32..=(-low).ceil() as i32;
                let values =
                    decades.flat_map(|power| [1.0, 2.0, 5.0].map(|mantissa| mantissa * 10f64.powi(power)));
                values.filter(|&value| (low..=high).contains(&self.scale.apply(value))).collect()
            }
            Scale::DescendingLog => list_round_multiples(10f64.powf(-high), 10f64.powf(-low), 0.0),
        }
    }
}

/// Returns the multiples between `low` and `high` of a round step that is at least `min_step`.
fn list_round_multiples(low: f64, high: f64, min_step: f64) -> Vec<f64> {
    let raw_step = ((high - low) / MAX_TICKS).max(min_step);
    let power = 10f64.powf(raw_step.log10().floor());
    let step =
        [1.0, 2.0, 5.0].into_iter().find(|mantissa| mantissa * power >= raw_step).unwrap_or(10.0) * power;
    ((low / step).ceil() as i64..=(high / step).floor() as i64)
        .map(|multiple| multiple as f64 * step)
        .collect()
}

/// Formats `value` without trailing zeros, in thousands, millions or billions according to `magnitude`.
fn format_tick_label(value: f64, magnitude: f64) -> String {
    let units = [(1e12, 1.0, ""), (1e9, 1e9, "bn"), (1e6, 1e6, "M"), (1e4, 1e3, "k")];
    let matching_unit =
        units.into_iter().find(|&(min_magnitude, ..)| magnitude >= 0.999 * min_magnitude && value != 0.0);
    let (_, divisor, suffix) = matching_unit.unwrap_or((0.0, 1.0, ""));
    let formatted = format_significant(value / divisor, 10);
    let (digits, power) = formatted.split_at(formatted.find('e').unwrap_or(formatted.len()));
    let digits =
        if digits.contains('.') { digits.trim_end_matches('0').trim_end_matches('.') } else { digits };
    format!("{digits}{power}{suffix}")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn format_labels(scale: Scale, values: &[f64]) -> String {
        let ticks = Axis::new("", scale, values.iter().copied(), 0.0).ticks;
        Vec::from_iter(ticks.into_iter().map(|(_, label)| label)).join(" ")
    }

    #[test]
    fn tick_labels_are_round_and_short_at_any_magnitude() {
        assert_eq!(format_labels(Scale::Linear, &[-0.11, 0.31]), "-0.1 0 0.1 0.2 0.3");
        assert_eq!(format_labels(Scale::Linear, &[0.0, 7.5e5]), "0 200k 400k 600k");
        assert_eq!(format_labels(Scale::Linear, &[0.9e-12, 3.1e-12]), "1e-12 1.5e-12 2e-12 2.5e-12 3e-12");
        assert_eq!(format_labels(Scale::Integer, &[0.0, 2.0]), "0 1 2");
        assert_eq!(format_labels(Scale::DescendingLog, &[45.0, 0.0045]), "10 1 0.1 0.01");
        assert_eq!(format_labels(Scale::DescendingLog, &[45.0, 3.0]), "5 10 20");
    }

    #[test]
    fn single_value_maps_to_axis_centre() {
        assert_eq!(Axis::new("", Scale::Linear, [3.0, f64::NAN], 0.0).compute_position(3.0), 50.0);
    }
}

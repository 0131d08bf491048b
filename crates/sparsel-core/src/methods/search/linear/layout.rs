//! Maps features to their positions in a Gram matrix.

use std::ops::Range;

use crate::design::Design;

/// The positions of the independent coordinates of some features in a Gram matrix.
#[derive(Clone)]
pub struct GramLayout {
    /// The positions by feature. They are empty for a feature that is absent or unusable.
    spans: Vec<Range<u32>>,
    /// The design's coordinate at each position.
    pub coordinates: Vec<u32>,
}

impl GramLayout {
    /// Lays out `features` in the order given.
    pub fn new(design: &Design, features: &[u32]) -> Self {
        let mut spans = vec![0..0; design.groups().len()];
        let mut coordinates = Vec::new();
        for &feature in features {
            let start = coordinates.len() as u32;
            coordinates.extend(
                design.groups()[feature as usize]
                    .independent_coordinates()
                    .map(|coordinate| coordinate as u32),
            );
            spans[feature as usize] = start..coordinates.len() as u32;
        }
        Self { spans, coordinates }
    }

    /// Returns the positions of `feature`.
    #[inline(always)]
    pub fn get_span(&self, feature: u32) -> Range<usize> {
        let span = &self.spans[feature as usize];
        span.start as usize..span.end as usize
    }

    /// Returns the concatenated positions of `features`.
    pub fn list_positions(&self, features: &[u32]) -> Vec<usize> {
        features.iter().flat_map(|&feature| self.get_span(feature)).collect()
    }

    /// Returns the range of each of `features` within [`Self::list_positions`].
    pub fn list_relative_spans(&self, features: &[u32]) -> Vec<Range<usize>> {
        compute_spans(features.iter().map(|&feature| self.get_span(feature).len()))
    }

    /// The number of positions.
    pub fn size(&self) -> usize {
        self.coordinates.len()
    }
}

/// Returns consecutive ranges of these `lengths`, starting at zero.
pub fn compute_spans(lengths: impl Iterator<Item = usize>) -> Vec<Range<usize>> {
    lengths.scan(0, |end, length| Some(std::mem::replace(end, *end + length)..*end)).collect()
}

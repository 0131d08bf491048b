//! The Gram matrix of a design's coordinates and target, computed from moments.

use faer::Mat;
use rayon::prelude::*;

use super::scaling::Scaling;
use crate::data::Moments;
use crate::feature::Feature;
use crate::linalg::kernels::add_scaled;
use crate::linalg::mirror_lower_triangle;

/// [Z y]ᵀW[Z y], computed from moments.
#[derive(Debug)]
pub(super) struct Gram(pub Mat<f64>);

impl Gram {
    pub fn new(moments: &Moments, features: &[Feature], scaling: &Scaling, target_centre: f64) -> Self {
        let variable_count = moments.variable_count();
        let coordinate_count = scaling.feature_by_coordinate.len();
        let means = moments.compute_shifted_means(&[&scaling.centres[..], &[target_centre]].concat());
        let target_terms = [(variable_count as u32 - 1, 1.0)];
        let get_terms = |coordinate: usize| {
            if coordinate < coordinate_count { scaling.get_terms(coordinate) } else { &target_terms[..] }
        };
        let mut gram = Mat::zeros(coordinate_count + 1, coordinate_count + 1);
        let columns = gram.par_col_iter_mut().enumerate().with_min_len(64).with_max_len(128);
        columns.for_each_with(vec![0.0; variable_count], |combined, (coordinate, out)| {
            // Later coordinates use no column before this feature's first.
            let first_column = scaling
                .feature_by_coordinate
                .get(coordinate)
                .map_or(variable_count - 1, |&feature| features[feature as usize].columns.start);
            combined[first_column..].fill(0.0);
            for &(column, factor) in get_terms(coordinate) {
                let column = column as usize;
                (first_column..column).for_each(|other_column| {
                    combined[other_column] += factor * moments.covariance(other_column, column)
                });
                add_scaled(
                    &mut combined[column..],
                    factor / moments.weight,
                    moments.get_lower_column(column),
                );
                add_scaled(&mut combined[first_column..], factor * means[column], &means[first_column..]);
            }
            for (row, out) in out.iter_mut().enumerate().skip(coordinate) {
                *out =
                    get_terms(row).iter().map(|&(column, factor)| factor * combined[column as usize]).sum();
            }
        });
        mirror_lower_triangle(gram.as_mut());
        Self(gram)
    }

    pub fn coordinate_count(&self) -> usize {
        self.0.ncols() - 1
    }

    pub fn target_mean_square(&self) -> f64 {
        self.0[(self.coordinate_count(), self.coordinate_count())]
    }
}

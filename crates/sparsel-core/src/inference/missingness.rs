//! Separates a feature's values from its missingness, so that shared missingness is not reported as correlation.

use faer::Mat;

use crate::design::Design;
use crate::linalg::kernels::add_scaled;

/// Returns the coordinate of the missing indicator of `feature`. `None` if the feature is never missing, or if it
/// has only one value, as a checkbox does: the indicator is then its value.
pub(super) fn find_missing_coordinate(design: &Design, feature: u32) -> Option<usize> {
    let group = &design.groups()[feature as usize];
    let column =
        design.data().features[feature as usize].get_missing_indicator_column().filter(|_| group.rank > 1)?;
    let is_indicator = |&coordinate: &usize| match design.scaling().get_terms(coordinate) {
        &[(term_column, _)] => term_column as usize == column,
        _ => false,
    };
    group.coordinates.clone().find(is_indicator)
}

/// Updates `gram` as if the variables in `range` had been made orthogonal to the variable `indicator`.
pub(super) fn project_out(gram: &mut Mat<f64>, range: std::ops::Range<usize>, indicator: usize) {
    let products = gram.col_as_slice(indicator).to_vec();
    let coefficients = Vec::from_iter(range.clone().map(|index| -products[index] / products[indicator]));
    for (index, &coefficient) in range.clone().zip(&coefficients) {
        add_scaled(gram.col_as_slice_mut(index), coefficient, &products);
    }
    for index in 0..gram.ncols() {
        let column = gram.col_as_slice_mut(index);
        let product = column[indicator];
        add_scaled(&mut column[range.clone()], product, &coefficients);
    }
}

/// Removes from the (coordinate, θ) `values` of `feature` the part that its missingness explains, and returns
/// that part's mean square.
pub(super) fn remove_missingness(design: &Design, feature: u32, values: &mut [(u32, f64)]) -> f64 {
    let Some(indicator) = find_missing_coordinate(design, feature) else { return 0.0 };
    let index = values.iter().position(|&(coordinate, _)| coordinate as usize == indicator);
    let index = index.expect("values holds every coordinate of the feature");
    let coordinates = Vec::from_iter(values.iter().map(|&(coordinate, _)| coordinate));
    let products = design.compute_gram(&coordinates, &[indicator as u32]);
    let products = products.col_as_slice(0);
    let projection: f64 = values.iter().zip(products).map(|((_, value), product)| value * product).sum();
    values[index].1 -= projection / products[index];
    projection * projection / products[index]
}

//! Products of a design's coordinates with each other, with its target and with vectors of rows.

use faer::{Mat, MatRef};

use super::Design;
use crate::error::Result;
use crate::feature::Scale;
use crate::linalg::kernels::{add_combination, add_scaled, sum, update_elementwise};
use crate::matrix::{BATCH_SIZE, Column, Tile};
use crate::monitor::{Monitor, Unwatched};
use crate::once::get_or_compute;

impl Design<'_> {
    /// ZᵀWZ, if the design works from moments. Otherwise [`Self::compute_gram`] gives blocks of it.
    pub fn gram(&self) -> Option<MatRef<'_, f64>> {
        self.gram.as_ref().map(|gram| gram.0.get(..gram.coordinate_count(), ..gram.coordinate_count()))
    }

    /// One column of the Gram matrix, which must be present.
    #[inline]
    pub(crate) fn get_gram_column(&self, coordinate: usize) -> &[f64] {
        self.gram.as_ref().expect("the design works from moments").0.col_as_slice(coordinate)
    }

    /// Whether `coordinate` is a sum of sparse columns that share no row. The rows must be in memory.
    pub(crate) fn is_sparse(&self, coordinate: usize) -> bool {
        let terms = self.scaling.get_terms(coordinate);
        let is_disjoint = terms.len() == 1
            || self.data.features[self.get_feature_of(coordinate) as usize].scale == Scale::Levels;
        is_disjoint && terms.iter().all(|&(column, _)| self.matrix().is_sparse(column as usize))
    }

    /// √W on some `rows`, which must be in memory.
    pub(crate) fn compute_root_weights(&self, rows: &[u32]) -> Vec<f64> {
        rows.iter().map(|&row| self.weights()[row as usize].sqrt()).collect()
    }

    /// Fills `tile` with √W·Z on some `rows` and `coordinates`, each times `get_scale` of its index.
    pub(crate) fn load_tile(
        &self,
        tile: &mut Tile,
        rows: &[u32],
        coordinates: &[u32],
        get_scale: impl Fn(usize) -> f64,
    ) {
        let (columns, starts) = self.list_term_columns(coordinates);
        tile.load_centred(
            self.matrix(),
            rows,
            &columns,
            &self.scaling.centres,
            &self.compute_root_weights(rows),
        );
        let mut combined = vec![0.0; rows.len()];
        // A coordinate's terms lie at or after its output column, so the tile can be overwritten in place.
        for (index, (&coordinate, start)) in coordinates.iter().zip(starts).enumerate() {
            combined.fill(0.0);
            let terms = (start..).zip(self.scaling.get_terms(coordinate as usize));
            add_combination(
                &mut combined,
                terms.map(|(term_index, term)| (term.1 * get_scale(index), tile.column(term_index))),
            );
            tile.column_mut(index).copy_from_slice(&combined);
        }
        tile.reshape(rows.len(), coordinates.len());
    }

    /// The block of ZᵀWZ whose rows are the coordinates `left` and whose columns are `right`.
    pub fn compute_gram(&self, left: &[u32], right: &[u32]) -> Mat<f64> {
        self.try_compute_gram(left, right, &Unwatched).expect("Unwatched never cancels")
    }

    /// As [`Self::compute_gram`], but fails if `monitor` cancels.
    pub(crate) fn try_compute_gram(
        &self,
        left: &[u32],
        right: &[u32],
        monitor: &dyn Monitor,
    ) -> Result<Mat<f64>> {
        match self.gram() {
            Some(gram) => {
                Ok(Mat::from_fn(left.len(), right.len(), |a, b| gram[(left[a] as usize, right[b] as usize)]))
            }
            None => self.try_compute_weighted_gram(left, right, self.weights(), monitor),
        }
    }

    /// As [`Self::compute_gram`], under other `weights`. The rows must be in memory.
    pub(crate) fn compute_weighted_gram(&self, left: &[u32], right: &[u32], weights: &[f64]) -> Mat<f64> {
        self.try_compute_weighted_gram(left, right, weights, &Unwatched).expect("Unwatched never cancels")
    }

    /// As [`Self::compute_weighted_gram`], but fails if `monitor` cancels.
    pub(crate) fn try_compute_weighted_gram(
        &self,
        left: &[u32],
        right: &[u32],
        weights: &[f64],
        monitor: &dyn Monitor,
    ) -> Result<Mat<f64>> {
        let (left_columns, left_starts) = self.list_term_columns(left);
        let (right_columns, right_starts) = self.list_term_columns(right);
        let mut column_products = self.matrix().try_compute_weighted_gram(
            &left_columns,
            &right_columns,
            &self.scaling.centres,
            weights,
            monitor,
        )?;
        if let Some(terms) = self.scaling.get_single_terms() {
            let left_factors = Vec::from_iter(left.iter().map(|&coordinate| terms[coordinate as usize].1));
            for (index, factor) in right.iter().map(|&coordinate| terms[coordinate as usize].1).enumerate() {
                update_elementwise(
                    column_products.col_as_slice_mut(index),
                    [&left_factors],
                    move |product, [left_factor]| product * left_factor * factor,
                );
            }
            return Ok(column_products);
        }
        let mut products = Mat::zeros(left.len(), right.len());
        let mut combined = vec![0.0; left_columns.len()];
        for (index, (&coordinate, start)) in right.iter().zip(right_starts).enumerate() {
            monitor.check_cancelled()?;
            combined.fill(0.0);
            for (term_index, &(_, factor)) in (start..).zip(self.scaling.get_terms(coordinate as usize)) {
                add_scaled(&mut combined, factor, column_products.col_as_slice(term_index));
            }
            self.combine_terms(left, &left_starts, &combined, products.col_as_slice_mut(index));
        }
        Ok(products)
    }

    /// The diagonal of [`Self::compute_weighted_gram`] on `coordinates`.
    pub(crate) fn compute_weighted_gram_diagonal(&self, coordinates: &[u32], weights: &[f64]) -> Vec<f64> {
        let matrix = self.matrix();
        let total_weight = sum(weights);
        let sum_squares = |index: usize, column: Column| {
            let centre = self.scaling.centres[index];
            let [linear_sum, quadratic_sum] = column.sum_powers(centre, weights);
            let implicit_centre = column.get_implicit_centre(centre);
            quadratic_sum - implicit_centre * (2.0 * linear_sum - implicit_centre * total_weight)
        };
        // Requesting many columns one by one would cache a copy of most of a row-major matrix.
        let column_squares =
            (4 * coordinates.len() > matrix.column_count()).then(|| matrix.map_columns(sum_squares));
        let compute_entry =
            |&coordinate: &u32| match (self.scaling.get_terms(coordinate as usize), &column_squares) {
                (&[(column, factor)], Some(column_squares)) => {
                    factor * factor * column_squares[column as usize]
                }
                (&[(column, factor)], None) => {
                    factor * factor * sum_squares(column as usize, matrix.column(column as usize))
                }
                _ => self.compute_weighted_gram(&[coordinate], &[coordinate], weights)[(0, 0)],
            };
        coordinates.iter().map(compute_entry).collect()
    }

    /// ZᵀWy.
    pub fn target_products(&self) -> &[f64] {
        if let Some(gram) = &self.gram {
            return &gram.0.col_as_slice(gram.coordinate_count())[..gram.coordinate_count()];
        }
        get_or_compute::<Vec<_>>(&self.target_products, || {
            let mut weighted = self.centred_target().to_vec();
            update_elementwise(&mut weighted, [self.weights()], |y, [w]| w * y);
            self.multiply_transpose(&Vec::from_iter(0..self.coordinate_count() as u32), &weighted)
        })
    }

    /// zᵀ`vector` for each of `coordinates`. The rows must be in memory.
    pub(crate) fn multiply_transpose(&self, coordinates: &[u32], vector: &[f64]) -> Vec<f64> {
        if let Some(terms) = self.scaling.get_single_terms() {
            let columns = Vec::from_iter(coordinates.iter().map(|&coordinate| terms[coordinate as usize].0));
            let mut products = self.matrix().multiply_transpose(&columns, &self.scaling.centres, vector);
            products
                .iter_mut()
                .zip(coordinates)
                .for_each(|(product, &coordinate)| *product *= terms[coordinate as usize].1);
            return products;
        }
        let (columns, starts) = self.list_term_columns(coordinates);
        let column_products = self.matrix().multiply_transpose(&columns, &self.scaling.centres, vector);
        let mut products = vec![0.0; coordinates.len()];
        self.combine_terms(coordinates, &starts, &column_products, &mut products);
        products
    }

    /// Zᵀv to a few digits, in one pass, for each of up to [`BATCH_SIZE`] `vectors` that are zero outside this
    /// design's rows. The rows must be in memory.
    pub(crate) fn approximate_multiply_transpose(&self, vectors: &[&[f64]]) -> Vec<Vec<f64>> {
        let (matrix, centres) = (self.matrix(), &self.scaling.centres);
        let vector_sums = Vec::from_iter(vectors.iter().map(|vector| sum(vector)));
        let multiply_exactly = |index: usize, column: Column| {
            let compute_product = |lane: usize| {
                column.dot(centres[index], vectors[lane])
                    - column.get_implicit_centre(centres[index]) * vector_sums[lane]
            };
            (std::array::from_fn(|lane| if lane < vectors.len() { compute_product(lane) } else { 0.0 }), 0.0)
        };
        let column_products: Vec<([f64; BATCH_SIZE], f64)> =
            match self.partitioned_rows().get_quantized_matrix() {
                Some(quantized) => quantized.bound_products(matrix, centres, vectors),
                None => matrix.map_columns(multiply_exactly),
            };
        let combine = |lane: usize, coordinate: usize| {
            self.scaling.combine_columns(coordinate, |column| column_products[column].0[lane])
        };
        (0..vectors.len())
            .map(|lane| (0..self.coordinate_count()).map(|coordinate| combine(lane, coordinate)).collect())
            .collect()
    }

    /// `out` += Zθ for (coordinate, θ) `values`, on all of the matrix's rows, which must be in memory.
    pub(crate) fn multiply(&self, values: impl IntoIterator<Item = (u32, f64)>, out: &mut [f64]) {
        self.matrix().multiply(&self.scaling.expand_to_columns(values), &self.scaling.centres, out);
    }

    /// Returns the concatenated columns of the terms of `coordinates`, and each coordinate's start offset in them.
    fn list_term_columns(&self, coordinates: &[u32]) -> (Vec<u32>, Vec<usize>) {
        let mut columns = Vec::with_capacity(coordinates.len());
        let append = |&coordinate: &u32| {
            let start = columns.len();
            columns.extend(self.scaling.get_terms(coordinate as usize).iter().map(|&(column, _)| column));
            start
        };
        let starts = coordinates.iter().map(append).collect();
        (columns, starts)
    }

    /// Combines `column_products`, laid out as by [`Self::list_term_columns`], into one for each coordinate.
    fn combine_terms(&self, coordinates: &[u32], starts: &[usize], column_products: &[f64], out: &mut [f64]) {
        for ((out, &coordinate), &start) in out.iter_mut().zip(coordinates).zip(starts) {
            let terms = self.scaling.get_terms(coordinate as usize).iter().zip(&column_products[start..]);
            *out = terms.map(|((_, factor), value)| factor * value).sum();
        }
    }
}

//! The lasso with group weights that give every noise feature the same chance of entering, at every λ.
//!
//! A noise feature of rank d has a squared gradient norm of s²·χ²_d, where s is the standard error of one coordinate's
//! gradient. The usual weight (√d + 2)/3 equalises the chances only near λ = 2.5s. As √χ²_d is concentrated at √d, a
//! category of many levels nearly always enters below that, which is where subsamples are fitted. No fixed weight
//! suits every λ, so here each group's threshold is reset at each λ to the χ²_d quantile that matches a numeric
//! feature's.

use std::f64::consts::SQRT_2;
use std::ops::ControlFlow;

use statrs::function::erf::{erfc, erfc_inv};

use super::grid::PathStoppingRule;
use super::settings::{Grid, Penalized};
use crate::design::{Design, compute_effective_count};
use crate::error::Result;
use crate::monitor::Monitor;
use crate::penalty::ElasticNetPenalty;
use crate::point::Point;
use crate::solver::PathwiseSolver;

/// The largest number of grid points between successive solves.
const MAX_STRIDE: usize = 4;

impl Penalized {
    /// Whether [`Self::select_equalized`] applies to `design` and can differ from the ordinary path.
    pub(super) fn needs_equalizing(&self, design: &Design) -> bool {
        let is_penalized = match &self.grid {
            Grid::Automatic => !self.is_unpenalized(design, 1.0),
            Grid::Given(lambdas) => matches!(lambdas[..], [lambda] if !self.is_unpenalized(design, lambda)),
            Grid::Size(_) | Grid::Budget(_) => false,
        };
        is_penalized
            && matches!(self.l1_ratios[..], [l1_ratio] if l1_ratio > 0.0)
            && design.groups().iter().any(|group| group.rank > 1)
    }

    /// Returns the features of the last model on the path, under equalised group weights. No earlier model is
    /// needed, so it strides over the grid, and halves the stride whenever that overshoots the largest size or the
    /// grid's end.
    pub(super) fn select_equalized(&self, design: &Design, monitor: &dyn Monitor) -> Result<Vec<u32>> {
        let weights = self.weighting.compute_weights(design, monitor)?;
        let mut solver =
            EqualizedSolver::new(design, self.build_penalty(self.l1_ratios[0], &weights), monitor)?;
        let mut standard_errors = solver.compute_standard_errors();
        let stopping_rule = PathStoppingRule::new(design, 0);
        let mut lambdas =
            stopping_rule.build_geometric_grid(solver.find_lambda_max(&stopping_rule, &standard_errors));
        if let Grid::Given(given_lambdas) = &self.grid {
            lambdas.retain(|&lambda| lambda > given_lambdas[0]);
            lambdas.push(given_lambdas[0]);
        }
        let train_error = solver.path_solver.compute_train_error();
        let mut points =
            vec![Point { features: design.list_kept_features(), train_error, ..Point::default() }];
        let mut index = 0;
        let mut stride = MAX_STRIDE;
        while stride > 0 && !(self.grid == Grid::Automatic && stopping_rule.should_stop(&points)) {
            let Some(&lambda) = lambdas.get(index + stride) else {
                stride /= 2;
                continue;
            };
            let point = solver.solve(lambda, &standard_errors, self.tolerance, monitor)?;
            if self.is_too_large(&point) {
                lambdas.truncate(index + stride);
            } else {
                index += stride;
                points.push(point);
                standard_errors = solver.compute_standard_errors();
            }
        }
        Ok(points.pop().unwrap_or_default().features)
    }
}

/// A path solver that resets the group weights before each λ.
struct EqualizedSolver<'a> {
    design: &'a Design<'a>,
    path_solver: PathwiseSolver<'a>,
    /// Each usable penalised feature, with its lasso penalty at λ = 1 and a group weight of 1.
    penalties: Vec<(usize, f64)>,
    effective_count: f64,
}

impl<'a> EqualizedSolver<'a> {
    fn new(design: &'a Design<'a>, penalty: ElasticNetPenalty, monitor: &dyn Monitor) -> Result<Self> {
        let factors = penalty.weights.as_slice();
        let penalties = design
            .iter_usable_features()
            .map(|feature| feature as usize)
            .map(|feature| (feature, penalty.l1_ratio * factors[feature] * design.groups()[feature].unit))
            .filter(|&(_, l1_weight)| l1_weight > 0.0)
            .collect();
        let path_solver = PathwiseSolver::new(design, penalty, monitor)?;
        Ok(Self { design, path_solver, penalties, effective_count: compute_effective_count(design) })
    }

    /// Returns the standard error s of a noise coordinate's gradient at the current solution, by response.
    fn compute_standard_errors(&self) -> Vec<f64> {
        let to_standard_error =
            |mean_square: f64| (mean_square.max(f64::MIN_POSITIVE) / self.effective_count).sqrt();
        if self.design.loss_properties().is_least_squares {
            return vec![to_standard_error(self.path_solver.compute_train_error())];
        }
        self.path_solver.evaluation().compute_gradient_mean_squares().map(to_standard_error).collect()
    }

    /// Returns the (response, feature, penalty at a group weight of 1) of each penalised block.
    fn iter_blocks(&self) -> impl Iterator<Item = (usize, usize, f64)> {
        let responses = 0..self.design.loss_properties().response_count;
        responses.flat_map(|response| {
            self.penalties.iter().map(move |&(feature, penalty)| (response, feature, penalty))
        })
    }

    /// Returns the smallest λ on the grid of `stopping_rule` that selects nothing. It must be called before
    /// [`Self::solve`].
    fn find_lambda_max(&self, stopping_rule: &PathStoppingRule, standard_errors: &[f64]) -> f64 {
        let upper_bound = self
            .iter_blocks()
            .map(|(response, feature, penalty)| {
                self.path_solver.compute_gradient_norm(response, feature) / penalty
            })
            .fold(0.0, f64::max);
        let selects_nothing = |&lambda: &f64| {
            self.iter_blocks().all(|(response, feature, penalty)| {
                let rank = self.design.groups()[feature].rank;
                let weight = compute_group_weight(lambda * penalty / standard_errors[response], rank);
                self.path_solver.compute_gradient_norm(response, feature) <= lambda * penalty * weight
            })
        };
        stopping_rule
            .build_geometric_grid(upper_bound)
            .into_iter()
            .take_while(selects_nothing)
            .last()
            .unwrap_or(upper_bound)
    }

    /// Returns the optimum at `lambda`, under the weights for the `standard_errors` of a nearby solution.
    fn solve(
        &mut self,
        lambda: f64,
        standard_errors: &[f64],
        tolerance: f64,
        monitor: &dyn Monitor,
    ) -> Result<Point> {
        for (response, standard_error) in standard_errors.iter().enumerate() {
            for &(feature, penalty) in &self.penalties {
                let rank = self.design.groups()[feature].rank;
                let weight = compute_group_weight(lambda * penalty / standard_error, rank);
                self.path_solver.set_l1_penalty(response, feature, weight * penalty);
            }
        }
        let mut point = Point::default();
        self.path_solver.solve_path(&[lambda], tolerance, monitor, |solution| {
            point = solution.to_point(self.design);
            ControlFlow::Break(())
        })?;
        Ok(point)
    }
}

/// Returns the weight g for which √χ² of `rank` degrees of freedom exceeds g·`z_score` as often as a standard
/// normal exceeds `z_score` in magnitude. It is needed for every block at every λ, so it uses Wilson and Hilferty's
/// closed form.
fn compute_group_weight(z_score: f64, rank: usize) -> f64 {
    if rank == 1 || z_score == 0.0 {
        return 1.0;
    }
    let degrees = rank as f64;
    let one_sided_z_score = SQRT_2 * erfc_inv(2.0 * erfc(z_score / SQRT_2));
    let variance = 2.0 / (9.0 * degrees);
    let quantile = degrees * (1.0 - variance + one_sided_z_score * variance.sqrt()).max(0.0).powi(3);
    // The closed form overshoots in the far tail, where Gaussian concentration bounds √χ² by √rank + z.
    quantile.sqrt().clamp(z_score, degrees.sqrt() + z_score) / z_score
}

#[cfg(test)]
mod tests {
    use statrs::distribution::{ChiSquared, ContinuousCDF};

    use super::*;

    #[test]
    fn group_weight_matches_the_tail_probability_of_one_column() {
        let compute_tail = |degrees: f64, root: f64| ChiSquared::new(degrees).unwrap().sf(root * root);
        for rank in [2, 5, 50, 1000] {
            for z_score in [0.3, 1.0, 2.0, 3.0] {
                let actual = compute_tail(rank as f64, z_score * compute_group_weight(z_score, rank));
                let ratio = actual / compute_tail(1.0, z_score);
                assert!((0.9..1.1).contains(&ratio), "rank {rank}, z-score {z_score}: {ratio}");
            }
            assert!(compute_group_weight(1e4, rank) < 1.01);
        }
    }
}

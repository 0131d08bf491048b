//! The lasso, ridge and the elastic net, with glmnet's objective:
//!
//! Σ wᵢ·lossᵢ + λ·Σ pfⱼ·(α|βⱼ| + (1 − α)βⱼ²/2s), where s is the target's standard deviation for least squares, else
//! 1.

mod settings;
mod subpath;
mod grid;
mod relax;
mod degrees_of_freedom;
mod equalized;
mod method;

pub use settings::{Grid, Penalized};

use crate::point::Point;

fn get_lambda(point: &Point) -> f64 {
    point.hyperparameters.lambda.expect("a penalised point has a λ")
}

fn get_l1_ratio(point: &Point) -> f64 {
    point.hyperparameters.l1_ratio.unwrap_or(1.0)
}

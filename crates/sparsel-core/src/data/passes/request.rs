//! The queries that one pass evaluates.

use serde::{Deserialize, Serialize};

/// Queries on many linear models, evaluated in one pass.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct PassRequest {
    /// The value that is subtracted from each column.
    pub(crate) centres: Vec<f64>,
    pub(crate) queries: Vec<ModelQuery>,
}

/// A query for one `quantity` of one model on some `partitions`.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct ModelQuery {
    pub partitions: Vec<u32>,
    /// For each response, a coefficient for each centred column and then the intercept.
    pub coefficients: Vec<f64>,
    pub quantity: Quantity,
}

/// A weighted sum over rows.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Quantity {
    /// The loss, and its gradient in the coefficients.
    Gradient,
    /// The loss's Hessian in the coefficients.
    Hessian,
    /// The held-out deviance.
    Deviance,
    /// Pearson's statistic.
    Pearson,
}

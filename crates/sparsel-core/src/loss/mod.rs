//! Losses: the cost of linear predictors η, given the observed [`Response`].
//!
//! A row's loss is half its deviance. A [`Loss`] supplies its value, gradient and Hessian in η, so no other module
//! knows their form. With several responses, slices hold all rows of the first response, then all rows of the
//! second, and so on.

mod link;
mod properties;
mod response;
mod softmax_hessian;
mod hessian;
mod canonical;
mod interface;
mod evaluation;
mod gaussian;
mod binomial;
mod multinomial;
mod poisson;
mod gamma;
#[cfg(test)]
mod tests;

pub use binomial::Binomial;
pub(crate) use evaluation::LossEvaluation;
pub use gamma::Gamma;
pub use gaussian::Gaussian;
pub use hessian::PredictorHessian;
pub use interface::Loss;
pub use link::Link;
pub use multinomial::Multinomial;
pub use poisson::Poisson;
pub use properties::{Dispersion, LossProperties};
pub use response::Response;
pub(crate) use softmax_hessian::Contrast;
pub use softmax_hessian::SoftmaxHessian;

//! The penalty λ·Σ_b [l1_b‖θ_b‖ + l2_b‖θ_b‖²/2] over blocks b of variables. No other module reads l1 or l2.

mod weights;
mod block;
mod ray;
mod elastic_net;

pub use self::weights::{FixedWeighting, PenaltyWeighting, PenaltyWeights};

pub(crate) use self::block::{Block, PenaltyHessian, compute_max_violation};
pub(crate) use self::elastic_net::{ElasticNetPenalty, is_unpenalized_feature};
pub(crate) use self::ray::RayDerivative;

//! Penalised paths, refits and cross-validation, checked against direct recomputation from the rows.

mod cross_validation;
mod optimality;
mod engines;
mod weighting;
mod access;
mod problem;
mod unpenalized;

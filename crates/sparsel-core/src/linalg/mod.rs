//! Vector kernels and dense linear algebra.

pub(crate) mod kernels;
pub(crate) mod elementary;
mod products;
mod reduction;
mod square;
mod cholesky;
mod updatable_cholesky;
mod decomposition;
mod sweep;

pub(crate) use self::cholesky::factor_cholesky;
pub(crate) use self::cholesky::retry_with_jitter;
pub(crate) use self::cholesky::solve_factored;
pub(crate) use self::cholesky::solve_positive_definite;
pub(crate) use self::cholesky::try_invert_positive_definite;
pub(crate) use self::decomposition::EIGEN_MATRIX_COUNT;
pub(crate) use self::decomposition::compute_qr_triangle;
pub(crate) use self::decomposition::compute_symmetric_eigen;
pub(crate) use self::decomposition::decompose_cancellably;
pub(crate) use self::decomposition::try_compute_symmetric_eigen;
pub(crate) use self::products::add_gram;
pub(crate) use self::products::add_product;
pub(crate) use self::products::mirror_lower_triangle;
pub(crate) use self::products::multiply_matrices;
pub(crate) use self::reduction::MAX_STRIPES;
pub(crate) use self::reduction::Stripe;
pub(crate) use self::reduction::count_stripes;
pub(crate) use self::reduction::map_stripes;
pub(crate) use self::reduction::sum_stripes;
pub(crate) use self::square::ResizableMatrix;
pub(crate) use self::sweep::SweepTableau;
pub(crate) use self::updatable_cholesky::UpdatableCholesky;

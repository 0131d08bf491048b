//! Overrides of the engines that are otherwise chosen from the data's shape.

/// Which engines fit a [`Data`](super::Data). Every engine reaches the same optimum, so this affects only time,
/// memory and rounding. `None` chooses by shape, and an engine that can't solve a problem is never used for it.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct SolverPlan {
    /// Whether least squares works from the Gram matrix (glmnet's covariance updates) rather than from the rows.
    pub uses_moments: Option<bool>,
    /// How a proximal Newton step that works from the rows represents its Hessian.
    pub hessian_storage: Option<HessianStorage>,
    /// The engine for a ridge path that works from the rows.
    pub ridge_solver: Option<RidgeSolver>,
    /// Whether the strong rule screens blocks out, to be verified by batched KKT checks.
    pub uses_screening: Option<bool>,
    /// Whether a path is split into two segments that are solved in parallel.
    pub splits_path: Option<bool>,
}

/// The representation of the Hessian on the working set.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum HessianStorage {
    /// A matrix, with a Cholesky factor.
    Dense,
    /// The weighted columns, which coordinate descent multiplies by.
    MatrixFree,
}

/// The engine for a penalty without an L1 term or bounds.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum RidgeSolver {
    /// The engine of every other penalty.
    ProximalNewton,
    /// Newton's method in a small subspace of gradients.
    Subspace,
    /// One eigendecomposition of the rows' kernel matrix. Only for least squares with every feature penalised.
    Kernel,
}

//! The Hessian of a dense subproblem.

use crate::design::Design;
use crate::linalg::ResizableMatrix;

/// A stored matrix, or the Gram matrix of `gram_design` once the two would be equal.
#[derive(Default)]
pub(super) struct StoredHessian<'a> {
    pub matrix: ResizableMatrix,
    pub gram_design: Option<&'a Design<'a>>,
}

impl StoredHessian<'_> {
    #[inline]
    pub fn column(&self, index: usize) -> &[f64] {
        match self.gram_design {
            Some(design) => &design.get_gram_column(index)[..design.coordinate_count()],
            None => self.matrix.column(index),
        }
    }
}

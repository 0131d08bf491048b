//! Eigendecomposition and QR, which can't be interrupted and so are cancelled by detaching their thread.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use faer::diag::Diag;
use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::evd::{ComputeEigenvectors, self_adjoint_evd, self_adjoint_evd_scratch};
use faer::linalg::qr::no_pivoting::factor::{qr_in_place, qr_in_place_scratch, recommended_block_size};
use faer::{Mat, MatRef, Par};

use crate::error::{Error, Result};
use crate::monitor::Monitor;

/// An eigendecomposition holds this many matrices of its input's size, counting the input and the scratch space.
pub(crate) const EIGEN_MATRIX_COUNT: usize = 6;

/// Returns the eigenvalues, and the eigenvectors as columns, of a finite symmetric matrix given by its lower triangle.
pub(crate) fn compute_symmetric_eigen(lower: MatRef<f64>) -> (Vec<f64>, Mat<f64>) {
    let size = lower.nrows();
    let (mut values, mut vectors) = (Diag::zeros(size), Mat::zeros(size, size));
    let mut scratch = MemBuffer::new(self_adjoint_evd_scratch::<f64>(
        size,
        ComputeEigenvectors::Yes,
        Par::Seq,
        Default::default(),
    ));
    self_adjoint_evd(
        lower,
        values.as_mut(),
        Some(vectors.as_mut()),
        Par::Seq,
        MemStack::new(&mut scratch),
        Default::default(),
    )
    .expect("a finite symmetric matrix has eigenvectors");
    (values.column_vector().iter().copied().collect(), vectors)
}

/// As [`compute_symmetric_eigen`], but fails if `monitor` cancels.
pub(crate) fn try_compute_symmetric_eigen(
    lower: Mat<f64>,
    monitor: &dyn Monitor,
) -> Result<(Vec<f64>, Mat<f64>)> {
    decompose_cancellably(lower, |lower| compute_symmetric_eigen(lower.as_ref()), monitor)
}

/// Returns the upper triangular R with RᵀR = AᵀA, by QR factorisation of `matrix` A.
pub(crate) fn compute_qr_triangle(mut matrix: Mat<f64>) -> Mat<f64> {
    let (row_count, column_count) = matrix.shape();
    let size = row_count.min(column_count);
    let block_size = recommended_block_size::<f64>(row_count, column_count);
    let mut scratch = MemBuffer::new(qr_in_place_scratch::<f64>(
        row_count,
        column_count,
        block_size,
        Par::Seq,
        Default::default(),
    ));
    qr_in_place(
        matrix.as_mut(),
        Mat::zeros(block_size, size).as_mut(),
        Par::Seq,
        MemStack::new(&mut scratch),
        Default::default(),
    );
    Mat::from_fn(size, column_count, |row, column| if row <= column { matrix[(row, column)] } else { 0.0 })
}

/// Applies a `decompose` that can't be interrupted to `matrix`. A large one runs on a dedicated thread, which is
/// left to finish in the background if `monitor` cancels.
pub(crate) fn decompose_cancellably<T: Send + 'static>(
    matrix: Mat<f64>,
    decompose: fn(Mat<f64>) -> T,
    monitor: &dyn Monitor,
) -> Result<T> {
    const MAX_INLINE_COLUMNS: usize = 512;
    const POLL_INTERVAL: Duration = Duration::from_millis(50);
    monitor.check_cancelled()?;
    if matrix.ncols() <= MAX_INLINE_COLUMNS {
        return Ok(decompose(matrix));
    }
    let (sender, receiver) = mpsc::channel();
    thread::Builder::new()
        .spawn(move || drop(sender.send(decompose(matrix))))
        .map_err(|cause| Error::InvalidArgument(format!("can't start a thread: {cause}")))?;
    loop {
        match receiver.recv_timeout(POLL_INTERVAL) {
            Err(RecvTimeoutError::Timeout) => monitor.check_cancelled()?,
            received => return Ok(received.expect("a finite matrix has a decomposition")),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::monitor::SecondPollMonitor;

    #[test]
    fn cancellation_detaches_a_running_decomposition() {
        let block_forever = |_| loop {
            thread::park();
        };
        let outcome: Result<()> =
            decompose_cancellably(Mat::zeros(1, 1000), block_forever, &SecondPollMonitor::default());
        assert_eq!(outcome, Err(Error::Cancelled));
    }
}

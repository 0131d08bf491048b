//! An [`Array`] from a faer matrix. faer pads its columns, so each is borrowed by itself.

use std::borrow::Cow;

use faer::{ColRef, Mat, MatRef};

use super::data::Array;
use crate::error::{Error, Result};

/// Borrows the columns, or copies them if a column's values are not adjacent, as in a transposed view.
impl<'a> TryFrom<MatRef<'a, f64>> for Array<'a> {
    type Error = Error;

    fn try_from(view: MatRef<'a, f64>) -> Result<Self> {
        let borrow_or_copy = |column: ColRef<'a, f64>| match column.try_as_col_major() {
            Some(contiguous) => Cow::Borrowed(contiguous.as_slice()),
            None => column.iter().copied().collect(),
        };
        Self::from_columns(view.nrows(), view.col_iter().map(borrow_or_copy).collect())
    }
}

impl<'a> TryFrom<&'a Mat<f64>> for Array<'a> {
    type Error = Error;

    fn try_from(matrix: &'a Mat<f64>) -> Result<Self> {
        matrix.as_ref().try_into()
    }
}

#[cfg(test)]
mod tests {
    use sparsel_core::Column;

    use super::*;

    #[test]
    fn padded_columns_are_borrowed() {
        let matrix = Mat::from_fn(5, 3, |row, column| (10 * column + row) as f64);
        let array = Array::try_from(matrix.subrows(1, 3)).unwrap();
        let encoded = array.to_matrix();
        assert!(
            matches!(encoded.column(2), Column::Dense(values) if std::ptr::eq(&values[0], &matrix[(1, 2)]))
        );
    }
}

//! Storage for a square matrix that changes size.

use std::ops::Range;

use faer::{MatMut, MatRef};

/// A square matrix that grows and shrinks in place.
#[derive(Debug, Default)]
pub(crate) struct ResizableMatrix {
    values: Vec<f64>,
    size: usize,
    capacity: usize,
}

impl ResizableMatrix {
    /// Allocates capacity for `size` rows and columns. Pages that are never written use no physical memory.
    pub fn reserve(&mut self, size: usize) {
        if size > self.capacity {
            // An odd number of cache lines keeps the columns from competing for the same cache sets.
            let capacity = (size.div_ceil(8) | 1) * 8;
            let mut values = vec![0.0; capacity * capacity];
            for index in 0..self.size {
                values[index * capacity..][..self.size].copy_from_slice(self.column(index));
            }
            self.values = values;
            self.capacity = capacity;
        }
    }

    /// As [`Self::reserve`], with spare capacity so that repeated growth is amortised.
    pub fn grow_capacity(&mut self, size: usize) {
        if size > self.capacity {
            self.reserve(size + size / 2);
        }
    }

    /// Keeps the entries that fit; new ones are unspecified.
    pub fn resize(&mut self, size: usize) {
        self.grow_capacity(size);
        self.size = size;
    }

    /// Grows a symmetric matrix by its new `columns`, which are of full height.
    pub fn append_border(&mut self, columns: MatRef<f64>) {
        let old_size = self.size;
        self.resize(columns.nrows());
        self.view_mut().get_mut(.., old_size..).copy_from(columns);
        self.view_mut().get_mut(old_size.., ..old_size).copy_from(columns.get(..old_size, ..).transpose());
    }

    #[inline]
    pub fn column(&self, column: usize) -> &[f64] {
        &self.values[column * self.capacity..][..self.size]
    }

    #[inline]
    pub fn column_mut(&mut self, column: usize) -> &mut [f64] {
        &mut self.values[column * self.capacity..][..self.size]
    }

    /// Copies `rows` of the column `source` to the column `destination`.
    pub fn copy_column(&mut self, source: usize, destination: usize, rows: Range<usize>) {
        let source_offset = source * self.capacity;
        self.values.copy_within(
            source_offset + rows.start..source_offset + rows.end,
            destination * self.capacity + rows.start,
        );
    }

    pub fn view_mut(&mut self) -> MatMut<'_, f64> {
        MatMut::from_column_major_slice_with_stride_mut(&mut self.values, self.size, self.size, self.capacity)
    }
}

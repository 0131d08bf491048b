//! The source of a run's rows, and the access that it provides to methods.

use super::moments::Moments;
use super::passes::Stream;
use super::rows::PartitionedRows;
use crate::loss::LossProperties;

/// The way in which a method reads the data. Each provides all that the earlier ones do.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Access {
    /// Means and cross-products.
    Moments,
    /// Repeated sequential passes over the rows.
    Passes,
    /// Random access to all rows.
    Rows,
}

impl Access {
    /// Returns the access that an unpenalised fit of a loss with these `properties` needs.
    pub fn for_unpenalized_fit(properties: LossProperties) -> Self {
        if properties.is_least_squares { Self::Moments } else { Self::Rows }
    }
}

/// The rows, or their summaries. Without [`Self::Rows`], a row index means the index of a partition.
#[derive(Debug)]
pub(crate) enum DataSource<'a> {
    Rows(Box<PartitionedRows<'a>>),
    /// The moments of each partition.
    Moments(Vec<Moments>),
    /// The moments of each partition, and a stream for sequential passes over the rows.
    Passes(Vec<Moments>, Stream<'a>),
}

impl DataSource<'_> {
    pub fn access(&self) -> Access {
        match self {
            Self::Rows(_) => Access::Rows,
            Self::Moments(_) => Access::Moments,
            Self::Passes(..) => Access::Passes,
        }
    }

    /// Returns the weight of a row, or of a partition.
    #[inline]
    pub fn get_weight(&self, row: u32) -> f64 {
        match self {
            Self::Rows(rows) => rows.observations.get_weight(row as usize),
            Self::Moments(partitions) | Self::Passes(partitions, _) => partitions[row as usize].weight,
        }
    }

    /// Returns the moments of the partitions that lie wholly in `rows`, and the remaining rows.
    pub fn cover_with_partitions(&self, rows: &[u32]) -> (Vec<&Moments>, Vec<u32>) {
        match self {
            Self::Rows(partitioned) => partitioned.cover_with_partitions(rows),
            Self::Moments(partitions) | Self::Passes(partitions, _) => {
                (rows.iter().map(|&index| &partitions[index as usize]).collect(), Vec::new())
            }
        }
    }
}

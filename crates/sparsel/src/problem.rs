//! The encoded data that every method is fitted on, whether it was loaded or streamed.

use sparsel_core::{Data, Design};
use sparsel_table::names::quote_text;

use crate::encode::Encoder;
use crate::error::{Error, Result};
use crate::message::{Message, message};
use crate::prepare::{Partition, RowPlan};
use crate::screening::Screening;
use crate::text::format_truncated_list;

/// Encoded data, with the names and the row partition that a selection needs.
pub(crate) struct Problem<'a> {
    /// The name of the table in messages.
    pub source_name: Option<String>,
    pub data: Data<'a>,
    pub encoder: Encoder,
    pub plan: RowPlan,
    pub partition: Partition,
    /// The notices about the data.
    pub notices: Vec<String>,
    pub screening: Screening<'a>,
}

impl Problem<'_> {
    /// Returns the notices about outliers and skewness in the training rows, which `design` holds.
    pub fn screen_values(&self, design: &Design) -> Vec<String> {
        self.screening.collect_notices(design, &self.encoder, &self.plan.target)
    }

    /// Builds the design of the training rows. Fails if the target is constant or no feature is usable.
    pub fn build_design(&self) -> Result<Design<'_>> {
        let design = self
            .data
            .design(&self.partition.training_rows)
            .and_then(|design| design.validate().map(|()| design));
        design.map_err(|error| self.convert_error(error))
    }

    /// Converts the core's `error` to one that names the user's columns.
    pub fn convert_error(&self, error: sparsel_core::Error) -> Error {
        use sparsel_core::Error::*;
        match error {
            Cancelled => Error::Cancelled,
            NotFinite(column) => self.encoder.build_not_finite_error(column),
            ConstantTarget => Error::InvalidData(message!(
                "the target {} is constant on the training rows, so there is nothing to predict",
                quote_text(&self.plan.target.name)
            )),
            NoUsableFeature => {
                let excluded = [self.plan.set_aside.clone(), self.encoder.list_set_aside()].concat();
                let reasons = excluded
                    .iter()
                    .map(|excluded| format!("{} ({})", quote_text(&excluded.column), excluded.reason));
                Error::InvalidData(match excluded.len() {
                    0 => error.to_string().into(),
                    _ => message!(
                        "no feature is usable; set aside: {}",
                        Message::parse_flags(&format_truncated_list(reasons, 3))
                    ),
                })
            }
            RowsRequired => Error::IncompatibleOptions(error.to_string().into()),
            InvalidArgument(message) => Error::InvalidData(message.into()),
        }
    }
}

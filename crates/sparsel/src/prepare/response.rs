//! Conversion of the target column to the core's response values.

use super::classes::ClassIndex;
use super::roles::RoleColumn;
use crate::error::{Result, bail};
use crate::family::Family;
use crate::model::Target;
use crate::option_name::OptionName;

/// Returns the response value, or the class index, of each of `rows`.
pub(super) fn read_response(role: &RoleColumn, target: &Target, rows: &[u32]) -> Result<Vec<f64>> {
    if !target.classes.is_empty() {
        let levels = role.gather_levels(rows)?;
        let class_index = ClassIndex::new(target, role.column.has_exact_labels);
        let classes = Vec::from_iter(levels.labels.iter().map(|label| class_index.find(label) as f64));
        return Ok(levels.codes.iter().map(|&code| classes[code as usize]).collect());
    }
    let find_domain_error = target.family.spec().find_domain_error;
    let mut numbers = role.gather_numbers(rows)?;
    for (number, &row) in numbers.iter_mut().zip(rows) {
        let locate = || role.format_location(row as usize);
        if let Some(cause) = find_domain_error(*number) {
            bail!("{}: {}", locate(), cause);
        }
        if target.is_proportion() && !(0.0..=1.0).contains(number) {
            bail!("{}: the proportion {number} is not between 0 and 1; correct it", locate());
        }
        if target.log && *number <= 0.0 {
            bail!(
                "{}: {number} has no logarithm; leave out {}, or use {} for counts",
                locate(),
                OptionName::LogTarget,
                OptionName::Family.with_value(Family::Poisson)
            );
        }
        *number = if target.log { number.ln() } else { *number };
    }
    Ok(numbers)
}

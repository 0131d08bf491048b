//! The role that the options assign to each column.

use sparsel_table::names::quote_text;

use super::{FeatureOptions, Scope};
use crate::error::{Result, bail};
use crate::message::message;
use crate::option_name::OptionName;

/// How a candidate column is to be read.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum ColumnType {
    Inferred,
    Category,
    Text,
    People,
}

#[derive(Debug, Clone, Copy)]
pub(super) struct Role {
    pub is_candidate: bool,
    pub column_type: ColumnType,
    /// Whether an option names the column, so that it isn't set aside.
    pub is_named: bool,
    /// Whether each person gets a copy of it.
    pub has_per_person_copies: bool,
}

/// Returns the role of each of `column_count` columns. `find` returns a column's index, or `None` if the column was
/// not read.
pub(super) fn assign_roles(
    column_count: usize,
    find: impl Fn(&str) -> Result<Option<usize>>,
    options: &FeatureOptions,
    scope: &Scope,
) -> Result<Vec<Role>> {
    let default_role = Role {
        is_candidate: scope.features.is_empty(),
        column_type: ColumnType::Inferred,
        is_named: false,
        has_per_person_copies: options.per.is_some() && options.per_features.is_empty(),
    };
    let mut roles = vec![default_role; column_count];
    let mut exclusion_reasons = vec![None; column_count];
    let ignored_reason = message!("{} leaves it out", OptionName::Ignore);
    let reserved_reason = message!("it is the target or says how rows are used");
    for (names, reason) in [(&scope.ignore, &ignored_reason), (&scope.reserved, &reserved_reason)] {
        for name in names {
            if let Some(column) = find(name)? {
                exclusion_reasons[column] = Some(reason);
                roles[column].is_candidate = false;
            }
        }
    }
    for name in &options.categorical {
        if let Some(column) = find(name)? {
            roles[column].column_type = ColumnType::Category;
            roles[column].is_named = true;
        }
    }

    let include = |roles: &mut [Role], option: OptionName, name: &str| -> Result<usize> {
        let Some(column) = find(name)? else {
            bail!(IncompatibleOptions, "{} can't use column {}: it was left out", option, quote_text(name));
        };
        if let Some(reason) = exclusion_reasons[column] {
            bail!(IncompatibleOptions, "{} can't use column {}: {}", option, quote_text(name), *reason);
        }
        roles[column].is_candidate = true;
        roles[column].is_named = true;
        Ok(column)
    };
    for name in &scope.features {
        include(&mut roles, OptionName::Features, name)?;
    }
    // Other names may be those of built features, which don't exist yet.
    for name in scope.keep.iter().filter(|name| find(name).is_ok()) {
        include(&mut roles, OptionName::Keep, name)?;
    }
    for (name, _) in &scope.penalty_factors {
        if let Ok(Some(column)) = find(name) {
            roles[column].is_named = true;
        }
    }
    for name in &options.per_features {
        let column = include(&mut roles, OptionName::PerFeatures, name)?;
        roles[column].has_per_person_copies = true;
    }
    for name in &options.text {
        let column = include(&mut roles, OptionName::Text, name)?;
        if std::mem::replace(&mut roles[column].column_type, ColumnType::Text) == ColumnType::Category {
            bail!(
                IncompatibleOptions,
                "column {} is named by both {} and {}; choose one",
                quote_text(name),
                OptionName::Text,
                OptionName::Categorical
            );
        }
    }
    if let Some(name) = &options.per {
        let column = include(&mut roles, OptionName::Per, name)?;
        let role = &mut roles[column];
        if role.column_type == ColumnType::Text
            || (role.has_per_person_copies && !options.per_features.is_empty())
        {
            bail!(
                IncompatibleOptions,
                "column {} holds the people of {}; drop it from {} and {}",
                quote_text(name),
                OptionName::Per,
                OptionName::Text,
                OptionName::PerFeatures
            );
        }
        role.column_type = ColumnType::People;
        role.has_per_person_copies = false;
    }
    Ok(roles)
}

//! The features of a [`Plan`]: their scales, precedence and penalty options.

use foldhash::{HashMap, HashSet};
use sparsel_core::{Feature, Scale};
use sparsel_table::names::{find_nearest, fold_case, quote_text};

use super::recipe::{Contents, Input, Recipe, Shape};
use super::{Plan, Scope, naming};
use crate::error::{Result, bail};
use crate::message::Message;
use crate::option_name::OptionName;

impl Plan {
    /// Builds the features that the encoded columns form.
    pub fn build_features(&self) -> Result<Vec<Feature>> {
        let recipe = &self.recipe;
        let mut next_pool = 0..;
        let assign_pool =
            |input: &Input| matches!(input.contents, Contents::Phrases(_)).then(|| next_pool.next())?;
        let pools: Vec<_> = recipe.inputs.iter().map(assign_pool).collect();
        let mut column_by_item = HashMap::default();
        let mut features: Vec<Feature> = Vec::with_capacity(recipe.terms.len());
        for term in &recipe.terms {
            let start = features.last().map_or(0, |feature| feature.columns.end);
            let columns = start..start + recipe.count_columns(term);
            if term.is_direct() && !self.per_person_operands.is_empty() {
                let values = columns.clone().skip(usize::from(term.shape == Shape::WithMissingIndicator));
                column_by_item
                    .extend((term.operand.item..).map(|item| (term.operand.input, item)).zip(values));
            }
            let (scale, needs_min_count) = match (&term.shape, &recipe.get_input(term.operand).contents) {
                (Shape::Value, Contents::People(_)) => (Scale::Raw, false),
                (Shape::Value, Contents::Levels(_) | Contents::Phrases(_)) => {
                    (pools[term.operand.input as usize].map_or(Scale::Standard, Scale::Pooled), true)
                }
                (Shape::WithMissingIndicator, _) => (Scale::WithMissingIndicator, false),
                (Shape::Category, _) => (Scale::Levels, true),
                (Shape::Spline { .. }, _) => (Scale::Basis, false),
                (Shape::Personal { .. }, _) => {
                    (Scale::LikeColumn(column_by_item[&(term.operand.input, term.operand.item)]), true)
                }
                _ => (Scale::Standard, false),
            };
            let min_count = if needs_min_count { self.min_count } else { 0 };
            let has_missing_level = scale == Scale::Levels
                && matches!(&recipe.get_input(term.operand).contents, Contents::Levels(levels) if levels.last() == Some(&None));
            features.push(Feature { min_count, has_missing_level, ..Feature::new(columns, scale) });
        }
        self.assign_precedence(&mut features);
        self.check_names()?;
        self.scope.apply_penalty_options(&mut features, |option, name| self.find_features(option, name))?;
        Ok(features)
    }

    /// Sets each feature's precedence, which breaks ties: direct terms first, then by name.
    fn assign_precedence(&self, features: &mut [Feature]) {
        let Recipe { inputs, terms } = &self.recipe;
        let mut by_name: Vec<_> = (0..inputs.len()).collect();
        by_name.sort_unstable_by(|&a, &b| naming::compare_names(&inputs[a].name, &inputs[b].name));
        let mut ranks = vec![0; inputs.len()];
        for (input, rank) in by_name.into_iter().zip(0_u32..) {
            ranks[input] = rank;
        }
        let mut order: Vec<_> = (0..terms.len()).collect();
        order.sort_by_key(|&index| (!terms[index].is_direct(), ranks[terms[index].operand.input as usize]));
        for (index, rank) in order.into_iter().zip(0..) {
            features[index].precedence = rank;
        }
    }

    /// Rejects a built name, such as x^2, that collides with a column name.
    fn check_names(&self) -> Result<()> {
        let names = self.recipe.inputs.iter().map(|input| input.name.as_str());
        let ambiguous_names: HashSet<_> =
            names.filter(|name| name.contains(['^', '*', '(', '=', ':'])).collect();
        for term in self.recipe.terms.iter().take_while(|_| !ambiguous_names.is_empty()) {
            let input_name = &self.recipe.get_input(term.operand).name;
            let mut names = (0..self.recipe.count_columns(term))
                .map(|column| self.recipe.format_column_name(term, column));
            if let Some(name) =
                names.find(|name| name != input_name && ambiguous_names.contains(name.as_str()))
            {
                bail!(
                    "{} names both a column and a built feature; rename the column or {} it",
                    quote_text(&name),
                    OptionName::Ignore
                );
            }
        }
        Ok(())
    }

    /// Returns the direct features of the column `name`, or else the built feature `name`.
    fn find_features(&self, option: OptionName, name: &str) -> Result<Vec<usize>> {
        let Recipe { inputs, terms } = &self.recipe;
        let folded = fold_case(name);
        let exact = inputs.iter().position(|input| input.name == name);
        if let Some(input) =
            exact.or_else(|| inputs.iter().position(|input| fold_case(&input.name) == folded))
        {
            let is_direct_term =
                |&index: &usize| terms[index].is_direct() && terms[index].operand.input as usize == input;
            return Ok((0..terms.len()).filter(is_direct_term).collect());
        }
        if let Some(decision) = self.decisions.iter().find(|decision| fold_case(&decision.column) == folded) {
            bail!(
                IncompatibleOptions,
                "{} can't use column {}, which is set aside ({})",
                option,
                quote_text(name),
                Message::parse_flags(&decision.reason)
            );
        }
        let names: Vec<_> = terms.iter().map(|term| self.recipe.format_feature_name(term)).collect();
        let exact = names.iter().position(|built| built == name);
        if let Some(index) = exact.or_else(|| names.iter().position(|built| fold_case(built) == folded)) {
            return Ok(vec![index]);
        }
        let hint = find_nearest(name, names.iter().map(String::as_str));
        let hint =
            hint.map(|nearest| format!("; the nearest name is {}", quote_text(nearest))).unwrap_or_default();
        bail!(
            InvalidOption,
            "{} names {}, which is not a candidate column or a built feature{hint}",
            option,
            quote_text(name)
        )
    }
}

impl Scope {
    /// Sets which features are kept, and their penalty factors. `find` resolves a name that an option lists.
    pub(super) fn apply_penalty_options(
        &self,
        features: &mut [Feature],
        find: impl Fn(OptionName, &str) -> Result<Vec<usize>>,
    ) -> Result<()> {
        for name in &self.keep {
            for index in find(OptionName::Keep, name)? {
                features[index].is_kept = true;
            }
        }
        for (name, factor) in &self.penalty_factors {
            for index in find(OptionName::PenaltyFactor, name)? {
                features[index].penalty_factor = *factor;
            }
        }
        Ok(())
    }
}

//! Working-set growth: the blocks of the strong set that most violate their KKT conditions join the working set.

use super::proximal_newton::ProximalNewton;

impl ProximalNewton<'_> {
    /// If any block of the strong set outside the working set violates its KKT conditions under `gradient`, adds
    /// those that do or nearly do. Returns whether it added any.
    pub(super) fn expand_working_set(&mut self, lambda: f64, tolerance: f64, gradient: &[f64]) -> bool {
        /// A block whose gradient norm is this fraction of its threshold will soon enter.
        const CANDIDATE_THRESHOLD: f64 = 0.95;
        let expands_in_bulk = self.is_growth_expensive();
        let compute_excess = |index: u32| {
            let block = &self.blocks[index as usize];
            block.compute_excess(block.compute_gradient_norm(gradient), lambda)
        };
        let is_candidate = |&index: &u32| {
            let block = &self.blocks[index as usize];
            !self.working_set.contains(index)
                && (expands_in_bulk
                    || block.compute_gradient_norm(gradient)
                        >= block.compute_threshold(CANDIDATE_THRESHOLD * lambda))
        };
        let mut candidates: Vec<(u32, f64)> = self
            .strong_set()
            .iter()
            .copied()
            .filter(is_candidate)
            .map(|index| (index, compute_excess(index)))
            .collect();
        let count_violators =
            |candidates: &[(u32, f64)]| candidates.iter().filter(|&&(_, excess)| excess > tolerance).count();
        if count_violators(&candidates) > 0 {
            self.remove_duplicates(&mut candidates, gradient);
        }
        if count_violators(&candidates) == 0 {
            return false;
        }
        candidates.sort_by(|a, b| b.1.total_cmp(&a.1));
        let unthresholded_count =
            candidates.iter().filter(|&&(index, _)| !self.blocks[index as usize].has_l1_term()).count();
        let max_additions = if expands_in_bulk {
            (self.working_set.blocks.len() * 3 / 4).max(count_violators(&candidates)).max(16)
        } else {
            (self.working_set.blocks.len() / 5).max(24)
        };
        candidates.truncate(unthresholded_count + max_additions);
        candidates.sort_unstable_by_key(|&(index, _)| index);
        for &(index, _) in &candidates {
            self.working_set.insert(&self.blocks, index);
        }
        let design = self.objective.design;
        let variable_count = self.working_set.variables.len();
        if expands_in_bulk && !self.objective.has_constant_hessian() {
            self.refresh_hessian();
        } else if design.gram().is_some()
            && !self.working_set.is_identity_layout()
            && 4 * variable_count > design.coordinate_count()
        {
            // The Gram matrix then serves as the Hessian without a copy.
            self.refresh_hessian();
            self.working_set.use_identity_layout(design.coordinate_count());
        }
        true
    }

    /// Removes the `candidates` that duplicate another column. The lasso is indifferent between duplicates, so only
    /// the one that takes precedence may enter. A duplicate has its original's gradient, so it meets its KKT
    /// conditions whenever the original does.
    fn remove_duplicates(&self, candidates: &mut Vec<(u32, f64)>, gradient: &[f64]) {
        /// Gradient norms that differ only in this many low bits are equal up to rounding.
        const ROUNDED_BITS: u32 = 22;
        let features = &self.objective.design.data().features;
        let stride = self.objective.layout.feature_count + 1;
        let precedence = |index: u32| features[index as usize % stride].precedence;
        let compute_key = |index: u32| {
            let block = &self.blocks[index as usize];
            let initial_norm = *self.initial_gradient_norms.get(index as usize)?;
            let round = |gradient_norm: f64| {
                (block.compute_entry_lambda(gradient_norm).to_bits() + (1 << (ROUNDED_BITS - 1)))
                    >> ROUNDED_BITS
            };
            (block.has_l1_term() && !block.has_l2_term()).then(|| {
                (index as usize / stride, round(initial_norm), round(block.compute_gradient_norm(gradient)))
            })
        };
        let mut entries: Vec<_> = candidates
            .iter()
            .enumerate()
            .filter_map(|(position, &(index, _))| Some((compute_key(index)?, precedence(index), position)))
            .collect();
        entries.sort_unstable();
        let mut is_duplicate = vec![false; candidates.len()];
        for pair in entries.windows(2) {
            is_duplicate[pair[1].2] = pair[0].0 == pair[1].0;
        }
        for member_key in self.working_set.blocks.iter().filter_map(|&index| compute_key(index)) {
            if let Some(&(key, _, position)) =
                entries.get(entries.partition_point(|entry| entry.0 < member_key))
                && key == member_key
            {
                is_duplicate[position] = true;
            }
        }
        let mut is_duplicate = is_duplicate.into_iter();
        candidates.retain(|_| is_duplicate.next() == Some(false));
    }
}

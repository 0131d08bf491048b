//! The working set: the blocks that may be non-zero, with their variables stored contiguously.

use crate::penalty::Block;

/// A subset of the blocks, in order of insertion or of the last sort.
#[derive(Clone)]
pub(super) struct WorkingSet {
    pub blocks: Vec<u32>,
    pub variables: Vec<u32>,
    is_member: Vec<bool>,
    /// Whether `variables` is 0, 1, 2, … over all coordinates, whichever blocks are members.
    is_identity_layout: bool,
}

impl WorkingSet {
    /// Returns an empty subset of `block_count` blocks.
    pub fn new(block_count: usize) -> Self {
        Self {
            blocks: Vec::new(),
            variables: Vec::new(),
            is_member: vec![false; block_count],
            is_identity_layout: false,
        }
    }

    pub fn contains(&self, block: u32) -> bool {
        self.is_member[block as usize]
    }

    /// Adds the block `index` of `all_blocks`, unless it is present or has no variables.
    pub fn insert(&mut self, all_blocks: &[Block], index: u32) {
        let block = &all_blocks[index as usize];
        if block.len > 0 && !std::mem::replace(&mut self.is_member[index as usize], true) {
            self.blocks.push(index);
            if !self.is_identity_layout {
                self.variables.extend(block.start..block.start + block.len);
            }
        }
    }

    /// Lists all of `variable_count` variables in their global order, until blocks are next removed or sorted.
    pub fn use_identity_layout(&mut self, variable_count: usize) {
        self.variables = (0..variable_count as u32).collect();
        self.is_identity_layout = true;
    }

    pub fn is_identity_layout(&self) -> bool {
        self.is_identity_layout
    }

    /// Keeps the blocks that satisfy `predicate`.
    pub fn retain(&mut self, all_blocks: &[Block], predicate: impl Fn(&Block) -> bool) {
        self.variables.clear();
        self.is_identity_layout = false;
        for index in std::mem::take(&mut self.blocks) {
            self.is_member[index as usize] = false;
            if predicate(&all_blocks[index as usize]) {
                self.insert(all_blocks, index);
            }
        }
    }

    /// Sorts the blocks by response and then by column, so that a sweep reads memory in order.
    pub fn sort(&mut self, all_blocks: &[Block]) {
        self.blocks.sort();
        self.retain(all_blocks, |_| true);
    }

    /// Returns the member blocks scaled by `lambda`, with ranges that index `variables`.
    pub fn localize(&self, all_blocks: &[Block], lambda: f64) -> Vec<Block> {
        let mut start = 0;
        let localize_block = |&index: &u32| {
            let block = all_blocks[index as usize].scale_by(lambda);
            start += block.len;
            if self.is_identity_layout { block } else { block.with_start(start - block.len) }
        };
        self.blocks.iter().map(localize_block).collect()
    }

    /// Returns this set's entries of `values`.
    pub fn gather(&self, values: &[f64]) -> Vec<f64> {
        self.variables.iter().map(|&variable| values[variable as usize]).collect()
    }

    /// The inverse of [`Self::gather`].
    pub fn scatter(&self, local_values: &[f64], values: &mut [f64]) {
        for (&variable, &value) in self.variables.iter().zip(local_values) {
            values[variable as usize] = value;
        }
    }
}

//! Parallel branch and bound over subsets.
//!
//! A node includes some features and excludes others. No subset below it fits better than all the features that
//! aren't excluded, so that fit's error is a lower bound. A size is pruned at a node when the bound exceeds its
//! cutoff, the highest error that ties with the incumbent. Otherwise the search branches on the most important
//! undecided feature. Held-out and custom scores have no bound, so all subsets are visited.

mod node;
mod incumbents;
mod worker;
mod tree;
mod scorer_node;

pub(super) use self::node::Node;
pub(super) use self::scorer_node::ScorerNode;
pub(super) use self::tree::SearchTree;
pub(super) use self::worker::OpenNode;

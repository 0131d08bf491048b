//! A cache of the likelihood fits of a search.

use std::collections::HashMap;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::sync::{Arc, Mutex};

use super::sync::lock_ignoring_poison;
use crate::error::Result;
use crate::solver::SubsetFit;

/// The cache is cleared when it exceeds about this many bytes.
const MAX_CACHE_BYTES: usize = 1 << 23;
const BYTES_PER_SUBSET: usize = 96;
const BYTES_PER_VARIABLE: usize = 12;

/// A 128-bit Zobrist hash of a subset, which is independent of the order of its features.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct SubsetKey(u128);

impl SubsetKey {
    /// Hashes `features`.
    pub fn from_features(features: &[u32]) -> Self {
        let hash =
            |feature: u32, half: u8| BuildHasherDefault::<DefaultHasher>::new().hash_one((feature, half));
        let hash_feature =
            |&feature: &u32| Self(u128::from(hash(feature, 0)) << 64 | u128::from(hash(feature, 1)));
        features.iter().map(hash_feature).fold(Self::default(), Self::symmetric_difference)
    }

    /// Returns the key of the features that are in exactly one of two subsets.
    pub fn symmetric_difference(self, other: Self) -> Self {
        Self(self.0 ^ other.0)
    }
}

/// The cached information on one subset's training error.
#[derive(Clone)]
pub enum CacheEntry {
    /// The subset was fitted.
    Fitted(Arc<SubsetFit>),
    /// The subset was pruned. Its error is very unlikely to be below this.
    LowerEstimate(f64),
}

/// A handle to cached fits; clones refer to the same cache. Only scorers that run sequentially may use one cache,
/// since the last digits of a fit depend on its warm start.
#[derive(Clone, Default)]
pub struct FitCache(Arc<Mutex<CacheState>>);

#[derive(Default)]
struct CacheState {
    entries: HashMap<SubsetKey, CacheEntry>,
    byte_count: usize,
}

impl FitCache {
    /// Returns the entry for `key`.
    pub fn get(&self, key: SubsetKey) -> Option<CacheEntry> {
        lock_ignoring_poison(&self.0).entries.get(&key).cloned()
    }

    /// Returns the cached fit of `subset`, or calls `compute_fit` and caches the result.
    pub fn get_or_fit(
        &self,
        subset: &[u32],
        compute_fit: impl FnOnce(&[u32]) -> Result<Arc<SubsetFit>>,
    ) -> Result<Arc<SubsetFit>> {
        let key = SubsetKey::from_features(subset);
        match self.get(key) {
            Some(CacheEntry::Fitted(fit)) => Ok(fit),
            _ => compute_fit(subset).inspect(|fit| self.insert(key, CacheEntry::Fitted(fit.clone()))),
        }
    }

    /// Stores `entry` under `key`.
    pub fn insert(&self, key: SubsetKey, entry: CacheEntry) {
        let CacheState { entries, byte_count } = &mut *lock_ignoring_poison(&self.0);
        if *byte_count > MAX_CACHE_BYTES {
            entries.clear();
            *byte_count = 0;
        }
        let variable_count = if let CacheEntry::Fitted(fit) = &entry { fit.variable_count() } else { 0 };
        *byte_count += BYTES_PER_SUBSET + BYTES_PER_VARIABLE * variable_count;
        entries.insert(key, entry);
    }
}

//! String interning: each distinct string gets a code, in order of first appearance.

use std::hash::BuildHasher;

use foldhash::fast::RandomState;
use hashbrown::HashTable;

#[derive(Default)]
pub(crate) struct StringInterner {
    strings: Vec<String>,
    /// Each string's hash and code. The stored hash avoids rehashing long strings when the table grows.
    table: HashTable<(u64, u32)>,
    hasher: RandomState,
}

impl StringInterner {
    /// Returns the code of `string`, which is inserted if it is new.
    #[inline]
    pub(crate) fn intern(&mut self, string: &str) -> u32 {
        let hash = self.hasher.hash_one(string);
        if let Some(&(_, code)) = self.table.find(hash, |&(_, code)| self.strings[code as usize] == string) {
            return code;
        }
        let code = self.strings.len() as u32;
        self.strings.push(string.to_owned());
        self.table.insert_unique(hash, (hash, code), |&(hash, _)| hash);
        code
    }

    pub(crate) fn as_slice(&self) -> &[String] {
        &self.strings
    }

    pub(crate) fn into_vec(self) -> Vec<String> {
        self.strings
    }
}

//! Exact, case-insensitive and approximate lookup of names.

use std::cell::OnceCell;

use foldhash::HashMap;

use super::normalize::fold_case;

/// Characters of a name that are compared for similarity.
const MAX_COMPARED_CHARS: usize = 60;
/// The minimum similarity of a name that is suggested for an absent one.
const MIN_SIMILARITY: f64 = 0.5;

/// Why a name doesn't identify one column.
pub(crate) enum LookupError {
    Ambiguous { name: String, matches: [String; 2] },
    NotFound { name: String, others: Vec<String>, nearest: Option<String> },
}

/// A hash index of names.
pub struct NameIndex<'a> {
    names: Vec<&'a str>,
    exact: HashMap<&'a str, usize>,
    folded: OnceCell<HashMap<String, Vec<usize>>>,
}

impl<'a> NameIndex<'a> {
    /// Indexes `names`.
    pub fn new(names: impl IntoIterator<Item = &'a str>) -> Self {
        let names: Vec<_> = names.into_iter().collect();
        let exact = names.iter().copied().zip(0..).collect();
        Self { names, exact, folded: OnceCell::new() }
    }

    /// Returns the index of `name`: an exact match, else the only name that is equal after [`fold_case`].
    pub fn find_index(&self, name: &str) -> Option<usize> {
        if let [index] = *self.find_matches(name) { Some(index) } else { None }
    }

    /// Returns a name that occurs more than once, if there is one.
    pub(crate) fn find_duplicate(&self) -> Option<&'a str> {
        self.names.iter().enumerate().find(|(index, name)| self.exact[*name] != *index).map(|(_, name)| *name)
    }

    /// Returns the [`NameIndex::find_index`] of each `requested` name.
    pub(crate) fn find_all(&self, requested: &[impl AsRef<str>]) -> Result<Vec<usize>, LookupError> {
        let requested = requested.iter().map(AsRef::as_ref);
        let find = |name| match *self.find_matches(name) {
            [index] => Ok(index),
            [first, second, ..] => Err(LookupError::Ambiguous {
                name: name.to_owned(),
                matches: [first, second].map(|index| self.names[index].to_owned()),
            }),
            [] => {
                let others =
                    requested.clone().filter(|&other| other != name && self.find_matches(other).is_empty());
                let nearest = find_nearest(name, self.names.iter().copied());
                Err(LookupError::NotFound {
                    name: name.to_owned(),
                    others: others.map(str::to_owned).collect(),
                    nearest: nearest
                        .filter(|other| compute_similarity(name, other) >= MIN_SIMILARITY)
                        .map(str::to_owned),
                })
            }
        };
        requested.clone().map(find).collect()
    }

    fn find_matches(&self, name: &str) -> &[usize] {
        if let Some(index) = self.exact.get(name) {
            return std::slice::from_ref(index);
        }
        let folded = self.folded.get_or_init(|| {
            let mut folded = HashMap::<_, Vec<_>>::default();
            for (index, name) in self.names.iter().enumerate() {
                folded.entry(fold_case(name)).or_default().push(index);
            }
            folded
        });
        folded.get(&fold_case(name)).map_or(&[], Vec::as_slice)
    }
}

/// Returns the candidate most similar to `requested`, or the first of them in a tie.
pub fn find_nearest<'a>(requested: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let scored = candidates.into_iter().map(|name| (-compute_similarity(requested, name), name));
    scored.min_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, name)| name)
}

/// Returns the normalised Damerau–Levenshtein similarity, plus a bonus if `name` contains `requested`.
fn compute_similarity(requested: &str, name: &str) -> f64 {
    let [requested, name] =
        [requested, name].map(|text| fold_case(&text.chars().take(MAX_COMPARED_CHARS).collect::<String>()));
    let is_contained = requested.len() > 2 && name.contains(&requested);
    strsim::normalized_damerau_levenshtein(&name, &requested)
        + if is_contained { MIN_SIMILARITY } else { 0.0 }
}

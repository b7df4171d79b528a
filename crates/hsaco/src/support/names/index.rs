//! Looks up many names among many kernels.

use std::hash::BuildHasher;

use foldhash::HashMap;
use foldhash::fast::FixedState;

use super::key::key;
use super::outline::{own_name, skeleton};
use super::query::{Closeness, Name, Query};

/// Kernels by what every spelling of their names has in common. It only narrows the search, and [`Query`] decides.
pub(crate) struct Index {
    names: Vec<Name<Box<str>>>,
    /// Positions in `names`, by the hash of the mangled name, of the own name, and of the skeleton.
    by_hash: HashMap<u64, Vec<usize>>,
}

fn hash(text: &str) -> u64 {
    FixedState::default().hash_one(text)
}

impl Index {
    /// Takes mangled names, which may repeat.
    pub(crate) fn new(kernels: impl IntoIterator<Item: AsRef<str>>) -> Self {
        let mut index = Self { names: Vec::new(), by_hash: HashMap::default() };
        for kernel in kernels {
            index.add(kernel.as_ref());
        }
        index
    }

    fn add(&mut self, mangled: &str) {
        if self.filed_under(mangled).any(|position| *self.names[position].mangled == *mangled) {
            return;
        }
        let key = key(&super::short(mangled));
        for text in [Some(mangled), Some(own_name(&key)), skeleton(&key).as_deref()].into_iter().flatten() {
            self.by_hash.entry(hash(text)).or_default().push(self.names.len());
        }
        self.names.push(Name::new(mangled.into()));
    }

    fn filed_under(&self, text: &str) -> impl Iterator<Item = usize> + use<'_> {
        self.by_hash.get(&hash(text)).into_iter().flatten().copied()
    }

    /// The mangled names that a text means in its closest reading, in the order in which they came. It is no glob.
    ///
    /// A profiler that drops the parameters drops the scopes and template arguments too. So a text without parameters
    /// means every kernel that it can be a part of, unless it is a kernel's symbol.
    pub(crate) fn find(&self, text: &str) -> Vec<&str> {
        let query = Query::without_globs(text);
        let judged = self.candidates(&query).into_iter().filter_map(|position| {
            let name = &self.names[position];
            Some((query.judge(name, Closeness::Disputed)?, &*name.mangled))
        });
        let judged: Vec<_> = judged.collect();
        let closest = judged.iter().map(|it| it.0).min();
        let is_whole = query.has_parameters() || judged.iter().any(|it| it.1 == query.symbol);
        let reach = if is_whole { closest } else { closest.max(Some(Closeness::Partial)) };
        judged.into_iter().filter(|it| Some(it.0) <= reach).map(|it| it.1).collect()
    }

    fn candidates(&self, query: &Query) -> Vec<usize> {
        let mut positions: Vec<_> = self.filed_under(query.text()).chain(self.filed_under(&query.symbol)).collect();
        if query.uncut.is_some() {
            // The cut may have taken any part of the name.
            positions.extend(0..self.names.len());
        }
        for key in query.keys() {
            positions.extend(self.filed_under(skeleton(key).as_deref().unwrap_or(own_name(key))));
        }
        positions.sort_unstable();
        positions.dedup();
        positions
    }
}

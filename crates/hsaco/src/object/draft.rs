//! The owned state of an edit, before its format turns it into bytes.

use std::collections::BTreeMap;
use std::fmt;

use hsaco_descriptor::FieldId;
use hsaco_note::{Document, Key, Path, Step, Value};
use hsaco_target::TargetId;

use crate::Kernel;
use crate::object::merge;
use crate::object::outline::Detail;
use crate::support::error::{Result, error};
use crate::support::message::brief;

/// What an edit can set in a descriptor.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Setting {
    Field(FieldId),
    /// A key that a kernel without metadata has only in its descriptor. The value is in the key's units.
    Key(&'static Key),
    /// One of the assembler's directives that count registers, where the descriptor has granules.
    Directive(&'static str),
}

impl fmt::Display for Setting {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Field(field) => field.fmt(f),
            Self::Key(key) => key.name().fmt(f),
            Self::Directive(name) => name.fmt(f),
        }
    }
}

#[derive(Debug)]
pub(crate) struct Draft<'a> {
    /// As they are before the edit.
    pub(crate) kernels: &'a [Kernel<'a>],
    detail: Detail,
    /// The native metadata, merged, before the edit.
    pub(crate) old: Value,
    /// The same with the changes so far.
    pub(crate) document: Value,
    /// The documents that `document` was merged from. Empty if there is only one.
    pub(crate) parts: Vec<Value>,
    /// A value that is assigned to overrules its copies, even if it stays the same.
    pub(crate) named: Named,
    /// New values for the descriptors, by the kernel's number.
    pub(crate) fields: BTreeMap<usize, Vec<(Setting, i128)>>,
    /// New names, by the kernel's number.
    pub(crate) names: BTreeMap<usize, String>,
    pub(crate) target: Option<TargetId>,
}

/// The paths that were assigned to, and those above them, as a tree.
#[derive(Debug, Default)]
pub(crate) struct Named {
    keys: Vec<(Value, Named)>,
    items: BTreeMap<usize, Named>,
}

impl Named {
    pub(crate) fn at(&self, path: &Path) -> Option<&Self> {
        path.steps().iter().try_fold(self, |named, step| match step {
            Step::Key(key) => named.keys.iter().find(|entry| entry.0 == *key).map(|entry| &entry.1),
            Step::Index(index) => named.items.get(index),
        })
    }

    pub(crate) fn get(&self, key: &str) -> Option<&Self> {
        self.keys.iter().find(|entry| entry.0.as_str() == Some(key)).map(|entry| &entry.1)
    }

    fn enter(&mut self, step: &Step) -> &mut Self {
        match step {
            Step::Key(key) => {
                let place = self.keys.iter().position(|entry| entry.0 == *key).unwrap_or(self.keys.len());
                self.keys.extend((place == self.keys.len()).then(|| (key.clone(), Self::default())));
                &mut self.keys[place].1
            }
            Step::Index(index) => self.items.entry(*index).or_default(),
        }
    }
}

impl<'a> Draft<'a> {
    pub(crate) fn new(documents: &[Document], kernels: &'a [Kernel<'a>], detail: Detail) -> Result<Self> {
        let detail = if documents.len() == 1 { detail } else { Detail::Whole };
        let mut parts = documents.iter().map(|document| detail.read(document)).collect::<Result<Vec<_>, _>>()?;
        let document = merge::merge(&parts);
        let old = if parts.len() == 1 { parts.remove(0) } else { document.clone() };
        Ok(Self {
            kernels,
            detail,
            old,
            document,
            parts,
            named: Named::default(),
            fields: BTreeMap::new(),
            names: BTreeMap::new(),
            target: None,
        })
    }

    pub(crate) fn get(&self, path: &Path) -> Option<&Value> {
        self.document.at(path)
    }

    /// Whether this value, or one inside it, was assigned to.
    pub(crate) fn is_named(&self, path: &Path) -> bool {
        !path.steps().is_empty() && self.named.at(path).is_some()
    }

    /// Whether the value at a path was assigned to or has changed.
    pub(crate) fn touches(&self, path: &Path) -> bool {
        self.is_named(path) || self.old.at(path) != self.document.at(path)
    }

    /// Sets a value, and makes the maps on the way to it. The index after a list's last item appends.
    pub(crate) fn put(&mut self, path: &Path, value: Value) -> Result<()> {
        let (mut place, mut named) = (&mut self.document, &mut self.named);
        for (depth, step) in path.steps().iter().enumerate() {
            let reached = || path.steps()[..depth].iter().cloned().collect();
            place = enter(place, step).map_err(|error| error.at_path(&reached()))?;
            named = named.enter(step);
        }
        *place = value;
        Ok(())
    }

    /// Takes a value out, if it is there.
    pub(crate) fn remove(&mut self, path: &Path) {
        let Some((parent, step)) = path.split_last() else { return };
        match (self.document.at_mut(&parent), step) {
            (Some(Value::Array(items)), &Step::Index(index)) if index < items.len() => drop(items.remove(index)),
            (Some(map), Step::Key(key)) => drop(map.remove(key.clone())),
            _ => {}
        }
    }

    /// The new contents of each of the object's documents.
    pub(crate) fn into_parts(self) -> Result<Vec<Value>> {
        if self.detail == Detail::Outline {
            return Err(error!(Unsupported, "an outline of the metadata cannot be written whole"));
        }
        let is_named = |key: &Value| key.as_str().is_some_and(|key| self.named.get(key).is_some());
        Ok(merge::distribute(self.parts, self.document, is_named))
    }
}

/// The value one step further in. A new one is nil.
pub(crate) fn enter<'v>(value: &'v mut Value, step: &Step) -> Result<&'v mut Value> {
    if *value == Value::Nil {
        *value = if matches!(step, Step::Key(_)) { Value::Map(Vec::new()) } else { Value::Array(Vec::new()) };
    }
    match (value, step) {
        (Value::Map(entries), Step::Key(key)) => {
            let place = entries.iter().position(|entry| entry.0 == *key).unwrap_or_else(|| {
                // LLVM sorts the keys of a map, so a new one goes where LLVM would have put it.
                let order = |key: &Value| (key.as_str().map(str::to_owned), key.as_u64());
                let is_sorted = entries.len() > 2 && entries.is_sorted_by_key(|entry| order(&entry.0));
                let place = entries.partition_point(|entry| !is_sorted || order(&entry.0) < order(key));
                entries.insert(place, (key.clone(), Value::Nil));
                place
            });
            Ok(&mut entries[place].1)
        }
        (Value::Array(items), &Step::Index(index)) => {
            let count = items.len();
            if index == count {
                items.push(Value::Nil);
            }
            items.get_mut(index).ok_or_else(|| error!(Invalid, "there is no item {index}: the list has {count}"))
        }
        (other, Step::Key(_)) => Err(error!(Invalid, "{} has no keys", brief(other))),
        (other, Step::Index(_)) => Err(error!(Invalid, "{} is not a list", brief(other))),
    }
}

//! Which parts of two values correspond, and where they differ.

use std::collections::{HashMap, VecDeque};

use crate::{Path, Step, Value, json};

/// A value that was added, removed or changed.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Difference<'a> {
    /// Where it stands: in the new value, or in the old one if it was removed.
    pub path: Path,
    /// What it was.
    pub old: Option<&'a Value>,
    /// What it is.
    pub new: Option<&'a Value>,
}

/// For each new item, the old item that it stands for. An insertion or a removal does not shift the rest.
pub(crate) fn pair_items(old: &[Value], new: &[Value], same: impl Fn(&Value, &Value) -> bool) -> Vec<Option<usize>> {
    let shared = old.len().min(new.len());
    let mut tail = 0;
    if old.len() != new.len() {
        let head = old.iter().zip(new).take_while(|(old, new)| same(old, new)).count();
        let from_end = old.iter().rev().zip(new.iter().rev());
        tail = from_end.take(shared - head).take_while(|(old, new)| same(old, new)).count();
    }
    let old_index = |index: usize| match new.len() - index {
        from_end if from_end <= tail => Some(old.len() - from_end),
        _ => (index < shared - tail).then_some(index),
    };
    (0..new.len()).map(old_index).collect()
}

/// For each new entry, the old entry with the same key. Repeated keys pair up in order.
pub(crate) fn pair_entries(old: &[(Value, Value)], new: &[(Value, Value)]) -> Vec<Option<usize>> {
    pair_by(old, new, Value::to_msgpack)
}

/// In the same order, too.
pub(crate) fn have_same_keys(old: &[(Value, Value)], new: &[(Value, Value)]) -> bool {
    old.len() == new.len() && old.iter().zip(new).all(|(old, new)| old.0 == new.0)
}

fn pair_by(old: &[(Value, Value)], new: &[(Value, Value)], identity: fn(&Value) -> Vec<u8>) -> Vec<Option<usize>> {
    if have_same_keys(old, new) {
        return (0..new.len()).map(Some).collect();
    }
    let mut unpaired = HashMap::<_, VecDeque<_>>::new();
    for (index, (key, _)) in old.iter().enumerate() {
        unpaired.entry(identity(key)).or_default().push_back(index);
    }
    new.iter().map(|(key, _)| unpaired.get_mut(&identity(key))?.pop_front()).collect()
}

impl Value {
    /// The smallest parts that differ between this value and a newer one. The order of keys does not count.
    pub fn differences<'a>(&'a self, new: &'a Value) -> Vec<Difference<'a>> {
        let mut found = Vec::new();
        collect(&Path::default(), Some(self), Some(new), &mut found);
        found
    }

    /// Undoes what a trip through text did to `original`, and keeps the edits made on the way.
    ///
    /// Tools sort keys and write 8 as `8.0` or `"8"`, YAML has only one NaN, and JSON has no integer keys, binary
    /// values or infinities. All of these are restored.
    #[must_use]
    #[doc(hidden)]
    pub fn restored_from(&self, original: &Value) -> Value {
        match (original, self) {
            _ if self == original => self.clone(),
            (Value::Array(old), Value::Array(new)) => {
                let pairs = pair_items(old, new, |old, new| new.restored_from(old) == *old);
                new.iter()
                    .zip(pairs)
                    .map(|(new, pair)| pair.map_or_else(|| new.clone(), |index| new.restored_from(&old[index])))
                    .collect()
            }
            (Value::Map(old), Value::Map(new)) => restore_entries(old, new),
            (Value::Float(old), Value::Int(new)) if *old == *new as f64 => original.clone(),
            (Value::Int(_), &Value::Float(new)) if new as i64 as f64 == new => (new as i64).into(),
            (Value::Int(_), Value::Text(new)) => new.parse::<u64>().map_or_else(|_| self.clone(), Value::from),
            (Value::Float(old), Value::Float(new)) if old.is_nan() && new.is_nan() => original.clone(),
            (Value::Bytes(_) | Value::Ext(..) | Value::Float(_), Value::Text(_) | Value::Nil)
                if original.to_string() == self.to_string() =>
            {
                original.clone()
            }
            _ => self.clone(),
        }
    }
}

fn restore_entries(old: &[(Value, Value)], new: &[(Value, Value)]) -> Value {
    let has_integer_keys = old.iter().any(|(key, _)| matches!(key, Value::Int(_)));
    let mut entries: Vec<_> = new.iter().zip(pair_by(old, new, json::key)).collect();
    entries.sort_by_key(|(_, pair)| pair.unwrap_or(usize::MAX));
    Value::map(entries.into_iter().map(|((key, value), pair)| match pair {
        Some(index) => (old[index].0.clone(), value.restored_from(&old[index].1)),
        None => {
            let number = key.as_str().filter(|_| has_integer_keys).and_then(|text| Value::from_yaml(text).ok());
            (number.filter(|number| matches!(number, Value::Int(_))).unwrap_or_else(|| key.clone()), value.clone())
        }
    }))
}

fn collect<'a>(path: &Path, old: Option<&'a Value>, new: Option<&'a Value>, found: &mut Vec<Difference<'a>>) {
    let holds_numbers = |items: &[Value]| items.iter().all(|item| matches!(item, Value::Int(_)));
    let mut descend = |step: &dyn Fn() -> Step, old, new| {
        if old != new {
            collect(&path.join(step()), old, new, found);
        }
    };
    match (old, new) {
        (Some(Value::Map(old)), Some(Value::Map(new))) if have_same_keys(old, new) => {
            for ((key, old), (_, new)) in old.iter().zip(new) {
                descend(&|| Step::Key(key.clone()), Some(old), Some(new));
            }
        }
        _ if old == new => {}
        (Some(Value::Map(old)), Some(Value::Map(new))) => {
            let pairs = pair_entries(old, new);
            for index in unpaired(old.len(), &pairs) {
                descend(&|| Step::Key(old[index].0.clone()), Some(&old[index].1), None);
            }
            for ((key, value), pair) in new.iter().zip(pairs) {
                descend(&|| Step::Key(key.clone()), pair.map(|index| &old[index].1), Some(value));
            }
        }
        // A list of numbers, such as a workgroup size, is one fact.
        (Some(Value::Array(old)), Some(Value::Array(new))) if !(holds_numbers(old) && holds_numbers(new)) => {
            let pairs = pair_items(old, new, Value::eq);
            for index in unpaired(old.len(), &pairs) {
                descend(&|| Step::Index(index), Some(&old[index]), None);
            }
            for (index, (item, pair)) in new.iter().zip(pairs).enumerate() {
                descend(&|| Step::Index(index), pair.map(|index| &old[index]), Some(item));
            }
        }
        _ => found.push(Difference { path: path.clone(), old, new }),
    }
}

fn unpaired(count: usize, pairs: &[Option<usize>]) -> Vec<usize> {
    let mut paired = vec![false; count];
    pairs.iter().flatten().for_each(|&index| paired[index] = true);
    (0..count).filter(|&index| !paired[index]).collect()
}

//! Several metadata notes as one document, and back. lld leaves one note for each object that it links.

use hsaco_note::{Printf, Value};

/// The root keys whose lists are joined. For any other, the first note that has it counts.
const JOINED: [&str; 5] = ["amdhsa.kernels", "amdhsa.printf", "amdpal.pipelines", "Kernels", "Printf"];

fn is_joined(key: &Value, value: &Value) -> bool {
    matches!(value, Value::Array(_)) && key.as_str().is_some_and(|key| JOINED.contains(&key))
}

fn entry<'a>(map: &'a Value, key: &Value) -> Option<&'a Value> {
    map.entries().iter().find(|entry| entry.0 == *key).map(|entry| &entry.1)
}

/// The entries of a map without those that repeat a key, which no reader looks at.
fn distinct(map: &Value) -> impl Iterator<Item = &(Value, Value)> {
    let mut seen = foldhash::HashSet::default();
    map.entries().iter().filter(move |entry| seen.insert(entry.0.to_msgpack()))
}

fn is_map(part: &Value) -> bool {
    matches!(part, Value::Map(_))
}

/// Beside maps, a part that is none adds nothing.
pub(crate) fn merge(parts: &[Value]) -> Value {
    match parts {
        [first, later @ ..] if later.is_empty() || !parts.iter().any(is_map) => first.clone(),
        _ => Value::Map(join(parts)),
    }
}

fn join(parts: &[Value]) -> Vec<(Value, Value)> {
    let (mut entries, mut places) = (Vec::new(), foldhash::HashMap::default());
    for (key, value) in parts.iter().flat_map(distinct) {
        let place = *places.entry(key.to_msgpack()).or_insert(entries.len());
        match entries.get_mut(place) {
            None => entries.push((key.clone(), value.clone())),
            Some((_, Value::Array(items))) if is_joined(key, value) => items.extend_from_slice(value.items()),
            Some((_, no_list)) if is_joined(key, value) => *no_list = value.clone(),
            Some(_) => {}
        }
    }
    entries
}

/// Several notes as the one that is to replace them.
pub(crate) struct Folded {
    pub(crate) document: Value,
    /// What it cannot say that they did.
    pub(crate) losses: Vec<String>,
}

pub(crate) fn fold(parts: &[Value]) -> Folded {
    let strays = parts.iter().enumerate().filter(|(_, part)| !is_map(part));
    let mut losses: Vec<_> =
        strays.map(|(number, _)| format!("metadata note {number} holds no map, so merging would lose it")).collect();
    let mut document = merge(parts);
    for key in ["amdhsa.printf", "Printf"] {
        if let Some(records) = document.get_mut(key).and_then(Value::as_array_mut) {
            drop_repeats(records, &mut losses);
        }
    }
    Folded { document, losses }
}

/// The code holds the ids, so two different records with one id cannot be told apart.
fn drop_repeats(records: &mut Vec<Value>, losses: &mut Vec<String>) {
    let mut seen = foldhash::HashMap::default();
    records.retain(|record| {
        // HIP gives every record the id 0, and tells them apart by a hash in the format.
        let Some(call) = record.as_str().and_then(Printf::parse) else { return true };
        let identity = (call.id, (call.id == 0).then(|| call.format.clone()));
        match seen.insert(identity, record.clone()) {
            Some(earlier) if earlier == *record => return false,
            Some(earlier) => losses.push(format!("printf id {} stands for both {earlier} and {record}", call.id)),
            None => {}
        }
        true
    });
}

/// Hands a changed document back to the notes that it was merged from. Each item of a list stays in its note.
///
/// A root key for which `is_named` holds is written to every note that has it, changed or not.
pub(crate) fn distribute(mut parts: Vec<Value>, document: Value, is_named: impl Fn(&Value) -> bool) -> Vec<Value> {
    if parts.len() <= 1 {
        return vec![document];
    }
    let old = merge(&parts);
    for difference in old.differences(&document) {
        if let ([hsaco_note::Step::Key(key)], None) = (difference.path.steps(), difference.new) {
            parts.iter_mut().for_each(|part| drop(part.remove(key.clone())));
        }
    }
    let old: foldhash::HashMap<_, _> = old.entries().iter().map(|(key, value)| (key.to_msgpack(), value)).collect();
    for (key, value) in distinct(&document) {
        let before = old.get(&key.to_msgpack()).copied();
        if before.is_some_and(|before| is_joined(key, before)) && is_joined(key, value) {
            split_list(&mut parts, key, before.map_or(&[], Value::items), value.items());
        } else if before.is_none() {
            let first = parts.iter().position(is_map).unwrap_or(0);
            parts[first].insert(key.clone(), value.clone());
        } else if before != Some(value) || is_named(key) {
            let holders = parts.iter_mut().filter(|part| entry(part, key).is_some());
            holders.for_each(|part| part.insert(key.clone(), value.clone()));
        }
    }
    parts
}

/// What tells an item from the others after an edit: a kernel's name, or else all of it.
fn identity(item: &Value) -> Vec<u8> {
    item.get(".name").or(item.get("Name")).unwrap_or(item).to_msgpack()
}

/// An item that was in one note only stays there. For the others their position decides.
fn split_list(parts: &mut [Value], key: &Value, old: &[Value], new: &[Value]) {
    let head = old.iter().zip(new).take_while(|(old, new)| old == new).count();
    let tail = old[head..].iter().rev().zip(new[head..].iter().rev()).take_while(|(old, new)| old == new).count();
    let (mut old_end, mut by_position, mut by_identity) = (0, Vec::new(), foldhash::HashMap::default());
    let mut lists = Vec::new();
    for (number, part) in parts.iter().enumerate() {
        let Some(Value::Array(items)) = entry(part, key) else { continue };
        for item in items {
            let owner = by_identity.entry(identity(item)).or_insert(Some(lists.len()));
            *owner = owner.filter(|&owner| owner == lists.len());
        }
        old_end += items.len();
        let end = match old.len() - old_end {
            after if after <= tail => new.len() - after,
            _ => old_end.min(new.len() - tail),
        };
        by_position.resize(end, lists.len());
        lists.push((number, Vec::new()));
    }
    for (item, owner) in new.iter().zip(by_position) {
        lists[by_identity.get(&identity(item)).copied().flatten().unwrap_or(owner)].1.push(item.clone());
    }
    lists.into_iter().for_each(|(number, items)| parts[number].insert(key.clone(), Value::Array(items)));
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_repeated_root_key_takes_nothing_from_another_note() {
        let parts =
            ["{Kernels: [a], Kernels: [b]}", "{Kernels: [c], Kernels: [d]}"].map(|it| Value::from_yaml(it).unwrap());
        let merged = merge(&parts);
        assert_eq!(merged, Value::from_yaml("{Kernels: [a, c]}").unwrap());
        assert_eq!(distribute(parts.to_vec(), merged, |_| false), parts);
    }

    #[test]
    fn a_key_that_holds_no_list_hides_no_later_list() {
        let value = |yaml| Value::from_yaml(yaml).unwrap();
        let parts = vec![value("{Kernels: 1}"), value("{Kernels: [a]}")];
        assert_eq!(merge(&parts), parts[1]);
        let edited = value("{Kernels: [b]}");
        assert_eq!(distribute(parts, edited.clone(), |_| false), [value("{Kernels: 1}"), edited]);
    }

    #[test]
    fn a_note_that_is_no_map_hides_nothing_and_is_left_alone() {
        let value = |yaml| Value::from_yaml(yaml).unwrap();
        let parts = vec![value("text"), value("{Kernels: [a]}")];
        assert_eq!(merge(&parts), parts[1]);
        let edited = value("{Kernels: [b], New: 1}");
        assert_eq!(distribute(parts, edited.clone(), |_| false), [value("text"), edited]);
    }
}

//! Several metadata notes as one document, and back. lld leaves one note for each object that it links.

use hsaco_note::Value;

/// The root keys whose lists are joined. For any other, the first note that has it counts.
const JOINED: [&str; 5] = ["amdhsa.kernels", "amdhsa.printf", "amdpal.pipelines", "Kernels", "Printf"];

fn is_joined(key: &Value, value: &Value) -> bool {
    matches!(value, Value::Array(_)) && key.as_str().is_some_and(|key| JOINED.contains(&key))
}

fn entry<'a>(map: &'a Value, key: &Value) -> Option<&'a Value> {
    map.entries().iter().find(|entry| entry.0 == *key).map(|entry| &entry.1)
}

pub(crate) fn merge(parts: &[Value]) -> Value {
    let Some((first, later)) = parts.split_first() else { return Value::Map(Vec::new()) };
    let mut merged = first.clone();
    let Some(entries) = merged.as_map_mut() else { return merged };
    let mut places = foldhash::HashMap::default();
    places.extend(entries.iter().enumerate().rev().map(|(place, entry)| (entry.0.to_msgpack(), place)));
    for (key, value) in later.iter().flat_map(Value::entries) {
        let place = *places.entry(key.to_msgpack()).or_insert(entries.len());
        match entries.get_mut(place) {
            None => entries.push((key.clone(), value.clone())),
            Some((_, Value::Array(items))) if is_joined(key, value) => items.extend_from_slice(value.items()),
            Some(_) => {}
        }
    }
    merged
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
    for (key, value) in document.entries() {
        let before = entry(&old, key);
        if before.is_some_and(|before| is_joined(key, before)) && is_joined(key, value) {
            split_list(&mut parts, key, before.map_or(&[], Value::items), value.items());
        } else if before.is_none() {
            parts[0].insert(key.clone(), value.clone());
        } else if before != Some(value) || is_named(key) {
            let holders = parts.iter_mut().filter(|part| entry(part, key).is_some());
            holders.for_each(|part| part.insert(key.clone(), value.clone()));
        }
    }
    parts
}

/// Items before and after the changed stretch keep their notes. Within it they are matched by position.
fn split_list(parts: &mut [Value], key: &Value, old: &[Value], new: &[Value]) {
    let head = old.iter().zip(new).take_while(|(old, new)| old == new).count();
    let tail = old[head..].iter().rev().zip(new[head..].iter().rev()).take_while(|(old, new)| old == new).count();
    let (mut old_end, mut start) = (0, 0);
    for part in parts {
        let Some(Value::Array(items)) = entry(part, key) else { continue };
        old_end += items.len();
        let end = match old.len() - old_end {
            after if after <= tail => new.len() - after,
            _ => old_end.min(new.len() - tail),
        };
        part.insert(key.clone(), Value::Array(new[start..end].to_vec()));
        start = end;
    }
}

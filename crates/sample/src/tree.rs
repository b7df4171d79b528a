//! Places in a metadata document. They go by position, since a damaged map may have a key twice.

use hsaco::note::{Path, Step, Value};

pub(crate) fn child_count(value: &Value) -> usize {
    value.items().len() + value.entries().len()
}

/// The value that these positions lead to.
pub(crate) fn at<'a>(root: &'a mut Value, place: &[usize]) -> Option<&'a mut Value> {
    place.iter().try_fold(root, |value, &position| match value {
        Value::Array(items) => items.get_mut(position),
        Value::Map(entries) => entries.get_mut(position).map(|(_, value)| value),
        _ => None,
    })
}

/// The same, to read.
pub(crate) fn get<'a>(root: &'a Value, place: &[usize]) -> Option<&'a Value> {
    place.iter().try_fold(root, |value, &position| {
        value.items().get(position).or_else(|| value.entries().get(position).map(|(_, value)| value))
    })
}

/// Keeps the items of a list, or the entries of a map, at some positions.
pub(crate) fn retain(value: &mut Value, keeps: impl Fn(usize) -> bool) {
    let mut verdicts = (0..).map(keeps);
    match value {
        Value::Array(items) => items.retain(|_| verdicts.next() == Some(true)),
        Value::Map(entries) => entries.retain(|_| verdicts.next() == Some(true)),
        _ => {}
    }
}

/// The place of every value that is wanted, the root included.
pub(crate) fn places(root: &Value, wanted: fn(&Value) -> bool) -> Vec<Vec<usize>> {
    let (mut found, mut pending) = (Vec::new(), vec![(root, Vec::new())]);
    while let Some((value, place)) = pending.pop() {
        let children = value.items().iter().chain(value.entries().iter().map(|(_, value)| value));
        pending.extend(children.enumerate().map(|(position, child)| (child, [&place[..], &[position]].concat())));
        found.extend(wanted(value).then_some(place));
    }
    found
}

/// Such as `amdhsa.kernels[0].name`.
pub(crate) fn describe(root: &Value, place: &[usize]) -> String {
    let mut value = root;
    let step = |&position: &usize| {
        let step;
        (step, value) = match value.entries().get(position) {
            Some((key, child)) => (Step::Key(key.clone()), child),
            None => (Step::Index(position), &value.items()[position]),
        };
        step
    };
    if place.is_empty() { "the root".into() } else { place.iter().map(step).collect::<Path>().to_string() }
}

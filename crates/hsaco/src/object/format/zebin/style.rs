//! Keeps an edited `.ze_info` in the compiler's style, and within the part of YAML that Intel's parser reads.

use hsaco_note::Value;

use super::{ATTRIBUTES, ENVIRONMENT};

/// Moves attributes that a kernel has just got to where the compiler writes them.
pub(super) fn place_attributes(old: Option<&Value>, new: &mut Value) {
    let Some(entries) = new.as_map_mut() else { return };
    let place_of = |name| entries.iter().position(|(key, _)| key.as_str() == Some(name));
    if let (Some(from), Some(to)) = (place_of(ATTRIBUTES), place_of(ENVIRONMENT))
        && to < from
        && old.is_none_or(|old| old.get(ATTRIBUTES).is_none())
    {
        entries[to..=from].rotate_right(1);
    }
}

/// The parser refuses `{}` and `[]`. Leaving the key out means the same. What is unchanged stays, empty or not.
///
/// Returns whether the value itself stays.
pub(super) fn drop_empty(old: Option<&Value>, value: &mut Value) -> bool {
    if old == Some(value) {
        return true;
    }
    match value {
        Value::Map(entries) => entries
            .retain_mut(|(key, value)| drop_empty(old.zip(key.as_str()).and_then(|(old, key)| old.get(key)), value)),
        Value::Array(items) => {
            let mut old = old.map_or(&[][..], Value::items).iter();
            items.retain_mut(|item| drop_empty(old.next(), item));
        }
        _ => return true,
    }
    !value.entries().is_empty() || !value.items().is_empty()
}

/// The parser takes a comma in unquoted text for part of a list.
pub(super) fn quote_commas(text: &[u8]) -> Vec<u8> {
    let is_plain = |text: &str| text.chars().all(|it| it.is_ascii_alphanumeric() || "_-^., ".contains(it));
    let quote = |line: &str| match line.trim_end().split_once(": ") {
        Some((key, value)) if value.contains(',') && is_plain(key) && is_plain(value) => {
            let (start, end) = (line.trim_end().len() - value.trim_start().len(), line.trim_end().len());
            format!("{}'{}'{}", &line[..start], &line[start..end], &line[end..])
        }
        _ => line.into(),
    };
    String::from_utf8_lossy(text).split_inclusive('\n').map(quote).collect::<String>().into_bytes()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_an_edit_has_emptied_is_dropped() {
        let [old, mut new, expected] =
            ["{a: [], b: {c: 1}}", "{a: [], b: {}}", "{a: []}"].map(|it| Value::from_yaml(it).unwrap());
        drop_empty(Some(&old), &mut new);
        assert_eq!(new, expected);
    }
}

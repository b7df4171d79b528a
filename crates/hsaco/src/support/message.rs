//! Parts of messages, and numbers as people type them.

use hsaco_note::Value;

use crate::support::error::{Result, error};

/// A value for a message, cut short if it is long.
pub(crate) fn brief(value: &Value) -> String {
    const LONGEST: usize = 240;
    let text = value.to_string();
    match text.char_indices().nth(LONGEST) {
        Some((end, _)) => format!("{}… ({} bytes)", &text[..end], text.len()),
        None => text,
    }
}

/// `: did you mean …?` with the nearest candidate, or nothing if none is near.
pub(crate) fn suggestion<'c>(typed: &str, candidates: impl Iterator<Item = &'c str>) -> String {
    let likeness = |candidate: &str| strsim::jaro_winkler(typed, candidate);
    // The measure looks at a prefix of four letters only, which all processors of a family share.
    let prefix = |candidate: &str| typed.chars().zip(candidate.chars()).take_while(|(a, b)| a == b).count();
    let nearest = candidates.max_by(|a, b| likeness(a).total_cmp(&likeness(b)).then(prefix(a).cmp(&prefix(b))));
    nearest
        .filter(|nearest| likeness(nearest) > 0.85)
        .map_or(String::new(), |nearest| format!(": did you mean {nearest}?"))
}

/// A [`suggestion`], or else where to find all the names.
pub(crate) fn nearest<'n>(typed: &str, names: impl Iterator<Item = &'n str>, otherwise: &str) -> String {
    let hint = suggestion(typed, names);
    if hint.is_empty() { format!(": {otherwise}") } else { hint }
}

/// `1 kernel`, `2 kernels`.
pub(crate) fn counted(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// `a, b, c`.
pub(crate) fn list(items: impl IntoIterator<Item: ToString>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

/// A decimal or hexadecimal number.
pub(crate) fn parse_number(text: &str) -> Result<u64> {
    let hex = text.strip_prefix("0x").or(text.strip_prefix("0X"));
    hex.map_or_else(|| text.parse(), |digits| u64::from_str_radix(digits, 16))
        .map_err(|_| error!(Invalid, "{text:?} is not a whole number"))
}

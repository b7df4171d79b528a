//! Parts of messages.

use hsaco_note::Value;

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
pub fn suggestion<'c>(typed: &str, candidates: impl Iterator<Item = &'c str>) -> String {
    let likeness = |candidate: &str| strsim::jaro_winkler(typed, candidate);
    let nearest = candidates.max_by(|a, b| likeness(a).total_cmp(&likeness(b)));
    nearest
        .filter(|nearest| likeness(nearest) > 0.85)
        .map_or(String::new(), |nearest| format!(": did you mean {nearest}?"))
}

//! Damage to metadata in MessagePack or YAML. What no value can express is spliced into the encoded form.

use byteorder::{LE, ReadBytesExt};
use hsaco::limits::MAX_NESTING;
use hsaco::note::{Document, Value};
use hsaco_elf::Elf;
use memchr::memmem;
use rmp::Marker;

use super::containers::KPACK_MAGIC;
use super::damage::{Damage, Outcome, put_back};
use super::raw;
use super::values::extreme;
use crate::parts::{Payload, Syntax};
use crate::rng::Rng;
use crate::tree;

/// Stands in for a value until the document is encoded.
const PLACEHOLDER: &str = "hsaco0placeholder";
/// Among them printf records that promise more operands than they have.
pub(super) const ODD_TEXTS: [&str; 6] =
    ["1:4294967295:4:%d", "1:2:4", "amdgcn-amd-amdhsa--", "hidden_none", "_ZN1a", ".kd"];
pub(super) const ENDINGS: [&str; 9] = ["\0x", "\n", "\x1b[2J", "\u{202e}", "\\", "%n", ":", "/../", "'\"<"];

pub(super) fn damage(file: &[u8], kind: Damage, rng: &mut Rng) -> Outcome {
    if let Some(header) = file.strip_prefix(KPACK_MAGIC) {
        let start = usize::try_from(header.get(4..)?.read_u64::<LE>().ok()?).ok()?;
        let (front, contents) = file.split_at_checked(start)?;
        let (contents, description) = damage_document(&Document::from_msgpack(contents), kind, rng)?;
        return Some(([front, &contents].concat(), format!("the table of contents: {description}")));
    }
    let elf = Elf::parse(file).ok()?;
    let part = rng.choose(Payload::all(&elf).into_iter().filter(|part| part.syntax != Syntax::Other))?;
    let outcome = match part.syntax {
        Syntax::Lines => raw::lines(part.bytes, kind, rng),
        _ => damage_document(&part.document()?, kind, rng),
    };
    put_back(&elf, &part, outcome)
}

/// What happens to the chosen value.
pub(super) enum Change {
    /// It has been changed in the tree.
    Done,
    /// These bytes take its place in the encoded document.
    Splice(Vec<u8>),
    /// The encoded document ends with these bytes in its place.
    Cut(Vec<u8>),
}

/// What lies within itself.
#[derive(Clone, Copy)]
pub(super) enum Nest {
    Lists,
    Maps,
}

fn damage_document(document: &Document, kind: Damage, rng: &mut Rng) -> Outcome {
    let root = document.to_value().ok()?;
    let wanted: fn(&Value) -> bool = match kind {
        Damage::Counts | Damage::DuplicateKeys | Damage::MissingKeys => |value| tree::child_count(value) > 0,
        Damage::Lengths => |value| value.as_str().is_some(),
        Damage::Values => |value| matches!(value, Value::Int(_) | Value::Text(_)),
        Damage::Types | Damage::Nesting | Damage::Truncation | Damage::Offsets | Damage::DisagreeingCopies => |_| true,
        Damage::ReservedBits | Damage::Noise | Damage::MissingTables | Damage::MovedSections => return None,
    };
    let mut places = tree::places(&root, wanted);
    match kind {
        Damage::Offsets => places.retain(|place| tree::describe(&root, place).ends_with("offset")),
        Damage::DisagreeingCopies => places.retain(|place| has_copy(&tree::describe(&root, place))),
        _ => {}
    }
    let place = rng.choose(places)?;
    change_at(document, root, &place, |value| change(value, kind, document.is_yaml(), rng))
}

/// The encoded document, with one value changed.
pub(super) fn change_at(
    document: &Document,
    mut root: Value,
    place: &[usize],
    change: impl FnOnce(&mut Value) -> Option<(Change, String)>,
) -> Outcome {
    let path = tree::describe(&root, place);
    let value = tree::at(&mut root, place)?;
    let (change, what) = change(value)?;

    let placeholder = if document.is_yaml() { PLACEHOLDER.into() } else { Value::Ext(0, PLACEHOLDER.into()) };
    let needle = if document.is_yaml() { PLACEHOLDER.into() } else { placeholder.to_msgpack() };
    if !matches!(change, Change::Done) {
        *value = placeholder;
    }
    let mut bytes = document.encode(&root).ok()?;
    match (change, memmem::find(&bytes, &needle)) {
        (Change::Done, _) => {}
        (Change::Splice(new), start) => drop(bytes.splice(start?..start? + needle.len(), new)),
        (Change::Cut(end), start) => drop(bytes.splice(start?.., end)),
    }
    Some((bytes, format!("{path} {what}")))
}

/// Whether the symbols, the ELF header or another key repeat the value at this path.
pub(super) fn has_copy(path: &str) -> bool {
    let endings = [".symbol", ".SymbolName", "amdhsa.target", "amdhsa.version[1]", "work_group_size[0]"];
    endings.iter().any(|ending| path.ends_with(ending))
}

fn change(value: &mut Value, kind: Damage, is_yaml: bool, rng: &mut Rng) -> Option<(Change, String)> {
    let position = rng.index(tree::child_count(value)).unwrap_or(0);
    let child = child(value, position);
    let new = match (kind, &mut *value) {
        (Damage::Truncation, _) => return Some(cut(None)),
        (Damage::Nesting, _) => return Some(nested(is_yaml, rng)),
        (Damage::Lengths | Damage::Counts, _) if !is_yaml => {
            let wrong = |true_length: u32| {
                rng.pick([
                    true_length.wrapping_sub(1),
                    true_length + 1,
                    true_length + 0x1_0000,
                    i32::MAX as u32,
                    u32::MAX,
                ])
            };
            return Some(miscounted(value, wrong));
        }
        (Damage::Counts, Value::Array(items)) => {
            let count = rng.pick([0, 1, items.len() - 1, items.len() + 1, 2 * items.len()]);
            *items = items.iter().cycle().take(count).cloned().collect();
            return Some((Change::Done, format!("has {count} items")));
        }
        (Damage::DuplicateKeys, Value::Map(entries)) => {
            let (key, old) = entries[position].clone();
            entries.push((key, if rng.flag() { old } else { other_type(rng) }));
            return Some((Change::Done, format!("has {child} twice")));
        }
        (Damage::DuplicateKeys, Value::Array(items)) => {
            items.push(items[position].clone());
            return Some((Change::Done, format!("has {child} twice")));
        }
        (Damage::MissingKeys, value) => {
            tree::retain(value, |other| other != position);
            return Some((Change::Done, format!("has lost {child}")));
        }
        (Damage::Types, Value::Map(entries)) if !entries.is_empty() && rng.flag() => {
            entries[position].0 = other_type(rng);
            return Some((Change::Done, format!("has {} in place of {child}", entries[position].0)));
        }
        (Damage::Types, _) => other_type(rng),
        (Damage::Values, Value::Text(_)) if rng.one_in(4) => return Some(not_utf8(is_yaml)),
        (Damage::Values, Value::Text(text)) => odd_text(text, rng).into(),
        (Damage::Values | Damage::Offsets, Value::Int(old)) => Value::Int(extreme(*old, rng)),
        (Damage::DisagreeingCopies, Value::Int(old)) => Value::Int(*old ^ 1),
        (Damage::DisagreeingCopies, Value::Text(text)) => format!("{text}0").into(),
        _ => return None,
    };
    Some(replace(value, new))
}

pub(super) fn child(value: &Value, position: usize) -> String {
    value.entries().get(position).map_or(format!("item {position}"), |(key, _)| format!("the key {key}"))
}

pub(super) fn replace(value: &mut Value, new: Value) -> (Change, String) {
    let what = format!("{} → {}", brief(value), brief(&new));
    *value = new;
    (Change::Done, what)
}

pub(super) fn cut(last: Option<Marker>) -> (Change, String) {
    match last {
        Some(marker) => (Change::Cut(vec![marker.to_u8()]), format!("starts as a {marker:?}, and there the data ends")),
        None => (Change::Cut(Vec::new()), "and all after it is cut off".into()),
    }
}

pub(super) fn not_utf8(is_yaml: bool) -> (Change, String) {
    let marker = (!is_yaml).then_some(Marker::FixStr(4).to_u8());
    (Change::Splice([marker.as_slice(), b"a\xff\xc0z"].concat()), "is not UTF-8".into())
}

fn brief(value: &Value) -> String {
    const MOST: usize = 40;
    let text = value.to_string();
    text.char_indices().nth(MOST).map_or_else(|| text.clone(), |(end, _)| format!("{}…", &text[..end]))
}

fn other_type(rng: &mut Rng) -> Value {
    rng.pick(other_types())
}

pub(super) fn other_types() -> [Value; 13] {
    [
        Value::Nil,
        true.into(),
        1u32.into(),
        (-1i64).into(),
        Value::Float(1.5),
        Value::Float(f64::INFINITY),
        "text".into(),
        Value::Bytes(vec![0, 0xff]),
        Value::Ext(-1, vec![0; 4]),
        Value::Array(Vec::new()),
        Value::Array(vec![Value::Nil]),
        Value::Map(Vec::new()),
        Value::map([(".name", Value::Nil)]),
    ]
}

fn odd_text(old: &str, rng: &mut Rng) -> String {
    match rng.within(0..=5) {
        0 => String::new(),
        1 => "a".repeat(rng.pick([32, 256, 65_536])),
        2 => old.chars().take(old.len() / 2).collect(),
        3 => rng.pick(ODD_TEXTS).into(),
        _ => format!("{old}{}", rng.pick(ENDINGS)),
    }
}

/// The MessagePack of a text, a list or a map, under a 32-bit header that is wrong.
pub(super) fn miscounted(value: &Value, wrong: impl FnOnce(u32) -> u32) -> (Change, String) {
    let (marker, length, contents) = match value {
        Value::Text(text) => (Marker::Str32, text.len(), text.clone().into_bytes()),
        Value::Array(items) => (Marker::Array32, items.len(), items.iter().flat_map(Value::to_msgpack).collect()),
        _ => {
            let halves = value.entries().iter().flat_map(|(key, value)| [key, value]);
            (Marker::Map32, value.entries().len(), halves.flat_map(Value::to_msgpack).collect())
        }
    };
    let stated = wrong(length as u32);
    let bytes = [&[marker.to_u8()][..], &stated.to_be_bytes(), &contents].concat();
    (Change::Splice(bytes), format!("claims a length of {stated}, not {length}"))
}

fn nested(is_yaml: bool, rng: &mut Rng) -> (Change, String) {
    if is_yaml && rng.one_in(3) {
        let levels = rng.pick([3, 12, 40]);
        let level = |number| format!(", &a{} [*a{number}, *a{number}, *a{number}, *a{number}]", number + 1);
        let text = format!("[&a0 [x]{}]", (0..levels).map(level).collect::<String>());
        return (Change::Splice(text.into()), format!("has aliases that unfold to 4^{levels} items"));
    }
    let depth = rng.pick([2, MAX_NESTING - 5, MAX_NESTING, 1000, 50_000]);
    nested_to(depth, rng.pick([Nest::Lists, Nest::Maps]), is_yaml)
}

pub(super) fn nested_to(depth: usize, nest: Nest, is_yaml: bool) -> (Change, String) {
    let (open, close): (&[u8], &[u8]) = match (is_yaml, nest) {
        (true, Nest::Lists) => (b"[", b"]"),
        (true, Nest::Maps) => (b"{a: ", b"}"),
        (false, Nest::Lists) => (&[Marker::FixArray(1).to_u8()], b""),
        (false, Nest::Maps) => (&[Marker::FixMap(1).to_u8(), Marker::FixStr(1).to_u8(), b'a'], b""),
    };
    (Change::Splice([open.repeat(depth), b"0".into(), close.repeat(depth)].concat()), format!("is nested {depth} deep"))
}

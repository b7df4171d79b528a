//! Every value of the metadata, and every note as a whole.

use std::mem::discriminant;
use std::rc::Rc;

use hsaco::limits::MAX_NESTING;
use hsaco::note::Value;
use hsaco_elf::Elf;
use rmp::Marker;

use super::{Part, damaged};
use crate::mutate::damage::put_back;
use crate::mutate::document::{self, Change, ENDINGS, Nest, ODD_TEXTS, other_types};
use crate::mutate::{Damage, Mutant, elf};
use crate::parts::{Home, Payload};
use crate::tree;

/// Around the limits of integer types, and of buffers.
const NUMBERS: [i128; 16] = [
    0,
    0xffff_ffff,
    -1,
    u64::MAX as i128,
    1 << 31,
    1 << 16,
    1 << 63,
    1,
    3,
    128,
    256,
    1025,
    0xffff,
    1 << 32,
    -(1 << 31),
    0x7fff_ffff,
];
const TEXT_LENGTHS: [usize; 5] = [70_000, 300, 0, 64, 4096];
const LIST_LENGTHS: [usize; 4] = [0, 300, 9, 70];
/// A list grows to no more bytes.
const LONGEST_LIST: usize = 4 << 20;
/// The first overflows a stack of 8 MiB with frames of 48 bytes.
const DEPTHS: [(usize, Nest); 4] =
    [(200_000, Nest::Lists), (50_000, Nest::Maps), (MAX_NESTING, Nest::Lists), (1000, Nest::Maps)];
/// Markers that promise more bytes.
const OPENINGS: [Marker; 8] = [
    Marker::U64,
    Marker::Str32,
    Marker::FixStr(31),
    Marker::Map16,
    Marker::Bin32,
    Marker::Ext32,
    Marker::F64,
    Marker::FixExt16,
];
/// A reader passes over the value of a key that it does not know, with code of its own.
const UNKNOWN_KEY: &str = ".unknown";

#[derive(Clone, Copy)]
enum Edit {
    Number(i128),
    /// By its position in [`other_types`].
    OtherType(usize),
    Length(usize),
    Text(&'static str),
    Ending(&'static str),
    NotUtf8,
    /// The header states this length.
    Claim(u32),
    Drop(usize),
    Repeat(usize),
    /// The key at this position is no text.
    Key(usize),
    Nested(usize, Nest),
    UnknownNested(usize, Nest),
    /// An unknown key has a value with this marker, and the largest length.
    UnknownHuge(Marker),
    /// The document ends here, after this marker.
    Cut(Option<Marker>),
}

struct Source<'a> {
    payload: Payload<'a>,
    root: Value,
}

struct Place<'a> {
    source: Rc<Source<'a>>,
    path: Rc<[usize]>,
    kind: Damage,
    edits: Vec<Edit>,
}

pub(super) fn parts<'a>(elf: Elf<'a>, kinds: &[Damage]) -> Vec<Part<'a>> {
    let payloads = Payload::all(&elf);
    // The top, the kernels, their arguments, and the encoding of them all.
    let mut levels: [Vec<Place>; 4] = Default::default();
    for &payload in &payloads {
        let Some(document) = payload.document() else { continue };
        let Ok(root) = document.to_value() else { continue };
        let source = Rc::new(Source { payload, root });
        for path in tree::places(&source.root, |_| true) {
            let path: Rc<[usize]> = path.into();
            let Some(value) = tree::get(&source.root, &path) else { continue };
            let key = key_at(&source.root, &path);
            for &kind in kinds {
                let level = match kind {
                    Damage::Nesting | Damage::Truncation => 3,
                    _ => path.len().clamp(2, 4) - 2,
                };
                let edits = edits(value, key, kind, document.is_yaml());
                if !edits.is_empty() {
                    levels[level].push(Place { source: Rc::clone(&source), path: Rc::clone(&path), kind, edits });
                }
            }
        }
    }
    let elf = Rc::new(elf);
    let part = |(places, weight): (Vec<Place<'a>>, u64)| {
        let elf = Rc::clone(&elf);
        Part::new(weight, places, |place| place.edits.len(), move |place, variant, _| place.damage(&elf, variant))
    };
    let mut parts: Vec<_> = levels.into_iter().zip([20, 36, 24, 16]).map(part).collect();

    let notes = payloads.into_iter().filter(|payload| matches!(payload.home, Home::Note(_)));
    let wanted = kinds.iter().filter(|kind| matches!(kind, Damage::DuplicateKeys | Damage::MissingKeys));
    let places = notes.flat_map(|note| wanted.clone().map(move |&kind| (note, kind))).collect();
    parts.push(Part::new(
        2,
        places,
        |_| 1,
        move |(note, kind), _, _| {
            elf::repeat_or_drop(&elf, note, *kind).map(|(bytes, description)| damaged(bytes, *kind, description))
        },
    ));
    parts
}

fn key_at<'v>(root: &'v Value, path: &[usize]) -> &'v str {
    let key = || {
        let (&last, parent) = path.split_last()?;
        tree::get(root, parent)?.entries().get(last)?.0.as_str()
    };
    key().unwrap_or_default()
}

/// No two of one value give the same document, whatever their kinds.
fn edits(value: &Value, key: &str, kind: Damage, is_yaml: bool) -> Vec<Edit> {
    let count = tree::child_count(value);
    let is_map = matches!(value, Value::Map(_));
    let is_new = |&position: &usize| is_map || position == 0 || value.items()[position] != value.items()[position - 1];
    let claims = |length: usize| {
        let length = length as u32;
        let stated = [u32::MAX, length + 1, i32::MAX as u32, length + 0x1_0000, 1 << 28].into_iter();
        stated.chain(length.checked_sub(1)).filter(|_| !is_yaml).map(Edit::Claim)
    };
    match (kind, value) {
        (Damage::Values | Damage::Offsets, &Value::Int(old))
            if key.ends_with("offset") == (kind == Damage::Offsets) =>
        {
            let near = [old + 1, old - 1, old + 8].into_iter().filter(|new| !NUMBERS.contains(new));
            NUMBERS.into_iter().chain(near).filter(|&new| new != old).map(Edit::Number).collect()
        }
        (Damage::Values, Value::Text(old)) => {
            let half = Some(old.len() / 2).filter(|half| !TEXT_LENGTHS.contains(half));
            let lengths = TEXT_LENGTHS.into_iter().chain(half).filter(|&length| length != old.len()).map(Edit::Length);
            lengths.chain(ODD_TEXTS.map(Edit::Text)).chain(ENDINGS.map(Edit::Ending)).chain([Edit::NotUtf8]).collect()
        }
        (Damage::DisagreeingCopies, Value::Text(_)) if document::has_copy(key) => vec![Edit::Ending("0")],
        (Damage::Types, _) => {
            let others = other_types().into_iter().enumerate();
            let others = others.filter(|(_, other)| discriminant(other) != discriminant(value));
            let keys = (0..value.entries().len()).map(Edit::Key);
            others.map(|(position, _)| Edit::OtherType(position)).chain(keys).collect()
        }
        (Damage::Lengths, Value::Text(text)) => claims(text.len()).collect(),
        (Damage::Lengths, Value::Map(_)) if !is_yaml => {
            [Marker::Str32, Marker::Bin32, Marker::Ext32, Marker::Array32, Marker::Map32].map(Edit::UnknownHuge).into()
        }
        (Damage::Counts, Value::Map(_)) => claims(count).collect(),
        (Damage::Counts, Value::Array(_)) => {
            // One more or one fewer is an item that is gone or stands twice.
            let lengths = LIST_LENGTHS.into_iter().filter(|length| count > 0 && length.abs_diff(count) > 1);
            lengths.map(Edit::Length).chain(claims(count)).collect()
        }
        (Damage::MissingKeys, _) => (0..count).filter(is_new).map(Edit::Drop).collect(),
        (Damage::DuplicateKeys, _) => (0..count).filter(is_new).map(Edit::Repeat).collect(),
        (Damage::Nesting, Value::Map(_)) => DEPTHS.map(|(depth, nest)| Edit::UnknownNested(depth, nest)).into(),
        (Damage::Nesting, _) if !key.is_empty() => DEPTHS.map(|(depth, nest)| Edit::Nested(depth, nest)).into(),
        (Damage::Truncation, Value::Map(_) | Value::Array(_)) => vec![Edit::Cut(None)],
        (Damage::Truncation, _) => {
            let openings = OPENINGS.into_iter().filter(|_| !is_yaml).map(Some);
            openings.chain([None]).map(Edit::Cut).collect()
        }
        _ => Vec::new(),
    }
}

impl<'a> Place<'a> {
    fn damage(&self, elf: &Elf<'a>, variant: usize) -> Option<Mutant> {
        let Source { payload, root } = &*self.source;
        let document = payload.document()?;
        let edit = self.edits[variant];
        let mut root = root.clone();
        let mut path = self.path.to_vec();
        if let Edit::UnknownNested(..) | Edit::UnknownHuge(_) = edit {
            tree::at(&mut root, &path)?.as_map_mut()?.insert(0, (UNKNOWN_KEY.into(), Value::Nil));
            path.push(0);
        }
        let outcome = document::change_at(&document, root, &path, |value| edit.apply(value, document.is_yaml()));
        put_back(elf, payload, outcome).map(|(bytes, description)| damaged(bytes, self.kind, description))
    }
}

impl Edit {
    fn apply(self, value: &mut Value, is_yaml: bool) -> Option<(Change, String)> {
        let new = match self {
            Self::Number(number) => Value::Int(number),
            Self::OtherType(position) => other_types()[position].clone(),
            Self::Text(text) => text.into(),
            Self::Ending(ending) => format!("{}{ending}", value.as_str()?).into(),
            Self::Length(length) => match &*value {
                Value::Text(text) => text.chars().chain(std::iter::repeat('a')).take(length).collect::<String>().into(),
                _ => {
                    let most = LONGEST_LIST * value.items().len() / value.to_msgpack().len();
                    *value = Value::Array(value.items().iter().cycle().take(length.min(most)).cloned().collect());
                    return Some((Change::Done, format!("has {} items", value.items().len())));
                }
            },
            Self::NotUtf8 => return Some(document::not_utf8(is_yaml)),
            Self::Claim(stated) => return Some(document::miscounted(value, |_| stated)),
            Self::Drop(position) => {
                let what = format!("has lost {}", document::child(value, position));
                tree::retain(value, |other| other != position);
                return Some((Change::Done, what));
            }
            Self::Repeat(position) => {
                match value {
                    Value::Map(entries) => entries.push(entries[position].clone()),
                    Value::Array(items) => items.insert(position, items[position].clone()),
                    _ => return None,
                }
                return Some((Change::Done, format!("has {} twice", document::child(value, position))));
            }
            Self::Key(position) => {
                let what = format!("has 1 in place of {}", document::child(value, position));
                value.as_map_mut()?[position].0 = Value::Int(1);
                return Some((Change::Done, what));
            }
            Self::Nested(depth, nest) | Self::UnknownNested(depth, nest) => {
                return Some(document::nested_to(depth, nest, is_yaml));
            }
            Self::UnknownHuge(marker) => {
                let bytes = [&[marker.to_u8()][..], &u32::MAX.to_be_bytes()].concat();
                return Some((Change::Splice(bytes), format!("is a {marker:?} that claims a length of {}", u32::MAX)));
            }
            Self::Cut(marker) => return Some(document::cut(marker)),
        };
        Some(document::replace(value, new))
    }
}

//! Every legal way to write one document in MessagePack.
//!
//! A choice follows from the value and its key, and not from what was written before. So `amdhsa.version` has the same
//! sign in each note of an object, without which comgr drops the later notes.

use hsaco::note::Value;
use rmp::Marker;

use crate::rng::Rng;
use crate::traits::{Trait, Traits};

fn hash(value: &Value) -> u64 {
    crc32fast::hash(&value.to_msgpack()).into()
}

/// Gives the keys of every map another order.
pub(crate) fn shuffle_keys(value: &mut Value, seed: u64) {
    let identity = [".offset", ".name", "Name"].into_iter().find_map(|key| value.get(key)).map_or(0, hash);
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| shuffle_keys(item, seed)),
        Value::Map(entries) => {
            entries.sort_by_cached_key(|(key, _)| Rng::at(seed, identity << 32 | hash(key)).seed());
            entries.iter_mut().for_each(|(_, value)| shuffle_keys(value, seed));
        }
        _ => {}
    }
}

/// Which values depart from the shortest form.
#[derive(Clone, Copy)]
struct Share {
    seed: u64,
    one_in: u32,
}

impl Share {
    fn draw(mut rng: Rng) -> Self {
        Self { seed: rng.seed(), one_in: rng.pick([1, 2, 8]) }
    }

    fn choices(self, place: u64) -> Option<Rng<'static>> {
        let mut rng = Rng::at(self.seed, place);
        rng.one_in(self.one_in).then_some(rng)
    }
}

/// A marker, and how many bytes of a number or a length follow it.
type Form = (Marker, usize);

const UNSIGNED: [Form; 4] = [(Marker::U8, 1), (Marker::U16, 2), (Marker::U32, 4), (Marker::U64, 8)];
const SIGNED: [Form; 4] = [(Marker::I8, 1), (Marker::I16, 2), (Marker::I32, 4), (Marker::I64, 8)];
const TEXT: [Form; 3] = [(Marker::Str8, 1), (Marker::Str16, 2), (Marker::Str32, 4)];
const ARRAY: [Form; 2] = [(Marker::Array16, 2), (Marker::Array32, 4)];
const MAP: [Form; 2] = [(Marker::Map16, 2), (Marker::Map32, 4)];

pub(super) struct Encoder {
    wide: Option<Share>,
    signed: Option<Share>,
}

impl Encoder {
    pub(super) fn new(traits: &mut Traits) -> Self {
        Self {
            wide: traits.take(Trait::WideValues).map(Share::draw),
            signed: traits.take(Trait::SignedIntegers).map(Share::draw),
        }
    }

    pub(super) fn encode(&self, root: &Value) -> Vec<u8> {
        let mut out = Vec::new();
        self.write(root, 0, &mut out);
        out
    }

    /// `key` is the hash of the key under which the value lies.
    fn write(&self, value: &Value, key: u64, out: &mut Vec<u8>) {
        match value {
            Value::Int(number) => self.integer(*number, key << 32 | hash(value), out),
            Value::Text(text) => {
                let short = (text.len() < 32).then_some(Marker::FixStr(text.len() as u8));
                self.length(text.len(), short, &TEXT, key << 32 | hash(value), out);
                out.extend(text.as_bytes());
            }
            Value::Array(items) => {
                let short = (items.len() < 16).then_some(Marker::FixArray(items.len() as u8));
                self.length(items.len(), short, &ARRAY, key << 32, out);
                items.iter().for_each(|item| self.write(item, key, out));
            }
            Value::Map(entries) => {
                let short = (entries.len() < 16).then_some(Marker::FixMap(entries.len() as u8));
                self.length(entries.len(), short, &MAP, key << 32 | entries.len() as u64, out);
                for (key, value) in entries {
                    self.write(key, 0, out);
                    self.write(value, hash(key), out);
                }
            }
            other => other.append_msgpack(out),
        }
    }

    fn integer(&self, number: i128, place: u64, out: &mut Vec<u8>) {
        let may_be_signed = i64::try_from(number).is_ok() && self.signed.and_then(|it| it.choices(place)).is_some();
        if number < 0 || may_be_signed {
            let fits = |&(_, size): &Form| matches!(number >> (8 * size - 1), 0 | -1);
            let short = (-32..0).contains(&number).then_some((Marker::FixNeg(number as i8), 0));
            self.head(number, short.into_iter().chain(SIGNED.into_iter().filter(fits)), place, out);
        } else {
            let fits = |&(_, size): &Form| number >> (8 * size) == 0;
            let short = (number < 128).then_some((Marker::FixPos(number as u8), 0));
            self.head(number, short.into_iter().chain(UNSIGNED.into_iter().filter(fits)), place, out);
        }
    }

    fn length(&self, length: usize, short: Option<Marker>, forms: &[Form], place: u64, out: &mut Vec<u8>) {
        let length = length as i128;
        let longer = forms.iter().copied().filter(|&(_, size)| length >> (8 * size) == 0);
        self.head(length, short.map(|marker| (marker, 0)).into_iter().chain(longer), place, out);
    }

    /// `forms` are those that can hold the number, from the shortest on.
    fn head(&self, number: i128, mut forms: impl Iterator<Item = Form>, place: u64, out: &mut Vec<u8>) {
        let shortest = forms.next().expect("what was read from MessagePack or drawn for it fits its widest form");
        let wider = self.wide.and_then(|it| it.choices(place)?.choose(forms));
        let (marker, size) = wider.unwrap_or(shortest);
        out.push(marker.to_u8());
        out.extend(&number.to_be_bytes()[size_of::<i128>() - size..]);
    }
}

//! The owned tree that edits work on.

use std::fmt;
use std::hash::{Hash, Hasher};

use crate::msgpack::{self, Reader};
use crate::{Error, Path, Step, json, yaml};

/// A metadata value. Maps keep their order, may repeat a key, and take keys of any type.
///
/// It displays as JSON on one line.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub enum Value {
    /// MessagePack's nil, and `null` in text.
    #[default]
    Nil,
    /// True or false.
    Bool(bool),
    /// An integer. Only the range from `i64::MIN` to `u64::MAX` can be written; others are clamped to it.
    Int(i128),
    /// A floating-point number. Two are equal when their bits are.
    Float(f64),
    /// Text. Bytes that are not UTF-8 show as U+FFFD, and keep their value while the text is not changed.
    Text(String),
    /// MessagePack's bin.
    Bytes(Vec<u8>),
    /// MessagePack's ext: a type and its data.
    Ext(i8, Vec<u8>),
    /// A sequence.
    Array(Vec<Value>),
    /// Keys and their values.
    Map(Vec<(Value, Value)>),
}

impl Value {
    /// Reads the MessagePack value at the start of `bytes`.
    pub fn from_msgpack(bytes: &[u8]) -> Result<Self, Error> {
        Reader::new(bytes).value(0)
    }

    /// As [`from_msgpack`](Self::from_msgpack), but the value of each key `.args` is left as its bytes.
    #[doc(hidden)]
    pub fn outline_from_msgpack(bytes: &[u8]) -> Result<Self, Error> {
        Reader::new(bytes).outline()
    }

    /// Reads one YAML or JSON value, such as `4096`, `[64, 1, 1]` or `{.name: n}`.
    pub fn from_yaml(text: &str) -> Result<Self, Error> {
        Ok(yaml::parse_one(text)?.value)
    }

    /// The shortest MessagePack encoding, which is what LLVM writes.
    pub fn to_msgpack(&self) -> Vec<u8> {
        let mut out = Vec::new();
        msgpack::write(&mut out, self);
        out
    }

    /// Appends what [`to_msgpack`](Self::to_msgpack) returns.
    #[doc(hidden)]
    #[inline]
    pub fn append_msgpack(&self, out: &mut Vec<u8>) {
        match *self {
            // Such a number is its own encoding.
            Self::Int(small @ 0..=127) => out.push(small as u8),
            _ => msgpack::write(out, self),
        }
    }

    /// A map of the given entries.
    pub fn map<K: Into<Value>>(entries: impl IntoIterator<Item = (K, Value)>) -> Self {
        Self::Map(entries.into_iter().map(|(key, value)| (key.into(), value)).collect())
    }

    /// The value, if it is an integer that is not negative.
    pub fn as_u64(&self) -> Option<u64> {
        if let Self::Int(number) = self { u64::try_from(*number).ok() } else { None }
    }

    /// The value, if it is true or false.
    pub fn as_bool(&self) -> Option<bool> {
        if let Self::Bool(flag) = self { Some(*flag) } else { None }
    }

    /// The value, if it is text.
    pub fn as_str(&self) -> Option<&str> {
        if let Self::Text(text) = self { Some(text) } else { None }
    }

    /// The items of an array. Other values have none.
    pub fn items(&self) -> &[Value] {
        if let Self::Array(items) = self { items } else { &[] }
    }

    /// The entries of a map. Other values have none.
    pub fn entries(&self) -> &[(Value, Value)] {
        if let Self::Map(entries) = self { entries } else { &[] }
    }

    /// The items, if this is an array.
    pub fn as_array_mut(&mut self) -> Option<&mut Vec<Value>> {
        if let Self::Array(items) = self { Some(items) } else { None }
    }

    /// The entries, if this is a map.
    pub fn as_map_mut(&mut self) -> Option<&mut Vec<(Value, Value)>> {
        if let Self::Map(entries) = self { Some(entries) } else { None }
    }

    /// The value of a map's first entry with this text as its key.
    pub fn get(&self, key: &str) -> Option<&Value> {
        self.entries().iter().find(|(name, _)| name.as_str() == Some(key)).map(|(_, value)| value)
    }

    /// As [`get`](Self::get), to change the value.
    pub fn get_mut(&mut self, key: &str) -> Option<&mut Value> {
        self.as_map_mut()?.iter_mut().find(|(name, _)| name.as_str() == Some(key)).map(|(_, value)| value)
    }

    /// Sets a key of a map; a new key goes last. Anything but a map is first replaced by an empty one.
    pub fn insert(&mut self, key: impl Into<Value>, value: impl Into<Value>) {
        let (key, value) = (key.into(), value.into());
        match self {
            Self::Map(entries) => match entries.iter_mut().find(|(name, _)| *name == key) {
                Some(entry) => entry.1 = value,
                None => entries.push((key, value)),
            },
            other => *other = Self::Map(vec![(key, value)]),
        }
    }

    /// Takes the first entry with this key out of a map.
    pub fn remove(&mut self, key: impl Into<Value>) -> Option<Value> {
        let (key, entries) = (key.into(), self.as_map_mut()?);
        let index = entries.iter().position(|(name, _)| *name == key)?;
        Some(entries.remove(index).1)
    }

    /// The value at the end of a path.
    pub fn at(&self, path: &Path) -> Option<&Value> {
        path.steps().iter().try_fold(self, |value, step| match step {
            Step::Key(key) => value.entries().iter().find(|(name, _)| name == key).map(|(_, value)| value),
            Step::Index(index) => value.items().get(*index),
        })
    }

    /// As [`at`](Self::at), to change the value.
    pub fn at_mut(&mut self, path: &Path) -> Option<&mut Value> {
        path.steps().iter().try_fold(self, |value, step| match step {
            Step::Key(key) => value.as_map_mut()?.iter_mut().find(|(name, _)| name == key).map(|(_, value)| value),
            Step::Index(index) => value.as_array_mut()?.get_mut(*index),
        })
    }
}

impl PartialEq for Value {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Nil, Self::Nil) => true,
            (Self::Bool(a), Self::Bool(b)) => a == b,
            (Self::Int(a), Self::Int(b)) => a == b,
            (Self::Float(a), Self::Float(b)) => a.to_bits() == b.to_bits(),
            (Self::Text(a), Self::Text(b)) => a == b,
            (Self::Bytes(a), Self::Bytes(b)) => a == b,
            (Self::Ext(a_type, a), Self::Ext(b_type, b)) => (a_type, a) == (b_type, b),
            (Self::Array(a), Self::Array(b)) => a == b,
            (Self::Map(a), Self::Map(b)) => a == b,
            _ => false,
        }
    }
}

impl Eq for Value {}

impl Hash for Value {
    fn hash<H: Hasher>(&self, state: &mut H) {
        std::mem::discriminant(self).hash(state);
        match self {
            Self::Nil => {}
            Self::Bool(flag) => flag.hash(state),
            Self::Int(number) => number.hash(state),
            Self::Float(number) => number.to_bits().hash(state),
            Self::Text(text) => text.hash(state),
            Self::Bytes(bytes) | Self::Ext(_, bytes) => bytes.hash(state),
            Self::Array(items) => items.hash(state),
            Self::Map(entries) => entries.hash(state),
        }
    }
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(number) = self.as_u64() {
            return f.write_str(itoa::Buffer::new().format(number));
        }
        let mut out = Vec::new();
        match json::write(&mut out, &self.to_msgpack(), json::Layout::OneLine) {
            Ok(()) => f.write_str(&String::from_utf8_lossy(&out)),
            Err(_) => f.write_str("(nested too deep)"),
        }
    }
}

macro_rules! from {
    ($($source:ty => $variant:ident),*) => {$(
        impl From<$source> for Value {
            fn from(source: $source) -> Self {
                Self::$variant(source.into())
            }
        }
    )*};
}
from!(bool => Bool, i32 => Int, u32 => Int, u64 => Int, i64 => Int, &str => Text, String => Text);

impl<T: Into<Value>> FromIterator<T> for Value {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        Self::Array(items.into_iter().map(Into::into).collect())
    }
}

impl<T: Into<Value>> From<Option<T>> for Value {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Nil, Into::into)
    }
}

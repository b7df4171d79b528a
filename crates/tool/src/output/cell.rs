//! One value of a row.

use std::borrow::Cow;
use std::cmp::Ordering;
use std::fmt;

use hsaco::note::Value;
use hsaco::target::OccupancyStep;

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Cell<'a> {
    Null,
    Bool(bool),
    Number(u64),
    Text(Cow<'a, str>),
    Size([u64; 3]),
    Step(OccupancyStep),
    Json(serde_json::Value),
}

impl Cell<'_> {
    pub(crate) fn into_owned(self) -> Cell<'static> {
        match self {
            Self::Null => Cell::Null,
            Self::Bool(flag) => Cell::Bool(flag),
            Self::Number(number) => Cell::Number(number),
            Self::Text(text) => Cell::Text(text.into_owned().into()),
            Self::Size(size) => Cell::Size(size),
            Self::Step(step) => Cell::Step(step),
            Self::Json(value) => Cell::Json(value),
        }
    }

    /// `None` for values of different kinds, and for null.
    pub(crate) fn compare(&self, other: &Cell) -> Option<Ordering> {
        Some(match (self, other) {
            (Self::Bool(a), Cell::Bool(b)) => a.cmp(b),
            (Self::Number(a), Cell::Number(b)) => a.cmp(b),
            (Self::Text(a), Cell::Text(b)) => a.cmp(b),
            (Self::Size(a), Cell::Size(b)) => a.cmp(b),
            (Self::Step(a), Cell::Step(b)) => (a.lds, a.vgprs, a.sgprs).cmp(&(b.lds, b.vgprs, b.sgprs)),
            _ => return None,
        })
    }

    #[inline]
    pub(super) fn write_json(&self, out: &mut Vec<u8>) {
        let mut number = |before: &str, number: u64| {
            out.extend_from_slice(before.as_bytes());
            out.extend_from_slice(itoa::Buffer::new().format(number).as_bytes());
        };
        match self {
            Self::Null => out.extend_from_slice(b"null"),
            Self::Bool(flag) => out.extend_from_slice(if *flag { b"true" } else { b"false" }),
            Self::Number(value) => number("", *value),
            Self::Size(size) => {
                ["[", ",", ","].into_iter().zip(size).for_each(|(before, &value)| number(before, value));
                out.push(b']');
            }
            Self::Step(step) => {
                number("{\"waves\":", step.waves.into());
                number(",\"vgprs\":", step.vgprs.into());
                number(",\"sgprs\":", step.sgprs.into());
                number(",\"lds\":", step.lds.into());
                out.push(b'}');
            }
            // Nearly every name is long and needs no escape. Without a branch, this test is vectorised.
            Self::Text(text)
                if text.bytes().fold(true, |plain, b| plain & (b >= b' ') & (b != b'"') & (b != b'\\')) =>
            {
                out.push(b'"');
                out.extend_from_slice(text.as_bytes());
                out.push(b'"');
            }
            Self::Text(text) => serde_json::to_writer(out, text).expect("a Vec takes any write"),
            Self::Json(value) => serde_json::to_writer(out, value).expect("a Vec takes any write"),
        }
    }
}

/// As tables show it.
impl fmt::Display for Cell<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Null => f.write_str("-"),
            Self::Bool(flag) => flag.fmt(f),
            Self::Number(number) => number.fmt(f),
            Self::Text(text) => f.write_str(&super::names::printable(text)),
            Self::Size([x, y, z]) => write!(f, "[{x},{y},{z}]"),
            Self::Step(step) => {
                write!(f, "{} at", step.waves)?;
                let cuts = [(step.vgprs, "vgpr"), (step.sgprs, "sgpr"), (step.lds, "lds")];
                cuts.iter().filter(|cut| cut.0 > 0).try_for_each(|(amount, what)| write!(f, " -{amount} {what}"))
            }
            Self::Json(value) => f.write_str(&super::names::printable(&value.to_string())),
        }
    }
}

macro_rules! from {
    ($($source:ty => |$value:ident| $cell:expr,)*) => {$(
        impl<'a> From<$source> for Cell<'a> {
            fn from($value: $source) -> Self {
                $cell
            }
        }
    )*};
}
from! {
    bool => |flag| Self::Bool(flag),
    u64 => |number| Self::Number(number),
    u32 => |number| Self::Number(number.into()),
    u8 => |number| Self::Number(number.into()),
    usize => |number| Self::Number(number as u64),
    &'a str => |text| Self::Text(text.into()),
    String => |text| Self::Text(text.into()),
    Cow<'a, str> => |text| Self::Text(text),
    [u64; 3] => |size| Self::Size(size),
    OccupancyStep => |step| Self::Step(step),
    serde_json::Value => |value| Self::Json(value),
}

impl<'a, T: Into<Cell<'a>>> From<Option<T>> for Cell<'a> {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Null, Into::into)
    }
}

/// A metadata value, with the dots taken off its keys.
pub(crate) fn to_json(value: &Value) -> serde_json::Value {
    let key = |key: &Value| key.as_str().map_or_else(|| key.to_string(), |key| key.trim_start_matches('.').into());
    match value {
        Value::Map(entries) => entries.iter().map(|(name, value)| (key(name), to_json(value))).collect(),
        Value::Array(items) => items.iter().map(to_json).collect(),
        Value::Text(text) => text.as_str().into(),
        other => serde_json::from_str(&other.to_string()).unwrap_or_default(),
    }
}

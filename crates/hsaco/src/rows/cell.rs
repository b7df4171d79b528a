//! One value of a row.

use std::borrow::Cow;
use std::cmp::Ordering;
use std::fmt;

use hsaco_note::Value;
use hsaco_target::OccupancyStep;

use crate::support::error::{Result, error};
use crate::support::names::printable;

/// One value of a row. It displays as tables show it.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Cell<'a> {
    /// The value is absent, which is not the same as 0.
    Null,
    /// True or false.
    Bool(bool),
    /// A count or a size.
    Number(u64),
    /// Text as the file has it, which may hold control characters.
    Text(Cow<'a, str>),
    /// A workgroup's size in three dimensions.
    Size([u64; 3]),
    /// What to give up for more waves.
    Step(OccupancyStep),
    /// A list, a map, or another value of the metadata.
    Tree(Value),
}

impl Cell<'_> {
    /// The value, if it is a number.
    pub fn as_u64(&self) -> Option<u64> {
        if let Self::Number(number) = self { Some(*number) } else { None }
    }

    /// The value, if it is a number or a fraction.
    pub fn as_f64(&self) -> Option<f64> {
        match *self {
            Self::Number(number) => Some(number as f64),
            Self::Tree(Value::Int(number)) => Some(number as f64),
            Self::Tree(Value::Float(number)) => Some(number),
            _ => None,
        }
    }

    /// A [`Kind::Fraction`](super::Kind) as people type it: `0.05` or `5%`.
    pub(super) fn fraction(text: &str) -> Result<Self> {
        let number = match text.strip_suffix('%') {
            Some(percent) => percent.parse::<f64>().map(|percent| percent / 100.0),
            None => text.parse(),
        };
        let share = number.ok().filter(|number| (0.0..=1.0).contains(number));
        let share = share.ok_or_else(|| error!(Invalid, "{text} is no share from 0 to 1, such as 0.05 or 5%"))?;
        Ok(Self::Tree(Value::Float(share)))
    }

    /// Whether it is there, and of a type that cannot be compared with the other.
    pub(super) fn clashes_with(&self, other: &Cell) -> bool {
        *self != Self::Null && self.compare(other).is_none()
    }

    /// Whether it is anything but null, false, 0 or an empty list.
    pub(crate) fn is_set(&self) -> bool {
        match self {
            Self::Null | Self::Bool(false) => false,
            Self::Tree(Value::Array(items)) => !items.is_empty(),
            other => other.as_f64() != Some(0.0),
        }
    }

    /// The text, or the texts of a list. `None` for any other value.
    pub(crate) fn texts(&self) -> Option<Vec<&str>> {
        match self {
            Self::Tree(Value::Array(items)) => items.iter().map(Value::as_str).collect(),
            other => other.as_str().map(|text| vec![text]),
        }
    }

    /// The value, if it is text.
    pub fn as_str(&self) -> Option<&str> {
        if let Self::Text(text) = self { Some(text) } else { None }
    }

    /// The same value as a tree.
    #[inline]
    pub fn to_value(&self) -> Value {
        match self {
            Self::Null => Value::Nil,
            Self::Bool(flag) => (*flag).into(),
            Self::Number(number) => (*number).into(),
            Self::Text(text) => (**text).into(),
            Self::Size(size) => size.iter().copied().collect(),
            Self::Step(step) => Value::map(parts(step).map(|(name, amount)| (name, amount.into()))),
            Self::Tree(value) => value.clone(),
        }
    }

    pub(crate) fn into_owned(self) -> Cell<'static> {
        match self {
            Self::Null => Cell::Null,
            Self::Bool(flag) => Cell::Bool(flag),
            Self::Number(number) => Cell::Number(number),
            Self::Text(text) => Cell::Text(text.into_owned().into()),
            Self::Size(size) => Cell::Size(size),
            Self::Step(step) => Cell::Step(step),
            Self::Tree(value) => Cell::Tree(value),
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
            (Self::Tree(Value::Array(a)), Cell::Tree(Value::Array(b))) => {
                let key = |item: &Value| (item.as_u64(), item.to_string());
                a.iter().map(key).cmp(b.iter().map(key))
            }
            _ => self.as_f64()?.partial_cmp(&other.as_f64()?)?,
        })
    }

    /// Appends the value as JSON on one line.
    #[inline(always)]
    pub fn write_json(&self, out: &mut Vec<u8>) {
        match *self {
            Self::Number(digit @ 0..10) => out.push(b'0' + digit as u8),
            Self::Number(small @ 10..100) => out.extend_from_slice(&[b'0' + small as u8 / 10, b'0' + small as u8 % 10]),
            Self::Null => out.extend_from_slice(b"null"),
            _ => self.write_any_json(out),
        }
    }

    fn write_any_json(&self, out: &mut Vec<u8>) {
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
                if text
                    .bytes()
                    .fold(true, |plain, b| plain & matches!(b, b' '..=b'~') & (b != b'"') & (b != b'\\')) =>
            {
                out.push(b'"');
                out.extend_from_slice(text.as_bytes());
                out.push(b'"');
            }
            Self::Text(_) => out.extend(self.to_value().to_string().bytes()),
            Self::Tree(value) => out.extend(value.to_string().bytes()),
        }
    }
}

fn parts(step: &OccupancyStep) -> [(&'static str, u32); 4] {
    [("waves", step.waves), ("vgprs", step.vgprs), ("sgprs", step.sgprs), ("lds", step.lds)]
}
impl fmt::Display for Cell<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Null => f.write_str("-"),
            Self::Bool(flag) => flag.fmt(f),
            Self::Number(number) => number.fmt(f),
            Self::Text(text) => f.write_str(&printable(text)),
            Self::Size([x, y, z]) => write!(f, "[{x},{y},{z}]"),
            Self::Step(step) => {
                write!(f, "{} at", step.waves)?;
                let cuts = [(step.vgprs, "vgpr"), (step.sgprs, "sgpr"), (step.lds, "lds")];
                cuts.iter().filter(|cut| cut.0 > 0).try_for_each(|(amount, what)| write!(f, " -{amount} {what}"))
            }
            Self::Tree(value) => f.write_str(&printable(&value.to_string())),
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
    Value => |value| match value {
        Value::Nil => Self::Null,
        Value::Bool(flag) => Self::Bool(flag),
        Value::Text(text) => text.into(),
        other => other.as_u64().map_or(Self::Tree(other), Self::Number),
    },
}

impl<'a, T: Into<Cell<'a>>> From<Option<T>> for Cell<'a> {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Null, Into::into)
    }
}

//! The ways in which a value is stored in a native document.

use std::fmt;
use std::ops::Range;

use hsaco_note::{Path, Value};

use crate::object::draft::enter;
use crate::support::error::{Result, error};

/// Where one copy of a fact lies within a map. It displays as its native key.
pub(crate) trait Place: fmt::Display {
    fn read(&self, map: &Value) -> Option<Value>;

    fn write(&self, map: &mut Value, value: &Value) -> Result<()>;

    /// Makes it read as absent. A part of a register cannot be, and stays.
    fn clear(&self, _map: &mut Value) -> Result<()> {
        Ok(())
    }

    /// Whether the map has room for this copy, even one that says nothing at present.
    fn exists(&self, map: &Value) -> bool {
        self.read(map).is_some()
    }

    /// Whether this copy is right for a value. An allocation may be larger.
    fn suits(&self, map: &Value, value: &Value) -> bool {
        self.read(map).as_ref() == Some(value)
    }

    /// What a value reads back as.
    fn round(&self, value: &Value) -> Value {
        value.clone()
    }
}

/// A whole value.
impl Place for Path {
    fn read(&self, map: &Value) -> Option<Value> {
        map.at(self).cloned()
    }

    fn write(&self, map: &mut Value, value: &Value) -> Result<()> {
        let place = self.steps().iter().try_fold(map, |map, step| enter(map, step))?;
        *place = value.clone();
        Ok(())
    }

    fn clear(&self, map: &mut Value) -> Result<()> {
        if let Some((parent, hsaco_note::Step::Key(key))) = self.split_last() {
            map.at_mut(&parent).map(|parent| parent.remove(key.clone()));
        }
        Ok(())
    }
}

/// A value that must be a whole number.
pub(crate) fn number(value: &Value) -> Result<u64> {
    let number = value.as_u64().or(value.as_bool().map(u64::from));
    number.ok_or_else(|| error!(Invalid, "expected a whole number, 0 or more, not {value}"))
}

/// Some bits of a register. A flag under a key of its own is a register of one bit.
#[derive(Clone, Debug)]
pub(crate) struct Bits(pub(crate) Path, pub(crate) Range<usize>);

impl Bits {
    pub(crate) fn get(&self, map: &Value) -> Option<u64> {
        Some(number(map.at(&self.0)?).ok()? >> self.1.start & self.mask())
    }

    pub(crate) fn set(&self, map: &mut Value, value: u64) -> Result<()> {
        if value > self.mask() {
            return Err(error!(Invalid, "{value} does not fit in {self}"));
        }
        let old = map.at(&self.0).cloned().unwrap_or(Value::Int(0));
        let new = number(&old)? & !(self.mask() << self.1.start) | value << self.1.start;
        self.0.write(map, &if old.as_bool().is_some() { (new != 0).into() } else { new.into() })
    }

    fn mask(&self) -> u64 {
        (1 << self.1.len()) - 1
    }
}

impl fmt::Display for Bits {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.1 {
            Range { start: 0, end: 32 } => self.0.fmt(f),
            Range { start, end } if end == start + 1 => write!(f, "bit {start} of {}", self.0),
            Range { start, end } => write!(f, "bits {start} to {} of {}", end - 1, self.0),
        }
    }
}

impl Place for Bits {
    fn read(&self, map: &Value) -> Option<Value> {
        self.get(map).map(Value::from)
    }

    fn write(&self, map: &mut Value, value: &Value) -> Result<()> {
        self.set(map, number(value)?)
    }
}

/// An allocation, stored as a count of granules less `least`.
pub(crate) struct Granules {
    pub(crate) bits: Bits,
    pub(crate) size: u64,
    pub(crate) least: u64,
}

impl Granules {
    fn count(&self, amount: u64) -> u64 {
        amount.div_ceil(self.size).max(self.least)
    }
}

impl fmt::Display for Granules {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.bits.fmt(f)
    }
}

impl Place for Granules {
    fn read(&self, map: &Value) -> Option<Value> {
        Some(((self.bits.get(map)? + self.least) * self.size).into())
    }

    fn write(&self, map: &mut Value, value: &Value) -> Result<()> {
        let count = self.count(number(value)?) - self.least;
        if count > self.bits.mask() {
            let most = (self.bits.mask() + self.least) * self.size;
            return Err(error!(Invalid, "{value} is more than the {most} that {self} can allocate"));
        }
        self.bits.set(map, count)
    }

    fn suits(&self, map: &Value, value: &Value) -> bool {
        self.read(map).and_then(|allocated| allocated.as_u64()) >= value.as_u64()
    }

    fn round(&self, value: &Value) -> Value {
        value.as_u64().map(|amount| self.count(amount).saturating_mul(self.size)).into()
    }
}

/// A workgroup size in three registers. One with a 0 in it is not required.
pub(crate) struct Triple {
    pub(crate) parts: [Bits; 3],
    /// What the registers hold when no size is required. Without it, they always require one.
    pub(crate) unset: Option<[u64; 3]>,
}

impl fmt::Display for Triple {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} to {}", self.parts[0].0, self.parts[2].0)
    }
}

impl Place for Triple {
    fn read(&self, map: &Value) -> Option<Value> {
        self.parts.iter().map(|part| part.get(map).filter(|&size| size != 0)).collect()
    }

    fn write(&self, map: &mut Value, value: &Value) -> Result<()> {
        self.parts.iter().zip(value.items()).try_for_each(|(part, size)| part.write(map, size))
    }

    fn clear(&self, map: &mut Value) -> Result<()> {
        let unset = self.unset.filter(|_| self.read(map).is_some());
        unset.map_or(Ok(()), |sizes| self.write(map, &sizes.into_iter().collect()))
    }

    fn exists(&self, map: &Value) -> bool {
        self.parts.iter().all(|part| part.exists(map))
    }
}

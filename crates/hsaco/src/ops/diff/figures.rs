//! The figures of one kernel, in a few bytes.

use hsaco_note::{Node, Value};

use crate::rows::{Bound, Doubt, Field};

pub(super) const CODE_HASH: &str = "code_hash";
/// In MessagePack.
const NIL: &[u8] = &[0xc0];

/// The name of each figure, by its position. The hashes count as the last.
pub(super) fn names() -> impl Iterator<Item = &'static str> {
    Field::figures().chain(Field::hashes()).map(Field::name)
}

/// Some of the figures: a bit for each position.
pub(super) type Set = u64;

/// A figure that can rise and fall.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Amount {
    pub(super) value: u64,
    pub(super) bound: Option<Bound>,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Figures {
    pub(super) recorded: Set,
    /// Those with a [`Doubt`]. The absence of any other says that the kernel has none.
    doubted: Set,
    not_in_format: Set,
    /// The recorded ones in MessagePack, with nil for an absent one. Then the [`tail`](Self::tail).
    bytes: Box<[u8]>,
}

/// Takes the figures in order.
pub(super) struct Recorder {
    position: u32,
    recorded: Set,
    doubted: Set,
    not_in_format: Set,
    pub(super) bytes: Vec<u8>,
}

impl Recorder {
    pub(super) fn new() -> Self {
        Self { position: 0, recorded: 0, doubted: 0, not_in_format: 0, bytes: Vec::with_capacity(256) }
    }

    pub(super) fn push(&mut self, value: &Value, doubt: Option<Doubt>) {
        value.append_msgpack(&mut self.bytes);
        self.recorded |= 1 << self.position;
        self.doubted |= Set::from(doubt.is_some()) << self.position;
        self.not_in_format |= Set::from(doubt == Some(Doubt::NotInFormat)) << self.position;
        self.position += 1;
    }

    /// Leaves a figure unrecorded.
    pub(super) fn skip(&mut self) {
        self.position += 1;
    }

    pub(super) fn finish(self) -> Figures {
        let Self { recorded, doubted, not_in_format, .. } = self;
        Figures { recorded, doubted, not_in_format, bytes: self.bytes[..].into() }
    }
}

impl Figures {
    /// The MessagePack of each figure, which is equal if the values are. `None` is not recorded.
    pub(super) fn iter(&self) -> impl Iterator<Item = Option<&[u8]>> {
        let mut rest = &self.bytes[..];
        (0..Set::BITS - self.recorded.leading_zeros()).map(move |position| {
            (self.recorded >> position & 1 == 1).then(|| rest.split_off(..Node::new(rest).as_msgpack().len()))?
        })
    }

    /// `None` if it is not recorded.
    pub(super) fn named(&self, name: &str) -> Option<Value> {
        Value::from_msgpack(self.iter().nth(names().position(|it| it == name)?)??).ok()
    }

    /// As [`named`](Self::named).
    pub(super) fn get(&self, field: Field) -> Option<Value> {
        self.named(field.name())
    }

    /// `None` if it is not known.
    pub(super) fn amount(&self, position: usize) -> Option<Amount> {
        let node = Node::new(self.iter().nth(position)??);
        let doubt = self.doubt(position);
        let value = node.as_u64().or(node.as_bool().map(u64::from)).or(doubt.is_none().then_some(0))?;
        Some(Amount { value, bound: doubt.and_then(Doubt::bound) })
    }

    pub(super) fn doubt(&self, position: usize) -> Option<Doubt> {
        if self.doubted >> position & 1 == 0 {
            None
        } else if self.not_in_format >> position & 1 == 1 {
            Some(Doubt::NotInFormat)
        } else if self.iter().nth(position).flatten().is_none_or(|value| value == NIL) {
            Some(Doubt::Missing)
        } else {
            Field::figures().nth(position)?.open_if()
        }
    }

    /// Gives a recorded figure another value.
    pub(super) fn replace(&mut self, name: &str, new: &Value) {
        let mut bytes = Vec::new();
        for (own_name, old) in names().zip(self.iter()) {
            match old {
                Some(_) if own_name == name => new.append_msgpack(&mut bytes),
                old => bytes.extend(old.unwrap_or_default()),
            }
        }
        bytes.extend(self.tail());
        self.bytes = bytes.into();
    }

    /// What was added to the recorder's bytes after the figures, which saves it an allocation of its own.
    pub(super) fn tail(&self) -> &[u8] {
        &self.bytes[self.iter().flatten().map(<[u8]>::len).sum()..]
    }
}

/// The set of these figures.
pub(super) fn set(wanted: &[&str]) -> Set {
    names().enumerate().map(|(position, name)| Set::from(wanted.contains(&name)) << position).sum()
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_figure_has_a_bit() {
        assert!(super::names().count() <= super::Set::BITS as usize);
    }
}

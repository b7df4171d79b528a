//! The figures of one kernel, in a few bytes.

use hsaco_note::{Node, Value};

use crate::rows::Field;

pub(super) const CODE_HASH: &str = "code_hash";

/// The name of each figure, by its position. The hash of the code counts as the last.
pub(super) fn names() -> impl Iterator<Item = &'static str> {
    Field::figures().map(Field::name).chain([CODE_HASH])
}

/// Some of the figures: a bit for each position.
pub(super) type Set = u32;

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Figures {
    pub(super) recorded: Set,
    /// Those whose absence says that the kernel has none.
    known_absent: Set,
    /// The recorded ones in MessagePack, with nil for an absent one. Then the [`tail`](Self::tail).
    bytes: Box<[u8]>,
}

/// Takes the figures in order.
pub(super) struct Recorder {
    position: u32,
    recorded: Set,
    known_absent: Set,
    pub(super) bytes: Vec<u8>,
}

impl Recorder {
    pub(super) fn new() -> Self {
        Self { position: 0, recorded: 0, known_absent: 0, bytes: Vec::with_capacity(256) }
    }

    /// `None` is not recorded.
    pub(super) fn push(&mut self, value: Option<&Value>, is_known_absent: bool) {
        value.iter().for_each(|value| value.append_msgpack(&mut self.bytes));
        self.recorded |= Set::from(value.is_some()) << self.position;
        self.known_absent |= Set::from(is_known_absent) << self.position;
        self.position += 1;
    }

    pub(super) fn finish(self) -> Figures {
        Figures { recorded: self.recorded, known_absent: self.known_absent, bytes: self.bytes[..].into() }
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

    /// A figure that can rise and fall. `None` if it is not known.
    pub(super) fn amount(&self, position: usize) -> Option<u64> {
        let value = Node::new(self.iter().nth(position)??);
        value.as_u64().or(value.as_bool().map(u64::from)).or((self.known_absent >> position & 1 == 1).then_some(0))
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

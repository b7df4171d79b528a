//! What is known about each metadata key.

mod table;

use std::fmt;
use std::ops::RangeInclusive;

use hsaco_target::Effect;
pub use table::{Argument, Kernel, Root};

use crate::Node;
use crate::msgpack::Token;

/// The kind of map that a key belongs to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Scope {
    /// The top of the document.
    Root,
    /// An item of `amdhsa.kernels`.
    Kernel,
    /// An item of a kernel's `.args`.
    Argument,
}

impl Scope {
    /// The keys of this scope, in the order in which LLVM writes them for code object v2.
    pub fn keys(self) -> &'static [Key] {
        match self {
            Self::Root => Root::KEYS,
            Self::Kernel => Kernel::KEYS,
            Self::Argument => Argument::KEYS,
        }
    }

    /// The key with this name, such as `.vgpr_count`.
    pub fn key(self, name: &str) -> Option<&'static Key> {
        self.keys().iter().find(|key| key.name == name)
    }
}

/// The type of a key's value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Type {
    /// An integer that is not negative.
    Integer,
    /// True or false.
    Boolean,
    /// True or false, which LLVM writes as 1 or 0.
    Flag,
    /// Any text.
    Text,
    /// Text, of which these values are documented.
    Choice(&'static [&'static str]),
    /// So many integers.
    Integers(usize),
    /// A list of texts.
    Texts,
    /// A list of maps.
    Maps(Scope),
}

impl Type {
    /// Whether a value has this type. Any text passes for a choice, and any list for a list of maps.
    #[inline]
    pub fn accepts(self, node: Node<'_>) -> bool {
        match (self, node.token()) {
            (Self::Integer, _) => node.as_u64().is_some(),
            (Self::Flag, _) => node.as_flag().is_some(),
            (Self::Integers(count), Some(Token::Array(length))) => {
                length as usize == count && node.items().all(|item| item.as_u64().is_some())
            }
            (Self::Texts, Some(Token::Array(_))) => node.items().all(|item| item.as_text_bytes().is_some()),
            (Self::Boolean, Some(Token::Bool(_)))
            | (Self::Text | Self::Choice(_), Some(Token::Text(_)))
            | (Self::Maps(_), Some(Token::Array(_))) => true,
            _ => false,
        }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Integer => f.write_str("a whole number, 0 or more"),
            Self::Boolean => f.write_str("true or false"),
            Self::Flag => f.write_str("1 or 0"),
            Self::Text => f.write_str("text"),
            Self::Choice(choices) => write!(f, "one of {}", choices.join(", ")),
            Self::Integers(count) => write!(f, "a list of {count} whole numbers"),
            Self::Texts => f.write_str("a list of texts"),
            Self::Maps(_) => f.write_str("a list of maps"),
        }
    }
}

/// A documented key.
#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Key {
    name: &'static str,
    description: &'static str,
    value_type: Type,
    versions: RangeInclusive<u8>,
    required: bool,
    v2: &'static [&'static str],
    twin: Option<&'static str>,
    effect: Effect,
}

impl Key {
    /// The name from code object v3 on. A key that only v2 has is given a name in the same style.
    pub fn name(&self) -> &'static str {
        self.name
    }

    /// What the key means, in a sentence.
    pub fn description(&self) -> &'static str {
        self.description.trim()
    }

    /// The type of its value.
    pub fn value_type(&self) -> Type {
        self.value_type
    }

    /// The code object versions whose specification has it. The range ends at 255 while the key is in use.
    pub fn versions(&self) -> RangeInclusive<u8> {
        self.versions.clone()
    }

    /// Whether the specification requires it in those versions.
    pub fn is_required(&self) -> bool {
        self.required
    }

    /// The keys that lead to it in code object v2, such as `["CodeProps", "NumVGPRs"]`. Empty if v2 lacks it.
    pub fn v2_path(&self) -> &'static [&'static str] {
        self.v2
    }

    /// The descriptor field that holds the same fact, such as `kd.kernarg_size`.
    pub fn twin(&self) -> Option<&'static str> {
        self.twin
    }

    /// What a change does to code that is already compiled.
    pub fn effect(&self) -> Effect {
        self.effect
    }

    /// Whether a key of this name, in either spelling, holds free text.
    pub(crate) fn holds_text(name: &[u8]) -> bool {
        TEXT_KEYS
            .iter()
            .map_while(|key| *key)
            .any(|key| key.name.as_bytes() == name || key.v2.last().is_some_and(|old| old.as_bytes() == name))
    }
}

/// The keys that hold free text. A lazy list would have a lock, which a `fork` can leave held.
static TEXT_KEYS: [Option<&Key>; 32] = {
    let scopes = [Root::KEYS, Kernel::KEYS, Argument::KEYS];
    let mut found = [None; 32];
    let mut count = 0;
    let mut scope = 0;
    while scope < scopes.len() {
        let mut rest = scopes[scope];
        while let [key, later @ ..] = rest {
            if matches!(key.value_type, Type::Text) {
                found[count] = Some(key);
                count += 1;
            }
            rest = later;
        }
        scope += 1;
    }
    found
};

//! Keys of the metadata as fields.

use std::cell::RefCell;
use std::collections::BTreeSet;

use hsaco_note::{Fields, Key, Node, Scope, Type};

use super::{Cell, Field, Kind, without_dots};
use crate::files::survey;
use crate::support::error::{Result, bail};
use crate::support::message;
use crate::{Files, Kernel, Object};

/// A key of a kernel, or one at the top of its document.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct MetadataKey(&'static str);

impl MetadataKey {
    pub(super) fn documented() -> impl Iterator<Item = Self> {
        // The list of all kernels is no value of one.
        let of_root = Scope::Root.keys().iter().filter(|key| key.value_type() != Type::Maps(Scope::Kernel));
        Scope::Kernel.keys().iter().chain(of_root).map(|key| Self(key.name()))
    }

    /// A documented key may go without its dot. Any other needs it.
    pub(super) fn find(text: &str) -> Option<Self> {
        if let Some(key) = Self::documented().find(|key| key.name() == text || key.name_without_dot() == text) {
            return Some(key);
        }
        let name = text.strip_prefix('.')?;
        let is_plain = !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || "_-.".contains(c));
        is_plain.then(|| Self(interned(text)))
    }

    pub(crate) fn name(self) -> &'static str {
        self.0
    }

    pub(super) fn name_without_dot(self) -> &'static str {
        self.0.trim_start_matches('.')
    }

    fn documentation(self) -> Option<&'static Key> {
        Scope::Kernel.key(self.0).or_else(|| Scope::Root.key(self.0))
    }

    pub(crate) fn is_documented(self) -> bool {
        self.documentation().is_some()
    }

    pub(super) fn meaning(self) -> &'static str {
        self.documentation().map_or("A key of the metadata that is not documented", Key::description)
    }

    pub(super) fn kind(self) -> Kind {
        match self.documentation().map(Key::value_type) {
            Some(Type::Integer) => Kind::Number,
            Some(Type::Boolean | Type::Flag) => Kind::Flag,
            Some(Type::Text | Type::Choice(_)) => Kind::Word,
            Some(Type::Integers(3)) => Kind::Size,
            _ => Kind::Any,
        }
    }

    /// Its number in the MessagePack of a kernel's metadata. Compilers leave out a flag that is false.
    pub(crate) fn amount_in(self, metadata: &[u8]) -> Option<u64> {
        match self.node_in(Node::new(metadata)) {
            Some(node) => node.as_u64().or(node.as_bool().map(u64::from)),
            None => (self.kind() == Kind::Flag).then_some(0),
        }
    }

    fn node_in(self, map: Node<'_>) -> Option<Node<'_>> {
        map.entries().find(|(key, _)| key.as_text_bytes() == Some(self.0.as_bytes())).map(|(_, value)| value)
    }

    fn node<'a>(self, kernel: &Kernel<'a>) -> Option<Node<'a>> {
        if self.0.starts_with('.') {
            return self.node_in(kernel.metadata()?.node());
        }
        kernel.root.as_ref()?.fields().find(|(key, _)| key.name() == self.0)?.1
    }

    /// Null also for a value of another type than the key's.
    pub(super) fn read(self, kernel: &Kernel) -> Cell<'static> {
        let is_well_typed = |node: &Node| self.documentation().is_none_or(|key| key.value_type().accepts(*node));
        let Some(node) = self.node(kernel).filter(is_well_typed) else { return Cell::Null };
        match (self.kind(), node.as_u64()) {
            (Kind::Flag, Some(number)) => Cell::Bool(number == 1),
            (Kind::Size, _) => {
                let sides: Vec<_> = node.items().filter_map(Node::as_u64).collect();
                <[u64; 3]>::try_from(sides).ok().into()
            }
            _ => node.to_value().ok().map(without_dots).into(),
        }
    }

    /// Whether the metadata of a kernel for HSA has left it out, as it may.
    pub(super) fn is_left_out(self, kernel: &Kernel) -> bool {
        let is_optional = self.documentation().is_none_or(|key| !key.is_required());
        is_optional && kernel.metadata().is_some() && self.node(kernel).is_none()
    }

    /// A key that is not documented may be misspelt, and a gate on it would then pass for ever. So some selected
    /// kernel must have it.
    pub(super) fn expect_in(self, files: &Files) -> Result<()> {
        if self.is_documented() {
            return Ok(());
        }
        let keys_of = |object: &Object| {
            let kernels = object.kernels()?;
            let entries = kernels.iter().filter_map(Kernel::metadata).flat_map(|metadata| metadata.node().entries());
            let names: BTreeSet<_> = entries.filter_map(|(key, _)| key.as_str()).collect();
            Ok(names.into_iter().map(String::from).collect::<Vec<_>>())
        };
        let mut known = BTreeSet::new();
        survey(files, keys_of, |keys| {
            known.extend(keys);
            Ok(())
        })?;
        // Without any key, the work itself has the better error.
        if known.is_empty() || known.contains(self.0) {
            return Ok(());
        }
        let fields = Field::all().map(|field| -> &str { field.name() });
        let hint = message::suggestion(self.0, fields.chain(known.iter().map(String::as_str)));
        bail!(Invalid + ListFields, "no selected kernel has the key {}{hint}", self.0)
    }
}

/// A field is `Copy`, and its name lives for ever. Each thread has its own set, since a `fork` can leave a lock held.
fn interned(name: &str) -> &'static str {
    thread_local! {
        static NAMES: RefCell<BTreeSet<&'static str>> = const { RefCell::new(BTreeSet::new()) };
    }
    NAMES.with_borrow_mut(|names| {
        let name = names.get(name).copied().unwrap_or_else(|| String::from(name).leak());
        names.insert(name);
        name
    })
}

//! Paths in a document whose keys may be those of code object v2.

use hsaco_note::v2::{self, Dialect};
use hsaco_note::{Key, Path, Scope, Step, Type, Value};

use crate::support::error::{Result, error};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Spelling {
    Common,
    V2(Dialect),
}

impl Spelling {
    pub(super) fn is_v2(self) -> bool {
        self != Self::Common
    }

    /// The number or flag that a key's stored value stands for.
    pub(super) fn decode(self, key: &Key, stored: &Value) -> Option<u64> {
        let number = stored.as_u64().or(stored.as_bool().map(u64::from))?;
        Some(if let Self::V2(dialect) = self { dialect.decode(key, number) } else { number })
    }

    /// How a key stores a number.
    pub(super) fn encode(self, key: &Key, number: u64) -> Result<u64> {
        let Self::V2(dialect) = self else { return Ok(number) };
        dialect.encode(key, number).ok_or_else(|| error!(Invalid, "{}: {number} is no power of two", key.name()))
    }

    /// The keys that lead to a documented key from the map of its scope. None if this spelling lacks it.
    pub(super) fn names(self, key: &'static Key) -> impl Iterator<Item = &'static str> + Clone {
        let (common, v2) = match self {
            Self::Common => (Some(key.name()), &[][..]),
            Self::V2(dialect) => (None, dialect.path(key)),
        };
        common.into_iter().chain(v2.iter().copied())
    }

    /// The value of a documented key in a kernel's map.
    pub(super) fn get<'v>(self, kernel: &'v Value, name: &str) -> Option<&'v Value> {
        let mut names = self.names(Scope::Kernel.key(name)?);
        let first = kernel.get(names.next()?)?;
        names.try_fold(first, Value::get)
    }

    /// The path of a documented key, from the path of a map of its scope.
    pub(super) fn path(self, map: &Path, scope: Scope, name: &str) -> Option<Path> {
        let names = self.names(scope.key(name)?);
        names.clone().next().map(|_| map.steps().iter().cloned().chain(names.map(Step::from)).collect())
    }

    pub(super) fn homes(self, document: &Value) -> Vec<Path> {
        let list = self.path(&Path::default(), Scope::Root, "amdhsa.kernels").unwrap_or_default();
        let items = document.at(&list).map_or(&[][..], Value::items).iter().enumerate();
        items.filter(|(_, item)| !item.entries().is_empty()).map(|(index, _)| list.join(index)).collect()
    }

    /// A common path, from a kernel's `home` or else from the root, and its value. `None` if this spelling lacks it.
    pub(super) fn spell(self, home: &Path, path: &Path, value: &Value) -> Result<Option<(Path, Value)>> {
        let Some((native, key)) = self.follow(home, path) else { return Ok(None) };
        let value = match value.as_u64() {
            _ if !self.is_v2() => value.clone(),
            Some(number) => self.encode(key, number)?.into(),
            None => v2::spell(key.value_type(), value),
        };
        Ok(Some((native, value)))
    }

    /// The native form of a common path, and the last documented key on it.
    fn follow(self, home: &Path, path: &Path) -> Option<(Path, &'static Key)> {
        let start = Type::Maps(if home.steps().is_empty() { Scope::Root } else { Scope::Kernel });
        let (mut native, mut key) = (home.clone(), None);
        for step in path.steps() {
            native = match (step, key.map_or(start, Key::value_type)) {
                (Step::Key(Value::Text(name)), Type::Maps(scope)) => {
                    key = Some(scope.key(name)?);
                    self.path(&native, scope, name)?
                }
                _ => native.join(step.clone()),
            };
        }
        Some((native, key?))
    }

    /// The documented key that a path from the root ends in.
    pub(super) fn key_at(self, path: &Path) -> Option<&'static Key> {
        let (mut scope, mut rest) = (Scope::Root, path.steps());
        loop {
            let leads_on = |key: &'static Key| {
                let after = self.names(key).try_fold(rest, |rest, name| match rest {
                    [Step::Key(Value::Text(first)), after @ ..] if first == name => Some(after),
                    _ => None,
                });
                Some((key, after.filter(|after| after.len() < rest.len())?))
            };
            match scope.keys().iter().find_map(leads_on)? {
                (key, []) => return Some(key),
                (key, [Step::Index(_), after @ ..]) => {
                    let Type::Maps(inner) = key.value_type() else { return None };
                    (scope, rest) = (inner, after);
                }
                _ => return None,
            }
        }
    }
}

/// Fails on a key inside a value that v2 has no spelling for, and that would be lost.
pub(super) fn expect_v2_keys(value: &Value) -> Result<()> {
    for name in value.entries().iter().filter_map(|entry| entry.0.as_str()) {
        if Scope::Argument.key(name).or(Scope::Kernel.key(name)).is_some_and(|key| key.v2_path().is_empty()) {
            return Err(error!(Unsupported, "{name} has no counterpart in code object v2"));
        }
    }
    value.items().iter().chain(value.entries().iter().map(|entry| &entry.1)).try_for_each(expect_v2_keys)
}

//! Catches the slips of the keyboard in a changed document: misspelt keys, and values of the wrong type.

use std::cell::OnceCell;
use std::mem::discriminant;

use foldhash::HashMap;
use hsaco_descriptor::Field;
use hsaco_note::{Node, Path, Scope, Step, Type, Value, v2};

use crate::object::format::Backend;
use crate::support::error::{Result, error};
use crate::support::message::{brief, suggestion};

/// The documented keys of a format, and those that the object uses already.
pub(super) struct Schema<'a> {
    backend: &'a dyn Backend,
    old: &'a Value,
    /// Whether keys and choices that are not known may be added.
    create: bool,
    /// An old value for each path, with the indices left out.
    examples: OnceCell<HashMap<String, &'a Value>>,
}

impl<'a> Schema<'a> {
    pub(super) fn new(backend: &'a dyn Backend, old: &'a Value, create: bool) -> Self {
        Self { backend, old, create, examples: OnceCell::new() }
    }

    /// The type of the key that a path ends in, or whose list it ends in.
    pub(super) fn value_type(&self, path: &Path) -> Option<Type> {
        self.backend.schema(&last_key(path))
    }

    fn examples(&self) -> &HashMap<String, &'a Value> {
        self.examples.get_or_init(|| {
            let mut examples = HashMap::default();
            collect_examples(&mut String::new(), self.old, &mut examples);
            examples
        })
    }

    /// Fails on a key that is neither documented nor used elsewhere in the object.
    pub(super) fn expect_known(&self, path: &Path) -> Result<()> {
        let Some((parent, Step::Key(Value::Text(name)))) = path.split_last() else {
            let is_item = matches!(path.steps().last(), Some(Step::Index(_)));
            return if is_item { Err(error!(Invalid, "there is no such item").at_path(path)) } else { Ok(()) };
        };
        if self.create || self.backend.schema(path).is_some() || self.examples().contains_key(&shape(path)) {
            return Ok(());
        }
        let documented = [Scope::Root, Scope::Kernel, Scope::Argument].into_iter().flat_map(Scope::keys);
        let documented = documented.flat_map(|key| key.v2_path().iter().copied().chain([key.name()]));
        let siblings = self.old.at(&parent).map_or(&[][..], Value::entries).iter().filter_map(|entry| entry.0.as_str());
        let known = documented.filter(|name| self.backend.schema(&parent.join(*name)).is_some()).chain(siblings);
        let fields = Field::all().iter().map(Field::key).filter(|key| key.ends_with(name.as_str()));
        let hint = fields.map(|key| format!(": did you mean {key}?")).next().unwrap_or_else(|| suggestion(name, known));
        Err(error!(UnknownKey, "unknown key{hint}").at_path(path))
    }

    /// Checks what differs from the old document.
    pub(super) fn validate(&self, new: &Value) -> Result<()> {
        if !matches!(new, Value::Map(_)) && new != self.old {
            return Err(error!(Invalid, "the metadata must be a map, not {}", brief(new)).at_path(&Path::default()));
        }
        for difference in self.old.differences(new).into_iter().filter(|difference| difference.new.is_some()) {
            if difference.old.is_none() {
                expect_once(new, &difference.path)?;
            }
            // An item of a list of numbers or texts is checked with its list.
            let key = last_key(&difference.path);
            let is_plain = matches!(self.backend.schema(&key), Some(Type::Integers(_) | Type::Texts));
            let path = if is_plain { key } else { difference.path };
            let old = difference.old.filter(|_| !is_plain);
            new.at(&path).map_or(Ok(()), |value| self.check(&path, old, value))?;
        }
        Ok(())
    }

    /// Checks one value, which takes the place of `old`.
    pub(super) fn check(&self, path: &Path, old: Option<&Value>, new: &Value) -> Result<()> {
        let is_item = matches!(path.steps().last(), Some(Step::Index(_)));
        let wrong = |expected: &dyn std::fmt::Display| {
            Err(error!(Invalid, "expected {expected}, not {}", brief(new)).at_path(path))
        };
        if matches!(new, Value::Int(number) if !(i64::MIN.into()..=u64::MAX.into()).contains(number)) {
            return wrong(&"a number that fits in 64 bits");
        }
        match (self.value_type(path), new) {
            (Some(Type::Maps(_)), Value::Map(_)) if is_item => {}
            (Some(Type::Maps(_)), _) if is_item => return wrong(&"a map"),
            // It is how v2 says that there is no such value.
            (Some(Type::Choice(_)), Value::Text(word)) if word == "Default" && self.backend.version() == Some(2) => {}
            (Some(choice @ Type::Choice(choices)), Value::Text(word)) => {
                let spellings = choices.iter().flat_map(|&word| [word.into(), v2::spell(choice, &word.into())]);
                if !self.create && !spellings.into_iter().any(|known: Value| known == *new) {
                    let hint = suggestion(word, choices.iter().copied());
                    let hint = if hint.is_empty() { format!(": expected {choice}") } else { hint };
                    return Err(error!(UnknownKey, "unknown choice {new}{hint}").at_path(path));
                }
            }
            (Some(value_type), _) if !value_type.accepts(Node::new(&new.to_msgpack())) => return wrong(&value_type),
            (Some(Type::Maps(_)), _) => {}
            (Some(_), _) => return Ok(()),
            (None, _) => {
                let is_group = matches!(new, Value::Map(entries) if !entries.is_empty());
                if old.is_none() && !is_item && !is_group {
                    self.expect_known(path)?;
                }
                let example = old.or_else(|| self.examples().get(&shape(path)).copied());
                if let Some(example) =
                    example.filter(|example| !self.create && discriminant(*example) != discriminant(new))
                {
                    return wrong(&format_args!("a value like {}", brief(example)));
                }
            }
        }
        for (index, item) in new.items().iter().enumerate() {
            self.check(&path.join(index), None, item)?;
        }
        new.entries().iter().try_for_each(|(key, value)| self.check(&path.join(Step::Key(key.clone())), None, value))
    }
}

/// Readers refuse a map that has a key twice, and it is not clear which of the two was meant.
fn expect_once(document: &Value, path: &Path) -> Result<()> {
    let Some((parent, Step::Key(key))) = path.split_last() else { return Ok(()) };
    match document.at(&parent).map_or(&[][..], Value::entries).iter().filter(|entry| entry.0 == *key).count() {
        0 | 1 => Ok(()),
        _ => Err(error!(Invalid, "the key stands twice in its map").at_path(path)),
    }
}

fn last_key(path: &Path) -> Path {
    let length = path.steps().iter().rposition(|step| matches!(step, Step::Key(_))).map_or(0, |last| last + 1);
    path.steps()[..length].iter().cloned().collect()
}

fn push_step(shape: &mut String, key: Option<&Value>) {
    shape.push('\0');
    shape.push_str(key.and_then(Value::as_str).unwrap_or_default());
}

/// A path without its indices and integer keys.
fn shape(path: &Path) -> String {
    let mut shape = String::new();
    for step in path.steps() {
        push_step(&mut shape, if let Step::Key(key) = step { Some(key) } else { None });
    }
    shape
}

fn collect_examples<'a>(shape: &mut String, value: &'a Value, examples: &mut HashMap<String, &'a Value>) {
    /// No path that someone types is longer, and many copies of a long one would cost much.
    const LONGEST: usize = 256;
    let items = value.items().iter().map(|item| (None, item));
    for (key, child) in items.chain(value.entries().iter().map(|(key, child)| (Some(key), child))) {
        let length = shape.len();
        push_step(shape, key);
        if shape.len() <= LONGEST {
            if !examples.contains_key(shape) {
                examples.insert(shape.clone(), child);
            }
            collect_examples(shape, child, examples);
        }
        shape.truncate(length);
    }
}

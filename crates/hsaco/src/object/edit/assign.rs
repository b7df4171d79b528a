//! One `KEY=VALUE`, carried out on a draft.

use std::sync::OnceLock;

use hsaco_descriptor::Field;
use hsaco_note::{Path, Scope, Step, Type, Value};

use super::directive;
use super::key::{Insertion, Selector, TypedKey};
use super::schema::Schema;
use crate::object::draft::{Draft, Setting};
use crate::support::error::{Result, error};
use crate::support::message::suggestion;
use crate::support::names;
use crate::{CodeObject, Error};

/// The right-hand side.
#[derive(Clone, Debug)]
pub(super) enum Input {
    Value(Value),
    /// To be read as the key's type. It is parsed once, however many kernels get it.
    Text(String, OnceLock<Result<Value>>),
    Unset,
}

impl Input {
    /// `None` for `Unset`.
    fn read(&self, is_text: bool) -> Result<Option<Value>> {
        Ok(Some(match self {
            Self::Unset => return Ok(None),
            Self::Value(value) => value.clone(),
            Self::Text(text, _) if is_text || text.is_empty() => text.as_str().into(),
            Self::Text(text, parsed) => {
                let parse = || Value::from_yaml(text).map_err(|cause| error!(Invalid, "cannot read {text:?}: {cause}"));
                parsed.get_or_init(parse).clone()?
            }
        }))
    }
}

pub(super) struct Assigner<'e, 'a> {
    pub(super) object: &'e CodeObject<'a>,
    pub(super) schema: &'e Schema<'e>,
    pub(super) homes: &'e [Path],
}

impl Assigner<'_, '_> {
    /// A key of the root is set once, any other in each of the numbered kernels.
    pub(super) fn assign(&self, draft: &mut Draft, kernels: &[usize], key: &str, input: &Input) -> Result<()> {
        let key = TypedKey::parse(key)?;
        let is_of_kernel = key.field().is_some() || key.text.starts_with('.') && key.common(Scope::Kernel).is_some();
        if !is_of_kernel && key.starts_in(&draft.document) {
            if self.object.backend.documents().is_empty() {
                return Err(error!(Invalid, "{}: the object has no metadata", key.text));
            }
            return self.assign_in(draft, &Path::default(), Scope::Root, &key, input);
        }
        for &number in kernels {
            let name = draft.kernels[number].name();
            match (key.field(), self.homes.get(number)) {
                (None, Some(home)) => self.assign_in(draft, home, Scope::Kernel, &key, input),
                (field, _) => assign_field(draft, number, field, &key, input),
            }
            .map_err(|error| error.at(names::short(name)))?;
        }
        Ok(())
    }

    fn assign_in(&self, draft: &mut Draft, home: &Path, scope: Scope, key: &TypedKey, input: &Input) -> Result<()> {
        if let Some(selector @ Selector { list, rest, .. }) = key.selector {
            // From the back, so that a removal renumbers no item that is still to come.
            for index in self.select(draft, home, scope, selector)?.into_iter().rev() {
                self.assign_in(draft, home, scope, &TypedKey::parse(&format!("{list}[{index}]{rest}"))?, input)?;
            }
            return Ok(());
        }
        for (path, value) in self.resolve(draft, home, scope, key, input)? {
            let value = match (input, key.insertion) {
                (Input::Unset, Some(_)) => return Err(error!(Invalid, "{}: [+] adds an item", key.text)),
                (Input::Unset, None) if value == Value::Nil => {
                    if draft.get(&path).is_none() {
                        self.schema.expect_known(&path)?;
                    }
                    draft.remove(&path);
                    continue;
                }
                (_, Some(insertion)) => {
                    inserted(draft.get(&path), insertion, &value).map_err(|it| it.at_path(&path))?
                }
                (_, None) => value,
            };
            draft.put(&path, value)?;
        }
        Ok(())
    }

    /// The items that have the selector's value. It is read and spelt as if it were assigned to one of them.
    fn select(&self, draft: &Draft, home: &Path, scope: Scope, selector: Selector) -> Result<Vec<usize>> {
        let Selector { list, name, value, .. } = selector;
        let probe = format!("{list}[0].{name}");
        let input = Input::Text(value.into(), OnceLock::new());
        let (path, wanted) = self.resolve(draft, home, scope, &TypedKey::parse(&probe)?, &input)?.remove(0);
        let Some(depth) = path.steps().iter().rposition(|step| matches!(step, Step::Index(_))) else {
            return Err(error!(Invalid, "{list} is not a list"));
        };
        let within: Path = path.steps()[depth + 1..].iter().cloned().collect();
        let items = draft.get(&path.steps()[..depth].iter().cloned().collect()).map_or(&[][..], Value::items);
        let selected: Vec<_> = (0..items.len()).filter(|&index| items[index].at(&within) == Some(&wanted)).collect();
        if selected.is_empty() {
            // A kernel may well have no such item, but a misspelt selector must not pass for that.
            self.schema.check(&path, None, &wanted)?;
        }
        Ok(selected)
    }

    /// The native places of a key, and what each gets. An item to insert comes as a list of one.
    fn resolve(
        &self,
        draft: &Draft,
        home: &Path,
        scope: Scope,
        key: &TypedKey,
        input: &Input,
    ) -> Result<Vec<(Path, Value)>> {
        let read = |is_text| {
            let value = input.read(is_text).map_err(|error| error.at(key.text))?.unwrap_or_default();
            Ok::<_, Error>(if key.insertion.is_some() { Value::Array(vec![value]) } else { value })
        };
        let holds_text = |value_type, path: &Path| match value_type {
            Type::Texts => key.insertion.is_some() || matches!(path.steps().last(), Some(Step::Index(_))),
            other => matches!(other, Type::Text | Type::Choice(_)),
        };
        let common = key.common(scope);
        if let Some((path, value_type)) = common {
            let mut value = read(holds_text(*value_type, path))?;
            normalise(*value_type, &mut value);
            let places = self.object.backend.spell(&draft.document, home, path, &value)?;
            if !places.is_empty() {
                return Ok(places);
            }
        } else if let (Some(path), Ok(value)) = (key.added(), read(false)) {
            let places = self.object.backend.spell(&draft.document, home, &path, &value)?;
            if !places.is_empty() {
                return Ok(places);
            }
        }
        let path = key.native(&draft.document, home);
        if common.is_some() && draft.get(&path).is_none() && self.object.backend.schema(&path).is_none() {
            let (format, version) = (self.object.format(), self.object.version());
            let kind = version.map_or(format!("a {format} object"), |version| format!("code object v{version}"));
            return Err(error!(Unsupported, "{} has no counterpart in {kind}", key.text));
        }
        let is_text = match self.schema.value_type(&path) {
            Some(value_type) => holds_text(value_type, &path),
            None => matches!(draft.get(&path), Some(Value::Text(_))),
        };
        Ok(vec![(path, read(is_text)?)])
    }
}

/// Gives a typed value the form that LLVM writes: keys with their dots, and flags as numbers.
fn normalise(value_type: Type, value: &mut Value) {
    match (value_type, &mut *value) {
        (Type::Flag, &mut Value::Bool(flag)) => *value = u32::from(flag).into(),
        (Type::Boolean, &mut Value::Int(number @ (0 | 1))) => *value = (number == 1).into(),
        (Type::Text, Value::Int(_) | Value::Bool(_)) => *value = value.to_string().into(),
        (Type::Maps(_), Value::Array(items)) => items.iter_mut().for_each(|item| normalise(value_type, item)),
        (Type::Maps(scope), Value::Map(entries)) => {
            for (name, value) in entries.iter_mut() {
                let dotted = |name: &str| scope.key(name).or_else(|| scope.key(&format!(".{name}")));
                if let Some(key) = name.as_str().and_then(dotted) {
                    *name = key.name().into();
                    normalise(key.value_type(), value);
                }
            }
            entries.sort_by(|a, b| a.0.as_str().cmp(&b.0.as_str()));
        }
        _ => {}
    }
}

fn inserted(list: Option<&Value>, insertion: Insertion, items: &Value) -> Result<Value> {
    let mut list = match list {
        None => Vec::new(),
        Some(Value::Array(list)) => list.clone(),
        Some(_) => return Err(error!(Invalid, "[+] needs a list")),
    };
    let place = match insertion {
        Insertion::Last => list.len(),
        Insertion::Before(place) if place <= list.len() => place,
        Insertion::Before(place) => {
            return Err(error!(Invalid, "there is no item {place}: the list has {}", list.len()));
        }
    };
    list.splice(place..place, items.items().iter().cloned());
    Ok(Value::Array(list))
}

/// A field of the descriptor, or a key that a kernel without metadata has only there.
fn assign_field(draft: &mut Draft, kernel: usize, field: Option<String>, key: &TypedKey, input: &Input) -> Result<()> {
    let setting = match field {
        Some(directive) if directive.starts_with('.') => {
            let number = whole_number(&directive, input)?;
            let translated = directive::translate(&directive, number, &draft.kernels[kernel])?;
            draft.fields.entry(kernel).or_default().push(translated);
            return Ok(());
        }
        Some(field) => {
            let keys = Field::all().iter().map(Field::key);
            let unknown = || error!(Invalid, "there is no descriptor field {field}{}", suggestion(&field, keys));
            Setting::Field(Field::all().iter().find(|known| known.key() == field).ok_or_else(unknown)?.id())
        }
        None => {
            let common = key.common(Scope::Kernel).and_then(|(path, _)| Scope::Kernel.key(&path.to_string()));
            let common = common.filter(|common| common.twin().is_some());
            Setting::Key(common.ok_or_else(|| error!(Invalid, "{}: the kernel has no metadata", key.text))?)
        }
    };
    let number = whole_number(&setting.to_string(), input)?;
    draft.fields.entry(kernel).or_default().push((setting, number));
    Ok(())
}

/// The value for a field, a key or a directive. Only a field can be negative.
fn whole_number(name: &str, input: &Input) -> Result<i128> {
    match input.read(false).map_err(|error| error.at(name))? {
        Some(Value::Int(number @ ..0)) if name.starts_with('.') => {
            Err(error!(Invalid, "{name} takes a whole number, 0 or more, not {number}"))
        }
        Some(Value::Int(number)) => Ok(number),
        Some(Value::Bool(flag)) => Ok(flag.into()),
        Some(other) => Err(error!(Invalid, "{name} takes a whole number, not {other}")),
        None => Err(error!(Invalid, "{name} is part of the descriptor and cannot be removed: set it to 0")),
    }
}

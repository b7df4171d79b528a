//! The edits of the sweep. They come from the tables of keys and fields, so a new row joins by itself.

use std::fmt;

use hsaco::Kernel;
use hsaco::note::{Key, Scope, Type, Value};

/// One key and its new value. Without a value, the key is removed.
#[derive(Clone, PartialEq)]
pub(super) struct Assignment {
    pub(super) key: String,
    pub(super) value: Option<Value>,
}

impl fmt::Display for Assignment {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.value {
            Some(value) => write!(f, "{}={value}", self.key),
            None => write!(f, "--unset {}", self.key),
        }
    }
}

/// Every key of the root, of the kernel and of its arguments, and every field: raised, lowered, removed, and given
/// each other choice.
pub(super) fn all(root: &Value, kernel: &Kernel) -> Vec<Assignment> {
    let mut edits = Vec::new();
    let map = hsaco::note::Fields::node(kernel.metadata().unwrap()).to_value().unwrap();
    of_map(Scope::Root, "", root, &mut edits);
    of_map(Scope::Kernel, "", &map, &mut edits);
    for (index, argument) in map.get(".args").unwrap().items().iter().enumerate() {
        of_map(Scope::Argument, &format!(".args[{index}]"), argument, &mut edits);
    }
    edits.extend(new_arguments());
    for (field, old) in kernel.descriptor_fields() {
        let mut values = nearby(old);
        values.push(*field.range().end());
        values.retain(|value| *value != old && field.range().contains(value));
        values.dedup();
        edits.extend(values.into_iter().map(|it| Assignment { key: field.key().into(), value: Some(Value::Int(it)) }));
    }
    edits
}

fn of_map(scope: Scope, prefix: &str, map: &Value, edits: &mut Vec<Assignment>) {
    for key in scope.keys() {
        let name = format!("{prefix}{}", key.name());
        let old = map.get(key.name());
        for value in values(key, old).into_iter().filter(|value| Some(value) != old) {
            edits.push(Assignment { key: name.clone(), value: Some(value) });
        }
        if let (Type::Maps(_) | Type::Texts, Some(list)) = (key.value_type(), old) {
            let items = 0..list.items().len();
            edits.extend(items.map(|index| Assignment { key: format!("{name}[{index}]"), value: None }));
        }
        if old.is_some() {
            edits.push(Assignment { key: name, value: None });
        }
    }
}

fn values(key: &Key, old: Option<&Value>) -> Vec<Value> {
    let number = |value: Option<&Value>| value.and_then(Value::as_u64).map_or(0, i128::from);
    match key.value_type() {
        Type::Integer => nearby(number(old)).into_iter().filter(|&it| it >= 0).map(Value::Int).collect(),
        Type::Boolean => vec![false.into(), true.into()],
        Type::Flag => vec![Value::Int(0), Value::Int(1)],
        Type::Text => vec!["other".into()],
        Type::Choice(choices) => choices.iter().map(|&choice| choice.into()).collect(),
        Type::Texts => vec![Value::Array(vec!["1:1:4:%d".into()])],
        Type::Integers(count) => {
            let old: Vec<_> = (0..count).map(|index| number(old.and_then(|it| it.items().get(index))).max(1)).collect();
            let mut lists = Vec::new();
            for index in 0..count {
                for value in nearby(old[index]) {
                    let mut list = old.clone();
                    list[index] = value;
                    lists.push(list.into_iter().map(Value::Int).collect());
                }
            }
            lists
        }
        // Their items are removed one by one, and those of `.args` have keys of their own.
        Type::Maps(_) => Vec::new(),
        other => panic!("the sweep has no values of the type {other:?}"),
    }
}

/// Lower and higher values, in order: the nearest, and some that keep an alignment.
fn nearby(old: i128) -> Vec<i128> {
    let mut values = vec![0, old / 2, old - 1, old + 1, old * 2, old + 64];
    values.sort_unstable();
    values.dedup();
    values
}

/// A last argument of each kind that needs no OpenCL object from its caller.
fn new_arguments() -> Vec<Assignment> {
    let Type::Choice(kinds) = Scope::Argument.key(".value_kind").unwrap().value_type() else { panic!("a choice") };
    let is_passed = |kind: &&&str| kind.starts_with("hidden_") || ["by_value", "global_buffer"].contains(kind);
    let argument = |&kind: &&str| Value::map([(".size", 8u32.into()), (".value_kind", kind.into())]);
    kinds
        .iter()
        .filter(is_passed)
        .map(|kind| Assignment { key: ".args[+]".into(), value: Some(argument(kind)) })
        .collect()
}

//! Between the two spellings of the metadata, by the key table.

use super::Dialect;
use crate::{Key, Scope, Type, Value};

/// A v2 document under the keys of later versions, with each argument's offset computed. Unknown keys stay as they are.
pub(crate) fn to_v3(dialect: Dialect, document: &Value) -> Value {
    map_to_v3(dialect, Scope::Root, document)
}

fn map_to_v3(dialect: Dialect, scope: Scope, map: &Value) -> Value {
    let Value::Map(entries) = map else { return map.clone() };
    let mut out = Vec::new();
    let mut add = |group: Option<&str>, name: &Value, value: &Value| {
        let path: Vec<_> = group.into_iter().chain([name.as_str().unwrap_or_default()]).collect();
        match scope.keys().iter().find(|key| dialect.path(key) == path) {
            Some(key) => out.extend(value_to_v3(dialect, key, value).map(|value| (key.name().into(), value))),
            None if dialect.is_retired(&path) => {}
            None => out.push((name.clone(), value.clone())),
        }
    };
    for (name, value) in entries {
        let is_group =
            |name: &&str| scope.keys().iter().any(|key| matches!(key.v2_path(), [group, _] if group == name));
        match (name.as_str().filter(is_group), value) {
            (Some(group), Value::Map(members)) => {
                members.iter().for_each(|(name, value)| add(Some(group), name, value))
            }
            _ => add(None, name, value),
        }
    }
    Value::Map(out)
}

fn value_to_v3(dialect: Dialect, key: &Key, value: &Value) -> Option<Value> {
    Some(match (key.value_type(), value) {
        (Type::Integer, _) => value.as_u64().map_or_else(|| value.clone(), |stored| dialect.decode(key, stored).into()),
        (Type::Choice(_), Value::Text(word)) if word == "Default" => return None,
        (Type::Choice(choices), Value::Text(word)) => choices
            .iter()
            .find(|choice| choice_in_v2(choice) == *word)
            .map_or_else(|| value.clone(), |&choice| choice.into()),
        (Type::Maps(scope), Value::Array(items)) => {
            let mut items: Vec<_> = items.iter().map(|item| map_to_v3(dialect, scope, item)).collect();
            if scope == Scope::Argument {
                place_arguments(&mut items);
            }
            Value::Array(items)
        }
        _ => value.clone(),
    })
}

/// Stops at the first argument whose place cannot be known.
fn place_arguments(arguments: &mut [Value]) -> Option<()> {
    let mut end = 0u64;
    for argument in arguments {
        let offset = end.checked_next_multiple_of(argument.get(".align")?.as_u64()?)?;
        end = offset.checked_add(argument.get(".size")?.as_u64()?)?;
        argument.insert(".offset", offset);
    }
    Some(())
}

/// A document with the keys of later versions in v2's spelling and order. Documented keys that v2 lacks are left out.
pub fn from_v3(document: &Value) -> Value {
    spell(Type::Maps(Scope::Root), document)
}

/// The v2 spelling of a value of some type: `global_buffer` is `GlobalBuffer`. For a list of maps it also takes one map.
#[doc(hidden)]
pub fn spell(value_type: Type, value: &Value) -> Value {
    match (value_type, value) {
        (Type::Choice(_), Value::Text(word)) => choice_in_v2(word).into(),
        (Type::Maps(_), Value::Array(items)) => items.iter().map(|item| spell(value_type, item)).collect(),
        (Type::Maps(scope), Value::Map(entries)) => {
            let mut out = Value::Map(Vec::new());
            for key in scope.keys() {
                let Some(value) = value.get(key.name()).map(|value| spell(key.value_type(), value)) else { continue };
                match *key.v2_path() {
                    [name] => out.insert(name, value),
                    [group, name] => match out.get_mut(group) {
                        Some(members) => members.insert(name, value),
                        None => out.insert(group, Value::map([(name, value)])),
                    },
                    _ => {}
                }
            }
            for (name, value) in
                entries.iter().filter(|(name, _)| name.as_str().and_then(|name| scope.key(name)).is_none())
            {
                out.insert(name.clone(), value.clone());
            }
            out
        }
        _ => value.clone(),
    }
}

fn choice_in_v2(choice: &str) -> String {
    let capitalized = |word: &str| {
        let mut characters = word.chars();
        characters.next().map(|first| first.to_ascii_uppercase()).into_iter().chain(characters).collect::<String>()
    };
    choice.replace("multigrid", "multi_grid").split('_').map(capitalized).collect()
}

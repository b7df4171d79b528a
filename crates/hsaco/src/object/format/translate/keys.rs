//! Tables of the keys that a format documents.

use hsaco_note::{Path, Step, Type};

/// The documented keys of one kind of map, after the keys that such maps stand under, or none for the root.
pub(crate) type Keys = (&'static str, &'static [(Type, &'static [&'static str])]);

/// The type of the key that a path ends in, by the keys of the map that holds it.
pub(crate) fn documented(maps: &[Keys], path: &Path) -> Option<Type> {
    let (Step::Key(last), above) = path.steps().split_last()? else { return None };
    let owner = above.iter().rev().find_map(|step| if let Step::Key(key) = step { key.as_str() } else { None });
    type_of(maps, owner.unwrap_or_default(), last.as_str()?)
}

/// The type of a key in the maps that stand under the key `owner`.
pub(crate) fn type_of(maps: &[Keys], owner: &str, name: &str) -> Option<Type> {
    let mut rows = maps.iter().filter(|map| map.0.split(' ').any(|key| key == owner)).flat_map(|map| map.1);
    rows.find(|(_, names)| names.contains(&name)).map(|row| row.0)
}

//! Tables of the keys that a format documents, and what a change of each does to existing code.

use hsaco_descriptor::Field;
use hsaco_note::{Difference, Path, Step, Type, Value};
use hsaco_target::Effect;

use super::{Bits, number};
use crate::object::alteration::Alteration;
use crate::object::format::NativeKeys;

/// Some keys that share a type and an effect.
pub(crate) type Row = (Type, Effect, &'static [&'static str]);

/// The documented keys of one kind of map, after the keys that such maps stand under, or none for the root.
pub(crate) type Keys = (&'static str, &'static [Row]);

/// The effect of whatever has no row.
const UNLISTED: Effect = Effect::Fixed("nothing shows that the code runs with another value");

/// The type of the key that a path ends in, by the keys of the map that holds it.
pub(crate) fn documented(maps: &[Keys], path: &Path) -> Option<Type> {
    row_at(maps, path.steps()).map(|row| row.0)
}

/// The type of a key in the maps that stand under the key `owner`.
pub(crate) fn type_of(maps: &[Keys], owner: &str, name: &str) -> Option<Type> {
    row(maps, owner, name).map(|row| row.0)
}

/// What a change of the key that a path ends in does.
pub(crate) fn effect_at(maps: &[Keys], path: &Path) -> Effect {
    row_at(maps, path.steps()).map_or(UNLISTED, |row| row.1)
}

fn row_at(maps: &[Keys], steps: &[Step]) -> Option<&'static Row> {
    let (Step::Key(last), above) = steps.split_last()? else { return None };
    let owner = above.iter().rev().find_map(|step| if let Step::Key(key) = step { key.as_str() } else { None });
    row(maps, owner.unwrap_or_default(), last.as_str()?)
}

fn row(maps: &[Keys], owner: &str, name: &str) -> Option<&'static Row> {
    let mut rows = maps.iter().filter(|map| map.0.split(' ').any(|key| key == owner)).flat_map(|map| map.1);
    rows.find(|(_, _, names)| names.contains(&name))
}

/// A table's rows, for the manual.
pub(crate) fn listed(maps: &[Keys]) -> Vec<NativeKeys> {
    let mut all = Vec::new();
    for &(place, rows) in maps {
        for &(_, effect, names) in rows {
            all.push(NativeKeys { place, names: names.iter().map(|&name| name.into()).collect(), effect });
        }
    }
    all
}

/// Each key that differs between two documents, with the effect of its row.
pub(crate) fn alterations(maps: &[Keys], old: &Value, new: &Value) -> Vec<Alteration> {
    let mut found = Vec::new();
    for Difference { path, old, new, .. } in old.differences(new) {
        collect(maps, path, old, new, &mut found);
    }
    found
}

/// A map or a list that comes or goes as a whole counts as all the keys in it.
fn collect(maps: &[Keys], path: Path, old: Option<&Value>, new: Option<&Value>, found: &mut Vec<Alteration>) {
    let has_row = documented(maps, &path).is_some();
    let whole = old.xor(new).filter(|value| !has_row && matches!(value, Value::Map(_) | Value::Array(_)));
    let Some(whole) = whole else {
        let effect = effect_at(maps, &path);
        found.push(Alteration { path, effect, old: old.cloned(), new: new.cloned() });
        return;
    };
    let entries = whole.entries().iter().map(|(key, value)| (Step::Key(key.clone()), value));
    let items = whole.items().iter().enumerate().map(|(index, item)| (Step::Index(index), item));
    for (step, part) in entries.chain(items) {
        collect(maps, path.join(step), old.and(Some(part)), new.and(Some(part)), found);
    }
}

/// Whether a register has changed only in its fields, which have rows of their own. `steps` lead to it in their map.
pub(crate) fn is_within_fields(alteration: &Alteration, steps: &[Step], held: &[(&Field, Bits)]) -> bool {
    let [Some(old), Some(new)] = [&alteration.old, &alteration.new].map(|value| number(value.as_ref()?).ok()) else {
        return false;
    };
    let mut changed = old ^ new;
    for (_, Bits(_, bits)) in held.iter().filter(|(_, bits)| bits.0.steps() == steps) {
        changed &= !((1 << bits.end) - (1 << bits.start));
    }
    changed == 0
}

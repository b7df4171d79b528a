//! Keeping the native copies of a common key in step.

use hsaco_note::{Node, Path, Scope, Step, Value};
use hsaco_target::Effect;

use super::Place;
use crate::object::repair::Repair;
use crate::support::error::{Result, error};

/// A key of HSA's kernel metadata, and its copies in a native map. The first copy that has a value is the one shown.
pub(crate) struct Fact {
    pub(crate) key: &'static str,
    places: Vec<Box<dyn Place>>,
    /// Whether absence is a value too, so that all copies come and go together.
    is_optional: bool,
}

impl Fact {
    /// Setting the key creates this first copy.
    pub(crate) fn new(key: &'static str, first: impl Place + 'static) -> Self {
        Self { key, places: vec![Box::new(first)], is_optional: false }
    }

    /// Adds a copy, which is written only where it exists.
    pub(crate) fn and(mut self, place: Option<impl Place + 'static>) -> Self {
        self.places.extend(place.map(|place| Box::new(place) as _));
        self
    }

    pub(crate) fn optional(self) -> Self {
        Self { is_optional: true, ..self }
    }

    pub(crate) fn read(&self, map: &Value) -> Option<Value> {
        self.places.iter().find_map(|place| place.read(map))
    }

    /// The common key and its value, which is nil if there is none.
    pub(crate) fn entry(&self, map: &Value) -> (&'static str, Value) {
        (self.key, self.read(map).into())
    }

    /// Sets every copy.
    pub(crate) fn write(&self, map: &mut Value, value: &Value) -> Result<()> {
        let old = self.read(map);
        self.places[0].write(map, value)?;
        self.places[1..].iter().try_for_each(|place| self.follow(&**place, map, old.as_ref(), value))
    }

    fn follow(&self, place: &dyn Place, map: &mut Value, old: Option<&Value>, new: &Value) -> Result<()> {
        // Code may use all that is allocated, so a figure that does not fall takes none of it away.
        let stays = place.suits(map, new) && old.and_then(Value::as_u64) <= new.as_u64();
        if stays || !(self.is_optional || place.exists(map)) { Ok(()) } else { place.write(map, new) }
    }

    fn remove(&self, map: &mut Value) -> Result<()> {
        let count = if self.is_optional { self.places.len() } else { 1 };
        let shown = self.places.iter().find(|place| place.read(map).is_some());
        self.places[..count].iter().try_for_each(|place| place.clear(map))?;
        match shown.filter(|place| place.read(map).is_some()) {
            Some(place) => Err(error!(Invalid, "{} lies in {place} and cannot be removed", self.key)),
            None => Ok(()),
        }
    }

    /// Carries the first copy that has changed to those that have not.
    fn reconcile(&self, old: &Value, new: &mut Value) -> Result<()> {
        let (changed, unchanged): (Vec<_>, Vec<_>) = self.places.iter().partition(|it| it.read(old) != it.read(new));
        let Some(source) = changed.first() else { return Ok(()) };
        let Some(stored) = source.read(new) else {
            return unchanged.iter().filter(|_| self.is_optional).try_for_each(|place| place.clear(new));
        };
        let value = self.read(new).filter(|exact| source.round(exact) == stored).unwrap_or(stored);
        expect_type(self.key, &value)?;
        unchanged.iter().try_for_each(|place| self.follow(&***place, new, self.read(old).as_ref(), &value))
    }

    /// In words, the first copy that does not suit the one that is shown.
    pub(crate) fn disagreement(&self, map: &Value) -> Option<String> {
        let (shown, value) = self.places.iter().find_map(|place| Some((place, place.read(map)?)))?;
        let is_needed = |index| index == 0 && self.is_optional;
        let mut places = self.places.iter().enumerate().filter(|(index, place)| is_needed(*index) || place.exists(map));
        let (_, other) = places.find(|(_, place)| !place.suits(map, &value))?;
        let said = other.read(map).map_or("not set".into(), |said| said.to_string());
        Some(format!("{} is {value} in {shown}, but {said} in {other}", self.key))
    }

    /// The largest of the copies, for a count of something that code can have more of than it needs.
    pub(crate) fn repair(&self, map: &Value) -> Option<Repair> {
        let Effect::MayRise(_) = Scope::Kernel.key(self.key)?.effect() else { return None };
        let shown = self.read(map)?;
        let others = self.places.iter().filter(|place| place.exists(map) && !place.suits(map, &shown));
        let amounts: Option<Vec<_>> = others.map(|place| place.read(map)?.as_u64()).collect();
        Some(Repair::set(self.key, amounts?.into_iter().fold(shown.as_u64()?, u64::max)))
    }
}

fn expect_type(key: &str, value: &Value) -> Result<()> {
    match Scope::Kernel.key(key).map(|key| key.value_type()) {
        Some(expected) if !expected.accepts(Node::new(&value.to_msgpack())) => {
            Err(error!(Invalid, "{key}: expected {expected}, not {value}"))
        }
        _ => Ok(()),
    }
}

/// For `Backend::spell`: the map at `base` with a common key set or removed. Nothing if it is none of the map's facts.
pub(crate) fn spell(
    document: &Value,
    base: &Path,
    facts: impl FnOnce(&Value) -> Vec<Fact>,
    path: &Path,
    value: &Value,
) -> Result<Vec<(Path, Value)>> {
    let (Some(mut map), [Step::Key(key), inner @ ..]) = (document.at(base).cloned(), path.steps()) else {
        return Ok(Vec::new());
    };
    let Some(fact) = facts(&map).into_iter().find(|fact| key.as_str() == Some(fact.key)) else { return Ok(Vec::new()) };
    if inner.is_empty() && *value == Value::Nil {
        fact.remove(&mut map)?;
    } else {
        let mut whole = fact.read(&map).unwrap_or_default();
        let part = whole.at_mut(&inner.iter().cloned().collect());
        *part.ok_or_else(|| error!(Invalid, "{path}: there is no such item"))? = value.clone();
        expect_type(fact.key, &whole)?;
        fact.write(&mut map, &whole).map_err(|error| error.at(fact.key))?;
    }
    Ok(vec![(base.clone(), map)])
}

/// Whichever copy of a fact differs between two versions of a map, the others follow. Those that differ too stay.
pub(crate) fn reconcile(facts: &[Fact], old: &Value, new: &mut Value) -> Result<()> {
    facts.iter().try_for_each(|fact| fact.reconcile(old, new))
}

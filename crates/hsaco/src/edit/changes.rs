//! What an edit did, as read back from its result.

use std::fmt;

use foldhash::HashMap;
use hsaco_note::{Document, Note, Path, Value};

use crate::error::Result;
use crate::message::brief;
use crate::{CodeObject, Kernel};

/// One value that an edit changes. It displays as `kernel: key: old → new`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Change {
    /// The kernel that it belongs to, under its old name.
    pub kernel: Option<String>,
    /// A metadata key, a descriptor field, `symbol`, `target` or `note`.
    pub key: String,
    /// `None` if the value is new.
    pub old: Option<Value>,
    /// `None` if the value is removed.
    pub new: Option<Value>,
}

impl fmt::Display for Change {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(kernel) = &self.kernel {
            write!(f, "{kernel}: ")?;
        }
        let [old, new] = [&self.old, &self.new].map(|value| value.as_ref().map_or("(absent)".into(), brief));
        write!(f, "{}: {old} → {new}", self.key)
    }
}

/// An object before and after an edit.
pub(super) struct Versions<'a> {
    pub(super) objects: [&'a CodeObject<'a>; 2],
    /// The kernels that are in both, with the old one's number.
    pub(super) kernels: Vec<(usize, Kernel<'a>, Kernel<'a>)>,
}

impl<'a> Versions<'a> {
    /// Kernels are matched by name. Those that are left were renamed, and are matched by position.
    pub(super) fn new(old: &'a CodeObject<'a>, new: &'a CodeObject<'a>) -> Self {
        let (before, after) = (old.readable_kernels(), new.readable_kernels());
        let by_name: HashMap<_, _> = after.iter().rev().map(|kernel| (kernel.name(), kernel)).collect();
        let pair = |(number, kernel): (usize, &Kernel<'a>)| {
            let in_place = after.get(number).filter(|_| before.len() == after.len());
            let namesake =
                in_place.filter(|other| other.name() == kernel.name()).or(by_name.get(kernel.name()).copied());
            Some((number, kernel.clone(), namesake.or(in_place)?.clone()))
        };
        Self { objects: [old, new], kernels: before.iter().enumerate().filter_map(pair).collect() }
    }

    pub(super) fn changes(&self) -> Result<Vec<Change>> {
        let [old_target, new_target] = self.objects.map(|object| object.target().map(|it| it.to_string().into()));
        let mut changes = vec![(None, Change { kernel: None, key: "target".into(), old: old_target, new: new_target })];
        self.of_metadata(&mut changes)?;
        for (number, old, new) in &self.kernels {
            let change = |key: &str, before, after| {
                (Some(*number), Change { kernel: Some(old.name().into()), key: key.into(), old: before, new: after })
            };
            let [before, after] =
                [old, new].map(|kernel| kernel.descriptor.map(|placed| (placed.symbol, placed.bytes)));
            if before == after && old.fields == new.fields {
                continue;
            }
            let symbol =
                |found: Option<(&[u8], _)>| found.map(|found| String::from_utf8_lossy(found.0).into_owned().into());
            changes.push(change("symbol", symbol(before), symbol(after)));
            let fields: HashMap<_, _> =
                old.descriptor_fields().into_iter().map(|(field, value)| (field.key(), value)).collect();
            for (field, value) in new.descriptor_fields() {
                if let Some(&before) = fields.get(field.key()).filter(|&&before| before != value) {
                    changes.push(change(field.key(), Some(Value::Int(before)), Some(Value::Int(value))));
                }
            }
        }
        self.of_notes(&mut changes);
        changes.sort_by_key(|(kernel, _)| *kernel);
        Ok(changes.into_iter().map(|(_, change)| change).filter(|change| change.old != change.new).collect())
    }

    fn of_metadata(&self, changes: &mut Vec<(Option<usize>, Change)>) -> Result<()> {
        let [old, new] = self.objects.map(|object| object.metadata().ok().flatten());
        let (Some(Ok(old)), Some(Ok(new))) =
            (old.as_ref().map(Document::to_value), new.as_ref().map(Document::to_value))
        else {
            return Ok(());
        };
        let homes = self.objects[0].backend.homes(&old);
        let is_aligned = homes.len() == self.objects[1].backend.homes(&new).len();
        let owner = |(number, kernel, _): &'_ (usize, Kernel, Kernel)| {
            Some((homes.get(*number)?.to_string(), (*number, kernel.name().to_owned())))
        };
        let owners: HashMap<_, _> = self.kernels.iter().filter(|_| is_aligned).filter_map(owner).collect();
        for difference in old.differences(&new) {
            let steps = difference.path.steps();
            let text = |steps: &[_]| steps.iter().cloned().collect::<Path>().to_string();
            let owner = (1..steps.len()).find_map(|depth| Some((depth, owners.get(&text(&steps[..depth]))?)));
            let kernel = owner.map(|(_, (_, name))| name.clone());
            let key = text(&steps[owner.map_or(0, |(depth, _)| depth)..]);
            let change = Change { kernel, key, old: difference.old.cloned(), new: difference.new.cloned() };
            changes.push((owner.map(|(_, (number, _))| *number), change));
        }
        Ok(())
    }

    /// Records that come or go. One that only changes is reported by what it holds.
    fn of_notes(&self, changes: &mut Vec<(Option<usize>, Change)>) {
        let [old, new] = self.objects.map(|object| object.notes().into_iter().flatten().flatten().collect::<Vec<_>>());
        let label = |note: &Note| {
            let kind = note.kind().map_or(format!("type {}", note.note_type()), |kind| kind.name().into());
            format!("{} {kind}", note.owner().escape_ascii())
        };
        let mut surplus = HashMap::<_, isize>::default();
        old.iter().for_each(|note| *surplus.entry(label(note)).or_default() += 1);
        new.iter().for_each(|note| *surplus.entry(label(note)).or_default() -= 1);
        for (notes, others, is_new) in [(&old, &new, false), (&new, &old, true)] {
            let kept: foldhash::HashSet<_> = others.iter().map(Note::bytes).collect();
            let has_come_or_gone = |note: &&Note| surplus[&label(note)] != 0 || note.kind().is_none();
            for note in notes.iter().filter(|note| !kept.contains(note.bytes())).filter(has_come_or_gone) {
                let value = Some(format!("{}, {} bytes", label(note), note.data().len()).into());
                let (old, new) = if is_new { (None, value) } else { (value, None) };
                changes.push((None, Change { kernel: None, key: "note".into(), old, new }));
            }
        }
    }
}

//! What an edit did, as read back from its result.

use std::fmt;

use foldhash::HashMap;
use hsaco_note::{Document, Note, Value};

use crate::object::outline;
use crate::support::error::Result;
use crate::support::message::brief;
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
        self.describe(f)
    }
}

impl Change {
    /// `key: old → new`.
    pub(crate) fn describe(&self, out: &mut dyn fmt::Write) -> fmt::Result {
        out.write_str(&self.key)?;
        [(": ", &self.old), (" → ", &self.new)].into_iter().try_for_each(|(before, value)| {
            out.write_str(before)?;
            match value {
                None => out.write_str("(absent)"),
                Some(number @ Value::Int(_)) => write!(out, "{number}"),
                Some(value) => out.write_str(&brief(value)),
            }
        })
    }
}

/// An object before and after an edit.
pub(super) struct Versions<'a> {
    pub(super) objects: [&'a CodeObject<'a>; 2],
    /// The kernels that are in both.
    pub(super) kernels: Vec<Pair<'a>>,
    pub(super) removed: Vec<Kernel<'a>>,
    pub(super) added: Vec<Kernel<'a>>,
}

pub(super) struct Pair<'a> {
    /// The kernel's number in each version.
    numbers: [usize; 2],
    pub(super) old: Kernel<'a>,
    pub(super) new: Kernel<'a>,
}

impl Pair<'_> {
    pub(super) fn old_number(&self) -> usize {
        self.numbers[0]
    }
}

impl<'a> Versions<'a> {
    /// Kernels are matched by name. Those that are left were renamed, and are matched in order.
    pub(super) fn new(old: &'a CodeObject<'a>, new: &'a CodeObject<'a>) -> Self {
        let (before, after) = (old.readable_kernels(), new.readable_kernels());
        let by_name: HashMap<_, _> = after.iter().map(Kernel::name).zip(0..after.len()).rev().collect();
        let namesake = |(number, kernel): (usize, &Kernel)| match after.get(number) {
            Some(other) if other.name() == kernel.name() => Some(number),
            _ => by_name.get(kernel.name()).copied(),
        };
        let namesakes: Vec<_> = before.iter().enumerate().map(namesake).collect();
        let taken: foldhash::HashSet<_> = namesakes.iter().flatten().collect();
        let mut renamed = (0..after.len()).filter(|number| before.len() == after.len() && !taken.contains(number));
        let pair = |(number, namesake): (usize, &Option<usize>)| {
            let other = namesake.or_else(|| renamed.next())?;
            Some(Pair { numbers: [number, other], old: before[number].clone(), new: after[other].clone() })
        };
        let kernels: Vec<_> = namesakes.iter().enumerate().filter_map(pair).collect();
        let unpaired = |side: usize, all: Vec<Kernel<'a>>| {
            let paired: foldhash::HashSet<_> = kernels.iter().map(|pair| pair.numbers[side]).collect();
            all.into_iter().enumerate().filter(|(number, _)| !paired.contains(number)).map(|it| it.1).collect()
        };
        Self { objects: [old, new], removed: unpaired(0, before), added: unpaired(1, after), kernels }
    }

    pub(super) fn changes(&self) -> Result<Vec<Change>> {
        let [old_target, new_target] = self.objects.map(|object| object.target().map(|it| it.to_string().into()));
        let mut changes = vec![(None, Change { kernel: None, key: "target".into(), old: old_target, new: new_target })];
        let mut of_metadata = self.of_metadata(|document| document.to_outline());
        if !of_metadata.iter().all(|(_, it)| outline::is_exact(it.old.as_ref()) && outline::is_exact(it.new.as_ref())) {
            of_metadata = self.of_metadata(|document| document.to_value());
        }
        changes.append(&mut of_metadata);
        for Pair { numbers: [number, _], old, new } in &self.kernels {
            let change = |key: &str, before, after| {
                (Some(*number), Change { kernel: Some(old.name().into()), key: key.into(), old: before, new: after })
            };
            let [before, after] =
                [old, new].map(|kernel| kernel.descriptor.map(|placed| (placed.symbol, placed.bytes)));
            if before == after && old.fields == new.fields {
                continue;
            }
            let symbols = [before, after].map(|found| found.map(|(symbol, _)| symbol));
            if symbols[0] != symbols[1] {
                let [before, after] = symbols.map(|it| it.map(|it| String::from_utf8_lossy(it).into_owned().into()));
                changes.push(change("symbol", before, after));
            }
            for (field, value, before) in new.changed_fields(old) {
                changes.extend(before.map(|it| change(field.key(), Some(Value::Int(it)), Some(Value::Int(value)))));
            }
        }
        self.of_notes(&mut changes);
        changes.sort_by_key(|(kernel, _)| *kernel);
        Ok(changes.into_iter().map(|(_, change)| change).filter(|change| change.old != change.new).collect())
    }

    fn of_metadata(&self, read: fn(&Document) -> Result<Value, hsaco_note::Error>) -> Vec<(Option<usize>, Change)> {
        let mut changes = Vec::new();
        let [Some(mut old), Some(mut new)] = self.objects.map(|object| read(&object.metadata().ok()??).ok()) else {
            return changes;
        };
        let homes = [self.objects[0].backend.homes(&old), self.objects[1].backend.homes(&new)];
        let mut compare = |pair: Option<&Pair>, old: &Value, new: &Value| {
            for difference in old.differences(new) {
                let (kernel, key) = (pair.map(|pair| pair.old.name().into()), difference.path.to_string());
                let change = Change { kernel, key, old: difference.old.cloned(), new: difference.new.cloned() };
                changes.push((pair.map(|pair| pair.numbers[0]), change));
            }
        };
        // Each kernel is compared with itself, wherever it now stands, and leaves only its name in the document.
        for pair in &self.kernels {
            let before = homes[0].get(pair.numbers[0]).and_then(|home| old.at_mut(home));
            let after = homes[1].get(pair.numbers[1]).and_then(|home| new.at_mut(home));
            if let Some((before, after @ Value::Map(_))) = before.zip(after) {
                compare(Some(pair), before, after);
                (*before, *after) = (pair.old.name().into(), pair.old.name().into());
            }
        }
        compare(None, &old, &new);
        changes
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

//! Whether the arguments of a kernel stay where its code reads them.

use std::borrow::Cow;

use foldhash::{HashMap, HashSet};

use crate::Kernel;

#[derive(PartialEq, Eq, Hash)]
struct Slot<'a> {
    /// The name and the kind.
    identity: [Option<Cow<'a, str>>; 2],
    offset: Option<u64>,
    size: Option<u64>,
}

impl Slot<'_> {
    /// The runtime fills it by its kind, wherever it stands in the list.
    fn is_hidden(&self) -> bool {
        self.identity[1].as_ref().is_some_and(|kind| kind.starts_with("hidden_"))
    }
}

fn slots<'a>(kernel: &Kernel<'a>) -> Vec<Slot<'a>> {
    kernel
        .args()
        .map(|it| Slot { identity: [it.name(), it.value_kind()], offset: it.offset(), size: it.size() })
        .collect()
}

/// In words, the first argument that moves or shrinks. Arguments may come and go.
pub(super) fn moved_argument(old: &Kernel, new: &Kernel) -> Option<String> {
    let has_same_bytes =
        old.stored_args().zip(new.stored_args()).is_some_and(|(a, b)| a.as_msgpack() == b.as_msgpack());
    if has_same_bytes && old.args().next().is_some() {
        return None;
    }
    let (before, after) = (slots(old), slots(new));
    if before.is_empty() {
        // Without a list, the size of the block is all that tells what the code reads.
        let (old, new) = old.kernarg_segment_size().zip(new.kernarg_segment_size()).filter(|(old, new)| new < old)?;
        return Some(format!("the code may read {old} bytes of arguments, and would get only {new}"));
    }
    if before == after {
        return None;
    }
    let [was_there, stays]: [HashSet<_>; 2] = [&before, &after].map(|list| list.iter().collect());
    let changed: HashMap<_, _> =
        after.iter().rev().filter(|it| !was_there.contains(it)).map(|it| (&it.identity, it)).collect();
    before.iter().enumerate().find_map(|(index, old)| {
        let new = match stays.contains(old) {
            // A caller passes its arguments in the order of the list.
            is_kept if before.len() == after.len() && !(is_kept && old.is_hidden()) => &after[index],
            true => return None,
            false => changed.get(&old.identity)?,
        };
        let (from, to) = old.offset.zip(new.offset)?;
        if from != to {
            return Some(format!("the code reads .args[{index}] at offset {from}, and it would move to {to}"));
        }
        let (old, new) = old.size.zip(new.size).filter(|(old, new)| new < old)?;
        Some(format!("the code may read {old} bytes of .args[{index}], and would get only {new}"))
    })
}

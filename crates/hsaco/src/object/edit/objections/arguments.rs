//! Which argument of the new kernel stands for which of the old, and what has changed in each.

use foldhash::{HashMap, HashSet};
use hsaco_note::{Argument, Fields, Path, Scope};

use super::{Review, keys};
use crate::Kernel;
use crate::object::alteration::Alteration;
use crate::support::message::counted;

/// An argument, and its place in the list.
pub(super) type Listed<'a> = (usize, Argument<'a>);

#[derive(Default)]
pub(super) struct Arguments<'a> {
    /// Callers pass these in order.
    pub(super) explicit: Vec<Listed<'a>>,
    /// The runtime fills these by their kinds, wherever they stand in the list.
    hidden: Vec<Listed<'a>>,
}

impl<'a> Arguments<'a> {
    pub(super) fn of(kernel: &Kernel<'a>) -> Self {
        let mut arguments = Self::default();
        for (index, argument) in kernel.args().enumerate() {
            let is_hidden = argument.value_kind().is_some_and(|kind| kind.starts_with("hidden_"));
            let list = if is_hidden { &mut arguments.hidden } else { &mut arguments.explicit };
            list.push((index, argument));
        }
        arguments
    }
}

impl Review<'_, '_> {
    pub(super) fn of_arguments(&self) -> Vec<String> {
        let is_same = self.old.stored_args() == self.new.stored_args();
        if is_same || self.old.metadata().is_none() || self.new.metadata().is_none() {
            return Vec::new();
        }
        let old = Arguments::of(self.old);
        let new = Arguments::of(self.new);
        // Once one explicit argument is out of place, all after it are. The first says enough.
        let mut reasons = explicit_pairs(&old, &new).map(objections).find(|it| !it.is_empty()).unwrap_or_default();
        reasons.extend(hidden_pairs(&old, &new).into_iter().flat_map(objections));
        // An argument that has moved would count as added too.
        if reasons.is_empty() {
            reasons = added_hidden(&old, &new);
        }
        if self.is_registered
            && let Some((index, _)) = new.explicit.get(old.explicit.len())
        {
            let passed = counted(old.explicit.len(), "argument");
            reasons.push(format!(".args[{index}] must not be added: the host code passes only {passed}"));
        }
        reasons
    }
}

/// An old argument, and the new one that takes its place.
type Paired<'l, 'a> = (&'l Listed<'a>, Option<&'l Argument<'a>>);

fn explicit_pairs<'l, 'a>(old: &'l Arguments<'a>, new: &'l Arguments<'a>) -> impl Iterator<Item = Paired<'l, 'a>> {
    let is_shorter = new.explicit.len() < old.explicit.len();
    old.explicit.iter().enumerate().map(move |(position, listed)| {
        let mut successor = new.explicit.get(position);
        // In a shorter list, only a namesake in the same place is a changed form of this one. It may now be hidden.
        if is_shorter {
            let is_same = |it: &Argument| it.offset() == listed.1.offset() && it.name() == listed.1.name();
            successor = successor.into_iter().chain(&new.hidden).find(|(_, it)| is_same(it));
        }
        (listed, successor.map(|(_, argument)| argument))
    })
}

fn hidden_pairs<'l, 'a>(old: &'l Arguments<'a>, new: &'l Arguments<'a>) -> Vec<Paired<'l, 'a>> {
    let by_offset: HashMap<_, _> = new.hidden.iter().map(|(_, it)| (it.offset(), it)).collect();
    let by_kind: HashMap<_, _> = new.hidden.iter().map(|(_, it)| (it.value_kind(), it)).collect();
    let mut pairs = Vec::new();
    for listed @ (_, argument) in &old.hidden {
        if is_padding(argument) {
            continue;
        }
        let successor = by_offset.get(&argument.offset()).or_else(|| by_kind.get(&argument.value_kind()));
        pairs.push((listed, successor.copied()));
    }
    pairs
}

/// It only takes up room: the code does not read it, and the runtime does not fill it.
fn is_padding(argument: &Argument) -> bool {
    argument.value_kind().as_deref() == Some("hidden_none")
}

/// The objections to hidden arguments where the code reads nothing.
fn added_hidden(old: &Arguments, new: &Arguments) -> Vec<String> {
    let read: HashSet<_> =
        old.explicit.iter().chain(&old.hidden).filter(|(_, it)| !is_padding(it)).map(|(_, it)| it.offset()).collect();
    let is_added = |it: &Argument| !is_padding(it) && !read.contains(&it.offset());
    let added = new.hidden.iter().filter(|(_, it)| is_added(it));
    let reason = "the runtime acts on a hidden argument, and refuses a launch for which it cannot provide one";
    added.map(|(index, _)| format!(".args[{index}] must not be added: {reason}")).collect()
}

fn objections<'a>(((index, old), new): Paired<'_, 'a>) -> Vec<String> {
    let list = Scope::Kernel.key(".args").expect("the table has this key");
    let path = Path::default().join(list.name()).join(*index);
    let altered = match new {
        Some(new) => keys::altered(&path, old, new),
        None => vec![Alteration { path, effect: list.effect(), old: old.node().to_value().ok(), new: None }],
    };
    altered.iter().filter_map(Alteration::objection).collect()
}

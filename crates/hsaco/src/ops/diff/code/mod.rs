//! The instructions of two builds, kernel by kernel.

mod text;

use std::collections::BTreeMap;
use std::fmt::Write;
use std::sync::Arc;

use foldhash::HashMap;

use self::text::FunctionDiff;
use super::comparison::{expect_kernels, remarks_on_guesses, remarks_on_unused};
use super::pairing::{self, Pairing};
use super::side::{KernelCode, Side};
use crate::isa::{self, Comparable, Llvm};
use crate::rows::Row;
use crate::support::error::Result;
use crate::support::{names, ordered};
use crate::{Error, Files, schema};

/// So many bytes of kernels are decoded together, which bounds the memory that their text takes.
const BATCH_SIZE: u64 = 256 << 10;

/// What has become of a kernel's instructions, with those of the functions that it calls.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum CodeChange {
    /// The same bytes at the same addresses.
    Same,
    /// The same instructions, but they or what they refer to lie elsewhere.
    Moved,
    /// The same instructions in the same order, on other registers. They need not compute the same.
    Registers,
    /// Any other difference.
    Changed,
    /// Only the new build has the kernel.
    Added,
    /// Only the old build has it.
    Removed,
}

impl CodeChange {
    /// The name in lower case.
    pub fn name(self) -> &'static str {
        match self {
            Self::Same => "same",
            Self::Moved => "moved",
            Self::Registers => "registers",
            Self::Changed => "changed",
            Self::Added => "added",
            Self::Removed => "removed",
        }
    }

    /// Whether the two builds differ in more than addresses.
    pub fn fails(self) -> bool {
        !matches!(self, Self::Same | Self::Moved)
    }
}

/// A kernel of either build or of both.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct CodeDifference {
    /// What has become of it.
    pub change: CodeChange,
    /// Its row of `hsaco diff --disasm`.
    pub row: Row,
}

/// A kernel of one build.
#[derive(Clone, Copy)]
struct Member<'s> {
    side: &'s Side,
    index: usize,
}

impl<'s> Member<'s> {
    fn name(self) -> &'s str {
        self.side.snapshots[self.index].name()
    }

    fn target(self) -> Option<&'s str> {
        self.side.snapshots[self.index].target()
    }

    fn place(self) -> &'s pairing::Place {
        &self.side.places[self.index]
    }

    fn code(self) -> &'s KernelCode {
        &self.side.code[self.index]
    }

    /// For the head of a diff.
    fn title(self, function: &str) -> String {
        let title = format!("{} {}: {}", self.place().path, self.target().unwrap_or("-"), names::demangled(function));
        names::printable(&title).into_owned()
    }
}

schema! {
    /// A kernel, and what has become of its instructions.
    pub const CODE_DIFFERENCE = CodeDifference, "diff --disasm", mangled name;
    fn code_difference_row(kernel: Member, old: Option<Member>, diff: &FunctionDiff) {
        /// `same`, `moved`, `registers`, `changed`, `added` or `removed`
        change "CHANGE": Word = diff.change.name();
        /// The kernel's target ID in NEW, or if it was removed, in OLD
        target "TARGET": Word or null = kernel.target();
        /// Its name there
        name "NAME": Name = kernel.name();
        /// The file that has it there
        file "FILE": Path = &*kernel.place().file;
        /// The number of the object in it
        object "OBJ": Number or null = kernel.place().object;
        /// The member of the archive or wheel that holds the object
        member "MEMBER": Path or null = kernel.place().member.as_deref();
        /// Its target ID in OLD
        old_target: Word or null = old.and_then(Member::target);
        /// Its name in OLD
        old_name: Name or null = old.map(Member::name);
        /// The instructions that the diff adds
        added_count "ADDED": Number = diff.added;
        /// Those that it removes
        removed_count "REMOVED": Number = diff.removed;
        /// The unified diff of the kernel and of each function that it calls. Null unless both builds have the kernel,
        /// and it has more than moved
        diff: Text or null = Some(diff.hunks.as_str()).filter(|text| !text.is_empty());
        /// Whether this row makes the exit status 1
        fails: Flag = diff.change.fails();
    }
}

fn difference(kernel: Member, old: Option<Member>, diff: &FunctionDiff) -> CodeDifference {
    CodeDifference { change: diff.change, row: code_difference_row(kernel, old, diff) }
}

/// A kernel of the new build, and its counterpart.
#[derive(Clone, Copy)]
struct Pair<'s> {
    old: Member<'s>,
    new: Member<'s>,
}

pub(crate) fn diff_disassembly(old: &Files, new: &Files) -> Result<Vec<CodeDifference>> {
    let mut all = Vec::new();
    walk_code_differences(old, new, |difference| {
        all.push(difference);
        Ok(())
    })?;
    Ok(all)
}

pub(crate) fn walk_code_differences(
    old_files: &Files,
    new_files: &Files,
    mut take: impl FnMut(CodeDifference) -> Result<()>,
) -> Result<()> {
    let llvm = &Llvm::find(new_files.thread_count())?;
    let sides = Side::both_with_code([old_files, new_files])?;
    let mut remarks = Vec::from_iter(expect_kernels(&sides, new_files)?);
    let [old, new] = &sides;
    let Pairing { mut old_of, guesses, .. } =
        Pairing::new([&old.snapshots, &new.snapshots], [&old.places, &new.places]);
    if old.snapshots.len() == 1 && new.snapshots.len() == 1 {
        old_of = vec![Some(0)];
    }
    remarks.extend(remarks_on_unused([old_files, new_files]));
    remarks.extend(remarks_on_guesses(&sides, &guesses));
    remarks.iter().for_each(|remark| new_files.observer().remark(&format!("{remark}.")));

    for index in pairing::removed(&old_of, old.snapshots.len()) {
        let kernel = Member { side: old, index };
        take(difference(kernel, Some(kernel), &FunctionDiff::empty(CodeChange::Removed)))?;
    }
    let mut pairs = Vec::new();
    for (index, counterpart) in old_of.iter().enumerate() {
        let kernel = Member { side: new, index };
        match *counterpart {
            Some(index) => pairs.push(Pair { old: Member { side: old, index }, new: kernel }),
            None => take(difference(kernel, None, &FunctionDiff::empty(CodeChange::Added)))?,
        }
    }
    let mut size = 0;
    let batches = pairs.chunk_by(|last, next| {
        size += last.new.code().size;
        let shares_object = |last: Member, next: Member| Arc::ptr_eq(&last.code().object, &next.code().object);
        let joins = size < BATCH_SIZE && shares_object(last.old, next.old) && shares_object(last.new, next.new);
        if !joins {
            size = 0;
        }
        joins
    });
    let mut has_failed = false;
    let receive = |outcome: Result<Vec<_>>| match outcome {
        Ok(differences) => differences.into_iter().try_for_each(&mut take),
        Err(error) => {
            has_failed = true;
            new_files.observer().fault(error)
        }
    };
    let batches: Vec<_> = batches.collect();
    ordered::run(|| new_files.thread_count(), batches.into_iter(), |batch| compare(llvm, batch), receive)?;
    // The kernels that could not be read would pass for unchanged.
    if has_failed { Err(Error::incomplete()) } else { Ok(()) }
}

/// The kernels of each side lie in one object.
fn compare(llvm: &Llvm, batch: &[Pair]) -> Result<Vec<CodeDifference>> {
    let [old_bytes, new_bytes] = [batch[0].old, batch[0].new].map(|kernel| &kernel.code().object.bytes);
    let is_same_kernel =
        |pair: &Pair| pair.old.name() == pair.new.name() && pair.old.code().address == pair.new.code().address;
    if batch.iter().all(is_same_kernel) && old_bytes.guarded(|| new_bytes.guarded(|| **old_bytes == **new_bytes))?? {
        let same = FunctionDiff::empty(CodeChange::Same);
        return Ok(batch.iter().map(|pair| difference(pair.new, Some(pair.old), &same)).collect());
    }
    let old = decode(llvm, batch.iter().map(|pair| pair.old).collect())?;
    let new = decode(llvm, batch.iter().map(|pair| pair.new).collect())?;
    // Many kernels call the same functions.
    let mut known = HashMap::default();
    let mut differences = Vec::new();
    for (pair, (old, new)) in batch.iter().zip(old.iter().zip(&new)) {
        let mut whole = FunctionDiff::empty(CodeChange::Same);
        for (index, functions) in paired([old, new]).into_iter().enumerate() {
            let key = functions.map(|function| function.map(std::ptr::from_ref));
            let own = known.entry(key).or_insert_with(|| FunctionDiff::of(functions));
            whole.change = whole.change.max(own.change);
            whole.added += own.added;
            whole.removed += own.removed;
            if !own.hunks.is_empty() {
                let title = |kernel: Member, function: Option<&Comparable>| match function {
                    Some(function) => kernel.title(if index == 0 { kernel.name() } else { &function.name }),
                    None => "/dev/null".into(),
                };
                let [old_title, new_title] = [title(pair.old, functions[0]), title(pair.new, functions[1])];
                _ = write!(whole.hunks, "--- {old_title}\n+++ {new_title}\n{}", own.hunks);
            }
        }
        differences.push(difference(pair.new, Some(pair.old), &whole));
    }
    Ok(differences)
}

fn decode(llvm: &Llvm, kernels: Vec<Member>) -> Result<Vec<Vec<Arc<Comparable>>>> {
    let wanted = kernels.iter().map(|kernel| (kernel.name(), kernel.code().address));
    let place = kernels[0].place();
    kernels[0]
        .code()
        .object
        .read(llvm, wanted, isa::comparables)
        .map_err(|cause| cause.at(format_args!("object {}", place.object.unwrap_or_default())).in_file(&place.path))
}

/// The two kernels, and then the functions by their names. Namesakes are paired in the order in which they are called.
fn paired(sides: [&[Arc<Comparable>]; 2]) -> Vec<[Option<&Comparable>; 2]> {
    let mut by_name = BTreeMap::<_, [Vec<_>; 2]>::new();
    for (side, functions) in sides.into_iter().enumerate() {
        for function in functions.iter().skip(1) {
            by_name.entry(&function.name).or_default()[side].push(&**function);
        }
    }
    let mut pairs = vec![sides.map(|functions| functions.first().map(|kernel| &**kernel))];
    for [old, new] in by_name.into_values() {
        pairs.extend((0..old.len().max(new.len())).map(|index| [old.get(index).copied(), new.get(index).copied()]));
    }
    pairs
}

//! How many vector registers are live at each instruction of a function. `docs/instructions.md` states the rules.
//!
//! A register is live if something has written it, and something may still read that value. The first is worked out
//! forwards, and the second backwards.

use std::collections::BTreeSet;
use std::ops::Range;

use foldhash::HashMap;

use super::access::{self, Access, Bits, Effect};
use super::blocks::{Blocks, Edge, local_calls};
use super::function::Function;
use super::image::Role;
use super::instruction::{Flow, Instruction};
use super::vector_set::{Live, VectorSet};

/// The calling convention passes arguments and results in these VGPRs.
pub(super) const PASSED: Range<u16> = 0..32;
/// A kernel starts with a work-item's position in these at most.
const WORK_ITEM_IDS: Range<u16> = 0..3;

pub(super) struct Pressure {
    /// For each instruction that some path leads to: the larger of the counts before and after it.
    pub(super) counts: Vec<Option<Live>>,
    /// The VGPRs that are live where they are most, and likewise the AGPRs.
    pub(super) fullest: VectorSet,
    /// What is live after each call, by its position.
    pub(super) after_calls: HashMap<usize, VectorSet>,
    /// The registers that it may return a result in.
    pub(super) results: Vec<u16>,
}

/// What has happened on some path to an instruction.
#[derive(Clone)]
struct Past {
    written: VectorSet,
    /// A bit for each register of [`PASSED`] that nothing has read since it was written. It is meant for a call or a return.
    unread: u32,
}

/// The accesses of all instructions in one list.
struct Accesses {
    all: Vec<Access>,
    /// Where those of each instruction start, and where the last end.
    starts: Vec<usize>,
}

impl Accesses {
    fn collect(count: usize, mut append: impl FnMut(usize, &mut Vec<Access>)) -> Self {
        let mut all = Vec::with_capacity(count * 3);
        let mut starts = vec![0];
        for index in 0..count {
            append(index, &mut all);
            starts.push(all.len());
        }
        Self { all, starts }
    }

    /// Each register of an instruction by itself.
    fn of(&self, index: usize) -> impl Iterator<Item = (u16, Effect)> {
        let own = &self.all[self.starts[index]..self.starts[index + 1]];
        own.iter().flat_map(|access| access.registers.clone().map(|register| (register, access.effect)))
    }
}

struct Analysis<'f, 'a> {
    function: &'f Function<'a>,
    blocks: Blocks,
    accesses: Accesses,
}

impl Pressure {
    pub(super) fn of(function: &Function) -> Self {
        let mut edges = skips(function);
        edges.extend(subroutine_edges(function));
        let accesses = Accesses::collect(function.length, |index, all| access::append(&function.body()[index], all));
        let mut analysis = Analysis { function, blocks: Blocks::of(function, &edges), accesses };
        let results = analysis.results();
        let written = analysis.settle_accesses();
        let mut pressure = Self {
            counts: vec![None; function.length],
            fullest: VectorSet::EMPTY,
            after_calls: HashMap::default(),
            results,
        };
        let mut peak = Live::default();
        for (range, mut live) in analysis.blocks.ranges.iter().zip(analysis.live_at_ends(&written)) {
            for index in range.clone().rev().filter(|&index| function.is_reached[index]) {
                if function.steps[index].is_call {
                    pressure.after_calls.insert(index, live.clone());
                }
                let mut own = Live::default();
                analysis.step_back(index, &mut live, |live| {
                    own = own.max(live.count());
                    if peak.max(own) != peak {
                        peak = peak.max(own);
                        pressure.fullest.keep_fuller(live);
                    }
                });
                pressure.counts[index] = Some(own);
            }
        }
        pressure
    }
}

impl Analysis<'_, '_> {
    fn results(&self) -> Vec<u16> {
        if self.function.steps.iter().any(|step| step.is_call) {
            return PASSED.collect();
        }
        let writes = self.accesses.all.iter().filter(|access| !matches!(access.effect, Effect::Read(_)));
        let passed = writes.flat_map(|access| access.registers.start..access.registers.end.min(PASSED.end));
        passed.collect::<BTreeSet<_>>().into_iter().collect()
    }

    /// Whether an instruction hands registers to another function: to one that it calls, or to the caller.
    fn hands_over(&self, index: usize) -> bool {
        let function = self.function;
        let step = function.steps[index];
        if step.is_call {
            return function.inner_target(index).is_none_or(|target| target == 0);
        }
        !step.goes_on
            && function.part.role != Role::Kernel
            && function.inner_target(index).is_none()
            && matches!(function.instructions[index].flow(), Flow::Jump(_) | Flow::JumpThrough(_))
    }

    fn step_on(&self, index: usize, past: &mut Past) {
        let mut written = 0;
        for (register, effect) in self.accesses.of(index) {
            let bit = if PASSED.contains(&register) { 1 << register } else { 0 };
            if matches!(effect, Effect::Read(_)) {
                past.unread &= !bit;
            } else {
                past.written.insert(register, Bits::All);
                written |= bit;
            }
        }
        past.unread |= written;
        if self.hands_over(index) {
            past.unread = 0;
            PASSED.for_each(|register| past.written.insert(register, Bits::All));
        }
    }

    /// At the start of each block. `None` if no path leads there.
    fn pasts(&self) -> Vec<Option<Past>> {
        let mut at_entry = Past { written: VectorSet::FULL, unread: 0 };
        if self.function.part.role == Role::Kernel {
            at_entry.written = VectorSet::EMPTY;
            WORK_ITEM_IDS.for_each(|register| at_entry.written.insert(register, Bits::All));
        }
        let mut pasts = vec![None; self.blocks.ranges.len()];
        let mut waiting: BTreeSet<_> =
            self.function.starts().into_iter().map(|it| self.blocks.containing(it)).collect();
        for &block in &waiting {
            pasts[block] = Some(at_entry.clone());
        }
        while let Some(block) = waiting.pop_first() {
            let Some(mut past) = pasts[block].clone() else { continue };
            self.blocks.ranges[block].clone().for_each(|index| self.step_on(index, &mut past));
            for &next in &self.blocks.graph.successors[block] {
                let is_first = pasts[next].is_none();
                let there = pasts[next].get_or_insert_with(|| past.clone());
                if there.written.add(&past.written) || past.unread & !there.unread != 0 || is_first {
                    there.unread |= past.unread;
                    waiting.insert(next);
                }
            }
        }
        pasts
    }

    /// Drops the reads of registers that hold nothing, and adds those that calls and returns imply.
    ///
    /// Returns what may have been written by the end of each block.
    fn settle_accesses(&mut self) -> Vec<VectorSet> {
        let nothing = Past { written: VectorSet::EMPTY, unread: 0 };
        let mut pasts: Vec<_> = self.pasts().into_iter().map(|past| past.unwrap_or_else(|| nothing.clone())).collect();
        let mut block = 0;
        self.accesses = Accesses::collect(self.function.length, |index, all| {
            block += usize::from(index == self.blocks.ranges[block].end);
            let past = &mut pasts[block];
            let mut add = |register: u16, effect| all.push(Access { registers: register..register + 1, effect });
            for (register, effect) in self.accesses.of(index) {
                match effect {
                    _ if past.written.contains(register) => add(register, effect),
                    Effect::Read(_) => {}
                    // There is no old value to keep.
                    Effect::Write(_) | Effect::Merge => add(register, Effect::Write(Bits::All)),
                }
            }
            if self.hands_over(index) {
                for register in PASSED {
                    if past.unread >> register & 1 == 1 {
                        add(register, Effect::Read(Bits::All));
                    }
                }
            }
            self.step_on(index, past);
        });
        pasts.into_iter().map(|past| past.written).collect()
    }

    /// From what is live after an instruction to what is live before it. `look` sees both, the first with the results.
    fn step_back(&self, index: usize, live: &mut VectorSet, mut look: impl FnMut(&VectorSet)) {
        // A result that nothing reads still needs its register.
        for (register, effect) in self.accesses.of(index) {
            if let Effect::Write(bits) = effect {
                live.insert(register, bits);
            }
        }
        look(live);
        for (register, effect) in self.accesses.of(index) {
            if let Effect::Write(bits) = effect {
                live.remove(register, bits);
            }
        }
        for (register, effect) in self.accesses.of(index) {
            if let Effect::Read(bits) = effect {
                live.insert(register, bits);
            }
        }
        look(live);
    }

    fn live_at_ends(&self, written: &[VectorSet]) -> Vec<VectorSet> {
        let mut at_ends = vec![VectorSet::EMPTY; written.len()];
        let mut waiting: BTreeSet<_> = (0..written.len()).collect();
        while let Some(block) = waiting.pop_last() {
            let mut live = at_ends[block].clone();
            self.blocks.ranges[block].clone().rev().for_each(|index| self.step_back(index, &mut live, |_| {}));
            for &before in &self.blocks.graph.predecessors[block] {
                let mut arriving = live.clone();
                arriving.intersect(&written[before]);
                if at_ends[before].add(&arriving) {
                    waiting.insert(before);
                }
            }
        }
        at_ends
    }
}

/// From each local call to its subroutine, and from each return to the instruction after any such call.
fn subroutine_edges(function: &Function) -> Vec<Edge> {
    let calls: Vec<_> = local_calls(function).collect();
    let is_return = |&index: &usize| {
        function.steps[index].target.is_none() && matches!(function.instructions[index].flow(), Flow::JumpThrough(_))
    };
    let mut edges = calls.clone();
    let mut returns = (0..function.length).filter(is_return);
    // All go by way of the first, so that the edges are a sum and no product.
    if !calls.is_empty()
        && let Some(first) = returns.next()
    {
        edges.extend(returns.map(|from| Edge { from, to: first }));
        let continuations = calls.iter().map(|call| call.from + 1).filter(|&next| next < function.length);
        edges.extend(continuations.map(|to| Edge { from: first, to }));
    }
    edges
}

/// The ways of the lanes that EXEC switches off, to where it switches them on again.
///
/// Before a long stretch, the compiler's `s_cbranch_execz` is that way. Before a short one it leaves the branch out.
fn skips(function: &Function) -> Vec<Edge> {
    let mut edges = Vec::new();
    let mut open = Vec::new();
    for (index, instruction) in function.body().iter().enumerate() {
        let step = function.steps[index];
        if !step.goes_on || step.target.is_some() && !step.is_call {
            open.clear();
            continue;
        }
        let Some(change) = LaneChange::of(instruction) else { continue };
        if change != LaneChange::Narrows {
            edges.extend(open.pop().map(|from| Edge { from, to: index }));
        }
        if change != LaneChange::Widens {
            open.push(index);
        }
    }
    edges
}

/// What an instruction does to the active lanes.
#[derive(Clone, Copy, PartialEq, Eq)]
enum LaneChange {
    Narrows,
    Widens,
    /// It switches some on and others off, as at an `else`.
    Exchanges,
}

impl LaneChange {
    fn of(instruction: &Instruction) -> Option<Self> {
        if instruction.is_any(&["v_cmpx"]) {
            return Some(Self::Narrows);
        }
        let (name, operands) = instruction.text.strip_prefix("s_")?.split_once(' ')?;
        let is_saving = name.ends_with("exec_b32") || name.ends_with("exec_b64");
        if !is_saving && !operands.starts_with("exec") {
            return None;
        }
        let is_any = |prefixes: &[&str]| prefixes.iter().any(|prefix| name.starts_with(prefix));
        Some(if is_any(&["or_"]) || operands.ends_with(" -1") {
            Self::Widens
        } else if is_any(&["mov_", "andn2_saveexec", "and_not1_saveexec"]) {
            Self::Exchanges
        } else {
            Self::Narrows
        })
    }
}

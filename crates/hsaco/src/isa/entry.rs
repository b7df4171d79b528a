//! What a kernel does with the registers that it has at entry, and with what it loads through them.
//!
//! Nothing here knows the descriptor, since kernels can share their code. `abi.rs` compares the two.

use std::collections::BTreeSet;
use std::ops::Range;

use foldhash::{HashMap, HashSet};

use super::arguments::{constant, offset_of, size_loaded};
use super::function::{Function, PRELOAD_PROLOGUE};
use super::instruction::Instruction;
use super::liveness::Liveness;
use super::operation::{Kind, Operation, Slot, operations, slots};
use super::summary::Witness;

/// The scalar registers, and the three VGPRs that can hold a work-item's position.
const TRACKED: u16 = Slot::V0 + 3;

/// What a register holds on every path.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Value {
    /// What this slot held at entry.
    Entry(u16),
    /// That plus a constant, as the low or the high half of an address.
    Displaced(Source),
    Loaded(Source),
    Other,
}

/// A place in memory, counted from the address that a pair of SGPRs held at entry.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Source {
    pub(super) base: u16,
    pub(super) offset: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Fact {
    /// The value that a slot had at entry is used, from this bit on.
    Read { slot: u16, bit: u32 },
    /// It is a part of an address.
    Address { slot: u16 },
    /// The pair from this slot on is the address of a scalar load.
    Base { slot: u16 },
    /// The word from there is loaded and used.
    Word(Source),
    /// The two words from there are used as an address.
    Pointer(Source),
}

#[derive(Clone, Debug)]
pub(super) struct Use {
    pub(super) fact: Fact,
    pub(super) witness: Witness,
    /// Whether every wave comes to it, unless it ends early.
    pub(super) is_on_main_path: bool,
}

/// What is wrong or missing if a wave starts [`PRELOAD_PROLOGUE`] bytes into the code.
#[derive(Clone, Debug, Default)]
pub(super) enum SecondEntry {
    #[default]
    PastTheEnd,
    Inside(Witness),
    /// The instruction there, and the registers that the skipped code writes for the rest.
    At(Witness, Vec<Slot>),
}

#[derive(Clone, Debug, Default)]
pub(super) struct EntryUses {
    /// The first of each, in the order of the code.
    pub(super) uses: Vec<Use>,
    pub(super) second_entry: SecondEntry,
}

impl EntryUses {
    pub(super) fn of(function: &Function, witness: impl Fn(usize) -> Witness) -> Self {
        let flow = Flow::new(function, AtCalls::Forget);
        let liveness = Liveness::of(function, &flow.operations, &flow.starts);
        Self { uses: flow.uses(&liveness, &witness), second_entry: flow.second_entry(&liveness, &witness) }
    }
}

/// A load through a pair of SGPRs that the kernel got at entry.
pub(super) struct Load {
    /// The instruction's position.
    pub(super) index: usize,
    /// The first of the pair.
    pub(super) base: u16,
    /// Counted from that address. `None` if that is only known at run time.
    pub(super) bytes: Option<Range<u64>>,
}

pub(super) fn loads(function: &Function) -> Vec<Load> {
    let flow = Flow::new(function, AtCalls::Keep);
    let mut loads = Vec::new();
    for (start, mut values) in flow.values_at_starts() {
        for index in flow.block(start) {
            let instruction = &function.instructions[index];
            if let Some(Source { base, offset }) = values.address(instruction) {
                let first = offset_of(instruction, &function.instructions[start..index])
                    .and_then(|more| u64::from(offset).checked_add_signed(more));
                let bytes = first.zip(size_loaded(instruction)).map(|(first, size)| first..first + size);
                loads.push(Load { index, base, bytes });
            }
            flow.step(index, &mut values);
        }
    }
    loads
}

#[derive(Clone, PartialEq)]
struct Values([Value; TRACKED as usize]);

impl Values {
    fn get(&self, slot: u16) -> Value {
        self.0.get(usize::from(slot)).copied().unwrap_or(Value::Other)
    }

    fn set(&mut self, slot: u16, value: Value) {
        if let Some(place) = self.0.get_mut(usize::from(slot)) {
            *place = value;
        }
    }

    /// Keeps what both agree on, and says whether that is less than before.
    fn meet(&mut self, other: &Self) -> bool {
        let mut has_changed = false;
        for (own, other) in self.0.iter_mut().zip(&other.0) {
            if own != other && *own != Value::Other {
                *own = Value::Other;
                has_changed = true;
            }
        }
        has_changed
    }

    /// The slot whose value at entry this one holds, and what has been added to it.
    fn origin(&self, slot: u16) -> Option<Source> {
        match self.get(slot) {
            Value::Entry(base) => Some(Source { base, offset: 0 }),
            Value::Displaced(source) => Some(source),
            Value::Loaded(_) | Value::Other => None,
        }
    }

    /// For a scalar or global load: the address in its SGPRs.
    fn address(&self, instruction: &Instruction) -> Option<Source> {
        let is_global = instruction.is_any(&["global_load_"]) && !instruction.accesses_lds();
        if !is_global && !instruction.is_any(&["s_load_"]) {
            return None;
        }
        let pair = slots(instruction.operands().nth(1 + usize::from(is_global))?)?;
        let low = self.origin(pair.start)?;
        (self.origin(pair.start + 1)?.base == low.base + 1).then_some(low)
    }

    /// For the addition of a constant to an address or to a half of one: each register, and its new value.
    fn displaced(&self, instruction: &Instruction) -> Option<Vec<(u16, Source)>> {
        if !instruction.is_any(&["s_add_u32", "s_addc_u32", "s_add_co_u32", "s_add_co_ci_u32", "s_add_nc_u64"]) {
            return None;
        }
        let mut operands = instruction.operands();
        let results = slots(operands.next()?)?;
        let sources = slots(operands.next()?)?;
        let addend = u32::try_from(constant(operands.next()?)?).ok()?;
        let sum = |((result, source), addend): ((u16, u16), u32)| {
            let Source { base, offset } = self.origin(source)?;
            Some((result, Source { base, offset: offset.checked_add(addend)? }))
        };
        results.zip(sources).zip([addend, 0]).map(sum).collect()
    }

    /// For a scalar load: the pair that held its address at entry.
    fn base(&self, instruction: &Instruction) -> Option<u16> {
        if !instruction.text.starts_with("s_load_") {
            return None;
        }
        let pair = slots(instruction.operands().nth(1)?)?;
        let Value::Entry(base) = self.get(pair.start) else { return None };
        (self.get(pair.start + 1) == Value::Entry(base + 1)).then_some(base)
    }

    /// For a scalar load at a constant offset from such a pair: each register, and where its word comes from.
    fn loaded(&self, instruction: &Instruction) -> Option<impl Iterator<Item = (u16, Source)> + use<>> {
        let base = self.base(instruction)?;
        let offset = match instruction.operands().nth(2)?.split(' ').collect::<Vec<_>>()[..] {
            ["null"] => 0,
            [constant, ..] => u32::from_str_radix(constant.strip_prefix("0x")?, 16).ok().filter(|&it| it < 1 << 24)?,
            [] => return None,
        };
        let results = slots(instruction.operands().next()?)?;
        Some(results.zip(0..).map(move |(slot, word)| (slot, Source { base, offset: offset + word * 4 })))
    }
}

struct Flow<'f, 'a> {
    function: &'f Function<'a>,
    operations: Vec<Vec<Operation>>,
    /// Whether a block starts at each instruction.
    starts: Vec<bool>,
    at_calls: AtCalls,
}

/// What becomes of the known values at a call.
#[derive(Clone, Copy, PartialEq, Eq)]
enum AtCalls {
    Forget,
    /// Code that reads a register after a call expects it to be as it was.
    Keep,
}

impl<'f, 'a> Flow<'f, 'a> {
    fn new(function: &'f Function<'a>, at_calls: AtCalls) -> Self {
        let entry = function.part.piece.address;
        let mut starts = vec![false; function.length];
        let targets = function.steps.iter().filter_map(|step| step.target);
        for address in targets.chain([entry, entry + PRELOAD_PROLOGUE]) {
            if let Some(start) = function.position(address).and_then(|index| starts.get_mut(index)) {
                *start = true;
            }
        }
        Self { function, operations: function.body().iter().map(operations).collect(), starts, at_calls }
    }

    fn step(&self, index: usize, values: &mut Values) {
        let instruction = &self.function.instructions[index];
        if self.function.steps[index].is_call && self.at_calls == AtCalls::Forget || instruction.indexes_registers() {
            values.0.fill(Value::Other);
            return;
        }
        let loaded = values.loaded(instruction);
        let displaced = values.displaced(instruction);
        for operation in &self.operations[index] {
            let value = if operation.kind == Kind::Copy { values.get(operation.reads[0].start) } else { Value::Other };
            operation.writes.iter().cloned().flatten().for_each(|slot| values.set(slot, value));
        }
        for (slot, source) in loaded.into_iter().flatten() {
            values.set(slot, Value::Loaded(source));
        }
        for (slot, source) in displaced.into_iter().flatten() {
            values.set(slot, Value::Displaced(source));
        }
    }

    /// The instructions from the start of a block up to the next, or to where control leaves.
    fn block(&self, start: usize) -> Range<usize> {
        let is_last =
            |&index: &usize| !self.function.steps[index].goes_on || self.starts.get(index + 1) != Some(&false);
        start..(start..self.function.length).find(is_last).map_or(start, |last| last + 1)
    }

    /// The values at the start of each block that can be reached.
    fn values_at_starts(&self) -> HashMap<usize, Values> {
        let mut known = HashMap::default();
        let mut waiting = BTreeSet::new();
        if self.function.length > 0 {
            known.insert(0, Values(std::array::from_fn(|slot| Value::Entry(slot as u16))));
            waiting.insert(0);
        }
        while let Some(start) = waiting.pop_first() {
            let mut values = known[&start].clone();
            for index in self.block(start) {
                self.step(index, &mut values);
                for next in self.function.successors(index).filter(|&next| self.starts[next]) {
                    let has_changed = match known.get_mut(&next) {
                        Some(there) => there.meet(&values),
                        None => known.insert(next, values.clone()).is_none(),
                    };
                    if has_changed {
                        waiting.insert(next);
                    }
                }
            }
        }
        known
    }

    fn uses(&self, liveness: &Liveness, witness: impl Fn(usize) -> Witness) -> Vec<Use> {
        let mut known = self.values_at_starts();
        let main_path = self.function.main_path();
        let mut seen = HashSet::default();
        let mut uses = Vec::new();
        for start in (0..self.function.length).filter(|&index| self.starts[index]) {
            let Some(mut values) = known.remove(&start) else { continue };
            for index in self.block(start) {
                let is_on_main_path = main_path[index];
                for fact in self.facts(liveness, index, &values) {
                    if seen.insert((fact, is_on_main_path)) {
                        uses.push(Use { fact, witness: witness(index), is_on_main_path });
                    }
                }
                self.step(index, &mut values);
            }
        }
        uses
    }

    fn facts(&self, liveness: &Liveness, index: usize, values: &Values) -> Vec<Fact> {
        let instruction = &self.function.instructions[index];
        let mut facts = Vec::from_iter(values.base(instruction).map(|slot| Fact::Base { slot }));
        for (slot, source) in values.loaded(instruction).into_iter().flatten() {
            if liveness.is_used_after(index, slot) {
                facts.push(Fact::Word(source));
            }
        }
        let entry = |slot| if let Value::Entry(origin) = values.get(slot) { Some(origin) } else { None };
        for (number, operation) in self.operations[index].iter().enumerate() {
            if operation.kind == Kind::Copy || !liveness.is_needed(index, number) {
                continue;
            }
            for operand in &operation.reads {
                if operand.len() == 1 {
                    facts.extend(entry(operand.start).map(|slot| Fact::Read { slot, bit: lowest_bit(instruction) }));
                } else if operand.start < Slot::V0 && instruction.accesses_memory() {
                    facts.extend(operand.clone().filter_map(entry).map(|slot| Fact::Address { slot }));
                    if let Value::Loaded(low) = values.get(operand.start)
                        && values.get(operand.start + 1) == Value::Loaded(Source { offset: low.offset + 4, ..low })
                    {
                        facts.push(Fact::Pointer(low));
                    }
                } else if operand.clone().all(|slot| entry(slot).is_some()) {
                    facts.extend(entry(operand.start).map(|slot| Fact::Read { slot, bit: 0 }));
                }
            }
        }
        facts
    }

    fn second_entry(&self, liveness: &Liveness, witness: impl Fn(usize) -> Witness) -> SecondEntry {
        let address = self.function.part.piece.address + PRELOAD_PROLOGUE;
        let body = self.function.body();
        let index = body.partition_point(|instruction| instruction.end() <= address);
        let Some(instruction) = body.get(index) else { return SecondEntry::PastTheEnd };
        if instruction.address != address {
            return SecondEntry::Inside(witness(index));
        }
        let mut missed = BTreeSet::new();
        // A prologue that never comes here has a way of its own into the kernel.
        if let Some(live) = liveness.before.get(&index).filter(|_| self.function.is_reached[index]) {
            let skipped = (0..index).filter(|&it| self.function.is_reached[it]).flat_map(|it| &self.operations[it]);
            missed.extend(skipped.flat_map(|it| it.writes.iter().cloned().flatten()).filter(|&it| live.contains(it)));
        }
        SecondEntry::At(witness(index), missed.into_iter().map(Slot).collect())
    }
}

/// The lowest bit that an instruction takes from its register, if it unpacks a field.
fn lowest_bit(instruction: &Instruction) -> u32 {
    let position = match instruction.name() {
        "v_bfe_u32" | "s_lshr_b32" => instruction.operands().nth(2),
        "v_lshrrev_b32_e32" | "v_lshrrev_b32_e64" => instruction.operands().nth(1),
        _ => None,
    };
    position.and_then(|it| it.parse().ok()).unwrap_or(0)
}

//! The instructions of one function, and the ways that control can take through them.

use std::collections::BTreeSet;

use foldhash::{HashMap, HashSet};

use super::image::{Image, Part, Role};
use super::instruction::{Bank, Flow, Instruction, Registers};
use super::reference::{self, Reference};

/// Firmware that preloads arguments starts a kernel so many bytes after its entry.
pub(super) const PRELOAD_PROLOGUE: u64 = 256;
/// Where the calling convention keeps the address to return to.
const RETURN_ADDRESS: Registers = Registers { bank: Bank::Scalar, first: 30, last: 31 };

/// Where control goes after an instruction, once addresses in registers have been traced.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Step {
    pub(super) goes_on: bool,
    /// Where it branches or calls to.
    pub(super) target: Option<u64>,
    pub(super) is_call: bool,
    /// Whether it goes somewhere that we cannot tell.
    pub(super) is_lost: bool,
}

pub(super) struct Function<'a> {
    pub(super) part: Part<'a>,
    pub(super) instructions: Vec<Instruction<'a>>,
    /// How many of them come before the padding.
    pub(super) length: usize,
    pub(super) references: Vec<Reference>,
    /// One for each instruction.
    pub(super) steps: Vec<Step>,
    /// For each instruction, whether some path from the start leads to it.
    pub(super) is_reached: Vec<bool>,
    /// The instructions at which we lose track of the high bits of VGPR numbers.
    pub(super) unknown_vgprs: BTreeSet<usize>,
}

impl<'a> Function<'a> {
    pub(super) fn new(image: &Image, part: Part<'a>, instructions: Vec<Instruction<'a>>) -> Self {
        let getpcs = (0..instructions.len()).filter(|&index| reference::reads_pc(&instructions[index]));
        let references = getpcs.filter_map(|getpc| reference::follow(image, &instructions, getpc)).collect();
        let has_padding = !part.is_closed || part.role == Role::Gap;
        let length = instructions.iter().rposition(|it| !has_padding || !it.is_filler()).map_or(0, |last| last + 1);
        let mut function = Self {
            part,
            instructions,
            length,
            references,
            steps: Vec::new(),
            is_reached: Vec::new(),
            unknown_vgprs: BTreeSet::new(),
        };
        function.steps = function.trace(image);
        function.is_reached = function.reached_from(function.starts());
        function
    }

    pub(super) fn body(&self) -> &[Instruction<'a>] {
        &self.instructions[..self.length]
    }

    /// The position of the instruction that starts at an address.
    pub(super) fn position(&self, address: u64) -> Option<usize> {
        self.instructions.binary_search_by_key(&address, |instruction| instruction.address).ok()
    }

    /// The instruction of this function that one branches or calls to.
    pub(super) fn inner_target(&self, index: usize) -> Option<usize> {
        self.position(self.steps[index].target?).filter(|&position| position < self.length)
    }

    /// The instructions of this function that can run next.
    pub(super) fn successors(&self, index: usize) -> impl Iterator<Item = usize> {
        let next = (self.steps[index].goes_on && index + 1 < self.length).then_some(index + 1);
        next.into_iter().chain(self.inner_target(index))
    }

    /// The instructions that every run starts with.
    pub(super) fn opening(&self) -> HashSet<usize> {
        let (mut opening, mut index) = (HashSet::default(), 0);
        while index < self.length && opening.insert(index) {
            index = match self.instructions[index].flow() {
                Flow::Next => index + 1,
                Flow::Jump(target) => self.position(target).unwrap_or(self.length),
                _ => break,
            };
        }
        opening
    }

    /// For each instruction, whether no branch passes over it, except to end the wave.
    pub(super) fn main_path(&self) -> Vec<bool> {
        const MOST_STEPS_TO_END: usize = 4;
        let tidies_up = |it: &&Instruction| {
            matches!(it.name(), "s_nop" | "s_sendmsg" | "s_waitcnt")
                || it.text.starts_with("s_or_b") && it.mask_width().is_some()
        };
        let ends_at = |index: usize| {
            let mut rest = self.body().iter().skip(index).take(MOST_STEPS_TO_END);
            rest.find(|it| !tidies_up(it)).is_some_and(|it| it.flow() == Flow::End)
        };
        let mut is_on_path = vec![false; self.length];
        let mut joins_at = 0;
        for index in (0..self.length).filter(|&index| self.is_reached[index]) {
            is_on_path[index] = index >= joins_at;
            let step = self.steps[index];
            let follows_branch = index > 0 && matches!(self.instructions[index - 1].flow(), Flow::Branch(_));
            match step.target.filter(|_| !step.is_call).map(|target| self.position(target)) {
                Some(Some(target)) if !ends_at(target) => joins_at = joins_at.max(target),
                Some(Some(_)) if step.goes_on => {}
                None if step.goes_on || follows_branch && !step.is_lost => {}
                _ => break,
            }
        }
        is_on_path
    }

    /// The instruction after which control can run past the end.
    pub(super) fn overrun(&self) -> Option<&Instruction<'a>> {
        let end = self.body().last()?.end();
        let beyond = end..self.part.end() + u64::from(!self.part.is_closed);
        let runs_out = |&index: &usize| match (self.instructions[index].flow(), self.steps[index]) {
            (Flow::Branch(target) | Flow::Jump(target), _) if beyond.contains(&target) => true,
            // A compiler puts nothing after a trap, or after a call that does not return.
            (flow, step) => index + 1 == self.length && step.goes_on && !step.is_call && flow != Flow::Trap,
        };
        (0..self.length).filter(|&index| self.is_reached[index]).find(runs_out).map(|index| &self.instructions[index])
    }

    /// The starts of the other parts of the object whose code this function can run.
    pub(super) fn links(&self, image: &Image) -> BTreeSet<u64> {
        // Past a jump that we cannot follow, anything may run.
        let is_lost = self.steps.iter().zip(&self.is_reached).any(|(step, &is_reached)| step.is_lost && is_reached);
        let may_run = |index: usize| is_lost || self.is_reached[index];
        // A compiler lets a branch that is never taken lead to the function's end, where the next one may start.
        let is_dead = |index: usize| self.instructions[index].flow() == Flow::Branch(self.part.end());
        let running = (0..self.length).filter(|&index| may_run(index) && self.steps[index].target.is_some());
        let targets = running.filter(|&index| !is_dead(index)).filter_map(|index| self.steps[index].target);
        // Whoever takes the address of a function may call it.
        let taken = self.references.iter().filter(|it| may_run(it.getpc)).filter_map(|it| pointee(image, it));
        let taken = taken.filter_map(|address| image.part_at(address)).filter(|part| part.role == Role::Function);
        let parts = targets.filter_map(|address| image.part_at(address)).chain(taken);
        let is_next_kernel = |part: &Part| part.role == Role::Kernel && part.piece.address == self.part.end();
        let parts = parts.chain(self.overrun().and(self.continuation(image)));
        let parts = parts.filter(|part| part.role != Role::Data && !is_next_kernel(part));
        parts.map(|part| part.piece.address).filter(|&address| address != self.part.piece.address).collect()
    }

    /// The part that follows, if it can be the rest of this function. Hand-written symbols are often careless.
    pub(super) fn continuation<'i>(&self, image: &'i Image) -> Option<&'i Part<'i>> {
        let next = image.parts.get(&self.part.end())?;
        let is_open = !self.part.is_closed && self.part.role != Role::Gap;
        (next.role == Role::Gap || next.role == Role::Function && is_open).then_some(next)
    }

    fn trace(&self, image: &Image) -> Vec<Step> {
        let flows: Vec<_> = self.instructions.iter().map(Instruction::flow).collect();
        let goes_through = flows.iter().any(|flow| matches!(flow, Flow::JumpThrough(_) | Flow::CallThrough(_)));
        let addresses = if goes_through { self.addresses_in_registers(image, &flows) } else { HashMap::default() };
        let is_call = |index: &usize| matches!(flows[*index], Flow::Call(_) | Flow::CallThrough(_));
        let mut returns: Vec<_> = (0..flows.len())
            .filter(is_call)
            .filter_map(|index| self.instructions[index].operand_registers(0))
            .collect();
        returns.extend((self.part.role != Role::Kernel).then_some(RETURN_ADDRESS));
        returns.sort_by_key(|pair| pair.first);
        returns.dedup();
        let step = |(index, flow): (usize, &Flow)| {
            let (stop, traced) = (Step::default(), addresses.get(&index).copied());
            match *flow {
                Flow::Next | Flow::Trap => Step { goes_on: true, ..stop },
                Flow::Branch(target) => Step { goes_on: true, target: Some(target), ..stop },
                Flow::Jump(target) => Step { target: Some(target), ..stop },
                Flow::Call(target) => Step { goes_on: true, target: Some(target), is_call: true, ..stop },
                Flow::JumpThrough(pair) => {
                    let is_return = pair.is_some_and(|pair| returns.contains(&pair));
                    Step { target: traced, is_lost: traced.is_none() && !is_return, ..stop }
                }
                Flow::CallThrough(_) => {
                    Step { goes_on: true, target: traced, is_call: true, is_lost: traced.is_none() }
                }
                Flow::End => stop,
                Flow::Unknown => Step { is_lost: true, ..stop },
            }
        };
        flows.iter().enumerate().map(step).collect()
    }

    /// For each jump or call through registers, the address that they hold, where that is certain.
    fn addresses_in_registers(&self, image: &Image, flows: &[Flow]) -> HashMap<usize, u64> {
        let results: HashMap<_, _> = self.references.iter().map(|it| (it.last(), it)).collect();
        // Before each instruction: the first register of each pair that holds a known address on every path.
        let mut known: Vec<Option<Vec<(u16, u64)>>> = vec![None; flows.len()];
        let (mut waiting, mut found) = (BTreeSet::from([0]), HashMap::default());
        known[0] = Some(Vec::new());
        while let Some(index) = waiting.pop_first() {
            let (instruction, mut pairs) = (&self.instructions[index], known[index].clone().unwrap_or_default());
            let held = |pair: Option<Registers>| {
                let pair = pair.filter(|pair| pair.bank == Bank::Scalar)?;
                pairs.iter().find(|it| it.0 == pair.first).map(|it| it.1)
            };
            let target = match flows[index] {
                Flow::Branch(target) | Flow::Jump(target) | Flow::Call(target) => Some(target),
                Flow::JumpThrough(pair) | Flow::CallThrough(pair) => {
                    found.remove(&index);
                    held(pair).inspect(|&address| _ = found.insert(index, address))
                }
                _ => None,
            };
            let result = match (results.get(&index), instruction.name()) {
                (Some(it), _) => self.instructions[it.low].operand_registers(0).zip(pointee(image, it)),
                // `pointee` has looked through the slot that this loads from.
                (_, "s_mov_b64" | "s_load_dwordx2" | "s_load_b64") => {
                    instruction.operand_registers(0).zip(held(instruction.operand_registers(1)))
                }
                _ => None,
            };
            if !pairs.is_empty() {
                let (writes, _) = instruction.writes_and_reads();
                let pair = |first| Registers { bank: Bank::Scalar, first, last: first + 1 };
                pairs.retain(|it| !writes.iter().any(|written| written.overlaps(pair(it.0))));
            }
            let is_code =
                |(_, address): &(Registers, u64)| image.part_at(*address).is_some_and(|it| it.role != Role::Data);
            pairs.extend(result.filter(is_code).map(|(pair, address)| (pair.first, address)));
            let goes_on = !matches!(flows[index], Flow::Jump(_) | Flow::JumpThrough(_) | Flow::End | Flow::Unknown);
            let next = (goes_on && index + 1 < flows.len()).then_some(index + 1);
            for successor in next.into_iter().chain(target.and_then(|target| self.position(target))) {
                let count = known[successor].as_ref().map(Vec::len);
                let common = known[successor].get_or_insert_with(|| pairs.clone());
                common.retain(|pair| pairs.contains(pair));
                if count != Some(common.len()) {
                    waiting.insert(successor);
                }
            }
        }
        found
    }

    /// The instructions that a run can start with.
    pub(super) fn starts(&self) -> Vec<usize> {
        let mut starts = Vec::from_iter((self.length > 0).then_some(0));
        // The first compilers to preload arguments put a trap at the entry, for firmware that does not.
        if self.part.role == Role::Kernel && self.instructions.first().is_some_and(|it| it.flow() == Flow::Trap) {
            starts.extend(self.position(self.part.piece.address + PRELOAD_PROLOGUE).filter(|&it| it < self.length));
        }
        starts
    }

    /// For each instruction, whether some path leads to it from one of these.
    pub(super) fn reached_from(&self, mut waiting: Vec<usize>) -> Vec<bool> {
        let mut is_reached = vec![false; self.instructions.len()];
        while let Some(index) = waiting.pop() {
            if !std::mem::replace(&mut is_reached[index], true) {
                waiting.extend(self.successors(index));
            }
        }
        is_reached
    }
}

/// What a reference leads to. If that is a slot which the loader fills with an address, then this address.
fn pointee(image: &Image, reference: &Reference) -> Option<u64> {
    let target = reference.target?;
    let is_table = || image.elf.section_by_name(".got").is_some_and(|got| target.wrapping_sub(got.address) < got.size);
    match image.relocations.get(&target) {
        Some(slot) if !reference.is_through_slot && is_table() => slot.target,
        _ => Some(target),
    }
}

//! The rules that hold the instructions against what a wave is given: its registers, its arguments and its lanes.

use hsaco_descriptor::{Descriptor, EntryRegister, EntryValue, RegisterFile};
use hsaco_target::Processor;

use super::Usage;
use super::check::add;
use super::entry::{Fact, SecondEntry, Source, Use};
use super::function::PRELOAD_PROLOGUE;
use super::operation::Slot;
use crate::Kernel;
use crate::object::edit::RegisterUse;
use crate::object::findings::Findings;
use crate::object::rules;
use crate::support::message::list;

/// A kernel can get so many SGPRs at entry after its user SGPRs.
const MOST_SYSTEM_SGPRS: u32 = 5;
/// Where a dispatch packet has addresses: of the descriptor, the arguments and the completion signal.
const ADDRESSES_IN_A_PACKET: [u32; 3] = [32, 40, 56];

/// What is wrong, and whether it surely is.
struct Problem {
    message: String,
    is_sure: bool,
}

struct Start<'a> {
    kernel: &'a Kernel<'a>,
    descriptor: &'a Descriptor,
    processor: &'a Processor,
    usage: &'a Usage,
    given: Vec<EntryRegister>,
}

pub(super) fn check(kernel: &Kernel, descriptor: &Descriptor, usage: &Usage, findings: &mut Findings) {
    let Some(processor) = kernel.processor else { return };
    let start = Start { kernel, descriptor, processor, usage, given: descriptor.entry_registers([]) };
    let uses = &usage.entry.uses;
    let problems = [
        (&rules::CODE_ENTRY_REGISTER, worst(uses.iter().filter_map(|it| start.entry_register(it)))),
        (&rules::CODE_ARGUMENT, start.arguments()),
        (&rules::CODE_PRELOAD, start.preloading()),
    ];
    for (rule, problem) in problems {
        if let Some(Problem { message, is_sure }) = problem {
            add(findings, is_sure, rule, kernel, message);
        }
    }
    if let Some(Problem { message, is_sure }) = start.wave_size() {
        add(findings, is_sure, &rules::CODE_WAVE_SIZE, kernel, message);
        findings.repaired_by(super::repair::wave_size(usage));
    }
}

/// The first that is sure, or else the first.
fn worst(problems: impl Iterator<Item = Problem>) -> Option<Problem> {
    problems.min_by_key(|problem| !problem.is_sure)
}

impl Start<'_> {
    /// The values that a slot holds at entry. Ids can share one.
    fn given_in(&self, slot: u16) -> impl Iterator<Item = &EntryRegister> {
        self.given.iter().filter(move |it| {
            let start = match it.register.file {
                RegisterFile::Scalar => 0,
                RegisterFile::TrapTemporary => u32::from(Slot::TTMP0),
                _ => u32::from(Slot::V0),
            };
            (start + it.register.first..=start + it.register.last).contains(&slot.into())
        })
    }

    /// The value that starts in a slot.
    fn value_at(&self, slot: u16) -> Option<EntryValue> {
        self.given_in(slot).find(|it| it.register.first == u32::from(slot))?.value
    }

    /// Whether some descriptor would put a value there.
    fn could_be_given(&self, slot: u16) -> bool {
        match slot {
            ..Slot::TTMP0 => u32::from(slot) < self.processor.max_user_sgprs() + MOST_SYSTEM_SGPRS,
            Slot::TTMP0..Slot::V0 => {
                self.processor.facts().workgroup_ids_in_ttmps && matches!(slot - Slot::TTMP0, 7 | 9)
            }
            Slot::V0.. => true,
        }
    }

    /// Whether an instruction that unpacks from this bit on finds an id that the kernel has not asked for.
    fn lacks_packed_id(&self, slot: u16, bit: u32) -> bool {
        let starts_id = match slot {
            Slot::V0 => self.processor.has_packed_workitem_ids() && matches!(bit, 10 | 20),
            _ => slot == Slot::TTMP0 + 7 && bit == 16,
        };
        starts_id && !self.given_in(slot).any(|it| it.bits.as_ref().is_some_and(|bits| bits.start >= bit))
    }

    fn entry_register(&self, used: &Use) -> Option<Problem> {
        let is_unset = |slot| self.given_in(slot).next().is_none();
        let (what, is_sure) = match used.fact {
            Fact::Address { slot } if is_unset(slot) => {
                (format!("takes an address from {}, which nothing has set", Slot(slot)), used.witness.is_certain)
            }
            // Beside the main path, compilers do compute with values that do not matter.
            Fact::Read { slot, bit } if used.is_on_main_path && self.could_be_given(slot) => {
                if is_unset(slot) {
                    (format!("reads {}, which nothing has set", Slot(slot)), false)
                } else if self.lacks_packed_id(slot, bit) {
                    (format!("reads an id from bit {bit} of {}, which is not enabled", Slot(slot)), false)
                } else {
                    return None;
                }
            }
            Fact::Base { slot } if !is_unset(slot + 1) => {
                let value = self.given_in(slot).next()?.value?;
                if matches!(value, EntryValue::DispatchPtr | EntryValue::QueuePtr | EntryValue::KernargSegmentPtr) {
                    return None;
                }
                (format!("takes {} for a pointer", value.name()), used.witness.is_certain)
            }
            Fact::Pointer(Source { base, offset }) => {
                let is_sure = match self.value_at(base)? {
                    EntryValue::DispatchPtr if !ADDRESSES_IN_A_PACKET.contains(&offset) => used.is_on_main_path,
                    EntryValue::DispatchPtr | EntryValue::QueuePtr if self.is_meant_as_argument(offset) => false,
                    _ => return None,
                };
                let name = self.value_at(base)?.name();
                (format!("takes an address from byte {offset} behind {name}, and not from the arguments"), is_sure)
            }
            Fact::Address { .. } | Fact::Read { .. } | Fact::Base { .. } | Fact::Word(_) => return None,
        };
        let enabled = list(self.given.iter().map(|it| format!("{} in {}", it.name, it.register)));
        Some(Problem { message: format!("{} {what}. The kernel asks for {enabled}", used.witness), is_sure })
    }

    fn is_argument_block(&self, base: u16) -> bool {
        self.value_at(base) == Some(EntryValue::KernargSegmentPtr)
    }

    /// Whether a buffer is passed at this offset, and the kernel never looks at its arguments.
    fn is_meant_as_argument(&self, offset: u32) -> bool {
        let loads_arguments = |it: &Use| matches!(it.fact, Fact::Base { slot } if self.is_argument_block(slot));
        let is_there = |it: hsaco_note::Argument| {
            it.offset() == Some(offset.into()) && it.value_kind().as_deref() == Some("global_buffer")
        };
        !self.usage.entry.uses.iter().any(loads_arguments) && self.kernel.args().any(is_there)
    }

    fn arguments(&self) -> Option<Problem> {
        let size = self.kernel.kernarg_segment_size()?.max(self.descriptor.kernarg_size());
        let place = |it: hsaco_note::Argument| Some(it.offset()?..it.offset()?.saturating_add(it.size()?));
        let places: Vec<_> = self.kernel.args().map(place).collect::<Option<_>>().unwrap_or_default();
        let problem = |used: &Use| {
            let witness = &used.witness;
            match used.fact {
                Fact::Word(Source { base, offset }) if self.is_argument_block(base) && u64::from(offset) >= size => {
                    let message = format!("{witness} loads byte {offset} of the arguments, which have only {size}");
                    Some(Problem { message, is_sure: used.is_on_main_path })
                }
                Fact::Pointer(Source { base, offset }) if self.is_argument_block(base) => {
                    let low = u64::from(offset);
                    // An address may come as two words, but not as the half of a longer argument.
                    let is_cut = |it: &&std::ops::Range<u64>| {
                        it.contains(&low) != it.contains(&(low + 4)) && it.end - it.start == 8
                    };
                    let cut = places.iter().find(is_cut)?;
                    let message = format!(
                        "{witness} takes an address from byte {offset} of the arguments, which has only half of the \
                         argument at byte {}",
                        cut.start
                    );
                    Some(Problem { message, is_sure: false })
                }
                _ => None,
            }
        };
        worst(self.usage.entry.uses.iter().filter_map(problem))
    }

    fn preloading(&self) -> Option<Problem> {
        // From gfx1250 on, all firmware preloads, and starts a kernel at its entry.
        if self.descriptor.kernarg_preload().is_empty() || !self.processor.facts().unified_vgpr_file {
            return None;
        }
        let is_preloaded = |slot: &&Slot| self.given_in(slot.0).any(|it| it.value.is_none());
        let place = match &self.usage.entry.second_entry {
            // The code may go on under another symbol.
            SecondEntry::PastTheEnd if self.usage.totals.instructions * 4 > PRELOAD_PROLOGUE => return None,
            SecondEntry::PastTheEnd => "past its end".into(),
            SecondEntry::Inside(witness) => format!("in the middle of {witness}"),
            SecondEntry::At(witness, missed) => {
                format!("at {witness}, and skips the code that sets {}", missed.iter().find(|it| !is_preloaded(it))?)
            }
        };
        let message = format!("firmware that preloads arguments starts it {PRELOAD_PROLOGUE} bytes in, {place}");
        Some(Problem { message, is_sure: true })
    }

    fn wave_size(&self) -> Option<Problem> {
        let started = self.descriptor.wavefront_size();
        let lanes = self.usage.lanes().filter(|&lanes| lanes != started && self.processor.supports_wave32())?;
        let totals = &self.usage.totals;
        let witness = totals.masks_of_32.first.as_ref().or(totals.masks_of_64.first.as_ref())?;
        let message = format!("{witness} is code for {lanes} lanes, and the descriptor starts waves of {started}");
        // A mask that is too wide still covers every lane, and a small workgroup has no lanes beyond 32.
        let is_sure = lanes == 32 && self.kernel.max_flat_workgroup_size().is_none_or(|size| size > 32);
        Some(Problem { message, is_sure })
    }
}

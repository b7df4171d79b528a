//! The target of a pipeline. LLVM and AMD's own shader compiler spell it differently, under the same ABI version.

use std::ops::Range;

use hsaco_elf::Editor;
use hsaco_note::NoteKind;
use hsaco_note::v2::Isa;
use hsaco_target::{Feature, TargetId};

use crate::object::format::amdgpu::{Amdgpu, OTHER_SYSTEMS_VERSION};
use crate::object::notes::NoteChanges;
use crate::support::error::Result;

const PROCESSOR: u32 = 0xff;
/// LLVM gives each feature one bit of e_flags. PAL gives it two, as this code object version does.
const TWO_BIT_VERSION: u8 = 4;
const TWO_BIT_XNACK: u32 = 0x300;
const TWO_BIT_SRAMECC: u32 = 0xc00;
/// Where an ISA note holds major, minor and stepping. Relabelling refuses a note that is shorter.
const ISA_VERSION: Range<usize> = 4..16;

pub(super) fn read(file: &Amdgpu) -> TargetId {
    let flags = file.elf.header().flags;
    // The first pipelines name their processor only in a note.
    match file.notes.data(NoteKind::IsaVersion).and_then(Isa::parse).filter(|_| flags & PROCESSOR == 0) {
        Some(isa) => TargetId::from_isa_version((isa.major, isa.minor, isa.stepping)),
        None if has_two_bit_features(flags) => without_foreign_features(TargetId::from_e_flags(flags, TWO_BIT_VERSION)),
        None => TargetId::from_e_flags(flags, OTHER_SYSTEMS_VERSION),
    }
}

/// Changes every label, in the spelling that the file has.
pub(super) fn write<'a>(
    file: &Amdgpu<'a>,
    editor: &mut Editor<'a>,
    notes: &mut NoteChanges,
    target: &TargetId,
) -> Result<()> {
    file.relabel(editor, notes, target, OTHER_SYSTEMS_VERSION)?;
    let isa_notes = file.notes.of_kind(NoteKind::IsaVersion);
    // PAL's ISA note is a struct of fixed size with its names left blank, so only the version may change.
    for &number in &isa_notes {
        let (note, version) = (file.notes.records[number].note, <[u32; 3]>::from(target.to_isa_version()?));
        let mut data = note.data().to_vec();
        data.splice(ISA_VERSION, version.into_iter().flat_map(u32::to_le_bytes));
        notes.replaced.insert(number, note.with_data(&data));
    }
    let old = file.elf.header().flags;
    if old & PROCESSOR == 0 && !isa_notes.is_empty() {
        editor.set_flags(old);
    } else if has_two_bit_features(old) {
        let new = target.replace_in_e_flags(old, TWO_BIT_VERSION)?;
        // The bits of a feature that the processor lacks stay, since they tell the two spellings apart.
        let kept = |mask| if new & mask == 0 { old & mask } else { 0 };
        editor.set_flags(new | kept(TWO_BIT_XNACK) | kept(TWO_BIT_SRAMECC));
    }
    Ok(())
}

/// Whether the flags make no sense as LLVM's: they use a bit that it does not, or turn on what the processor lacks.
fn has_two_bit_features(flags: u32) -> bool {
    flags & TWO_BIT_SRAMECC != 0 || TargetId::from_e_flags(flags, OTHER_SYSTEMS_VERSION).validate().is_err()
}

/// PAL's tools write "off" or "any" also for a feature that the processor does not have.
fn without_foreign_features(target: TargetId) -> TargetId {
    let Some(processor) = target.processor() else { return target };
    let own = |setting, has_it: bool| if has_it { setting } else { Feature::Unsupported };
    let (xnack, sramecc) = (own(target.xnack(), processor.has_xnack()), own(target.sramecc(), processor.has_sramecc()));
    target.with_xnack(xnack).with_sramecc(sramecc)
}

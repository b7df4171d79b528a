//! The ELF header: class, OS ABI, version and target.

use hsaco_elf::Elf;
use hsaco_elf::abi::*;
use hsaco_note::NoteKind;
use hsaco_target::{Generation, generic_version, states_xnack_on};

use super::LATEST_VERSION;
use crate::object::findings::{Findings, report};
use crate::object::format::Backend;
use crate::object::format::hsa::Hsa;

const EI_VERSION: usize = 6;

/// Returns the code object version, unless the object is for another system than HSA.
pub(super) fn check(hsa: &Hsa, findings: &mut Findings) -> Option<u8> {
    let header = hsa.file.elf.header();
    // Up to v2 the loader goes by a note, whatever the OS ABI.
    let by_note = || hsa.file.notes.data(NoteKind::CodeObjectVersion).filter(|_| header.abi_version == 0).map(|_| 2);
    let Some(version) = hsa.version().or_else(by_note) else {
        if !hsa.documents().is_empty() {
            report!(findings, ELF_HEADER, "the OS ABI is {}, not {ELFOSABI_AMDGPU_HSA} (HSA)", header.os_abi);
        } else if header.os_abi == ELFOSABI_AMDGPU_MESA3D {
            mesa(&hsa.file.elf, findings);
        }
        return None;
    };
    if !header.is_64 {
        report!(findings, ELF_HEADER, "the ELF class is 32 bits, not 64");
    }
    if let Some(version) = hsa.file.elf.bytes().get(EI_VERSION).filter(|&&version| version != 1) {
        report!(findings, ELF_HEADER, "EI_VERSION is {version}, not 1");
    }
    if header.version != 1 {
        report!(findings, ELF_HEADER, "e_version is {}, not 1", header.version);
    }
    if header.abi_version == 0 && version > 2 {
        report!(
            findings,
            ELF_HEADER,
            "the header and the metadata contradict each other: EI_ABIVERSION is 0, which means code object v2, but \
             the metadata is that of v{version}, which needs {}",
            version - 2
        );
    }
    match header.kind {
        _ if version == 1 => {}
        ET_DYN | ET_EXEC => {}
        ET_REL => report!(findings, UNLINKED, "the object is relocatable, and must be linked before it is loaded"),
        kind => report!(findings, ELF_HEADER, "e_type is {kind}, not {ET_DYN} (a shared object)"),
    }
    if version <= 3 {
        report!(findings, OLD_VERSION, "recent releases of HIP do not load code object v{version}");
    } else if version > LATEST_VERSION {
        report!(findings, UNKNOWN_VERSION, "code object v{version} is newer than v{LATEST_VERSION}");
    }
    target(hsa, version, findings);
    Some(version)
}

fn target(hsa: &Hsa, version: u8, findings: &mut Findings) {
    let (target, flags) = (&hsa.target, hsa.file.elf.header().flags);
    match target.processor() {
        None if version > 2 && flags as u8 == 0 => report!(findings, ELF_HEADER, "e_flags name no processor"),
        None => report!(findings, UNKNOWN_PROCESSOR, "the processor {} is not known", target.name()),
        Some(processor) if processor.generation() == Generation::R600 => {
            report!(findings, ELF_HEADER, "e_flags name {processor}, which cannot run HSA code");
        }
        Some(processor) if processor.is_generic() && version < processor.min_code_object_version() => {
            report!(findings, GENERIC_VERSION, "code object v{version} cannot be for {processor}");
        }
        Some(processor) if processor.is_generic() && generic_version(flags) == 0 => {
            report!(findings, GENERIC_VERSION, "e_flags give {processor} the generic version 0");
        }
        Some(_) => {}
    }
    if version >= 4 && states_xnack_on(flags) && target.processor().is_some_and(|it| it.has_fixed_xnack()) {
        report!(findings, FIXED_XNACK, "e_flags say xnack+, which is no choice on {}", target.name());
    }
    if let Err(fault) = target.validate() {
        report!(findings, TARGET_FEATURE, "e_flags say {target}: {fault}");
    }
}

fn mesa(elf: &Elf, findings: &mut Findings) {
    for section in elf.sections() {
        if section.flags & SHF_ALLOC != 0 && section.address != 0 {
            return report!(findings, MESA_LINKED, "section {} has the address {:#x}", section.index, section.address);
        } else if section.kind == SHT_RELA {
            return report!(findings, MESA_LINKED, "section {} holds relocations with addends", section.index);
        }
    }
}

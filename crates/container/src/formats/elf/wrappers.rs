//! Whether the records that point HIP at a host binary's bundles are sound.

use std::collections::HashMap;

use hsaco_elf::{Elf, abi};

use super::pointers::{RelocationKinds, WRAPPER_FRONT, wrapper_sections};
use crate::formats::fatbin;

const WRAPPER_SIZE: usize = 24;

/// What is wrong with the wrappers of a linked ELF file, one sentence for each. Any other file has none.
pub fn wrapper_faults(host: &[u8]) -> Vec<String> {
    faults(host).unwrap_or_default()
}

fn faults(host: &[u8]) -> Option<Vec<String>> {
    let elf = Elf::parse(host).ok().filter(|elf| elf.header().kind != abi::ET_REL)?;
    let (section, kinds) = (wrapper_sections(&elf).next()?, RelocationKinds::of(&elf)?);
    let table = elf.sections().iter().find(|table| table.kind == abi::SHT_RELA && table.flags & abi::SHF_ALLOC != 0);
    // `None` is a pointer that only the dynamic linker can work out.
    let relocated: HashMap<_, _> = (table.into_iter().flat_map(|table| elf.relocations(table)).flatten())
        .filter(|relocation| relocation.offset.wrapping_sub(section.address) < section.size)
        .map(|relocation| (relocation.offset, relocation.addend.filter(|_| relocation.kind == kinds.relative)))
        .collect();
    let fault = |(index, wrapper): (usize, &[u8; WRAPPER_SIZE])| {
        let at = section.address.wrapping_add((index * WRAPPER_SIZE) as u64);
        let (front, pointer) = (&wrapper[..8], u64::from_le_bytes(wrapper.as_chunks().0[1]));
        if front != WRAPPER_FRONT {
            return Some(format!("the wrapper at address {at:#x} has the wrong magic or version"));
        }
        let address = match relocated.get(&at.wrapping_add(8)) {
            Some(addend) => (*addend)?.cast_unsigned(),
            // Packed relocations leave 0 here.
            None => Some(pointer).filter(|&pointer| pointer != 0)?,
        };
        let is_bundle = elf.offset_of(address, 1).is_some_and(|offset| fatbin::is_bundle(&host[offset as usize..]));
        (!is_bundle).then(|| format!("the wrapper at address {at:#x} points to {address:#x}, where no bundle starts"))
    };
    Some(elf.section_data(section).ok()?.as_chunks().0.iter().enumerate().filter_map(fault).collect())
}

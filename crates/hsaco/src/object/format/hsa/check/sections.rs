//! The section header table, which the loader follows without checking it.

use hsaco_elf::abi::*;
use hsaco_elf::{Elf, Section};

use crate::object::findings::{Findings, report};

pub(super) fn check(elf: &Elf, findings: &mut Findings) {
    // One wrong e_shoff spoils every header.
    let mut faults = elf.sections().iter().skip(1).filter_map(|section| Some((section.index, fault(elf, section)?)));
    if let Some((index, fault)) = faults.next() {
        report!(findings, SECTION_TABLE, "section {index} {fault}");
    }
}

fn fault(elf: &Elf, section: &Section) -> Option<String> {
    let linked = elf.linked_section(section).ok();
    match section.kind {
        SHT_NULL => Some("has the type SHT_NULL, which only section 0 may have".into()),
        kind if section.index == elf.names_index() && kind != SHT_STRTAB => {
            Some("holds the names of the sections, and is no string table".into())
        }
        SHT_SYMTAB | SHT_DYNSYM if linked.is_none_or(|names| names.kind != SHT_STRTAB) => {
            Some(format!("is a symbol table, and its sh_link, {}, names no string table", section.link))
        }
        SHT_SYMTAB | SHT_DYNSYM if linked.is_some_and(|names| names.size == 0) => {
            Some(format!("is a symbol table, and its names are in section {}, which is empty", section.link))
        }
        SHT_RELA if linked.is_none_or(|symbols| !matches!(symbols.kind, SHT_SYMTAB | SHT_DYNSYM)) => {
            Some(format!("holds relocations, and its sh_link, {}, names no symbol table", section.link))
        }
        SHT_RELA if section.info as usize >= elf.sections().len() => {
            Some(format!("holds relocations, and its sh_info, {}, names no section", section.info))
        }
        _ => elf.section_data(section).err().map(|_| "runs past the end of the file".into()),
    }
}

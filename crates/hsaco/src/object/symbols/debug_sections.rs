//! The bytes of the DWARF sections, as a debugger would see them: decompressed, and relocated.

use std::borrow::Cow;

use hsaco_container::Method;
use hsaco_elf::abi::*;
use hsaco_elf::{Elf, Section};

use crate::support::error::{Result, bail, ensure, error};

/// What an address of this section is in the debug information.
///
/// In an unlinked object every section starts at 0, so we move them 4 GiB apart.
pub(crate) fn debug_address(elf: &Elf, section: &Section, address: u64) -> u64 {
    let is_moved = elf.header().kind == ET_REL && section.flags & SHF_ALLOC != 0;
    address.wrapping_add(if is_moved { (section.index as u64) << 32 } else { 0 })
}

/// Empty if the object has no such section. `limit` bounds what it may decompress to.
pub(crate) fn load<'a>(elf: &Elf<'a>, name: &str, limit: u64) -> Result<Cow<'a, [u8]>> {
    let Some(section) = elf.section_by_name(name) else { return Ok(Cow::default()) };
    let mut bytes = Cow::from(elf.section_data(section)?);
    if section.flags & SHF_COMPRESSED != 0 {
        bytes = decompress(&bytes, elf.header().is_64, limit).map_err(|error| error.at(name))?.into();
    }
    let is_for_it = |it: &&Section| matches!(it.kind, SHT_RELA | SHT_REL) && it.info as usize == section.index;
    if let Some(relocations) = elf.sections().iter().find(is_for_it).filter(|_| elf.header().kind == ET_REL) {
        relocate(elf, relocations, bytes.to_mut()).map_err(|error| error.at(name))?;
    }
    Ok(bytes)
}

fn little_endian(bytes: &[u8]) -> u64 {
    bytes.iter().rev().fold(0, |number, &byte| number << 8 | u64::from(byte))
}

/// A compressed section starts with three words: the method, the plain size, and an alignment.
fn decompress(bytes: &[u8], is_64: bool, limit: u64) -> Result<Vec<u8>> {
    let word = if is_64 { 8 } else { 4 };
    let (header, stream) =
        bytes.split_at_checked(3 * word).ok_or_else(|| error!(Malformed, "its compression header is cut short"))?;
    let method = match little_endian(&header[..4]) as u32 {
        ELFCOMPRESS_ZLIB => Method::Zlib,
        ELFCOMPRESS_ZSTD => Method::Zstd,
        other => bail!(Unsupported, "it is compressed by the unknown method {other}"),
    };
    let size = little_endian(&header[word..2 * word]);
    ensure!(size <= limit, Limit, "it would decompress to {size} bytes, and the limit is {limit}");
    Ok(hsaco_container::decompress_stream(method, stream, size)?)
}

/// Fills in the addresses and the offsets into other sections, which is the linker's job.
fn relocate(elf: &Elf, relocations: &Section, bytes: &mut [u8]) -> Result<()> {
    let symbols = elf.symbols(elf.linked_section(relocations)?)?;
    for relocation in elf.relocations(relocations)? {
        let size = match (elf.header().machine, relocation.kind) {
            (_, R_NONE) => continue,
            (EM_AMDGPU, R_AMDGPU_ABS64) | (EM_INTELGT, R_ZE_SYM_ADDR) => 8,
            (EM_AMDGPU, R_AMDGPU_ABS32) | (EM_INTELGT, R_ZE_SYM_ADDR_32) => 4,
            (_, kind) => bail!(Unsupported, "it has a relocation of type {kind}, which only a linker can apply"),
        };
        let field = usize::try_from(relocation.offset).ok().and_then(|start| bytes.get_mut(start..)?.get_mut(..size));
        let field =
            field.ok_or_else(|| error!(Malformed, "a relocation lies outside it, at {:#x}", relocation.offset))?;
        let symbol = symbols.get(relocation.symbol)?;
        let home = elf.section_of(&symbols, &symbol)?;
        let address = home.map_or(symbol.value, |home| debug_address(elf, home, symbol.value));
        // A REL entry has no addend of its own: the field holds it.
        let addend = relocation.addend.map_or_else(|| little_endian(field), i64::cast_unsigned);
        field.copy_from_slice(&address.wrapping_add(addend).to_le_bytes()[..size]);
    }
    Ok(())
}

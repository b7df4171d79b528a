//! Second opinions on what we write, from goblin and rmpv, and ways to damage a file.

use goblin::elf::program_header::{PT_LOAD, PT_NOTE};
use goblin::elf::{Elf, Sym};

/// The file offset of a section's header.
pub(crate) fn section_header(bytes: &[u8], name: &str) -> usize {
    let elf = Elf::parse(bytes).unwrap();
    let index = elf.section_headers.iter().position(|it| elf.shdr_strtab.get_at(it.sh_name) == Some(name));
    elf.header.e_shoff as usize + 64 * index.unwrap()
}

pub(crate) fn section<'a>(bytes: &'a [u8], name: &str) -> &'a [u8] {
    let word =
        |at: usize| u64::from_le_bytes(*bytes[section_header(bytes, name) + at..].first_chunk().unwrap()) as usize;
    &bytes[word(24)..][..word(32)]
}

/// A symbol of `.symtab`, and the file offset of its entry.
pub(crate) fn symbol(bytes: &[u8], name: &str) -> (Sym, usize) {
    let elf = Elf::parse(bytes).unwrap();
    let index = elf.syms.iter().position(|symbol| elf.strtab.get_at(symbol.st_name) == Some(name)).unwrap();
    let table = section(bytes, ".symtab").as_ptr() as usize - bytes.as_ptr() as usize;
    (elf.syms.get(index).unwrap(), table + 24 * index)
}

/// The file offset of what a symbol names.
pub(crate) fn symbol_offset(bytes: &[u8], name: &str) -> usize {
    let symbol = symbol(bytes, name).0;
    let section = &Elf::parse(bytes).unwrap().section_headers[symbol.st_shndx];
    (section.sh_offset + symbol.st_value - section.sh_addr) as usize
}

/// The 32 bits at an offset from a symbol.
pub(crate) fn word(bytes: &[u8], name: &str, offset: usize) -> u32 {
    u32::from_le_bytes(*bytes[symbol_offset(bytes, name) + offset..].first_chunk().unwrap())
}

/// The data of each note of a type: as the segments have them if there are any, and as the sections have them.
pub(crate) fn notes(bytes: &[u8], note_type: u32) -> Vec<Vec<u8>> {
    let elf = Elf::parse(bytes).unwrap();
    let data = |notes: goblin::elf::note::NoteIterator| -> Vec<_> {
        notes.map(Result::unwrap).filter(|note| note.n_type == note_type).map(|note| note.desc.to_vec()).collect()
    };
    let in_sections = elf.iter_note_sections(bytes, None).map(data).unwrap_or_default();
    if elf.program_headers.iter().any(|segment| segment.p_type == PT_NOTE) {
        assert_eq!(data(elf.iter_note_headers(bytes).unwrap()), in_sections, "PT_NOTE and .note disagree");
    }
    in_sections
}

/// Each NT_AMDGPU_METADATA note.
pub(crate) fn documents(bytes: &[u8]) -> Vec<rmpv::Value> {
    notes(bytes, 32).iter().map(|data| rmpv::decode::read_value(&mut &data[..]).unwrap()).collect()
}

/// Asserts that every symbol has its old address, and that the code is mapped where it was.
pub(crate) fn assert_nothing_moved(old: &[u8], new: &[u8]) {
    let (before, after) = (Elf::parse(old).unwrap(), Elf::parse(new).unwrap());
    let addresses =
        |elf: &Elf| elf.dynsyms.iter().map(|symbol| symbol.st_value).collect::<std::collections::BTreeSet<_>>();
    assert_eq!(addresses(&before), addresses(&after));
    let code = |elf: &Elf, bytes: &[u8]| {
        let segment = elf.program_headers.iter().find(|it| it.p_type == PT_LOAD && it.is_executable()).unwrap();
        (segment.p_vaddr, bytes[segment.file_range()].to_vec())
    };
    assert_eq!(code(&before, old), code(&after, new));
}

/// A copy with some bytes overwritten.
pub(crate) fn patched(bytes: &[u8], offset: usize, patch: &[u8]) -> Vec<u8> {
    [&bytes[..offset], patch, &bytes[offset + patch.len()..]].concat()
}

pub(crate) fn find(bytes: &[u8], needle: &[u8]) -> usize {
    bytes.windows(needle.len()).position(|window| window == needle).unwrap()
}

//! Ways to break one thing in an object. Places are found with goblin, and fields by the specification's offsets.

use goblin::elf::Elf;
use hsaco::note::{NoteKind, Value};

pub(crate) fn patched(bytes: &[u8], offset: usize, new: &[u8]) -> Vec<u8> {
    let mut bytes = bytes.to_vec();
    bytes[offset..][..new.len()].copy_from_slice(new);
    bytes
}

pub(crate) fn with_u32(bytes: &[u8], offset: usize, value: u32) -> Vec<u8> {
    patched(bytes, offset, &value.to_le_bytes())
}

pub(crate) fn with_u64(bytes: &[u8], offset: usize, value: u64) -> Vec<u8> {
    patched(bytes, offset, &value.to_le_bytes())
}

/// Replaces `width` bits of a word, from bit `low`.
pub(crate) fn with_bits(bytes: &[u8], offset: usize, (low, width): (u32, u32), value: u32) -> Vec<u8> {
    let word = u32::from_le_bytes(bytes[offset..][..4].try_into().unwrap());
    with_u32(bytes, offset, word & !(((1 << width) - 1) << low) | value << low)
}

pub(crate) fn find(bytes: &[u8], needle: &[u8]) -> usize {
    bytes.windows(needle.len()).position(|window| window == needle).unwrap()
}

pub(crate) struct Section {
    pub(crate) index: usize,
    pub(crate) header: usize,
    pub(crate) offset: usize,
    pub(crate) size: usize,
}

pub(crate) fn section(bytes: &[u8], name: &str) -> Section {
    let elf = Elf::parse(bytes).unwrap();
    let index = elf.section_headers.iter().position(|it| elf.shdr_strtab.get_at(it.sh_name) == Some(name)).unwrap();
    let (found, header) = (&elf.section_headers[index], elf.header.e_shoff as usize + 64 * index);
    Section { index, header, offset: found.sh_offset as usize, size: found.sh_size as usize }
}

/// The offsets of the program headers of a type.
pub(crate) fn segments(bytes: &[u8], kind: u32) -> Vec<usize> {
    let elf = Elf::parse(bytes).unwrap();
    let found = elf.program_headers.iter().enumerate().filter(|(_, segment)| segment.p_type == kind);
    found.map(|(index, _)| elf.header.e_phoff as usize + 56 * index).collect()
}

/// The offset of a symbol's entry in `.symtab`, and its value.
pub(crate) fn symbol(bytes: &[u8], name: &str) -> (usize, u64) {
    let elf = Elf::parse(bytes).unwrap();
    let (index, found) =
        elf.syms.iter().enumerate().find(|(_, it)| elf.strtab.get_at(it.st_name) == Some(name)).unwrap();
    (section(bytes, ".symtab").offset + 24 * index, found.st_value)
}

/// The offset of a kernel's descriptor. lld maps `.rodata` at its offset.
pub(crate) fn descriptor(bytes: &[u8], kernel: &str) -> usize {
    symbol(bytes, &format!("{kernel}.kd")).1 as usize
}

pub(crate) fn with_section(bytes: &[u8], name: &str, contents: Vec<u8>) -> Vec<u8> {
    let mut editor = hsaco_elf::Editor::new(&hsaco_elf::Elf::parse(bytes).unwrap());
    editor.replace_section(section(bytes, name).index, contents).unwrap();
    editor.finish().unwrap().to_vec()
}

pub(crate) fn with_notes(bytes: &[u8], notes: &[&[u8]]) -> Vec<u8> {
    with_section(bytes, ".note", notes.iter().flat_map(|data| NoteKind::Metadata.record(data)).collect())
}

pub(crate) fn document(bytes: &[u8]) -> Value {
    hsaco::CodeObject::parse(bytes).unwrap().metadata().unwrap().unwrap().to_value().unwrap()
}

/// Changes the metadata, and not the descriptors.
pub(crate) fn with_root(bytes: &[u8], change: impl FnOnce(&mut Value)) -> Vec<u8> {
    let mut root = document(bytes);
    change(&mut root);
    with_notes(bytes, &[&root.to_msgpack()])
}

pub(crate) fn list<'a>(map: &'a mut Value, key: &str) -> &'a mut Vec<Value> {
    map.get_mut(key).unwrap().as_array_mut().unwrap()
}

/// Changes the metadata of the first kernel, `reverse`.
pub(crate) fn with_kernel(bytes: &[u8], change: impl FnOnce(&mut Value)) -> Vec<u8> {
    with_root(bytes, |root| change(&mut list(root, "amdhsa.kernels")[0]))
}

pub(crate) fn with_key(bytes: &[u8], key: &str, value: impl Into<Value>) -> Vec<u8> {
    with_kernel(bytes, |kernel| kernel.insert(key, value))
}

pub(crate) fn yaml(text: &str) -> Value {
    Value::from_yaml(text).unwrap()
}

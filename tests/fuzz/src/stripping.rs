//! `prune --strip-debug`.

use hsaco::check::{self, Severity};
use hsaco::diff::Gates;
use hsaco::{CodeObject, ErrorKind, Files, Patch};
use hsaco_elf::abi::*;
use hsaco_elf::{Elf, Section};

use crate::reading::{objects, strict};

pub(crate) fn strip_debug(files: &Files) {
    let patch = Patch::prune([]).strip_debug(true);
    let (Ok(before), Ok(stripped)) = (objects(files), files.patch(&patch)) else { return };
    let after = match objects(&stripped) {
        Err(error) => return assert_eq!(error.kind(), ErrorKind::Limit, "what we write, we read back: {error}"),
        Ok(after) => after,
    };
    assert_eq!(before.len(), after.len(), "every object stays");
    for (old, new) in before.iter().zip(&after).filter(|(old, new)| old != new) {
        compare(&Elf::parse(old).unwrap(), &Elf::parse(new).expect("what we write, we read back"));
    }
}

fn is_debug(section: &Section) -> bool {
    section.index > 0
        && section.flags & SHF_ALLOC == 0
        && [&b".debug_"[..], b".zdebug_"].iter().any(|start| section.name.starts_with(start))
}

/// Whether no two parts share a byte. If they do, a change to one shows in the other.
fn is_tidy(elf: &Elf) -> bool {
    let (header_size, section_size, segment_size) = if elf.header().is_64 { (64, 64, 56) } else { (52, 40, 32) };
    let mut parts = vec![(0, header_size)];
    parts.extend(elf.sections().iter().map(|it| (it.header_offset, section_size)));
    parts.extend(elf.segments().iter().map(|it| (it.header_offset, segment_size)));
    parts.extend(elf.sections().iter().map(|it| (it.offset, elf.section_data(it).map_or(0, <[u8]>::len) as u64)));
    parts.retain(|&(_, size)| size > 0);
    parts.sort_unstable();
    parts.windows(2).all(|pair| pair[0].0 + pair[0].1 <= pair[1].0)
}

fn compare(old: &Elf, new: &Elf) {
    if !is_tidy(old) {
        return;
    }
    assert!(!new.sections().iter().any(is_debug), "no debug section stays");
    // The tables hold the numbers of sections, which change.
    let program = |elf: &Elf| {
        let is_plain = |it: &&Section| matches!(it.kind, SHT_PROGBITS | SHT_NOTE | SHT_NOBITS) && it.index > 0;
        let facts = |it: &Section| (it.name.to_vec(), it.address, it.size, elf.section_data(it).ok().map(Vec::from));
        elf.sections().iter().filter(is_plain).filter(|it| !is_debug(it)).map(facts).collect::<Vec<_>>()
    };
    assert!(program(old) == program(new), "code, data and notes keep their bytes and addresses");
    let loads = |elf: &Elf| {
        let loads = elf.segments().iter().filter(|it| it.kind == PT_LOAD);
        loads.map(|it| (it.address, it.file_size, it.memory_size, it.flags)).collect::<Vec<_>>()
    };
    assert_eq!(loads(old), loads(new), "nothing moves in memory");

    let errors = |object: &CodeObject| {
        check::object(object).into_iter().filter(|it| it.severity == Severity::Error).collect::<Vec<_>>()
    };
    let Some(old) = CodeObject::parse(old.bytes()).ok().filter(|old| errors(old).is_empty()) else { return };
    let new = CodeObject::parse(new.bytes()).expect("what we write, we read back");
    assert_eq!(errors(&new), [], "a sound object stays sound");
    let [old, new] = [old, new].map(|object| strict().open_bytes(object.bytes().to_vec()));
    // An object without kernels cannot be compared.
    if old.diff(&old, &Gates::new()).is_err() {
        return;
    }
    let differences: Vec<_> = old.diff(&new, &Gates::new()).expect("the kernels stay").rows().collect();
    assert!(differences.is_empty(), "the kernels keep their metadata and descriptors: {differences:?}");
}

//! Edits, judged by goblin, by the system's loader and by the reference tools.

mod damage;
mod host;
mod link;
mod lookup;
mod notes;
mod read;
mod rename;
mod rope;
mod unlinked;

use goblin::elf::program_header::{PT_LOAD, PT_PHDR};
use goblin::elf::section_header::{SHT_DYNAMIC, SHT_DYNSYM, SHT_NOBITS, SHT_SYMTAB};
use goblin::elf::{Elf as Goblin, SectionHeader};
use hsaco_elf::{Editor, Elf, Result};
use hsaco_test_support::{Scratch, read, testdata};

fn object(name: &str) -> Vec<u8> {
    read(testdata(name))
}

fn try_edit<'a>(file: &'a [u8], change: impl FnOnce(&mut Editor<'a>, &Elf<'a>) -> Result<()>) -> Result<Vec<u8>> {
    let elf = Elf::parse(file)?;
    let mut editor = Editor::new(&elf);
    change(&mut editor, &elf)?;
    Ok(editor.finish()?.to_vec())
}

#[track_caller]
fn edit<'a>(file: &'a [u8], change: impl FnOnce(&mut Editor<'a>, &Elf<'a>) -> Result<()>) -> Vec<u8> {
    try_edit(file, change).unwrap()
}

fn index(elf: &Elf, name: &str) -> usize {
    elf.section_by_name(name).unwrap().index
}

/// Replaces a section, and checks the layout and that every other section is as it was.
#[track_caller]
fn replace(file: &[u8], name: &str, bytes: &[u8]) -> Vec<u8> {
    let mut address = 0;
    let new = edit(file, |editor, elf| editor.replace_section(index(elf, name), bytes).map(|now| address = now));
    assert!(contents(&new, name) == bytes);
    assert!(section(&new, name).sh_addr == address || name.starts_with(".note"));
    assert_sound(&new);
    assert_kept(file, &new, &[name]);
    new
}

/// Bytes without a zero, in which a shift shows.
fn filler(size: usize) -> Vec<u8> {
    (0..size).map(|index| (index % 251 + 1) as u8).collect()
}

/// A note record of `size` bytes in all.
fn note(size: usize) -> Vec<u8> {
    [&[4, size as u32 - 16, 77].map(u32::to_le_bytes).concat()[..], b"abc\0", &filler(size - 16)].concat()
}

#[track_caller]
fn section(file: &[u8], name: &str) -> SectionHeader {
    let elf = Goblin::parse(file).unwrap();
    elf.section_headers.iter().find(|header| &elf.shdr_strtab[header.sh_name] == name).unwrap().clone()
}

#[track_caller]
fn contents<'a>(file: &'a [u8], name: &str) -> &'a [u8] {
    &file[section(file, name).file_range().unwrap_or_default()]
}

fn load_count(file: &[u8]) -> usize {
    Goblin::parse(file).unwrap().program_headers.iter().filter(|header| header.p_type == PT_LOAD).count()
}

/// What loaders and tools require of a layout.
#[track_caller]
fn assert_sound(file: &[u8]) {
    let elf = Goblin::parse(file).unwrap();
    let header = elf.header;
    let loads: Vec<_> = elf.program_headers.iter().filter(|segment| segment.p_type == PT_LOAD).collect();
    assert!(loads.is_sorted_by(|a, b| a.p_vaddr + a.p_memsz <= b.p_vaddr), "{loads:#?}");
    assert!(loads.iter().all(|load| load.p_offset % load.p_align == load.p_vaddr % load.p_align), "{loads:#?}");
    let table_size = u64::from(header.e_phnum * header.e_phentsize);
    assert!(table_size == 0 || header.e_phoff == u64::from(header.e_ehsize));
    assert!(elf.program_headers.iter().all(|segment| segment.p_type != PT_PHDR || segment.p_filesz == table_size));

    let mut sections: Vec<_> =
        elf.section_headers.iter().filter(|s| s.sh_type != SHT_NOBITS && s.sh_size > 0).collect();
    sections.sort_by_key(|section| section.sh_offset);
    let mut end = u64::from(header.e_ehsize) + table_size;
    for section in sections.into_iter().filter(|section| section.sh_type != 0) {
        assert!(section.sh_offset >= end && section.sh_offset % section.sh_addralign.max(1) == 0, "{section:?}");
        end = section.sh_offset + section.sh_size;
        let is_loaded = loads.iter().any(|load| {
            (load.p_offset..=load.p_offset + load.p_filesz - section.sh_size.min(load.p_filesz))
                .contains(&section.sh_offset)
                && end <= load.p_offset + load.p_filesz
                && section.sh_addr == load.p_vaddr + (section.sh_offset - load.p_offset)
        });
        assert!(loads.is_empty() || is_loaded == section.is_alloc(), "{section:?}");
    }
    if header.e_shoff != 0 {
        assert!(elf.section_headers.iter().all(|section| section.sh_offset <= header.e_shoff) && end <= header.e_shoff);
        assert_eq!(header.e_shoff as usize + elf.section_headers.len() * usize::from(header.e_shentsize), file.len());
    }
}

/// All other sections keep their index and their bytes, and those with code or data their address.
#[track_caller]
fn assert_kept(old: &[u8], new: &[u8], except: &[&str]) {
    let (before, after) = (Goblin::parse(old).unwrap(), Goblin::parse(new).unwrap());
    assert!(after.section_headers.len() >= before.section_headers.len());
    for (a, b) in before.section_headers.iter().zip(&after.section_headers) {
        let name = &before.shdr_strtab[a.sh_name];
        assert_eq!(name, &after.shdr_strtab[b.sh_name]);
        if except.contains(&name) {
            continue;
        }
        let is_table = [".note", ".interp", ".gnu.", ".hash", ".dynsym", ".dynstr"].iter().any(|t| name.starts_with(t));
        assert!(is_table || a.sh_addr == b.sh_addr, "{name} has moved");
        assert_eq!(a.sh_size, b.sh_size, "{name}");
        if !matches!(a.sh_type, SHT_DYNAMIC | SHT_SYMTAB | SHT_DYNSYM) {
            assert!(old[a.file_range().unwrap_or_default()] == new[b.file_range().unwrap_or_default()], "{name}");
        }
    }
    let places = |elf: &Goblin| {
        let within = |symbol: goblin::elf::Sym| {
            let base = elf.section_headers.get(symbol.st_shndx).map_or(0, |section| section.sh_addr);
            (symbol.st_shndx, symbol.st_value.wrapping_sub(base), symbol.st_size)
        };
        let mut places: Vec<_> = elf.syms.iter().chain(&elf.dynsyms).map(within).collect();
        places.sort();
        places
    };
    assert_eq!(places(&before), places(&after));
}

/// What llvm-readelf prints, which must hold no warning.
#[track_caller]
fn readelf(scratch: &Scratch, file: &str) -> String {
    let mut command = std::process::Command::new("llvm-readelf-22");
    let output = command.args(["--all", "--hash-symbols"]).arg(scratch.path(file)).output().unwrap();
    assert!(output.status.success() && output.stderr.is_empty(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8_lossy(&output.stdout).into_owned()
}

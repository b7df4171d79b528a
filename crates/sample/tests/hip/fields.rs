//! ELF's fields, with each of their values or else with those at the edges. Seeded mutants meet a given value in a
//! given record too seldom, so these are tried one by one.

use goblin::elf::section_header::{SHT_DYNSYM, SHT_NOTE, SHT_RELA, SHT_SYMTAB};
use goblin::elf::{Elf, SectionHeader};
use hsaco_test_support::Scratch;

use crate::{Case, expect_agreement, originals};

const STT_AMDGPU_HSA_KERNEL: u64 = 10;
const ALIGNMENTS: [u64; 12] = [0, 1, 2, 3, 4, 5, 8, 16, 0x1000, 1 << 31, 1 << 32, u64::MAX];

/// Values beside the true one, and at the ends of 32 and 64 bits.
fn edges(value: u64) -> [u64; 10] {
    [0, 1, value.wrapping_sub(1), value + 1, value + 4, value + 0x1000, 1 << 31, u32::MAX.into(), 1 << 32, u64::MAX]
}

/// The start of a string table, its last byte, and places past it.
fn name_offsets(strings: &SectionHeader) -> [u64; 5] {
    [0, strings.sh_size - 1, strings.sh_size, 1 << 31, u32::MAX.into()]
}

/// New bytes at an offset.
struct Change {
    field: String,
    offset: u64,
    bytes: Vec<u8>,
}

#[derive(Default)]
struct Changes(Vec<Change>);

impl Changes {
    fn add(&mut self, field: &str, offset: u64, width: usize, values: impl IntoIterator<Item = u64>) {
        self.0.extend(values.into_iter().map(|value| Change {
            field: format!("{field} = {value:#x}"),
            offset,
            bytes: value.to_le_bytes()[..width].to_vec(),
        }));
    }

    fn add_symbols(&mut self, elf: &Elf) {
        let sections = elf.section_headers.len() as u64;
        let tables =
            [(".symtab", SHT_SYMTAB, &elf.syms, &elf.strtab), (".dynsym", SHT_DYNSYM, &elf.dynsyms, &elf.dynstrtab)];
        for (table, kind, symbols, names) in tables {
            let header = elf.section_headers.iter().find(|section| section.sh_type == kind).unwrap();
            for (index, symbol) in symbols.iter().enumerate() {
                let (at, info) = (header.sh_offset + 24 * index as u64, u64::from(symbol.st_info));
                let name = &names[symbol.st_name];
                let field = |field| format!("{table} {index} ({name}): {field}");
                // HIP takes a descriptor of that type if its section happens to go on for 256 bytes. `check` never does.
                let kinds = (0..16).filter(|&kind| kind != STT_AMDGPU_HSA_KERNEL || !name.ends_with(".kd"));
                self.add(&field("st_info"), at + 4, 1, kinds.map(|kind| info & 0xf0 | kind));
                self.add(&field("st_info"), at + 4, 1, (0..16).map(|binding| binding << 4 | info & 0xf));
                self.add(&field("st_other"), at + 5, 1, [0, 1, 2, 3, 0xfc]);
                self.add(&field("st_shndx"), at + 6, 2, (0..=sections).chain([0xff00, 0xfff1, 0xfff2, 0xffff]));
                self.add(&field("st_name"), at, 4, name_offsets(&elf.section_headers[header.sh_link as usize]));
                self.add(&field("st_value"), at + 8, 8, edges(symbol.st_value));
                self.add(&field("st_size"), at + 16, 8, edges(symbol.st_size));
            }
        }
    }

    fn add_sections(&mut self, elf: &Elf) {
        let sections = elf.section_headers.len() as u64;
        for (index, section) in elf.section_headers.iter().enumerate() {
            let at = elf.header.e_shoff + 64 * index as u64;
            let field = |field| format!("section {index} ({}): {field}", &elf.shdr_strtab[section.sh_name]);
            self.add(&field("sh_type"), at + 4, 4, (0..20).chain([0x6fff_fff6, 0x6fff_fffd, 0x6fff_ffff]));
            self.add(&field("sh_flags"), at + 8, 8, (0..12).map(|bit| section.sh_flags ^ 1 << bit));
            self.add(&field("sh_link"), at + 40, 4, 0..=sections);
            self.add(&field("sh_info"), at + 44, 4, 0..=sections);
            self.add(&field("sh_name"), at, 4, name_offsets(&elf.section_headers[usize::from(elf.header.e_shstrndx)]));
            self.add(&field("sh_addr"), at + 16, 8, edges(section.sh_addr));
            self.add(&field("sh_offset"), at + 24, 8, edges(section.sh_offset));
            self.add(&field("sh_size"), at + 32, 8, edges(section.sh_size));
            self.add(&field("sh_addralign"), at + 48, 8, ALIGNMENTS);
            self.add(&field("sh_entsize"), at + 56, 8, edges(section.sh_entsize));
        }
    }

    fn add_segments(&mut self, elf: &Elf) {
        for (index, segment) in elf.program_headers.iter().enumerate() {
            let at = elf.header.e_phoff + 56 * index as u64;
            let field = |field| format!("segment {index} (type {:#x}): {field}", segment.p_type);
            self.add(&field("p_type"), at, 4, (0..8).chain(0x6000_0000..0x6000_0004));
            self.add(&field("p_flags"), at + 4, 4, 0..8);
            self.add(&field("p_offset"), at + 8, 8, edges(segment.p_offset));
            self.add(&field("p_vaddr"), at + 16, 8, edges(segment.p_vaddr));
            self.add(&field("p_paddr"), at + 24, 8, edges(segment.p_paddr));
            self.add(&field("p_filesz"), at + 32, 8, edges(segment.p_filesz));
            // Whether gigabytes fit depends on the GPU's memory.
            let sizes = edges(segment.p_memsz).into_iter().filter(|size| !(1 << 31..=1 << 32).contains(size));
            self.add(&field("p_memsz"), at + 40, 8, sizes);
            self.add(&field("p_align"), at + 48, 8, ALIGNMENTS);
        }
    }

    fn add_relocations(&mut self, elf: &Elf) {
        let start = elf.section_headers.iter().find(|section| section.sh_type == SHT_RELA).unwrap().sh_offset;
        for (index, relocation) in elf.dynrelas.iter().enumerate() {
            let at = start + 24 * index as u64;
            let field = |field| format!("relocation {index}: {field}");
            self.add(&field("r_offset"), at, 8, edges(relocation.r_offset));
            self.add(&field("type"), at + 8, 4, 0..16);
            self.add(&field("symbol"), at + 12, 4, 0..=elf.dynsyms.len() as u64);
        }
    }

    fn add_note(&mut self, elf: &Elf) {
        let note = elf.section_headers.iter().find(|section| section.sh_type == SHT_NOTE).unwrap();
        self.add("n_namesz", note.sh_offset, 4, (0..13).chain([u32::MAX.into()]));
        self.add("n_descsz", note.sh_offset + 4, 4, (note.sh_size - 28..note.sh_size).chain([0, u32::MAX.into()]));
        self.add("n_type", note.sh_offset + 8, 4, 0..34);
    }

    fn add_header(&mut self, elf: &Elf) {
        for (field, offset) in [("EI_CLASS", 4), ("EI_DATA", 5), ("EI_VERSION", 6), ("EI_ABIVERSION", 8)] {
            self.add(field, offset, 1, 0..8);
        }
        self.add("EI_OSABI", 7, 1, [0, 3, 64, 65, 66, 255]);
        self.add("e_type", 16, 2, 0..5);
        self.add("e_version", 20, 4, [0, 2]);
        self.add("e_entry", 24, 8, edges(elf.header.e_entry));
        self.add("e_phoff", 32, 8, edges(elf.header.e_phoff));
        self.add("e_shoff", 40, 8, edges(elf.header.e_shoff));
        for (field, offset, size) in [("e_ehsize", 52, 64), ("e_phentsize", 54, 56), ("e_shentsize", 58, 64)] {
            self.add(field, offset, 2, [0, size - 1, size + 1, 2 * size, 0xffff]);
        }
        self.add("e_flags", 48, 4, (0..32).map(|bit| u64::from(elf.header.e_flags) ^ 1 << bit));
        self.add("e_phnum", 56, 2, 0..=elf.program_headers.len() as u64);
        self.add("e_shnum", 60, 2, 0..=elf.section_headers.len() as u64);
        self.add("e_shstrndx", 62, 2, 0..=elf.section_headers.len() as u64);
    }
}

#[test]
#[ignore = "needs clang and the HIP runtime"]
fn check_and_hip_agree_on_each_field_of_elf() {
    let scratch = Scratch::default();
    let originals = originals(&scratch);
    let original = &originals[0];
    let elf = Elf::parse(&original.bytes).unwrap();
    let mut changes = Changes::default();
    changes.add_header(&elf);
    changes.add_segments(&elf);
    changes.add_sections(&elf);
    changes.add_symbols(&elf);
    changes.add_relocations(&elf);
    changes.add_note(&elf);
    let case = |(index, change): (usize, Change)| {
        let mut bytes = original.bytes.clone();
        bytes[change.offset as usize..][..change.bytes.len()].copy_from_slice(&change.bytes);
        let path = scratch.write(&format!("{index}.co"), &bytes);
        Case { original, label: change.field, bytes, is_for_other_gpu: false, path }
    };
    let cases: Vec<_> = changes.0.into_iter().enumerate().map(case).collect();
    expect_agreement(&originals, &cases, &scratch);
}

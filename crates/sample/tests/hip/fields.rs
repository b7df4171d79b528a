//! ELF's fields that have few values. Seeded mutants meet a given value in a given record too seldom, so these are
//! tried one by one.

use goblin::elf::Elf;
use goblin::elf::section_header::{SHT_DYNSYM, SHT_SYMTAB};
use hsaco_test_support::Scratch;

use crate::{Case, expect_agreement, originals};

const STT_AMDGPU_HSA_KERNEL: u64 = 10;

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
            let start = elf.section_headers.iter().find(|section| section.sh_type == kind).unwrap().sh_offset;
            for (index, symbol) in symbols.iter().enumerate() {
                let (at, info) = (start + 24 * index as u64, u64::from(symbol.st_info));
                let name = &names[symbol.st_name];
                let field = |field| format!("{table} {index} ({name}): {field}");
                // HIP takes a descriptor of that type if its section happens to go on for 256 bytes. `check` never does.
                let kinds = (0..16).filter(|&kind| kind != STT_AMDGPU_HSA_KERNEL || !name.ends_with(".kd"));
                self.add(&field("st_info"), at + 4, 1, kinds.map(|kind| info & 0xf0 | kind));
                self.add(&field("st_info"), at + 4, 1, (0..16).map(|binding| binding << 4 | info & 0xf));
                self.add(&field("st_other"), at + 5, 1, [0, 1, 2, 3, 0xfc]);
                self.add(&field("st_shndx"), at + 6, 2, (0..=sections).chain([0xff00, 0xfff1, 0xfff2, 0xffff]));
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
        }
    }

    fn add_segments(&mut self, elf: &Elf) {
        for index in 0..elf.program_headers.len() as u64 {
            let at = elf.header.e_phoff + 56 * index;
            self.add(&format!("segment {index}: p_type"), at, 4, (0..8).chain(0x6000_0000..0x6000_0004));
            self.add(&format!("segment {index}: p_flags"), at + 4, 4, 0..8);
        }
    }

    fn add_header(&mut self, elf: &Elf) {
        for (field, offset) in [("EI_CLASS", 4), ("EI_DATA", 5), ("EI_VERSION", 6), ("EI_ABIVERSION", 8)] {
            self.add(field, offset, 1, 0..8);
        }
        self.add("EI_OSABI", 7, 1, [0, 3, 64, 65, 66, 255]);
        self.add("e_type", 16, 2, 0..5);
        self.add("e_flags", 48, 4, (0..32).map(|bit| u64::from(elf.header.e_flags) ^ 1 << bit));
        self.add("e_phnum", 56, 2, 0..=elf.program_headers.len() as u64);
        self.add("e_shnum", 60, 2, 0..=elf.section_headers.len() as u64);
        self.add("e_shstrndx", 62, 2, 0..=elf.section_headers.len() as u64);
    }
}

#[test]
#[ignore = "needs clang and the HIP runtime"]
fn check_and_hip_agree_on_each_value_of_a_small_field() {
    let scratch = Scratch::default();
    let originals = originals(&scratch);
    let original = &originals[0];
    let elf = Elf::parse(&original.bytes).unwrap();
    let mut changes = Changes::default();
    changes.add_header(&elf);
    changes.add_segments(&elf);
    changes.add_sections(&elf);
    changes.add_symbols(&elf);
    let case = |(index, change): (usize, Change)| {
        let mut bytes = original.bytes.clone();
        bytes[change.offset as usize..][..change.bytes.len()].copy_from_slice(&change.bytes);
        let path = scratch.write(&format!("{index}.co"), &bytes);
        Case { original, label: change.field, bytes, is_for_other_gpu: false, path }
    };
    let cases: Vec<_> = changes.0.into_iter().enumerate().map(case).collect();
    expect_agreement(&originals, &cases, &scratch);
}

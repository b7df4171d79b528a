use std::collections::{BTreeSet, HashSet};

use hsaco_sample::{Damage, Mutant, Mutator, Sampler, Wrapping, mutate_inside, truncations};

use crate::{fixture, metadata_note, objects};

fn mutants(file: &[u8], kind: Damage, count: u64) -> impl Iterator<Item = Mutant> {
    (0..count).map(move |seed| Mutator::new().kinds([kind]).mutate(file, seed).unwrap_or_else(|| panic!("{kind}")))
}

/// The same seed gives the same bytes everywhere. Changing this sum breaks the seeds that users have noted.
#[test]
fn seeds_keep_their_bytes() {
    let sampler = Sampler::new().wrappings([Wrapping::Bare, Wrapping::Bundle, Wrapping::Compressed]);
    let files = (0..30).flat_map(|seed| {
        let sample = sampler.sample(seed).unwrap().bytes;
        [Mutator::new().mutate(&sample, seed).unwrap().bytes, sample]
    });
    let fnv = files
        .flatten()
        .fold(0xcbf2_9ce4_8422_2325, |sum: u64, byte| (sum ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3));
    assert_eq!(fnv, 17_403_078_237_538_763_293);
}

/// The sum is that of the mutants from before there was a series.
#[test]
fn a_seed_keeps_its_random_mutant() {
    let mut sum = crc32fast::Hasher::new();
    for file in ["v2-gfx803.hsaco", "v5-gfx90a.hsaco", "containers/plain.bundle"].map(fixture) {
        (0..60).for_each(|seed| sum.update(&Mutator::new().mutate(&file, seed).unwrap().bytes));
    }
    assert_eq!(sum.finalize(), 0x5053_7601);
}

#[test]
fn every_kind_finds_a_place_in_objects_and_containers() {
    for name in ["v2-gfx803.hsaco", "v5-gfx90a.o", "containers/compressed-v3.co", "containers/mixed.so"] {
        let file = fixture(name);
        for &kind in Damage::ALL {
            assert!(mutants(&file, kind, 4).all(|mutant| mutant.kind == kind && mutant.bytes != file));
        }
    }
}

#[test]
fn a_repeated_key_reaches_an_independent_reader_through_a_compressed_bundle() {
    fn has_repeat(value: &rmpv::Value) -> bool {
        let (items, entries) = (value.as_array().into_iter().flatten(), value.as_map().map_or(&[][..], |map| map));
        entries.iter().map(|(key, _)| key.as_str()).collect::<BTreeSet<_>>().len() < entries.len()
            || items.chain(entries.iter().map(|(_, value)| value)).any(has_repeat)
    }
    let file = fixture("containers/compressed-v2.co");
    let (options, whole) = (hsaco::container_options(hsaco::limits::MAX_DECOMPRESSED_SIZE), objects(&file).unwrap());
    let mut seen = 0;
    for mutant in mutants(&file, Damage::DuplicateKeys, 40).filter(|mutant| mutant.description.contains("the key")) {
        let batch = hsaco_container::scan(&mutant.bytes, options).next().unwrap().unwrap();
        assert_eq!(batch.load(|_| false).unwrap().hash_matches().unwrap(), Some(true));
        for (number, object) in objects(&mutant.bytes).unwrap().iter().enumerate() {
            let document = rmpv::decode::read_value(&mut metadata_note(object).unwrap()).unwrap();
            assert_eq!(has_repeat(&document), mutant.object == Some(number));
            assert_eq!(*object != whole[number], mutant.object == Some(number));
        }
        seen += 1;
    }
    assert!(seen > 10, "{seen}");
}

#[test]
fn a_description_names_the_field_that_changed() {
    let file = fixture("v5-gfx90a.hsaco");
    let mutant = mutants(&file, Damage::Counts, 200).find(|mutant| mutant.description.contains("e_shnum")).unwrap();
    let count = goblin::elf::Elf::parse_header(&mutant.bytes).unwrap().e_shnum;
    assert_eq!(mutant.description, format!("ELF header at 0x0: e_shnum 0xf → {count:#x}"));
    assert!(mutant.bytes[..60] == file[..60] && mutant.bytes[62..] == file[62..]);
}

#[test]
fn reserved_bits_of_a_descriptor_belong_to_no_field() {
    let file = fixture("v6-gfx1100.hsaco");
    let fields = |bytes: &[u8]| {
        let object = hsaco::CodeObject::parse(bytes).unwrap();
        object.kernels().flat_map(|kernel| kernel.unwrap().descriptor_fields()).map(|it| it.1).collect::<Vec<_>>()
    };
    let damaged: Vec<_> =
        mutants(&file, Damage::ReservedBits, 60).filter(|it| it.description.starts_with("descr")).collect();
    assert!(damaged.len() > 5 && damaged.iter().all(|mutant| fields(&mutant.bytes) == fields(&file)));
}

#[test]
fn truncations_fall_on_every_section_and_header() {
    let file = fixture("v5-gfx90a.hsaco");
    let ends: BTreeSet<_> = truncations(&file).map(|mutant| mutant.bytes.len() as u64).collect();
    let elf = goblin::elf::Elf::parse(&file).unwrap();
    for (index, section) in elf.section_headers.iter().enumerate().skip(1) {
        assert!(ends.contains(&section.sh_offset) && ends.contains(&(elf.header.e_shoff + 64 * index as u64 + 40)));
    }
    let bundle = fixture("containers/plain.bundle");
    let inner = truncations(&bundle).find(|mutant| mutant.object == Some(1)).unwrap();
    assert_eq!(objects(&inner.bytes).unwrap()[1], b"\x7fELF");
}

#[test]
fn a_foreign_mutation_is_wrapped_in_right_sizes() {
    let file = fixture("containers/compressed-v3.co");
    let grown = (0..40).filter_map(|seed| mutate_inside(&file, seed, |bytes| bytes.extend(b"marker")));
    let has_marker = |object: &Vec<u8>| metadata_note(object).is_some_and(|data| data.ends_with(b"marker"));
    assert!(grown.filter(|file| objects(file).is_ok_and(|objects| objects.iter().any(has_marker))).count() > 5);
}

#[test]
fn a_file_without_structure_has_no_keys() {
    assert_eq!(Mutator::new().kinds([Damage::DuplicateKeys]).mutate(b"plain text", 0), None);
    assert_eq!(Mutator::new().kinds([Damage::Noise, Damage::Truncation]).mutate(b"", 0), None);
}

#[test]
fn mutants_reach_the_inside_of_symbol_hash_and_dynamic_tables() {
    let file = fixture("v5-gfx90a.hsaco");
    let elf = goblin::elf::Elf::parse(&file).unwrap();
    let same_size = mutants(&file, Damage::Offsets, 400).filter(|mutant| mutant.bytes.len() == file.len());
    let changed: Vec<_> =
        same_size.filter_map(|it| it.bytes.iter().zip(&file).position(|(new, old)| new != old)).collect();
    for name in [".dynsym", ".symtab", ".hash", ".gnu.hash", ".dynamic"] {
        let section = elf.section_headers.iter().find(|it| &elf.shdr_strtab[it.sh_name] == name).unwrap();
        let range = section.file_range().unwrap();
        assert!(changed.iter().any(|offset| (range.start + 16..range.end).contains(offset)), "{name}");
    }
}

#[test]
fn a_section_moves_in_memory_and_its_symbols_stay() {
    let file = fixture("v5-gfx90a.hsaco");
    let is_wanted = |mutant: &Mutant| mutant.description.contains("(.text) moves up");
    let mutant = mutants(&file, Damage::MovedSections, 400).find(is_wanted).unwrap();
    let [old, new] = [&file, &mutant.bytes].map(|bytes| goblin::elf::Elf::parse(bytes).unwrap());
    let text = old.section_headers.iter().position(|it| &old.shdr_strtab[it.sh_name] == ".text").unwrap();
    let address = new.section_headers[text].sh_addr;
    assert!(address > old.section_headers[text].sh_addr && new.program_headers.iter().any(|it| it.p_vaddr == address));
    assert_eq!(old.syms.to_vec(), new.syms.to_vec());
}

#[test]
fn a_series_has_no_repeats() {
    for name in ["v5-gfx90a.hsaco", "v5-printf.o", "containers/plain.bundle"] {
        let file = fixture(name);
        let series = (0..700).map(|number| Mutator::new().in_turn(&file, number).unwrap().bytes);
        assert_eq!(series.chain([file.clone()]).collect::<HashSet<_>>().len(), 701, "{name}");
    }
}

#[test]
fn a_series_reaches_every_offset_and_index_of_every_record() {
    let file = fixture("v5-printf.o");
    let elf = goblin::elf::Elf::parse(&file).unwrap();
    let mut unreached = BTreeSet::new();
    for (index, section) in elf.section_headers.iter().enumerate() {
        unreached.extend([0, 16, 24, 40].map(|field| elf.header.e_shoff as usize + 64 * index + field));
        let fields: &[usize] = match section.sh_type {
            goblin::elf::section_header::SHT_SYMTAB => &[0, 6, 8],
            goblin::elf::section_header::SHT_RELA => &[0, 12, 16],
            _ => continue,
        };
        let records = section.file_range().unwrap().step_by(24);
        unreached.extend(records.flat_map(|record| fields.iter().map(move |field| record + field)));
    }
    assert!(!elf.shdr_relocs.is_empty());
    let mutator = Mutator::new().kinds([Damage::Offsets]);
    for mutant in (0..1500).map(|number| mutator.in_turn(&file, number).unwrap()) {
        if let Some(first) = mutant.bytes.iter().zip(&file).position(|(new, old)| new != old) {
            unreached.remove(&first);
        }
    }
    assert_eq!(unreached, BTreeSet::new());
}

#[test]
fn a_series_has_the_first_index_that_is_out_of_bounds() {
    let file = fixture("v5-gfx90a.hsaco");
    let mutator = Mutator::new().kinds([Damage::Offsets]);
    let mut headers = (0..300).filter_map(|it| goblin::elf::Elf::parse_header(&mutator.in_turn(&file, it)?.bytes).ok());
    assert!(headers.any(|header| header.e_shstrndx == header.e_shnum));
}

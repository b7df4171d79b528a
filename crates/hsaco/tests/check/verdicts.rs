//! An error is a fact: `check` gives one exactly when HIP refuses a damaged object or its kernels go wrong.

use goblin::elf::program_header::{PT_LOAD, PT_NOTE};
use hsaco::check::{Checks, Severity};
use hsaco::note::Value;
use hsaco_test_support::runtime::{self, ALL_RIGHT, MODULE_RIGHT, Runtime, Runtimes};
use hsaco_test_support::{Scratch, read};

use crate::damage::*;
use crate::findings;
use crate::symbols::relocated;

const E_FLAGS: usize = 48;

/// The rule that must fire, what was done, and the object that came of it.
type Row = (&'static str, &'static str, Vec<u8>);

fn header_and_layout(good: &[u8]) -> Vec<Row> {
    let loads = segments(good, PT_LOAD);
    let data = loads[2];
    let comment = section(good, ".comment").header;
    let empty_at = |offset: usize| with_u64(&with_u64(good, comment + 32, 0), comment + 24, offset as u64);
    let swapped = patched(&patched(good, loads[0], &good[data..][..56]), data, &good[loads[0]..][..56]);
    vec![
        ("elf-header", "no OS ABI", patched(good, 7, &[0])),
        ("elf-header", "no ABI version", patched(good, 8, &[0])),
        ("elf-header", "e_version 2", with_u32(good, 20, 2)),
        ("elf-header", "EI_VERSION 2", patched(good, 6, &[2])),
        ("section-table", "a blank header", with_u32(good, comment + 4, 0)),
        ("elf-header", "a core file", patched(good, 16, &[4])),
        ("elf-header", "no processor", patched(good, E_FLAGS, &[0])),
        ("no-section-headers", "none", patched(&with_u64(good, 40, 0), 60, &[0; 4])),
        ("implied-size", "an empty section in the header table", empty_at(good.len() - 512)),
        ("load-segments", "descending", swapped),
        ("load-segments", "none", loads.iter().fold(good.to_vec(), |bytes, &at| with_u32(&bytes, at, 0))),
    ]
}

fn notes(good: &[u8]) -> Vec<Row> {
    let (note, segment) = (section(good, ".note"), segments(good, PT_NOTE)[0]);
    // `scale`, the first kernel, goes into the second note.
    let in_two = |first: &str, second: &str| {
        let [mut a, mut b] = [document(good), document(good)];
        list(&mut a, "amdhsa.kernels").remove(0);
        list(&mut b, "amdhsa.kernels").truncate(1);
        for (root, keys) in [(&mut a, first), (&mut b, second)] {
            yaml(keys).entries().iter().for_each(|(key, value)| root.insert(key.clone(), value.clone()));
        }
        with_notes(good, &[&a.to_msgpack(), &b.to_msgpack()])
    };
    let (hello, goodbye) = ("{amdhsa.printf: ['1:0:hello']}", "{amdhsa.printf: ['1:0:goodbye']}");
    let stale = with_section(good, ".comment", patched(&good[note.offset..][..note.size], 30, b"?"));
    let stale = with_u64(&stale, section(&stale, ".note").header + 24, section(&stale, ".comment").offset as u64);
    vec![
        ("note-mismatch", "another section", stale),
        ("note-alignment", "aligned to 8", with_u64(good, segment + 48, 8)),
        ("note-alignment", "only the section aligned to 8", with_u64(good, note.header + 48, 8)),
        ("note-owner", "two NULs", with_u32(good, note.offset, 8)),
        ("note-dropped", "two versions", in_two("{}", "{amdhsa.version: [1, 1]}")),
        ("note-dropped", "two printf lists", in_two(hello, goodbye)),
        ("note-dropped", "one printf list twice", in_two(hello, hello)),
        ("no-metadata", "another type of note", with_u32(good, note.offset + 8, 99)),
    ]
}

fn metadata(good: &[u8]) -> Vec<Row> {
    let root = |key: &str, value| with_root(good, |root| root.insert(key, yaml(value)));
    let key = |key, value| with_key(good, key, yaml(value));
    let without = |key: &str| with_kernel(good, |kernel| drop(kernel.remove(key)));
    let pointer = |change: &dyn Fn(&mut Value)| with_kernel(good, |kernel| change(&mut list(kernel, ".args")[1]));
    let twice = with_kernel(good, |kernel| kernel.as_map_mut().unwrap().push((".vgpr_count".into(), 3u32.into())));
    vec![
        ("metadata-encoding", "a repeated key", twice),
        ("metadata-encoding", "an extension value", with_key(good, ".language", Value::Ext(1, vec![1]))),
        ("metadata-version", "2.0", root("amdhsa.version", "[2, 0]")),
        ("metadata-version", "1.3", root("amdhsa.version", "[1, 3]")),
        ("target-mismatch", "gfx908", root("amdhsa.target", "amdgcn-amd-amdhsa--gfx908")),
        ("no-target-key", "none", with_root(good, |root| drop(root.remove("amdhsa.target")))),
        ("missing-key", "amdhsa.version", with_root(good, |root| drop(root.remove("amdhsa.version")))),
        ("missing-key", ".name", without(".name")),
        ("missing-key", ".symbol", without(".symbol")),
        ("missing-key", ".kernarg_segment_size", without(".kernarg_segment_size")),
        ("missing-key", ".max_flat_workgroup_size", without(".max_flat_workgroup_size")),
        ("missing-key", ".offset", pointer(&|it| drop(it.remove(".offset")))),
        ("missing-key", ".size", pointer(&|it| drop(it.remove(".size")))),
        ("missing-key", ".value_kind", pointer(&|it| drop(it.remove(".value_kind")))),
        ("incomplete-metadata", ".vgpr_count", without(".vgpr_count")),
        ("key-type", "a word for a size", key(".max_flat_workgroup_size", "many")),
        ("key-type", "a number for a symbol", key(".symbol", "1")),
        ("metadata-encoding", "a map as a key", with_kernel(good, |kernel| kernel.insert(yaml("{a: 1}"), 0u32))),
        ("key-type", "a number for a list", key(".args", "7")),
        ("key-type", "a number for a kernel", with_root(good, |root| list(root, "amdhsa.kernels").push(7u32.into()))),
        ("loose-type", "digits for a size", key(".max_flat_workgroup_size", "'1024'")),
        ("unknown-key", ".colour", key(".colour", "red")),
        ("printf-record", "no count", root("amdhsa.printf", "['1:x:%d']")),
        ("kernarg-alignment", "12", key(".kernarg_segment_align", "12")),
        ("kernarg-alignment", "2 GiB", key(".kernarg_segment_align", "2147483648")),
        ("max-workgroup-size", "2 to the 32", key(".max_flat_workgroup_size", "4294967296")),
        ("loose-type", "three numbers", root("amdhsa.version", "[1, 2, 0]")),
        ("max-workgroup-size", "0", key(".max_flat_workgroup_size", "0")),
        ("max-workgroup-size", "2048", key(".max_flat_workgroup_size", "2048")),
        ("segment-size-mismatch", "too few arguments", key(".kernarg_segment_size", "4")),
        ("argument-overlap", "the pointer first", pointer(&|it| it.insert(".offset", 0u32))),
    ]
}

fn symbols_and_descriptors(good: &[u8]) -> Vec<Row> {
    let (entry, variable) = (symbol(good, "scale.kd").0, symbol(good, "primes"));
    let field = |kernel, offset, bits, value| with_bits(good, descriptor(good, kernel) + offset, bits, value);
    let lds = |bytes: u32| {
        let stated = with_key(good, ".group_segment_fixed_size", bytes);
        with_u32(&stated, descriptor(&stated, "scale"), bytes)
    };
    let lds_key = find(good, b".group_segment_fixed_size\xcd\x04\x00") + ".group_segment_fixed_size".len();
    vec![
        ("stripped", "no .symtab", with_u32(good, section(good, ".symtab").header + 4, 0)),
        ("stripped", "no .strtab", patched(good, find(good, b"\0.strtab"), b"\0.strtax")),
        ("missing-descriptor", "another symbol", with_key(good, ".symbol", "other.kd")),
        ("missing-descriptor", "a local symbol", patched(good, entry + 4, &[0x01])),
        ("duplicate-symbol", "two descriptors", patched(good, variable.0, &good[entry..][..24])),
        ("undefined-symbol", "a variable", patched(good, variable.0 + 6, &[0, 0])),
        ("relocation", "of type REL32", relocated(good, variable.1, 1, 4)),
        ("entry-point", "far away", with_u64(good, descriptor(good, "scale") + 16, 1 << 40)),
        ("segment-size-mismatch", "too little LDS", patched(good, lds_key, b"\xcd\x00\x10")),
        ("vgpr-count", "8 of 41", field("wide", 48, (0, 6), 0)),
        ("user-sgpr-count", "4 of 6", field("scale", 52, (1, 5), 4)),
        ("hardware-limit", "128 KiB of LDS", lds(128 << 10)),
        ("reserved-bits", "byte 12", field("scale", 12, (0, 1), 1)),
    ]
}

/// Builds the program for a GPU, and puts each damaged form of its object to both HIP and `check`.
fn assert_agreement(gpu: &str, rows: fn(&[u8]) -> Vec<Row>) {
    let runtimes = Runtimes::default();
    let scratch = Scratch::default();
    runtime::build(gpu, "", &scratch.path("library.so"));
    let program = read(scratch.path("library.so"));
    let start = find(&program, b"\x7fELF\x02\x01\x01\x40");
    let header = goblin::elf::Elf::parse_header(&program[start..]).unwrap();
    let good = &program[start..][..header.e_shoff as usize + 64 * usize::from(header.e_shnum)];

    // A module may have any size, but only the program launches all four kernels.
    let hip_fails = |runtime: &Runtime, object: &[u8]| {
        let (outcome, right) = if object.len() == good.len() {
            (runtime.run_library(gpu, &patched(&program, start, object)), ALL_RIGHT)
        } else {
            (runtime.run_module(gpu, object, "scale"), MODULE_RIGHT)
        };
        (outcome.results != right).then_some(outcome.results)
    };
    let sound = [good.to_vec(), with_key(good, ".language", "long ".repeat(1000))];
    runtimes.sweep(&sound, |runtime, object| hip_fails(runtime, object).map_or(Ok(()), Err));

    runtimes.sweep(&rows(good), |runtime, (rule, damage, object)| {
        let checks = Checks::new().rocm(Some(runtime.release().parse().unwrap()));
        let found = findings(object, &checks);
        let gravest = found.iter().filter(|it| it.rule == *rule).map(|it| it.severity).max();
        let failure = hip_fails(runtime, object);
        if gravest.is_none() || (gravest == Some(Severity::Error)) != failure.is_some() {
            return Err(format!("{rule}, {damage}: check says {gravest:?}, and HIP {failure:?}"));
        }
        Ok(())
    });
}

#[test]
#[ignore = "needs clang and the HIP runtime"]
fn on_headers_notes_and_symbols() {
    assert_agreement("gfx90a", |good| [header_and_layout(good), notes(good), symbols_and_descriptors(good)].concat());
}

#[test]
#[ignore = "needs clang and the HIP runtime"]
fn on_metadata() {
    assert_agreement("gfx90a", metadata);
}

#[test]
#[ignore = "needs clang and the HIP runtime"]
fn on_a_feature_that_the_processor_lacks() {
    assert_agreement("gfx1030", |good| vec![("target-feature", "xnack+", with_u32(good, E_FLAGS, 0x336))]);
}

//! The fuzz targets, and valid inputs for each.
//!
//! The tests and the examples include this file. It cannot be in the library, because it needs `tests/support`, and
//! `cargo package --workspace` fails if one unpublished crate depends on another for more than its tests.

use std::sync::LazyLock;

use hsaco::note::{Note, NoteKind};
use hsaco::{CodeObject, Format};
use hsaco_elf::Elf;
use hsaco_sample::{Sampler, Wrapping};
use hsaco_test_support::{amdil, archives, read, testdata};

/// A fuzz target.
pub struct Target {
    /// Its name in `src/bin`.
    pub name: &'static str,
    /// Panics if a property does not hold for the input.
    pub property: fn(&[u8]),
    /// The inputs to start from.
    pub seeds: fn() -> Vec<Vec<u8>>,
}

/// Every fuzz target.
pub const TARGETS: [Target; 9] = [
    Target { name: "notes", property: hsaco_fuzz::notes, seeds: notes },
    Target { name: "yaml", property: hsaco_fuzz::yaml, seeds: yaml },
    Target { name: "descriptor", property: hsaco_fuzz::descriptor, seeds: descriptors },
    Target { name: "containers", property: hsaco_fuzz::containers, seeds: containers },
    Target { name: "hsa", property: hsaco_fuzz::object, seeds: hsa },
    Target { name: "pal", property: hsaco_fuzz::object, seeds: pal },
    Target { name: "zebin", property: hsaco_fuzz::object, seeds: zebin },
    Target { name: "amdil", property: hsaco_fuzz::object, seeds: amdil },
    Target { name: "edits", property: |input| hsaco_fuzz::edits(input, &OTHER_FORMATS), seeds: choices },
];

/// One object of every format, and one container of every kind.
pub fn files() -> Vec<Vec<u8>> {
    [hsa(), pal(), zebin(), amdil(), containers()].concat()
}

static OTHER_FORMATS: LazyLock<Vec<Vec<u8>>> = LazyLock::new(|| [pal(), zebin(), amdil()].concat());

fn folder(name: &str) -> Vec<Vec<u8>> {
    let entries = std::fs::read_dir(testdata(name)).expect("the folder exists");
    let mut paths: Vec<_> = entries.flatten().map(|entry| entry.path()).filter(|path| path.is_file()).collect();
    paths.sort();
    paths.into_iter().map(read).collect()
}

fn of_format(name: &str, format: Format) -> Vec<Vec<u8>> {
    folder(name).into_iter().filter(|file| Format::of(file) == Some(format)).collect()
}

fn samples(sampler: Sampler, count: u64) -> Vec<Vec<u8>> {
    let sampler = sampler.kernels(1..=2);
    (0..count).map(|seed| sampler.sample(seed).expect("the restrictions leave samples").bytes).collect()
}

fn hsa() -> Vec<Vec<u8>> {
    [of_format("", Format::Hsa), samples(Sampler::new(), 12)].concat()
}

fn pal() -> Vec<Vec<u8>> {
    of_format("", Format::Pal)
}

fn zebin() -> Vec<Vec<u8>> {
    of_format("intel", Format::Zebin)
}

fn amdil() -> Vec<Vec<u8>> {
    [false, true].map(|is_64| amdil::Binary::sample(is_64).build()).into()
}

fn containers() -> Vec<Vec<u8>> {
    let object = &samples(Sampler::new(), 1)[0][..];
    let entries = [("lib.so#0", "gfx906", object), ("lib.so#1", "gfx1030", object)];
    let archive = archives::ar(&[("one.o", object), ("two.co", &read(testdata("containers/compressed-v2.co")))]);
    let built = vec![
        archives::wheel(&[("a/object", object), ("a/lib.a", &archive)]),
        archives::kpack(&entries, false),
        archives::kpack(&entries, true),
        archives::offload_v2(),
        archive,
    ];
    [folder("containers"), built, samples(Sampler::new().wrappings([Wrapping::Compressed]), 4)].concat()
}

/// What `keep` takes from the notes of the HSA and PAL objects.
fn from_notes(keep: fn(&Note) -> Option<Vec<u8>>) -> Vec<Vec<u8>> {
    let of_object = |bytes: &Vec<u8>| {
        let notes = CodeObject::parse(bytes).and_then(|object| object.notes()).expect("the object is valid");
        notes.iter().flatten().filter_map(keep).collect::<Vec<_>>()
    };
    [hsa(), pal()].concat().iter().flat_map(of_object).collect()
}

fn notes() -> Vec<Vec<u8>> {
    let records = from_notes(|note| Some(note.bytes().into()).filter(|_| note.kind() != Some(NoteKind::MetadataV2)));
    [records, from_notes(|note| (note.kind() == Some(NoteKind::Metadata)).then(|| note.data().into()))].concat()
}

fn yaml() -> Vec<Vec<u8>> {
    let ze_info = |bytes: &Vec<u8>| {
        let elf = Elf::parse(bytes).ok()?;
        Some(elf.section_data(elf.section_by_name(".ze_info")?).ok()?.to_vec())
    };
    let v2 = from_notes(|note| (note.kind() == Some(NoteKind::MetadataV2)).then(|| note.data().into()));
    let dumps = ["pal.o.txt", "pal-pairs.o.txt", "v5-printf.o.txt"].map(|name| read(testdata("llvm").join(name)));
    let syntax = "a: &x [1, {b: !str 2}]\nc: *x\n? [d]\n: |\n  e\nf:\n  - 'g' # h\n  - \"\\x41\"\n  - !!binary aGk=\n";
    [v2, zebin().iter().filter_map(ze_info).take(1).collect(), dumps.into(), vec![syntax.into()]].concat()
}

fn descriptors() -> Vec<Vec<u8>> {
    let of_object = |bytes: &Vec<u8>| {
        let object = CodeObject::parse(bytes).ok()?;
        let descriptor = object.kernels().next()?.ok()?.descriptor()?;
        Some([&[descriptor.processor()?.mach(), object.version()?, 0, 0][..], descriptor.pack()].concat())
    };
    hsa().iter().filter_map(of_object).collect()
}

/// Any bytes serve as choices, and these vary.
fn choices() -> Vec<Vec<u8>> {
    read(testdata("containers/compressed-v3.co")).chunks(100).map(<[u8]>::to_vec).collect()
}

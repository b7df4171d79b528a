//! Valid inputs for each target.

use hsaco::note::{Note, NoteKind};
use hsaco::{CodeObject, Format};
use hsaco_elf::Elf;
use hsaco_sample::{Sampler, Wrapping};
use hsaco_test_support::{amdil, archives, read, testdata};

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

pub(crate) fn hsa() -> Vec<Vec<u8>> {
    [of_format("", Format::Hsa), samples(Sampler::new(), 12)].concat()
}

pub(crate) fn pal() -> Vec<Vec<u8>> {
    of_format("", Format::Pal)
}

pub(crate) fn zebin() -> Vec<Vec<u8>> {
    of_format("intel", Format::Zebin)
}

pub(crate) fn amdil() -> Vec<Vec<u8>> {
    [false, true].map(|is_64| amdil::Binary::sample(is_64).build()).into()
}

pub(crate) fn containers() -> Vec<Vec<u8>> {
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

pub(crate) fn notes() -> Vec<Vec<u8>> {
    let records = from_notes(|note| Some(note.bytes().into()).filter(|_| note.kind() != Some(NoteKind::MetadataV2)));
    [records, from_notes(|note| (note.kind() == Some(NoteKind::Metadata)).then(|| note.data().into()))].concat()
}

pub(crate) fn yaml() -> Vec<Vec<u8>> {
    let ze_info = |bytes: &Vec<u8>| {
        let elf = Elf::parse(bytes).ok()?;
        Some(elf.section_data(elf.section_by_name(".ze_info")?).ok()?.to_vec())
    };
    let v2 = from_notes(|note| (note.kind() == Some(NoteKind::MetadataV2)).then(|| note.data().into()));
    let dumps = ["pal.o.txt", "pal-pairs.o.txt", "v5-printf.o.txt"].map(|name| read(testdata("llvm").join(name)));
    let syntax = "a: &x [1, {b: !str 2}]\nc: *x\n? [d]\n: |\n  e\nf:\n  - 'g' # h\n  - \"\\x41\"\n  - !!binary aGk=\n";
    [v2, zebin().iter().filter_map(ze_info).take(1).collect(), dumps.into(), vec![syntax.into()]].concat()
}

pub(crate) fn descriptors() -> Vec<Vec<u8>> {
    let of_object = |bytes: &Vec<u8>| {
        let object = CodeObject::parse(bytes).ok()?;
        let descriptor = object.kernels().next()?.ok()?.descriptor()?;
        Some([&[descriptor.processor()?.mach(), object.version()?, 0, 0][..], descriptor.pack()].concat())
    };
    hsa().iter().filter_map(of_object).collect()
}

/// Any bytes serve as choices, and these vary.
pub(crate) fn choices() -> Vec<Vec<u8>> {
    read(testdata("containers/compressed-v3.co")).chunks(100).map(<[u8]>::to_vec).collect()
}

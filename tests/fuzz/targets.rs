//! The fuzz targets, and valid inputs for each.
//!
//! The tests and the examples include this file. It cannot be in the library, because it needs `tests/support`, and
//! `cargo package --workspace` fails if one unpublished crate depends on another for more than its tests.

use std::sync::LazyLock;

use hsaco::note::{Note, NoteKind};
use hsaco::{CodeObject, Format};
use hsaco_elf::Elf;
use hsaco_sample::{Sampler, Wrapping};
use hsaco_test_support::{amdil, archives, dwarf, read, repository, testdata};
use zip::CompressionMethod::Stored;

const TRITON: &str = r#"{"hash": "5f", "target": {"arch": "gfx942"}, "num_warps": 4, "shared": 16384, "debug": null}"#;
const RECORD: &str = "a/__init__.py,sha256=x,0\r\na/k.hsaco,sha256=y,12\r\n\"a/b,c\",,\na-1.dist-info/RECORD,,\n";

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
pub const TARGETS: [Target; 17] = [
    Target { name: "notes", property: hsaco_fuzz::notes, seeds: notes },
    Target { name: "yaml", property: hsaco_fuzz::yaml, seeds: yaml },
    Target { name: "descriptor", property: hsaco_fuzz::descriptor, seeds: descriptors },
    Target { name: "containers", property: hsaco_fuzz::containers, seeds: containers },
    Target { name: "hsa", property: hsaco_fuzz::object, seeds: hsa },
    Target { name: "pal", property: hsaco_fuzz::object, seeds: pal },
    Target { name: "zebin", property: hsaco_fuzz::object, seeds: zebin },
    Target { name: "amdil", property: hsaco_fuzz::object, seeds: amdil },
    Target { name: "edits", property: |input| hsaco_fuzz::edits(input, &OTHER_FORMATS), seeds: choices },
    Target { name: "commands", property: hsaco_fuzz::commands, seeds: commands },
    Target { name: "code", property: hsaco_fuzz::code, seeds: code },
    Target { name: "texts", property: hsaco_fuzz::texts, seeds: texts },
    Target { name: "tensile", property: hsaco_fuzz::tensile, seeds: catalogues },
    Target { name: "emit", property: hsaco_fuzz::emit, seeds: choices },
    Target { name: "profiles", property: hsaco_fuzz::profile, seeds: profiles },
    Target { name: "names", property: hsaco_fuzz::name, seeds: names },
    Target { name: "repairs", property: hsaco_fuzz::repairs, seeds: || [hsa(), folder("containers")].concat() },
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
    let (plain, compressed) =
        (read(testdata("containers/plain.bundle")), read(testdata("containers/compressed-v3.co")));
    let mut with_checksum = read(testdata("containers/windows.dll"));
    let field = usize::from(with_checksum[0x3c]) + 88;
    with_checksum[field] = 1;
    let built = vec![
        with_checksum,
        archives::zstd(&plain),
        archives::gzip(object),
        archives::xz(&compressed),
        archives::tar(&[("a/k.hsaco", object), ("a/k.json", TRITON.as_bytes())]),
        archives::ar(&[("data.tar.zst", &archives::zstd(&archives::tar(&[("k.co", &plain)])))]),
        archives::aks2(&[("one", object), ("failed", b""), ("two", object)], 1024, 64),
        // Only a search finds these.
        [b"data", &archives::zstd(&plain)[..], b"end"].concat(),
        [b"data\x7fELF", object, b"CCOB", &compressed, b"more", &plain, object].concat(),
        archives::ar(&[("data", &[b"data", object, b"end"].concat())]),
        archives::zip(
            &[("a/k.hsaco", object), ("a/k.json", TRITON.as_bytes()), ("a-1.dist-info/RECORD", RECORD.as_bytes())],
            Stored,
        ),
        archives::wheel(&[
            ("a/k.hsaco", &compressed),
            ("a/gfx90a.co", &read(testdata("v5-gfx90a.hsaco"))),
            ("a-1.dist-info/RECORD", RECORD.as_bytes()),
        ]),
        archives::wheel(&[("a/object", object), ("a/lib.a", &archive)]),
        archives::kpack(&entries, false),
        archives::kpack(&entries, true),
        archives::offload_v2(),
        archives::compressed_offload_v3(),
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

/// Objects with every form of DWARF: both versions, linked and not, plain and compressed.
fn with_dwarf() -> Vec<Vec<u8>> {
    let forms = [(4, false), (5, false), (5, true)];
    let of_object = |name| forms.map(|(version, compress)| dwarf::added(&read(testdata(name)), version, compress));
    ["v5-gfx1030.hsaco", "v5-printf.o", "handwritten.hsaco", "pal.o"].into_iter().flat_map(of_object).collect()
}

fn commands() -> Vec<Vec<u8>> {
    let debug = with_dwarf();
    let entries = [("gfx906".parse().unwrap(), &debug[3][..]), ("gfx1030".parse().unwrap(), &debug[0])];
    let mut all = [false, true].map(|compress| hsaco_container::bundle(&entries, compress).unwrap()).to_vec();
    all.push(archives::kpack(&[("lib.so#0", "gfx1030", &debug[1])], true));
    all.push(archives::wheel(&[("a/k.hsaco", &debug[0]), ("a-1.dist-info/RECORD", RECORD.as_bytes())]));
    [debug, all, files()].concat()
}

fn code() -> Vec<Vec<u8>> {
    let programs = include_str!("programs.txt").split("---\n");
    let names = ["handwritten.hsaco", "v5-printf.o", "pal.o", "v2-gfx803.hsaco", "v5-gfx90a.hsaco", "v5-gfx1030.hsaco"];
    let mut objects = names.map(|name| read(testdata(name))).to_vec();
    objects.push(dwarf::added(&objects[0], 5, false));
    let joined = |text: &str, object: &[u8]| [text.as_bytes(), &[0], object].concat();
    let mut all: Vec<_> = programs.flat_map(|text| objects.iter().map(move |it| joined(text, it))).collect();
    let whole =
        "Disassembly of section .text:\n\n0000 <.text>:\n\ts_endpgm // 000000000000: BF810000\n; encoding: [0x00]\n";
    let sampler = Sampler::new().targets(["gfx942".parse().unwrap()]).versions([5]).kernels(1..=1);
    all.extend((0..4).map(|seed| joined(whole, &sampler.sample(seed).unwrap().bytes)));
    all
}

fn texts() -> Vec<Vec<u8>> {
    let baselines = ["json", "jsonl"].map(|it| read(repository("tests/released/a02c2d0/baseline").with_extension(it)));
    let others = [
        TRITON,
        RECORD,
        r#"{"name": "other", "shared": "64", "num_warps": 2.0}"#,
        r#"[{"name":"k","target":"gfx942","vgpr_count":64.0,"occupancy":"2","code_hash":null,"object":1,"file":"a"},
            {"name":"k","target":"gfx942","vgpr_count":4,"reqd_workgroup_size":[1,2,3],"member":"b"},
            {"name":"_ZN7rocprim17ROCPRIM_400000_NS1kEv","target":null,"uses_dynamic_stack":true}]"#,
        "wave_1: pc=0x7fd4f100d0e8 (stopped, reason: ASSERT_TRAP)",
        "Memory access fault by GPU node-1 (Agent handle: 0x55d0) on address 0x7f00. Reason: Page not present",
        r#"{"name":"k","target":null,"code_size":18446744073709551615,"address":1e30}"#,
        "[0x1000-0x3070]",
        "<scale(int*)+0xc>:",
        "4352",
        "vgpr_count>=64 && (name~*gemm* || occupancy_limit!=lds)",
        "reqd_workgroup_size=[64,1,1]",
    ];
    baselines.into_iter().chain(others.map(Vec::from)).collect()
}

fn catalogues() -> Vec<Vec<u8>> {
    use hsaco_test_support::tensile::{self, KERNELS, always, on_processor, typed};
    let test = on_processor(typed("Processor", "gfx1030"));
    vec![
        tensile::master(vec![(test.clone(), "TensileLibrary_gfx1030"), (always(), "TensileLibrary_fallback")]),
        tensile::solutions(&KERNELS, true),
        tensile::indexed_solutions(&KERNELS, &test),
    ]
}

fn profiles() -> Vec<Vec<u8>> {
    let statistics = "Name,Calls,TotalDurationNs\nk.kd,3,900\n\"f<1, 2>(int)\",1,5\n";
    let trace = "Kernel_Name,Start_Timestamp,End_Timestamp,Workgroup_Size_X,Group_Segment_Size\nk,1,9,64,512\n";
    let pytorch =
        r#"{"traceEvents": [{"ph": "X", "cat": "kernel", "name": "k", "dur": 1.5, "args": {"block": [64, 1, 1]}}]}"#;
    vec![statistics.into(), trace.into(), pytorch.into(), archives::gzip(pytorch.as_bytes())]
}

fn names() -> Vec<Vec<u8>> {
    let names = [
        "_ZN2ns4copyIfLj3EJicEEEvPT_PKS1_DpT1_",
        "_ZTSZZ4mainENKUlRN4sycl7handlerEE_clES1_EUlvE_",
        "_Z1fIiEvNSt9enable_ifIXeqstT_Li4EEA2_DTcl1gfp_EEE4typeEPFvRKiE.kd",
    ];
    names.map(Vec::from).into()
}

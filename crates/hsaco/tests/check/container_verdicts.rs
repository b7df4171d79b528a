//! An error is a fact: `check --gpu G --rocm R` gives one exactly when that HIP fails on a damaged bundle or host binary.

use std::process::Command;

use goblin::elf::program_header::PT_LOAD;
use hsaco::File;
use hsaco::check::Severity;
use hsaco_container::{Compression, Method, compress, plain_bundle};
use hsaco_test_support::runtime::{self, ALL_RIGHT, MODULE_RIGHT, Runtime, Runtimes};
use hsaco_test_support::{Scratch, read};

use crate::bundles::{bundle, compressed};
use crate::damage::*;
use crate::platform::platform;
use crate::{findings, object};

const GPU: &str = "gfx906:sramecc+:xnack-";
/// In place of a rule, for a file that must have no finding.
const SOUND: &str = "";

/// The rule that must fire, what was done, and the file that came of it.
type Row = (&'static str, &'static str, Vec<u8>);

/// Runs a file, and returns the results.
type Run = fn(&Runtime, &[u8]) -> String;

#[derive(Default)]
struct Bench {
    runtimes: Runtimes,
    scratch: Scratch,
}

impl Bench {
    fn build(&self, targets: &str, options: &str, name: &str) -> Vec<u8> {
        runtime::build(targets, options, &self.scratch.path(name));
        read(self.scratch.path(name))
    }

    /// The kernels alone, for one target.
    fn object(&self, target: &str, options: &str) -> Vec<u8> {
        let mut object = Vec::new();
        let take = |entry: hsaco::Entry| {
            object = entry.bytes.to_vec();
            Ok::<_, hsaco::Error>(())
        };
        File::new(&self.build(target, options, "kernels.co")).for_each(take).unwrap();
        object
    }

    #[track_caller]
    fn assert_agreement(&self, rows: &[Row], run: Run, right: &str) {
        self.runtimes.sweep(rows, |runtime, row| compare(runtime, row, run, right));
    }
}

/// Puts a file to a runtime, and to `check` for that release. `right` is what a sound file gives.
fn compare(runtime: &Runtime, (rule, damage, file): &Row, run: Run, right: &str) -> Result<(), String> {
    let found = findings(file, &platform(GPU, runtime.release()));
    let results = run(runtime, file);
    let gravest = found.iter().filter(|it| it.rule == *rule).map(|it| it.severity).max();
    let agrees = match gravest {
        Some(Severity::Error) => results != right,
        Some(_) => results == right && found.iter().all(|it| it.severity != Severity::Error),
        None => results == right && *rule == SOUND && found.is_empty(),
    };
    if agrees { Ok(()) } else { Err(format!("{rule}, {damage}: HIP gives {results:?}, and check {found:?}")) }
}

/// What comes of `scale` in a module.
fn run_module(runtime: &Runtime, module: &[u8]) -> String {
    runtime.run_module(GPU, module, "scale").results
}

fn run_library(runtime: &Runtime, library: &[u8]) -> String {
    runtime.run_library(GPU, library).results
}

#[test]
#[ignore = "needs HIP and LLVM"]
fn on_the_spelling_of_ids() {
    let bench = Bench::default();
    let good = bench.object("gfx906", "");
    // An id, and the rule that it falls under in a plain bundle and in a compressed one.
    let ids = [
        ("hipv4-amdgcn-amd-amdhsa--gfx906", SOUND, SOUND),
        ("hip-amdgcn-amd-amdhsa--gfx906", SOUND, SOUND),
        ("hcc-amdgcn-amd-amdhsa--gfx906", SOUND, "bundle-id"),
        ("hipv4-amdgcn-amd-amdhsa--gfx906:xnack-:sramecc+", SOUND, SOUND),
        ("hipv4-amdgcn-amd-amdhsa-unknown-gfx906", "bundle-id", SOUND),
        ("hip-amdgcn-amd-amdhsa-gfx906", "bundle-id", "bundle-id"),
        ("hipv4-amdgcn-amd-amdhsa-gfx906", "bundle-id", "bundle-id"),
        ("hipv4-amdgcn-amd-amdhsa-gnu-gfx906", "bundle-id", "bundle-id"),
        ("hipv4-amdgcn-unknown-amdhsa--gfx906", "bundle-id", "bundle-id"),
        ("hipv4-amdgcn-amd-amdhsa--gfx906:turbo+", "bundle-id", "bundle-id"),
        ("hipv4-amdgpu9.06-amd-amdhsa--gfx906", "rocm-version", "rocm-version"),
    ];
    let rows = ids.into_iter().flat_map(|(id, if_plain, if_compressed)| {
        let plain = plain_bundle(&[(id, &good)], 4096);
        [(if_compressed, id, compressed(&plain)), (if_plain, id, plain)]
    });
    bench.assert_agreement(&Vec::from_iter(rows), run_module, MODULE_RIGHT);
}

#[test]
#[ignore = "needs HIP and LLVM"]
fn on_the_ids_of_other_entries() {
    let bench = Bench::default();
    let good = bench.object("gfx906", "");
    // An id beside the one that HIP wants, and the rule that it falls under in a compressed bundle.
    let ids = [
        ("host-x86_64-unknown-linux", "bundle-id"),
        ("host-x86_64", "bundle-id"),
        ("openmp-amdgcn-amd-amdhsa", "bundle-id"),
        ("host-x86_64-unknown-linux-", SOUND),
        ("host-x86_64-unknown-linux--", SOUND),
        ("host-x86_64-unknown-linux-gnu", SOUND),
        ("host-x86_64-unknown-linux-gnu-", SOUND),
    ];
    let mut rows = Vec::new();
    for (id, if_compressed) in ids {
        let plain = plain_bundle(&[(id, &[]), ("hipv4-amdgcn-amd-amdhsa--gfx906", &good)], 4096);
        rows.push((if_compressed, id, compressed(&plain)));
        rows.push((SOUND, id, plain));
    }
    let last = plain_bundle(&[("hipv4-amdgcn-amd-amdhsa--gfx906", &good), (ids[0].0, &[])], 4096);
    rows.push(("bundle-id", "the short id last", compressed(&last)));
    bench.assert_agreement(&rows, run_module, MODULE_RIGHT);
}

#[test]
#[ignore = "needs HIP and LLVM"]
fn on_bundles_and_platforms() {
    let bench = Bench::default();
    let (good, v6) = (bench.object("gfx906", ""), "-mcode-object-version=6");
    let one = |target, object: &[u8]| bundle(&[(target, object)]);
    let plain = one("gfx906", &good);
    let packed = |version, method| compress(&plain, Compression { version, method }).unwrap();
    let long_id = format!("host-{}-unknown-linux-gnu-", "x".repeat(4096));
    let long_table = plain_bundle(&[(&long_id, &[]), ("hipv4-amdgcn-amd-amdhsa--gfx906", &good)], 4096);
    let with_host = [("host-x86_64-unknown-linux-gnu-", &[][..]), ("hipv4-amdgcn-amd-amdhsa--gfx906", &good)];
    let stray = with_u64(&plain_bundle(&with_host, 4096), 32, 1 << 40);
    let spirv = plain_bundle(&[("hip-spirv64-amd-amdhsa--amdgcnspirv", b"\x03\x02\x23\x07")], 4096);
    let rows = [
        ("bundle-target", "gfx1030 inside", one("gfx906", &object("v5-gfx1030.hsaco"))),
        ("bundle-target", "xnack+ inside", one("gfx906", &bench.object("gfx906:xnack+", ""))),
        ("bundle-unlinked", "ET_REL", one("gfx906", &patched(&good, 16, &[1]))),
        (SOUND, "a long table, compressed", compressed(&long_table)),
        ("bundle-table-size", "a long table", long_table),
        (SOUND, "an empty entry far away", stray.clone()),
        ("bundle-offset", "the same, compressed", compressed(&stray)),
        ("bundle-hash", "another hash", with_u64(&compressed(&plain), 16, 1)),
        ("bundle-padding", "zeros", [compressed(&plain), vec![0; 64]].concat()),
        ("bundle-version", "zstd", packed(1, Method::Zstd)),
        // The zeros keep HIP inside the file, when it reads too far.
        ("bundle-version", "zlib", [packed(1, Method::Zlib), vec![0; plain.len()]].concat()),
        ("unreadable", "no object", one("gfx906", &[b'?'; 4096])),
        ("gpu-no-code", "gfx900", one("gfx900", &bench.object("gfx900", ""))),
        ("gpu-feature", "xnack+", one("gfx906:xnack+", &good)),
        ("gpu-feature", "sramecc-", one("gfx906:sramecc-", &good)),
        (SOUND, "v6", bench.object("gfx906", v6)),
    ];
    bench.assert_agreement(&rows, run_module, MODULE_RIGHT);

    let Runtimes { rocm_6, rocm_7 } = &bench.runtimes;
    for (feature, file) in [("generic", bench.object("gfx9-generic", v6)), ("format 3", packed(3, Method::Zstd))] {
        compare(rocm_6, &("rocm-version", feature, file.clone()), run_module, MODULE_RIGHT).unwrap();
        compare(rocm_7, &(SOUND, feature, file), run_module, MODULE_RIGHT).unwrap();
    }
    // This module is only the magic of SPIR-V, so it says nothing about a release that compiles SPIR-V.
    compare(rocm_6, &("rocm-version", "SPIR-V", spirv), run_module, MODULE_RIGHT).unwrap();
}

#[test]
#[ignore = "needs HIP and LLVM"]
fn on_the_rules_of_every_format() {
    let bench = Bench::default();
    let good = bench.object("gfx906", "");
    let metadata = document(&good).to_msgpack();
    let required = |size| with_key(&good, ".reqd_workgroup_size", yaml(size));
    let pointer_at = |offset: u32| with_kernel(&good, |kernel| list(kernel, ".args")[1].insert(".offset", offset));
    let two_of_one_name = with_root(&good, |root| list(root, "amdhsa.kernels")[3].insert(".name", "scale"));
    let rows = [
        ("unreadable", "half of the metadata", with_notes(&good, &[&metadata[..metadata.len() / 2]])),
        ("duplicate-kernel", "wide as scale", two_of_one_name),
        ("argument-overlap", "the pointer first", pointer_at(0)),
        ("argument-outside-segment", "8 bytes", with_key(&good, ".kernarg_segment_size", 8u32)),
        (SOUND, "the size of the launch", required("[256, 1, 1]")),
        ("required-workgroup-size", "too many", required("[2048, 1, 1]")),
        ("required-workgroup-size", "a later 0", required("[256, 0, 1]")),
        ("required-workgroup-size", "a first 0", required("[0, 1, 1]")),
    ];
    bench.assert_agreement(&rows, run_module, MODULE_RIGHT);
}

#[test]
#[ignore = "needs HIP and LLVM"]
fn on_host_binaries() {
    let bench = Bench::default();
    let good = bench.build("gfx906,gfx942", "", "library.so");
    let word = |offset: usize| u64::from_le_bytes(good[offset..][..8].try_into().unwrap());
    let wrapper = section(&good, ".hipFatBinSegment").offset;
    let relocations = section(&good, ".rela.dyn").offset;
    let addend = relocations + find(&good[relocations..], &word(wrapper + 8).to_le_bytes());
    let data_offset = segments(&good, PT_LOAD).last().unwrap() + 8;
    let rows = [
        (SOUND, "nothing", good.clone()),
        ("host-wrapper", "another magic", with_u32(&good, wrapper, 1)),
        ("host-wrapper", "another version", with_u32(&good, wrapper + 4, 2)),
        ("host-wrapper", "a pointer into the bundle", with_u64(&good, addend, word(addend) + 8)),
        ("host-segment", "misaligned", with_u64(&good, data_offset, word(data_offset) + 16)),
        ("host-segment", "past the end", with_u64(&good, data_offset, word(data_offset) + (1 << 20))),
    ];
    bench.assert_agreement(&rows, run_library, ALL_RIGHT);

    // It is a warning, since all goes well until the program launches that kernel.
    let without_wide = patched(&good, find(&good, b"\xa4wide"), b"\xa4thin");
    for runtime in bench.runtimes.all() {
        assert_eq!(run_library(runtime, &without_wide), ALL_RIGHT.replace("wide: right", "crashed"));
        let found = findings(&without_wide, &platform(GPU, runtime.release()));
        let is_reported =
            found.iter().any(|it| it.rule == "gpu-missing-kernel" && it.kernel.as_deref() == Some("wide"));
        assert!(is_reported, "{found:?}");
    }
}

#[test]
#[ignore = "needs HIP and LLVM"]
fn on_a_variable_that_one_target_lacks() {
    let bench = Bench::default();
    let good = bench.build("gfx906,gfx942", "-DVARIABLES", "library.so");
    bench.build("gfx906", "-DVARIABLES", "module.co");
    // The first object is for gfx906, and has the name in `.dynstr` and `.strtab`.
    let start = find(&good, b"\x7fELF\x02\x01\x01\x40");
    let rename = |file: &[u8]| patched(file, start + find(&file[start..], b"\0counter\0"), b"\0mounter");
    let bad = rename(&rename(&good));
    let paths = [bench.scratch.path("library.so"), bench.scratch.write("bad.so", &bad)];
    for runtime in bench.runtimes.all() {
        assert_eq!(runtime.probe(GPU, &bench.scratch.path("module.co"), &paths), ["taken", "crashed"]);
    }
    let rules = |gpu| findings(&bad, &platform(gpu, "")).iter().map(|it| it.rule).collect::<Vec<_>>();
    assert_eq!([GPU, "gfx942"].map(rules), [vec!["gpu-missing-variable"], vec![]]);
}

#[test]
#[ignore = "needs HIP and LLVM"]
fn order_decides_only_in_a_plain_bundle() {
    let bench = Bench::default();
    let (right, wrong) = (bench.object("gfx906", ""), bench.object("gfx906", "-DWRONG"));
    let (specific, general) = (("gfx906:xnack-", &right[..]), ("gfx906", &wrong[..]));
    let orders = [bundle(&[specific, general]), bundle(&[general, specific])];
    for runtime in bench.runtimes.all() {
        assert_eq!(orders.each_ref().map(|plain| run_module(runtime, plain)), [MODULE_RIGHT, "scale: wrong\n"]);
        assert_eq!(orders.each_ref().map(|plain| run_module(runtime, &compressed(plain))), ["scale: wrong\n"; 2]);
    }
}

/// It stands for the releases after 6.3, which hand it their compressed bundles.
#[test]
#[ignore = "needs LLVM"]
fn the_bundler_of_llvm_22_matches_as_we_say() {
    let scratch = Scratch::default();
    let finds = |id, wanted: &str| {
        let input = scratch.write("bundle", compressed(&plain_bundle(&[(id, b"code")], 8)));
        let mut bundler = Command::new("clang-offload-bundler-22");
        bundler.args(["--type=o", "--unbundle", "--input"]).arg(input).arg("--output").arg(scratch.path("object"));
        bundler.arg(format!("--targets=hipv4-amdgcn-amd-amdhsa--{wanted}")).output().unwrap().status.success()
    };
    assert!(finds("hipv4-amdgcn-amd-amdhsa-unknown-gfx906", GPU));
    assert!(!finds("hip-amdgcn-amd-amdhsa-gfx906", GPU));
    assert!(finds("hipv4-amdgcn-amd-amdhsa--gfx9-generic", "gfx9-generic:xnack-"));
    assert!(!finds("hipv4-amdgcn-amd-amdhsa--gfx9-generic", "gfx9-generic:sramecc+:xnack-"));
}

//! An error is a fact: `check --gpu G --rocm 6.3` gives one exactly when HIP fails on a damaged bundle or host binary.

use std::process::Command;

use goblin::elf::program_header::PT_LOAD;
use hsaco::File;
use hsaco::check::Severity;
use hsaco_container::{Compression, Method, compress, plain_bundle};
use hsaco_test_support::runtime::{ALL_RIGHT, MODULE_RIGHT, RELEASE, Runtime};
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

#[derive(Default)]
struct Bench {
    runtime: Runtime,
    scratch: Scratch,
}

impl Bench {
    fn build(&self, targets: &str, options: &str, name: &str) -> Vec<u8> {
        self.runtime.build(targets, options, &self.scratch.path(name));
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

    /// What comes of `scale` in a module.
    fn run_module(&self, module: &[u8]) -> String {
        if !self.scratch.path("program").exists() {
            self.build("gfx906", "", "program");
        }
        self.scratch.write("module.co", module);
        self.runtime.run(GPU, &self.scratch.path("program"), &["module.co", "scale"]).results
    }

    fn run_library(&self, library: &[u8]) -> String {
        self.runtime.run(GPU, &self.scratch.write("damaged.so", library), &[]).results
    }
}

fn assert_agreement(rows: impl IntoIterator<Item = Row>, run: impl Fn(&[u8]) -> String, right: &str) {
    let mut disagreements = Vec::new();
    for (rule, damage, file) in rows {
        let (found, results) = (findings(&file, &platform(GPU, RELEASE)), run(&file));
        let gravest = found.iter().filter(|it| it.rule == rule).map(|it| it.severity).max();
        let agrees = match gravest {
            Some(Severity::Error) => results != right,
            Some(_) => results == right && found.iter().all(|it| it.severity != Severity::Error),
            None => results == right && rule == SOUND && found.is_empty(),
        };
        if !agrees {
            disagreements.push(format!("{rule}, {damage}: HIP gives {results:?}, and check {found:?}"));
        }
    }
    assert!(disagreements.is_empty(), "{disagreements:#?}");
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
    assert_agreement(rows, |file| bench.run_module(file), MODULE_RIGHT);
}

#[test]
#[ignore = "needs HIP and LLVM"]
fn on_bundles_and_platforms() {
    let bench = Bench::default();
    let (good, v6) = (bench.object("gfx906", ""), "-mcode-object-version=6");
    let one = |target, object: &[u8]| bundle(&[(target, object)]);
    let plain = one("gfx906", &good);
    let packed = |version, method| compress(&plain, Compression { version, method }).unwrap();
    let long_table = plain_bundle(&[(&"x".repeat(4096), &[]), ("hipv4-amdgcn-amd-amdhsa--gfx906", &good)], 4096);
    let spirv = plain_bundle(&[("hip-spirv64-amd-amdhsa--amdgcnspirv", b"\x03\x02\x23\x07")], 4096);
    let rows = [
        ("bundle-target", "gfx1030 inside", one("gfx906", &object("v5-gfx1030.hsaco"))),
        ("bundle-target", "xnack+ inside", one("gfx906", &bench.object("gfx906:xnack+", ""))),
        ("bundle-unlinked", "ET_REL", one("gfx906", &patched(&good, 16, &[1]))),
        (SOUND, "a long table, compressed", compressed(&long_table)),
        ("bundle-table-size", "a long table", long_table),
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
        ("rocm-version", "generic", bench.object("gfx9-generic", v6)),
        ("rocm-version", "compressed in format 3", packed(3, Method::Zstd)),
        ("rocm-version", "SPIR-V", spirv),
    ];
    assert_agreement(rows, |file| bench.run_module(file), MODULE_RIGHT);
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
    assert_agreement(rows, |file| bench.run_module(file), MODULE_RIGHT);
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
    assert_agreement(rows, |file| bench.run_library(file), ALL_RIGHT);

    // It is a warning, since all goes well until the program launches that kernel.
    let without_wide = patched(&good, find(&good, b"\xa4wide"), b"\xa4thin");
    assert_eq!(bench.run_library(&without_wide), ALL_RIGHT.replace("wide: right", "crashed"));
    let found = findings(&without_wide, &platform(GPU, RELEASE));
    assert!(
        found.iter().any(|it| it.rule == "gpu-missing-kernel" && it.kernel.as_deref() == Some("wide")),
        "{found:?}"
    );
}

#[test]
#[ignore = "needs HIP and LLVM"]
fn order_decides_only_in_a_plain_bundle() {
    let bench = Bench::default();
    let (right, wrong) = (bench.object("gfx906", ""), bench.object("gfx906", "-DWRONG"));
    let (specific, general) = (("gfx906:xnack-", &right[..]), ("gfx906", &wrong[..]));
    let orders = [bundle(&[specific, general]), bundle(&[general, specific])];
    assert_eq!(orders.each_ref().map(|plain| bench.run_module(plain)), [MODULE_RIGHT, "scale: wrong\n"]);
    assert_eq!(orders.each_ref().map(|plain| bench.run_module(&compressed(plain))), ["scale: wrong\n"; 2]);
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

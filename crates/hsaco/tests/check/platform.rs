//! `--gpu` and `--rocm`.

use hsaco::Files;
use hsaco::check::{Checks, Release};
use hsaco::note::Value;
use hsaco_container::plain_bundle;

use crate::bundles::bundle;
use crate::damage::{find, patched, with_u32, yaml};
use crate::{findings, object, sound};

pub(crate) fn platform(gpu: &str, rocm: &str) -> Checks {
    let gpus = gpu.split_whitespace().map(|gpu| gpu.parse().unwrap());
    Checks::new().gpus(gpus).rocm(rocm.parse::<Release>().ok())
}

#[track_caller]
fn loads(bytes: &[u8], gpu: &str, rocm: &str) {
    assert_eq!(findings(bytes, &platform(gpu, rocm)), []);
}

#[track_caller]
fn says(rule: &str, bytes: &[u8], gpu: &str, rocm: &str, phrase: &str) {
    let found = findings(bytes, &platform(gpu, rocm));
    assert!(matches!(&found[..], [only] if only.rule == rule && only.message.contains(phrase)), "{found:#?}");
}

#[test]
fn processors() {
    let plain = object("containers/plain.bundle");
    loads(&plain, "gfx906:sramecc+:xnack- gfx1030", "");
    says("gpu-no-code", &plain, "gfx1010", "", "only for gfx906, gfx1030: build with --offload-arch=gfx1010");
    says("gpu-no-code", &plain, "gfx1031", "", "gfx1030 runs on it unchanged, once it is retargeted to gfx1031");
    says("gpu-no-code", &plain, "gfx90", "", "check its spelling");
    says("gpu-no-code", &sound(), "gfx942", "", "the object has no code for gfx942");
    says("gpu-no-code", &object("containers/rdc-offload.o"), "gfx942", "", "the device code");
    says("gpu-no-code", &plain_bundle(&[("host-x86_64-unknown-linux", &[])], 8), "gfx942", "", "nor any other");
    let generic = object("v6-gfx12-generic.hsaco");
    loads(&generic, "gfx1200 gfx1201", "");
    says("gpu-no-code", &generic, "gfx1250", "", "only for gfx12-generic");
}

#[test]
fn one_bundle_of_many_lacks_the_target() {
    let mut file = object("containers/plain.bundle");
    for next in [bundle(&[("gfx906", &object("v4-gfx906.hsaco"))]), object("containers/compressed-v2.co")] {
        file.resize(file.len().next_multiple_of(4096), 0);
        file.extend(next);
    }
    loads(&file, "gfx906", "");
    says("gpu-no-code", &file, "gfx1030", "", "bundle 1 at 0x");
    assert_eq!(Files::from_bytes(file).check(&platform("gfx1030", "")).unwrap()[0].object, Some(2));
}

#[test]
fn features() {
    loads(&sound(), "gfx90a:sramecc+:xnack-", "");
    says("gpu-feature", &sound(), "gfx90a:sramecc+:xnack+", "", "HSA_XNACK=0");
    says("gpu-mode", &sound(), "gfx90a:sramecc+", "", "does not load on gfx90a:sramecc+:xnack+");
    let any = object("v4-gfx906.hsaco");
    says("gpu-feature", &bundle(&[("gfx906:sramecc-", &any)]), "gfx906:sramecc+:xnack-", "", "sramecc differs");
    loads(&bundle(&[("gfx906:xnack-", &any), ("gfx906:xnack+", &any)]), "gfx906", "");
}

#[test]
fn generic_code_is_not_found_for_a_member_with_sramecc() {
    const GFX9_GENERIC_VERSION_1_ANY_XNACK: u32 = 0x0100_0151;
    let generic = with_u32(&object("v6-gfx12-generic.hsaco"), 48, GFX9_GENERIC_VERSION_1_ANY_XNACK);
    let lacks_code = |file: &[u8], gpu| findings(file, &platform(gpu, "")).iter().any(|it| it.rule == "gpu-no-code");
    let alone = bundle(&[("gfx9-generic", &generic)]);
    assert_eq!(["gfx900", "gfx906", "gfx906:sramecc+:xnack-"].map(|gpu| lacks_code(&alone, gpu)), [false, true, true]);
    assert!(!lacks_code(&generic, "gfx906"));
    assert!(!lacks_code(&bundle(&[("gfx9-generic", &generic), ("gfx906", &object("v4-gfx906.hsaco"))]), "gfx906"));
}

#[test]
fn a_kernel_that_the_host_names_and_one_target_lacks() {
    let good = object("containers/mixed.so");
    loads(&good, "gfx906 gfx1030", "");
    // The metadata of the first object, which is for gfx1030, gets a name that the host does not know.
    let bad = patched(&good, find(&good, b"\xa5first"), b"\xa5other");
    let missing = |gpu| {
        let found = findings(&bad, &platform(gpu, "")).into_iter();
        found.filter(|it| it.rule == "gpu-missing-kernel").map(|it| it.kernel.unwrap()).collect::<Vec<_>>()
    };
    assert_eq!(["gfx1030", "gfx906", ""].map(missing), [vec!["first"], vec![], vec![]]);

    // With a name that the host knows too, each target has a kernel of its own, and the host must choose.
    let variants = patched(&good, find(&good, b"\xa5first"), b"\xa5third");
    assert!(findings(&variants, &platform("gfx906 gfx1030", "")).iter().all(|it| it.rule != "gpu-missing-kernel"));
}

#[test]
fn the_amdgpu_triple_needs_a_late_release() {
    let file = plain_bundle(&[("hipv4-amdgpu9.06-amd-amdhsa--gfx906", &object("v4-gfx906.hsaco"))], 8);
    loads(&file, "gfx906", "10.0");
    says("rocm-version", &file, "gfx906", "7.2", "amdgpu triple");
}

#[test]
fn spirv() {
    let rows: [(_, &[u8]); 2] = [
        ("hip-spirv64-amd-amdhsa--amdgcnspirv", b"\x03\x02\x23\x07"),
        ("hipv4-amdgcn-amd-amdhsa--gfx906", &object("v4-gfx906.hsaco")),
    ];
    loads(&plain_bundle(&rows, 8), "gfx906", "");
    says("gpu-spirv", &plain_bundle(&rows, 8), "gfx1100", "", "only SPIR-V");
    loads(&plain_bundle(&rows, 8), "gfx906", "6.0");
    says("gpu-spirv", &plain_bundle(&rows, 8), "gfx1100", "6.4", "only SPIR-V");
    says("rocm-version", &plain_bundle(&rows, 8), "", "6.3", "SPIR-V, which needs ROCm 6.4");
    assert_eq!(findings(&plain_bundle(&rows, 8), &platform("gfx1100", "6.0"))[0].rule, "rocm-version");
}

#[test]
fn kpack_entries_of_one_name_are_alternatives() {
    let (first, second) = (object("v4-gfx906.hsaco"), object("v5-gfx1030.hsaco"));
    let (middle, end) = (64 + first.len(), 64 + first.len() + second.len());
    let contents: Value = yaml(&format!(
        "{{blobs: [{{offset: 64, size: {}}}, {{offset: {middle}, size: {}}}], \
          toc: {{lib: {{gfx906: {{ordinal: 0}}, gfx1030: {{ordinal: 1}}}}}}}}",
        first.len(),
        second.len()
    ));
    let file = [b"KPAK\x01\0\0\0", &(end as u64).to_le_bytes()[..], &[0; 48], &first, &second, &contents.to_msgpack()]
        .concat();
    loads(&file, "gfx906 gfx1030", "");
    says("gpu-no-code", &file, "gfx942", "", "of lib has no code for gfx942");
    loads(&file, "gfx906", "7.2");
    says("rocm-version", &file, "gfx906", "6.0", "kpack archive, which needs ROCm 7.2");
}

#[test]
fn members_of_an_ocloc_archive_are_alternatives() {
    let archive = object("intel/devices.a");
    loads(&archive, "tgllp dg2", "");
    says("gpu-no-code", &archive, "pvc", "", "only for dg2, tgllp: build with `ocloc -device pvc`");
    says("gpu-no-code", &object("intel/tgllp.zebin"), "dg2", "", "the object has no code for dg2");
    assert_eq!(findings(&archive, &platform("gfx90a", "")).len(), 2);
}

#[test]
fn code_object_versions() {
    let v6 = object("v6-gfx1100.hsaco");
    loads(&v6, "", "6.3");
    loads(&v6, "", "6.10");
    says("rocm-version", &v6, "", "6.2", "needs ROCm 6.3, not 6.2: build with -mcode-object-version=5");
    loads(&sound(), "", "5.3");
    says("rocm-version", &sound(), "", "5.2.3", "-mcode-object-version=4");
    let generic = object("v6-gfx12-generic.hsaco");
    loads(&generic, "gfx1200", "6.4");
    says("rocm-version", &generic, "gfx1200", "6.3", "gfx12-generic needs ROCm 6.4");
    says("rocm-version", &generic, "gfx1200", "6.2", "the processor itself, with -mcode-object-version=5");
}

#[test]
fn only_the_entry_that_hip_takes_must_be_readable() {
    let own = with_u32(&object("v5-gfx1030.hsaco"), 48, 0x48);
    let both = bundle(&[("gfx12-generic", &object("v6-gfx12-generic.hsaco")), ("gfx1200", &own)]);
    let too_new = |gpu| findings(&both, &platform(gpu, "6.2")).iter().any(|finding| finding.rule == "rocm-version");
    assert_eq!(["gfx1200", "gfx1201", ""].map(too_new), [false, true, true]);
}

#[test]
fn compressed_bundles() {
    let of_bundle = |name: &str, rocm| {
        let found = findings(&object(&format!("containers/{name}")), &platform("", rocm));
        found.into_iter().find(|it| it.rule == "rocm-version" && it.message.starts_with("bundle")).map(|it| it.message)
    };
    assert_eq!(of_bundle("compressed-v2.co", "6.2"), None);
    assert!(of_bundle("compressed-v2.co", "5.7").unwrap().contains("needs ROCm 6.2"));
    assert_eq!(of_bundle("compressed-v3.co", "7.1"), None);
    assert!(of_bundle("compressed-v3.co", "6.4.3").unwrap().contains("COMPRESSED_BUNDLE_FORMAT_VERSION=2"));
}

#[test]
fn releases() {
    for (text, release) in [("6", "6.0"), ("6.2.4", "6.2"), ("rocm-6.2.4-139", "6.2"), (" ROCm 7.10\n", "7.10")] {
        assert_eq!(text.parse::<Release>().unwrap().to_string(), release);
    }
    for text in ["", "six", "6,2", "6.x"] {
        assert!(text.parse::<Release>().is_err(), "{text}");
    }
}

#[test]
fn an_unlinked_object_serves_no_gpu() {
    let unlinked = object("v5-gfx90a.o");
    let rules = |gpu| findings(&unlinked, &platform(gpu, "")).iter().map(|it| it.rule).collect::<Vec<_>>();
    assert_eq!(rules(""), ["unlinked"]);
    assert_eq!(rules("gfx90a:sramecc+:xnack-"), ["gpu-unlinked", "unlinked"]);
}

#[test]
fn hip_passes_over_entries_for_openmp() {
    let code = object("v4-gfx906.hsaco");
    let openmp = ("openmp-amdgcn-amd-amdhsa--gfx906", &code[..]);
    says("gpu-no-code", &plain_bundle(&[openmp], 8), "gfx906", "", "starts with openmp-");
    loads(&plain_bundle(&[openmp, ("hipv4-amdgcn-amd-amdhsa--gfx906", &code)], 8), "gfx906", "");
}

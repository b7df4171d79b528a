//! The table of what each release of ROCm takes.

use hsaco::capabilities::{Basis, CAPABILITIES};
use hsaco::check::Severity;
use hsaco_container::plain_bundle;
use hsaco_test_support::runtime::{self, Runtimes};
use hsaco_test_support::{Scratch, read};

use crate::bundles::bundle;
use crate::damage::*;
use crate::platform::platform;
use crate::{findings, object, sound};

const EI_ABIVERSION: usize = 8;
const E_FLAGS: usize = 48;

/// The messages of the errors, one to a line.
fn errors(file: &[u8], gpu: &str, rocm: &str) -> String {
    let found = findings(file, &platform(gpu, rocm)).into_iter().filter(|it| it.severity == Severity::Error);
    found.map(|it| format!("{}: {}\n", it.rule, it.message)).collect()
}

#[track_caller]
fn assert_limit(file: &[u8], gpu: &str, [takes, refuses]: [&str; 2], phrase: &str) {
    assert_eq!(errors(file, gpu, takes), "");
    let errors = errors(file, gpu, refuses);
    assert!(errors.contains(phrase), "{errors}");
}

fn with_kind(object: &[u8], index: usize, kind: &str) -> Vec<u8> {
    with_kernel(object, |kernel| list(kernel, ".args")[index].insert(".value_kind", kind))
}

/// A kernel with a dynamic stack, and so many bytes of fixed scratch.
fn with_stack(frame: u32) -> Vec<u8> {
    let stated = with_key(&with_key(&sound(), ".uses_dynamic_stack", true), ".private_segment_fixed_size", frame);
    let at = descriptor(&stated, "reverse");
    with_bits(&with_u32(&stated, at + 4, frame), at + 56, (11, 1), 1)
}

#[test]
fn versions_have_a_last_release() {
    let v2 = object("v2-gfx803.hsaco");
    assert_limit(&v2, "", ["5.7", "6.3"], "v2 is refused from ROCm 6.3 on: build with -mcode-object-version=5");
    assert_limit(&object("v3-gfx900.hsaco"), "", ["6.3", "7.2"], "v3 is refused from ROCm 7.2 on");
    let v7 = patched(&object("v6-gfx1100.hsaco"), EI_ABIVERSION, &[5]);
    assert_limit(&v7, "", ["", "7.2"], "v7 needs a ROCm after 7.14");
    let owner_and_type = find(&v2, b"\x0a\0\0\0AMD\0");
    assert_limit(&with_u32(&v2, owner_and_type, 99), "", ["3.0", "5.2"], "no-metadata");
}

#[test]
fn processors_come_and_go() {
    let for_processor = |mach| patched(&sound(), E_FLAGS, &[mach]);
    let (gfx940, gfx950) = (for_processor(0x40), for_processor(0x4f));
    assert_limit(&gfx950, "gfx950", ["7.2", "6.3"], "gfx950 needs ROCm 7.0, not 6.3");
    assert_limit(&gfx940, "", ["6.3", "7.2"], "gfx940 is refused from ROCm 7.2 on");
    let both = bundle(&[("gfx90a:xnack-", &sound()), ("gfx950:xnack-", &gfx950)]);
    assert_eq!(["", "gfx90a", "gfx950"].map(|gpu| errors(&both, gpu, "6.3").is_empty()), [true, true, false]);
}

#[test]
fn gfx9_apus_lose_xnack() {
    let with_flags = |flags| with_u32(&object("v4-gfx906.hsaco"), E_FLAGS, flags);
    let (any, off) = (with_flags(0x132), with_flags(0x232));
    assert_limit(&off, "gfx90c", ["7.2", "8.0"], "gfx90c:xnack- on gfx90c is refused after ROCm 7.14");
    assert_eq!(errors(&any, "gfx90c", "8.0"), "");
}

#[test]
fn releases_differ_in_the_generic_code_that_they_find() {
    let generic = |flags| with_u32(&object("v6-gfx1100.hsaco"), E_FLAGS, flags);
    let gfx11 = generic(0x0100_0054);
    let bundled = bundle(&[("gfx11-generic", &gfx11)]);
    assert_limit(&bundled, "gfx1152", ["7.2", "6.4"], "does not find for gfx1152");
    assert_eq!(errors(&bundled, "gfx1151", "6.4") + &errors(&gfx11, "gfx1152", "6.4"), "");
    let gfx9 = bundle(&[("gfx9-generic", &generic(0x0100_0151))]);
    let is_found = |rocm| !errors(&gfx9, "gfx906", rocm).contains("gpu-no-code");
    assert_eq!(["", "6.4", "7.2"].map(is_found), [true, true, false]);
}

#[test]
fn hidden_arguments() {
    let last = document(&sound()).get("amdhsa.kernels").unwrap().items()[0].get(".args").unwrap().items().len() - 1;
    assert_limit(&with_kind(&sound(), last, "hidden_dynamic_lds_size"), "", ["6.1", "6.0"], "needs ROCm 6.1");
    assert_limit(&with_kind(&sound(), last, "hidden_colour"), "", ["", "7.2"], "hidden-argument");
    assert!(crate::rules(&with_kind(&sound(), last, "hidden_colour")).contains(&"hidden-argument"));
    assert_eq!(errors(&with_kind(&sound(), 0, "colour"), "", "7.2"), "");
}

#[test]
fn a_large_frame_beside_a_dynamic_stack() {
    assert_limit(&with_stack(32 << 10), "", ["7.2", "6.3"], "32768 bytes of fixed scratch needs ROCm 6.4");
    assert_eq!(errors(&with_stack(16 << 10), "", "6.3"), "");
}

#[test]
#[ignore = "needs the HIP runtime"]
fn each_runtime_finds_the_processors_that_the_table_gives_it() {
    let rows = CAPABILITIES.iter().flat_map(|(_, rows)| *rows).filter(|row| row.basis == Basis::Run);
    let processors: Vec<_> = rows.flat_map(|row| row.processors.iter().map(move |name| (name, row))).collect();
    // No device has a processor that a runtime lacks, so any module will do.
    let module = [hsaco_test_support::testdata("v5-gfx1030.hsaco")];
    Runtimes::default().sweep(&processors, |runtime, (name, row)| {
        let results = runtime.load_modules(name, &module).results;
        let is_found = !results.contains("hipErrorNoDevice");
        if is_found == row.is_in(runtime.release().parse().unwrap()) {
            Ok(())
        } else {
            Err(format!("{name}: {results}"))
        }
    });
}

#[test]
#[ignore = "needs clang and the HIP runtime"]
fn each_runtime_agrees_on_versions_and_ids() {
    const GPU: &str = "gfx900:xnack-";
    const SOURCE: &str = "
        __attribute__((visibility(\"protected\"))) global uint primes[4], first_prime, counter;
        kernel void scale(uint factor, global uint *data) {}
        kernel void reverse(global uint *data) {}
        kernel void lookup(global uint *data) {}
        kernel void wide(global uint *data) {}";
    let scratch = Scratch::default();
    let build = |options: &str, name| {
        runtime::build(GPU, &format!("-DVARIABLES {options}"), &scratch.path(name));
        read(scratch.path(name))
    };
    let good = build("--no-gpu-bundle-output", "v5.co");
    scratch.write("old.cl", SOURCE);
    let compiled = |version: u8| {
        scratch.run(&format!(
            "clang-14 -target amdgcn-amd-amdhsa -mcpu={GPU} -nogpulib -cl-std=CL2.0 -O2 -c old.cl \
             -mcode-object-version={version}"
        ));
        scratch.run("ld.lld-22 -shared old.o -o old.co");
        read(scratch.path("old.co"))
    };
    let library = build("", "library.so");
    let fatbin = section(&library, ".hip_fatbin");
    let mut v2_bundle = bundle(&[(GPU, &compiled(2))]);
    v2_bundle.resize(fatbin.size, 0);
    let rows = [
        ("v2.so", patched(&library, fatbin.offset, &v2_bundle)),
        ("v2.co", compiled(2)),
        ("v3.co", compiled(3)),
        ("v4.co", compiled(4)),
        ("unlinked.co", read(scratch.path("old.o"))),
        ("image-base.co", {
            scratch.run("ld.lld-22 -shared --image-base=0x10000 old.o -o based.co");
            read(scratch.path("based.co"))
        }),
        ("v7.co", patched(&good, EI_ABIVERSION, &[5])),
        ("openmp.co", plain_bundle(&[("openmp-amdgcn-amd-amdhsa--gfx900:xnack-", &good)], 4096)),
    ];
    let paths = rows.each_ref().map(|(name, file)| scratch.write(name, file));
    for runtime in Runtimes::default().all() {
        for ((name, file), answer) in rows.iter().zip(runtime.probe(GPU, &scratch.path("v5.co"), &paths)) {
            let errors = errors(file, GPU, runtime.release());
            assert_eq!(answer == "taken", errors.is_empty(), "ROCm {}, {name}: {answer}; {errors}", runtime.release());
        }
    }
}

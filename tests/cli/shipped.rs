//! Packages as their makers ship them. They work, so an error in one is a fault of ours.

use std::collections::BTreeSet;

use hsaco_test_support::hip::Hip;
use hsaco_test_support::real;
use hsaco_test_support::runtime::Runtimes;
use serde_json::Value;

use crate::harness::Shell;

/// Reads a file as it was fetched. `warnings` are all the rules that may give more than a note.
#[track_caller]
fn assert_sound(name: &str, objects: u64, kernels: u64, warnings: &[&str]) {
    let shell = Shell::new();
    shell.link(name, real(name));
    let total = |counts: &Value, field| counts.as_array().unwrap().iter().map(|row| row[field].as_u64().unwrap()).sum();
    let counts = shell.json(&format!("hsaco ls {name} --summary"));
    assert_eq!((total(&counts, "object_count"), total(&counts, "kernel_count")), (objects, kernels), "{name}");

    // An error would end the command with status 1.
    let findings = shell.json(&format!("hsaco check {name}"));
    let grave = findings.as_array().unwrap().iter().filter(|finding| finding["severity"] != "note");
    let rules: BTreeSet<_> = grave.map(|finding| finding["rule"].as_str().unwrap()).collect();
    assert_eq!(Vec::from_iter(rules), warnings, "{name}");
}

#[test]
#[ignore = "needs the real files"]
fn aiter() {
    assert_sound("aiter.whl", 2613, 2613, &["sgpr-count"]);
}

#[test]
#[ignore = "needs the real files, Python and libzstd"]
fn a_search_for_magic_numbers_finds_nothing_more() {
    let script = hsaco_test_support::repository("scripts/raw-search");
    let report = Shell::new().ok(&format!("{} {}", script.display(), real("jax10.whl").display()));
    assert!(report.contains("162 ELF objects found, 162 listed"), "{report}");
}

#[test]
#[ignore = "needs the real files"]
fn jax_plugins() {
    assert_sound("jax.whl", 162, 729, &[]);
    assert_sound("jax10.whl", 162, 729, &[]);
}

#[test]
#[ignore = "needs the real files"]
fn jax_runtime_with_its_empty_kernels() {
    assert_sound("jax10-pjrt.whl", 1215, 409_773, &[]);
}

#[test]
#[ignore = "needs the real files"]
fn cupy_for_rocm_4() {
    assert_sound("cupy.whl", 18, 7245, &["bundle-id", "old-version"]);
}

#[test]
#[ignore = "needs the real files"]
fn debian_libraries() {
    assert_sound("librocrand.so", 7, 560, &[]);
    assert_sound("librocsparse.so", 777, 88_137, &[]);
}

/// Its host id is too short for a compressed bundle under HIP 7.
#[test]
#[ignore = "needs the real files, HIP and LLVM"]
fn rocsparse_pruned_and_compressed_has_bundles_that_each_hip_loads() {
    const BUNDLES: usize = 111;
    let shell = Shell::new();
    shell.link("librocsparse.so", real("librocsparse.so"));
    shell.ok("hsaco prune librocsparse.so --keep gfx1030 --strip-debug --compress --rocm 6.3 -o small.so");

    // The library needs HIP 5, so the stand-in takes the bundles that it registers, and each runtime loads those.
    let bundles = Hip::default().load(&shell.path("small.so")).bundles;
    assert_eq!(bundles.iter().filter(|bundle| bundle.starts_with(b"CCOB")).count(), BUNDLES);
    let write = |(number, bundle)| shell.write(&format!("{number}.co"), bundle);
    let modules: Vec<_> = bundles.iter().enumerate().map(write).collect();
    for runtime in Runtimes::default().all() {
        let outcome = runtime.load_modules("gfx1030", &modules);
        assert_eq!(outcome.results, "loaded\n".repeat(BUNDLES), "ROCm {}\n{}", runtime.release(), outcome.log);
        shell.ok(&format!("hsaco check small.so --gpu gfx1030 --rocm {}", runtime.release()));
    }
}

//! Seeded mutants, put to `check` and to HIP. `scripts/compare-with-hip` runs more of them.

mod fields;
mod fix;
mod reasons;

use std::collections::BTreeMap;
use std::path::PathBuf;

use hsaco::Files;
use hsaco::check::{self, Checks, Found, Severity};
use hsaco_sample::{Damage, Mutant, Mutator};
use hsaco_test_support::runtime::{self, Runtime, Runtimes};
use hsaco_test_support::{Scratch, read};

const GPUS: [&str; 2] = ["gfx90a:sramecc-:xnack-", "gfx1030"];
/// Its first object is for gfx1030, and its second for gfx900.
const TWO_GPUS: &str = "two-gpus.so";
const TAKEN: &str = "taken";
/// Kinds of damage that the first seeds lack: v4 flags under the version 3, too many program headers, a local
/// symbol in `.dynsym`, a section that becomes SHT_REL, a vast alignment, no names, a function in no section,
/// a list as a key, PAL's OS ABI, a name past the strings, an absolute symbol as a kernel, a NUL in `.symbol`,
/// a fraction as a version.
const RARE_SEEDS: &[u64] = &[
    400_958, 401_544, 700_436, 700_473, 700_790, 701_367, 900_462, 1_001_064, 1_202_732, 1_301_732, 1_303_146,
    4_202_282, 4_206_770,
];

/// A sound file, from which mutants are made.
struct Original {
    name: &'static str,
    gpu: &'static str,
    bytes: Vec<u8>,
}

/// The first for each GPU is a module.
fn originals(scratch: &Scratch) -> Vec<Original> {
    let [cdna, rdna] = GPUS;
    let build = |name, gpu, targets, options: &str| {
        runtime::build(targets, &format!("-DVARIABLES {options}"), &scratch.path(name));
        Original { name, gpu, bytes: read(scratch.path(name)) }
    };
    let mut all = vec![
        build("v5.co", cdna, "gfx90a", "--no-gpu-bundle-output"),
        build("v6.co", rdna, "gfx1030", "--no-gpu-bundle-output -mcode-object-version=6"),
        build("v4-bundle.co", cdna, "gfx90a:xnack-", "-mcode-object-version=4"),
        build("one-gpu.so", cdna, "gfx90a", ""),
        build(TWO_GPUS, rdna, "gfx900,gfx1030", ""),
    ];
    scratch.run(
        "env COMPRESSED_BUNDLE_FORMAT_VERSION=2 clang-offload-bundler-22 --compress --type=o --output=compressed.co \
         --targets=host-x86_64-unknown-linux-gnu,hipv4-amdgcn-amd-amdhsa--gfx1030 --input=/dev/null --input=v6.co",
    );
    all.push(Original { name: "compressed.co", gpu: rdna, bytes: read(scratch.path("compressed.co")) });
    all
}

struct Case<'a> {
    original: &'a Original,
    /// What was done to which original.
    label: String,
    bytes: Vec<u8>,
    is_for_other_gpu: bool,
    path: PathBuf,
}

/// Damage to a host's own code and tables is a matter for the CPU and the dynamic loader, and never reaches HIP. An
/// archive is sound, and is for a linker.
fn reaches_hip(original: &Original, mutant: &Mutant) -> bool {
    let is_in_fat_binary = mutant.description.starts_with("bundle") || mutant.description.starts_with("HIP wrapper");
    if mutant.bytes.starts_with(b"!<arch>") {
        return false;
    }
    !original.name.ends_with(".so") || mutant.object.is_some() || is_in_fat_binary
}

fn cases<'a>(originals: &'a [Original], scratch: &Scratch, first_seed: u64, count: usize) -> Vec<Case<'a>> {
    let mutator = Mutator::new().kinds(Damage::ALL.iter().copied());
    let case = |seed: u64| {
        let original = &originals[seed as usize % originals.len()];
        let mutant = mutator.mutate(&original.bytes, seed).filter(|mutant| reaches_hip(original, mutant))?;
        let path = scratch.write(&format!("{seed}-{}", original.name), &mutant.bytes);
        let label = format!("seed {seed}, {}: {}", original.name, mutant.description);
        let is_for_other_gpu = original.name == TWO_GPUS && mutant.object == Some(1);
        Some(Case { original, label, bytes: mutant.bytes, is_for_other_gpu, path })
    };
    (first_seed..).filter_map(case).take(count).collect()
}

/// The errors that `check --gpu --rocm` finds, or why it cannot check the file.
fn errors(bytes: &[u8], gpu: &str, runtime: &Runtime) -> hsaco::Result<Vec<Found>> {
    let checks = Checks::new().gpus([check::gpu(gpu)?]).rocm(Some(runtime.release().parse()?));
    let mut found = Files::from_bytes(bytes.to_vec()).check(&checks)?;
    found.retain(|found| found.finding.severity == Severity::Error);
    Ok(found)
}

/// The kind of agreement, or what the disagreement is.
fn compare(case: &Case, runtime: &Runtime, answer: &str) -> Result<&'static str, String> {
    match (errors(&case.bytes, case.original.gpu, runtime), answer) {
        (Ok(errors), TAKEN) if errors.is_empty() => Ok("both take it"),
        (Ok(errors), _) if errors.is_empty() => Err(format!("check passes it, and HIP: {answer}")),
        (Ok(errors), TAKEN) => {
            let reason = |found: &Found| {
                let unshared = || format!("HIP takes it, and check: {}: {}", found.finding.rule, found.finding.message);
                let reason = reasons::of(found, case);
                reason.or_else(|| reasons::by_asking_llvm(found, &case.bytes)).ok_or_else(unshared)
            };
            Ok(errors.iter().map(reason).collect::<Result<Vec<_>, _>>()?[0])
        }
        (Err(_), TAKEN) => Ok(reasons::NOT_CHECKED),
        (Ok(_) | Err(_), _) => Ok("both refuse it"),
    }
}

/// Prints how often each kind of agreement came up, and returns the disagreements.
fn compare_all(runtime: &Runtime, originals: &[Original], cases: &[Case], scratch: &Scratch) -> Vec<String> {
    let release = runtime.release();
    let mut counts = BTreeMap::<_, usize>::new();
    let mut disagreements = Vec::new();
    for gpu in GPUS {
        let sound: Vec<_> = originals.iter().filter(|original| original.gpu == gpu).collect();
        let cases: Vec<_> = cases.iter().filter(|case| case.original.gpu == gpu).collect();
        let paths = sound.iter().map(|original| scratch.path(original.name));
        let paths: Vec<_> = paths.chain(cases.iter().map(|case| case.path.clone())).collect();
        let answers = runtime.probe(gpu, &paths[0], &paths);
        for (original, answer) in sound.iter().zip(&answers) {
            assert_eq!(answer, TAKEN, "{} under ROCm {release}", original.name);
            assert_eq!(errors(&original.bytes, gpu, runtime).unwrap(), [], "{}", original.name);
        }
        for (case, answer) in cases.iter().zip(&answers[sound.len()..]) {
            match compare(case, runtime, answer) {
                Ok(agreement) => *counts.entry(agreement).or_default() += 1,
                Err(what) => disagreements.push(format!("ROCm {release}, {} => {what:.200}", case.label)),
            }
        }
    }
    println!("ROCm {release}: {} mutants, {} disagreements", cases.len(), disagreements.len());
    for (agreement, count) in counts {
        println!("{count:6} {agreement}");
    }
    disagreements
}

fn expect_agreement(originals: &[Original], cases: &[Case], scratch: &Scratch) {
    let disagreements =
        Runtimes::default().all().map(|runtime| compare_all(runtime, originals, cases, scratch)).concat();
    assert!(disagreements.is_empty(), "{}", disagreements.join("\n"));
}

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |text| text.parse().expect("a number"))
}

#[test]
#[ignore = "needs clang and the HIP runtime"]
fn what_check_passes_hip_takes() {
    let scratch = Scratch::default();
    let originals = originals(&scratch);
    let mut all = cases(&originals, &scratch, setting("HSACO_FIRST_SEED", 0), setting("HSACO_MUTANTS", 500) as usize);
    all.extend(RARE_SEEDS.iter().flat_map(|&seed| cases(&originals, &scratch, seed, 1)));
    expect_agreement(&originals, &all, &scratch);
}

//! The same mutants, after `fix`.

use goblin::elf::Elf;
use goblin::elf::sym::STT_OBJECT;
use hsaco::check::{self, Checks, Severity};
use hsaco::{Files, Patch};
use hsaco_test_support::Scratch;
use hsaco_test_support::runtime::{self, Runtime, Runtimes};

use crate::{Case, GPUS, Original, TAKEN, cases, originals, setting};

/// Files that need a repair before any damage, so that each of their mutants puts one to the test.
fn unsound_originals(scratch: &Scratch) -> Vec<Original> {
    let [cdna, rdna] = GPUS;
    scratch.run("llvm-strip-22 v5.co -o stripped.co");
    runtime::build("gfx1030", "-DVARIABLES --offload-compress", &scratch.path("format-3.co"));
    scratch.run(
        "clang-offload-bundler-22 --type=o --output=old-id.co --input=/dev/null --input=v5.co \
         --targets=host-x86_64-unknown-linux-gnu,hip-amdgcn-amd-amdhsa-unknown-gfx90a",
    );
    let original = |(name, gpu)| Original { name, gpu, bytes: hsaco_test_support::read(scratch.path(name)) };
    [("stripped.co", cdna), ("format-3.co", rdna), ("old-id.co", cdna)].map(original).into()
}

enum Fixed {
    Unchanged,
    /// Errors remain, or `fix` says why it cannot go on.
    NotMended,
    Mended(Vec<u8>),
}

/// Fails where `fix` does less than `check` has promised, or a second run does more.
fn fix(case: &Case, runtime: &Runtime) -> Result<Fixed, String> {
    let checks = Checks::new().gpus(check::gpu(case.original.gpu)).rocm(runtime.release().parse().ok());
    let patch = Patch::fix(checks.clone(), []);
    let file = Files::from_bytes(case.bytes.clone());
    let Ok(before) = file.check(&checks) else { return Ok(Fixed::NotMended) };
    if !before.iter().any(|found| found.finding.is_fixable()) {
        return Ok(Fixed::Unchanged);
    }
    let fixed = match file.patch(&patch) {
        Ok(fixed) => fixed,
        Err(error) if error.kind() == hsaco::ErrorKind::Refused => return Err(format!("fix is refused: {error}")),
        Err(_) => return Ok(Fixed::NotMended),
    };
    let Ok(after) = fixed.check(&checks) else { return Ok(Fixed::NotMended) };
    if let Some(left) = after.iter().find(|found| found.finding.is_fixable()) {
        return Err(format!("fix leaves {}: {}", left.finding.rule, left.finding.message));
    }
    if after.iter().any(|found| found.finding.severity == Severity::Error) {
        return Ok(Fixed::NotMended);
    }
    Ok(Fixed::Mended(fixed.bytes().unwrap().to_vec()))
}

/// A stripped file has each symbol only once. With another name or type, or without the symbol, it is a sound module,
/// but not the one that the probe asks for.
fn has_lost_variable(case: &Case) -> bool {
    let is_lost = |name: &str| {
        let is_retyped = |elf: Elf| {
            !elf.dynsyms.iter().any(|it| it.st_type() == STT_OBJECT && elf.dynstrtab.get_at(it.st_name) == Some(name))
        };
        memchr::memmem::find(&case.bytes, format!("\0{name}\0").as_bytes()).is_none()
            || case.label.ends_with(&format!("the symbol {name} is left out"))
            || case.label.contains("st_info") && Elf::parse(&case.bytes).is_ok_and(is_retyped)
    };
    case.original.name == "stripped.co" && ["primes", "first_prime", "counter"].into_iter().any(is_lost)
}

fn complaints(runtime: &Runtime, gpu: &str, sound: &Original, cases: &[Case], scratch: &Scratch) -> Vec<String> {
    let release = runtime.release();
    let about = |case: &Case, what: &str| format!("ROCm {release}, {} => {what:.300}", case.label);
    let mut complaints = Vec::new();
    let mut mended = Vec::new();
    let mut paths = Vec::new();
    for case in cases.iter().filter(|case| case.original.gpu == gpu) {
        match fix(case, runtime) {
            Ok(Fixed::Unchanged | Fixed::NotMended) => {}
            Ok(Fixed::Mended(_)) if has_lost_variable(case) => {}
            Ok(Fixed::Mended(bytes)) => {
                mended.push(case);
                paths.push(scratch.write(&format!("fixed-{}", case.path.file_name().unwrap().display()), bytes));
            }
            Err(what) => complaints.push(about(case, &what)),
        }
    }
    println!("ROCm {release}, {gpu}: {} mutants mended", mended.len());
    assert!(!mended.is_empty(), "no mutant was mended, so HIP has nothing to judge");
    let answers = runtime.probe(gpu, &scratch.path(sound.name), &paths);
    let refused = mended.iter().zip(answers).filter(|(_, answer)| answer != TAKEN);
    complaints.extend(refused.map(|(case, answer)| about(case, &format!("fix mends it, and HIP: {answer}"))));
    complaints
}

#[test]
#[ignore = "needs clang and the HIP runtime"]
fn what_fix_mends_hip_takes() {
    let scratch = Scratch::default();
    let sound = originals(&scratch);
    let unsound = unsound_originals(&scratch);
    let first_seed = setting("HSACO_FIRST_SEED", 0);
    let count = setting("HSACO_MUTANTS", 500) as usize;
    let mut all = cases(&sound, &scratch, first_seed, count);
    all.extend(cases(&unsound, &scratch, first_seed, count.div_ceil(3)));
    let mut found = Vec::new();
    for runtime in Runtimes::default().all() {
        for gpu in GPUS {
            let module = sound.iter().find(|original| original.gpu == gpu).unwrap();
            found.extend(complaints(runtime, gpu, module, &all, &scratch));
        }
    }
    assert!(found.is_empty(), "{}", found.join("\n"));
}

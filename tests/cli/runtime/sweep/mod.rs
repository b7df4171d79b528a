//! Every edit that needs no `--force` must leave a kernel's numbers as they were. See `docs/testing.md`.

mod edits;

use std::path::Path;

use hsaco::{CodeObject, Edit, ErrorKind};
use hsaco_test_support::runtime::{Runtime, Runtimes, build_from};
use hsaco_test_support::{Scratch, read};

use self::edits::Assignment;

/// One packs the work-item ids into v0, and the other has waves of 32.
const GPUS: [&str; 2] = ["gfx90a", "gfx1030"];
/// A start of the runtime costs as much as dozens of modules.
const MODULES_PER_PROCESS: usize = 100;
/// How many of the accepted edits are run, unless `HSACO_SWEEP` is `all`. A number there is the seed that picks them.
const SLICE: usize = 600;

/// An edited module.
struct Case {
    gpu: &'static str,
    kernel: String,
    /// The name that it has after the edit.
    new_name: String,
    /// `None` for the module as it was built.
    edit: Option<Assignment>,
    bytes: Vec<u8>,
}

impl Case {
    /// Whether the edit itself asks HIP to refuse the launch. This must not come from the tables, which are on trial.
    fn asks_for_refusal(&self) -> bool {
        self.edit.as_ref().is_some_and(|edit| edit.key == ".max_flat_workgroup_size")
    }

    fn complaint(&self, result: &str) -> Option<String> {
        if result == "right" || result.starts_with("refused") && self.asks_for_refusal() {
            return None;
        }
        let edit = self.edit.as_ref().map_or("no edit".into(), Assignment::to_string);
        Some(format!("{} on {}, {edit}: {result}", self.kernel, self.gpu))
    }
}

#[derive(Default)]
struct Cases {
    unedited: Vec<Case>,
    accepted: Vec<Case>,
    refused: usize,
    /// The value does not fit, or the key has no place in this object.
    invalid: usize,
}

impl Cases {
    fn add(&mut self, gpu: &'static str, module: &[u8]) {
        let object = CodeObject::parse(module).unwrap();
        let root = object.metadata().unwrap().unwrap().to_value().unwrap();
        for kernel in object.kernels().map(Result::unwrap) {
            let name = kernel.name();
            let case =
                |new_name: &str, edit, bytes| Case { gpu, kernel: name.into(), new_name: new_name.into(), edit, bytes };
            self.unedited.push(case(name, None, module.into()));
            for assignment in edits::all(&root, &kernel) {
                let mut edit = Edit::new(module);
                match &assignment.value {
                    Some(value) => edit.set(name, &assignment.key, value.clone()),
                    None => edit.unset(name, &assignment.key),
                };
                let new_name =
                    assignment.value.as_ref().filter(|_| assignment.key == ".name").and_then(|it| it.as_str());
                match edit.finish() {
                    Ok(bytes) => self.accepted.push(case(new_name.unwrap_or(name), Some(assignment.clone()), bytes)),
                    Err(error) if error.kind() == ErrorKind::Refused => self.refused += 1,
                    Err(_) => self.invalid += 1,
                }
            }
        }
    }
}

/// Runs cases of one GPU in one process, and in another after each that ends it.
fn run(runtime: &Runtime, host: &Path, cases: &[Case]) -> Result<(), String> {
    let scratch = Scratch::default();
    let mut words = Vec::new();
    for (number, case) in cases.iter().enumerate() {
        let file = scratch.write(&format!("{number}.co"), &case.bytes);
        words.push([file.display().to_string(), case.new_name.clone(), case.kernel.clone()]);
    }
    let mut results = Vec::new();
    while results.len() < cases.len() {
        let rest: Vec<_> = words[results.len()..].iter().flatten().map(String::as_str).collect();
        let outcome = runtime.run(cases[0].gpu, host, &rest);
        assert!(!outcome.results.is_empty(), "{}", outcome.log);
        results.extend(outcome.results.lines().map(String::from));
    }
    assert_eq!(results.len(), cases.len(), "the host failed after its last module: {:?}", results.last());
    let complaints: Vec<_> = cases.iter().zip(&results).filter_map(|(case, result)| case.complaint(result)).collect();
    if complaints.is_empty() { Ok(()) } else { Err(complaints.join("\n")) }
}

#[test]
#[ignore = "needs the reference tools"]
fn every_accepted_edit_computes_the_same_numbers() {
    let scratch = Scratch::default();
    let host = scratch.path("host");
    build_from("sweep.hip", GPUS[0], "", &host);
    let mut cases = Cases::default();
    for gpu in GPUS {
        build_from("sweep.hip", gpu, "--no-gpu-bundle-output", &scratch.path("module.co"));
        cases.add(gpu, &read(scratch.path("module.co")));
    }
    let Cases { unedited, mut accepted, refused, invalid } = cases;
    println!("{} edits are accepted, {refused} refused and {invalid} invalid", accepted.len());
    assert!(accepted.len() > SLICE && refused > 0);

    let choice = std::env::var("HSACO_SWEEP").unwrap_or("0".into());
    if choice != "all" {
        fastrand::Rng::with_seed(choice.parse().expect("`all` or a seed")).shuffle(&mut accepted);
        accepted.truncate(SLICE);
    }
    accepted.extend(unedited);
    accepted.sort_by_key(|case| case.gpu);
    let of_each_gpu = accepted.chunk_by(|a, b| a.gpu == b.gpu);
    let batches: Vec<_> = of_each_gpu.flat_map(|cases| cases.chunks(MODULES_PER_PROCESS)).collect();
    Runtimes::default().sweep(&batches, |runtime, cases| run(runtime, &host, cases));
}

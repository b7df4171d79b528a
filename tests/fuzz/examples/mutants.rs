//! Reads, checks and edits 100,000 mutants of every format and container, and fails if one takes over a second.
//!
//! `scripts/fuzz mutants` runs it with a cap on the heap.

#[path = "../targets.rs"]
pub mod targets;

use std::num::NonZero;
use std::time::{Duration, Instant};

use hsaco::check::{Checks, Severity};
use hsaco::{CodeObject, File, Options, Patch};
use hsaco_sample::Mutator;

const COUNT: u64 = 100_000;

/// Whether the file can be read, passes `check`, and takes an edit.
fn exercise(bytes: &[u8]) -> [bool; 3] {
    let file = File::new(bytes);
    let read = file.for_each(|entry| {
        let object = CodeObject::parse(entry.bytes)?;
        if let Some(document) = object.metadata()? {
            document.write_yaml(&mut Vec::new())?;
        }
        object.kernels().try_for_each(|kernel| kernel.map(|it| drop((it.occupancy(), it.entry_registers()))))
    });
    let files = Options::new().threads(NonZero::<usize>::MIN).open_bytes(bytes.to_vec());
    let findings = files.check(&Checks::new());
    let edited = files.patch(&Patch::set(".group_segment_fixed_size", 32_768u32).force(true));
    let passes = findings.is_ok_and(|all| all.iter().all(|found| found.finding.severity != Severity::Error));
    [read.is_ok(), passes, edited.is_ok()]
}

fn main() {
    let (files, mut counts, mut slowest) = (targets::files(), [0; 3], Duration::ZERO);
    for (seed, file) in (0..COUNT).zip(files.iter().cycle()) {
        let mutant = Mutator::new().mutate(file, seed).expect("every file has a place to damage");
        let start = Instant::now();
        let outcomes = std::panic::catch_unwind(|| exercise(&mutant.bytes));
        let (outcomes, time) = (outcomes.unwrap_or_else(|_| panic!("seed {seed}: {mutant:?}")), start.elapsed());
        assert!(time < Duration::from_secs(1), "seed {seed} takes {time:?}: {mutant:?}");
        slowest = slowest.max(time);
        counts.iter_mut().zip(outcomes).for_each(|(count, outcome)| *count += u32::from(outcome));
    }
    let [read, passed, edited] = counts;
    println!("{COUNT} mutants of {} files: {read} read, {passed} pass check, {edited} edited", files.len());
    println!("the slowest takes {slowest:.0?}");
}

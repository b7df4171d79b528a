//! The writers that must keep a file's meaning: `fix` and `mutate --preserve`.

use hsaco::check::{Checks, Severity};
use hsaco::rows::Query;
use hsaco::{Files, Patch};
use hsaco_sample::Preserver;

use crate::choice;
use crate::reading::strict;

/// The input as any file.
pub fn repairs(input: &[u8]) {
    let choice = choice(input);
    let files = strict().open_bytes(input.to_vec());
    match [Some("7.2"), Some("6.1"), Some("5.7"), None].get(choice % 6) {
        Some(rocm) => fix(&files, &Checks::new().rocm(rocm.and_then(|text| text.parse().ok()))),
        None => preserve(&files, input, choice as u64),
    }
}

fn kernel_names(files: &Files) -> Option<Vec<String>> {
    let mut names: Vec<_> = files.kernels(&Query::new()).ok()?.iter().map(|row| row["name"].to_string()).collect();
    names.sort();
    Some(names)
}

fn is_sound(files: &Files, checks: &Checks) -> bool {
    files.check(checks).is_ok_and(|all| all.iter().all(|found| found.finding.severity != Severity::Error))
}

fn fix(files: &Files, checks: &Checks) {
    let patch = Patch::fix(checks.clone(), []);
    let Ok(fixed) = files.patch(&patch) else { return };
    if let Some(names) = kernel_names(files) {
        assert_eq!(kernel_names(&fixed), Some(names), "a repair keeps every kernel");
    }
    assert!(!is_sound(files, checks) || is_sound(&fixed, checks), "a sound file stays sound");
    if let Ok(again) = fixed.patch(&patch) {
        assert!(*again.bytes().unwrap() == *fixed.bytes().unwrap(), "a second run changes nothing");
    }
}

fn preserve(files: &Files, input: &[u8], seed: u64) {
    let Some(variant) = Preserver::new().rewrite(input, seed) else { return };
    if is_sound(files, &Checks::new()) {
        let variant = strict().open_bytes(variant.bytes);
        assert!(is_sound(&variant, &Checks::new()), "a variant of a sound file is sound");
        assert_eq!(kernel_names(&variant), kernel_names(files), "a variant has the same kernels");
    }
}

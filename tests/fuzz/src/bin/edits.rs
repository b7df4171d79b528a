//! Fuzzes edits of valid files.
#![no_main]

use std::path::Path;
use std::sync::LazyLock;

static OTHER_FORMATS: LazyLock<Vec<Vec<u8>>> = LazyLock::new(|| ["pal", "zebin", "amdil"].map(seeds).concat());

fn seeds(target: &str) -> Vec<Vec<u8>> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("seeds").join(target);
    let entries = folder.read_dir().expect("scripts/fuzz has written the seeds");
    let mut paths: Vec<_> = entries.flatten().map(|entry| entry.path()).collect();
    paths.sort();
    paths.iter().map(|path| std::fs::read(path).expect("a seed can be read")).collect()
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| hsaco_fuzz::edits(input, &OTHER_FORMATS));

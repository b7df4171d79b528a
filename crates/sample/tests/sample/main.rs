//! Samples, mutants and reduction, judged by independent readers.

mod api;
#[cfg(unix)]
mod fuzzer;
mod independent;
#[cfg(unix)]
mod loading;
mod mutants;
mod preserving;
mod reduction;
mod samples;
mod truth;

use hsaco::{CodeObject, File};
use hsaco_test_support::{read, testdata};

/// The first seeds. `HSACO_SEED_FACTOR=20` tries twenty times as many.
fn seeds(count: u64) -> std::ops::Range<u64> {
    0..count * std::env::var("HSACO_SEED_FACTOR").map_or(1, |text| text.parse().expect("a number"))
}

fn fixture(name: &str) -> Vec<u8> {
    read(testdata(name))
}

fn objects(file: &[u8]) -> Result<Vec<Vec<u8>>, hsaco::Error> {
    let mut objects = Vec::new();
    File::new(file).for_each(|entry| {
        objects.push(entry.bytes.to_vec());
        Ok::<_, hsaco::Error>(())
    })?;
    Ok(objects)
}

fn kernel_names(object: &[u8]) -> Vec<String> {
    CodeObject::parse(object).unwrap().kernels().map(|kernel| kernel.unwrap().name().into()).collect()
}

/// The data of the first MessagePack note, as goblin finds it through PT_NOTE.
fn metadata_note(object: &[u8]) -> Option<&[u8]> {
    let notes = goblin::elf::Elf::parse(object).ok()?.iter_note_headers(object)?;
    notes.map_while(Result::ok).find(|note| note.name == "AMDGPU").map(|note| note.desc)
}

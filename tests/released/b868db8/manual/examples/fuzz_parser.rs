//! Feeds a parser valid objects and damaged ones, and shrinks the first that it panics on.

use hsaco_sample::{Mutator, Sampler};

/// Stands in for your parser. It trusts the offset of the section header table.
fn parse(file: &[u8]) -> Option<u8> {
    let table = u64::from_le_bytes(*file.get(40..)?.first_chunk()?);
    Some(file[table as usize])
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    std::panic::set_hook(Box::new(|_| {}));
    let panics = |file: &[u8]| file.starts_with(b"\x7fELF") && std::panic::catch_unwind(|| parse(file)).is_err();
    for seed in 0..1000 {
        let sample = Sampler::new().sample(seed)?;
        if let Some(mutant) = Mutator::new().mutate(&sample.bytes, seed).filter(|mutant| panics(&mutant.bytes)) {
            let small = hsaco_sample::reduce(&mutant.bytes, |file| Ok::<_, hsaco::Error>(panics(file)))?;
            println!("the parser panics on {} bytes, after this: {}", small.len(), mutant.description);
            break;
        }
    }
    Ok(())
}

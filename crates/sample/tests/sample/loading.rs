//! Samples and variants under the HIP runtime, on a simulated GPU.

use hsaco_sample::{Linkage, Preserver, Sampler, Trait, Wrapping};
use hsaco_test_support::runtime::{self, ALL_RIGHT, MODULE_RIGHT, Runtimes};
use hsaco_test_support::{Scratch, read};

use crate::seeds;

#[test]
#[ignore = "needs clang and the HIP runtime"]
fn samples_and_their_variants_load() {
    let scratch = Scratch::default();
    let mut batches = Vec::new();
    for gpu in ["gfx90a:sramecc-:xnack-", "gfx1030"] {
        // ROCm 6.3 reads no compressed bundle of version 3, and ROCm 7 no object before v4.
        let sampler = Sampler::new().targets([gpu.parse().unwrap()]).versions(4..=6).linkage(Linkage::Linked);
        let sampler = sampler.wrappings([Wrapping::Bare, Wrapping::Bundle, Wrapping::Compressed]);
        let mut paths = Vec::new();
        for seed in seeds(25) {
            let sample = sampler.sample(seed).unwrap();
            if sample.bytes.starts_with(b"CCOB\x03") {
                continue;
            }
            let variant = Preserver::new().rewrite(&sample.bytes, seed).unwrap();
            paths.push(scratch.write(&format!("{gpu}-{seed}"), &sample.bytes));
            paths.push(scratch.write(&format!("{gpu}-{seed}-variant"), &variant.bytes));
        }
        batches.push((gpu, paths));
    }
    Runtimes::default().sweep(&batches, |runtime, (gpu, paths)| {
        let mut refused = Vec::new();
        let mut rest = &paths[..];
        while !rest.is_empty() && refused.len() < 10 {
            let outcome = runtime.load_modules(gpu, rest);
            let loaded = outcome.results.lines().take_while(|line| *line == "loaded").count();
            let Some(path) = rest.get(loaded) else { break };
            refused.push(format!("{}: {:?} {:.300}", path.display(), outcome.results.lines().last(), outcome.log));
            rest = &rest[loaded + 1..];
        }
        println!("ROCm {}, {gpu}: {} files, {} refused", runtime.release(), paths.len(), refused.len());
        if refused.is_empty() { Ok(()) } else { Err(refused.join("\n")) }
    });
}

#[test]
#[ignore = "needs clang and the HIP runtime"]
fn a_program_computes_the_same_numbers() {
    const GPU: &str = "gfx1030";
    let scratch = Scratch::default();
    let mut cases = Vec::new();
    let mut seen = std::collections::BTreeSet::new();
    for (name, options) in [("library.so", ""), ("module.co", "--no-gpu-bundle-output")] {
        runtime::build(GPU, options, &scratch.path(name));
        let old = read(scratch.path(name));
        for _ in seeds(6) {
            let seed = cases.len() as u64;
            let variant = Preserver::new().rewrite(&old, seed).unwrap();
            seen.extend(variant.traits.clone());
            cases.push((name, seed, variant));
        }
    }
    assert!(seen.iter().eq(Trait::PRESERVING), "{seen:?}");
    Runtimes::default().sweep(&cases, |runtime, (name, seed, variant)| {
        let (outcome, right) = match *name {
            "library.so" => (runtime.run_library(GPU, &variant.bytes), ALL_RIGHT),
            _ => (runtime.run_module(GPU, &variant.bytes, "scale"), MODULE_RIGHT),
        };
        let complaint = || format!("{name}, seed {seed}, {:?}: {outcome:?}", variant.traits);
        if outcome.results == right { Ok(()) } else { Err(complaint()) }
    });
}

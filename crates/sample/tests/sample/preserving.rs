//! Other bytes with the same meaning.

use std::collections::BTreeSet;

use hsaco::check::{Checks, Severity};
use hsaco::{CodeObject, Files};
use hsaco_sample::{Preserver, Trait};

use crate::independent::{self, includes};
use crate::samples::any_wrapping;
use crate::{fixture, kernel_names, objects, seeds};

fn assert_means_the_same(old: &[u8], new: &[u8], case: &str) {
    assert!(old != new, "{case}");
    let found = Files::from_bytes(new.to_vec()).check(&Checks::new()).unwrap();
    assert!(found.iter().all(|it| it.finding.severity != Severity::Error), "{case}: {found:?}");
    let (old, new) = (objects(old).unwrap(), objects(new).unwrap());
    assert_eq!(old.len(), new.len(), "{case}");
    for (old, new) in old.iter().zip(&new) {
        assert_eq!(ours(old), ours(new), "{case}");
        if CodeObject::parse(old).unwrap().version() < Some(3) {
            continue;
        }
        let (old, found) = (independent::kernels(old), independent::kernels(new));
        assert!(found.iter().map(|it| it.map.get("name").unwrap().as_str().unwrap()).eq(kernel_names(new)), "{case}");
        for (old, new) in old.iter().zip(&found) {
            assert!(includes(&new.map, &old.map), "{case}: {old:?} {new:?}");
            assert_eq!((&old.descriptor, &old.code), (&new.descriptor, &new.code), "{case}");
        }
    }
}

/// What our reader says of each kernel.
fn ours(object: &[u8]) -> Vec<String> {
    let describe = |it: hsaco::Kernel| {
        let arguments: Vec<_> = it.args().map(|it| (it.offset(), it.size(), it.value_kind())).collect();
        let sizes = [it.group_segment_fixed_size(), it.kernarg_segment_size(), it.code_size()];
        let printf: Vec<_> = it.printf().collect();
        format!("{:?}", (it.name(), it.vgpr_count(), it.sgpr_count(), sizes, arguments, it.descriptor(), printf))
    };
    CodeObject::parse(object).unwrap().kernels().map(|kernel| describe(kernel.unwrap())).collect()
}

#[test]
fn what_compilers_wrote_keeps_its_meaning() {
    let mut seen = BTreeSet::new();
    for name in
        ["v5-gfx90a.hsaco", "v5-gfx90a.o", "v2-gfx803.hsaco", "containers/mixed.so", "containers/compressed-v2.co"]
    {
        let old = fixture(name);
        for seed in seeds(20) {
            let variant = Preserver::new().rewrite(&old, seed).unwrap_or_else(|| panic!("{name}, seed {seed}"));
            assert_means_the_same(&old, &variant.bytes, &format!("{name}, seed {seed}"));
            seen.extend(variant.traits);
        }
    }
    assert!(seen.iter().eq(Trait::PRESERVING), "{seen:?}");
}

#[test]
fn samples_keep_their_meaning() {
    for seed in seeds(100) {
        let old = any_wrapping().kernels(0..=6).sample(seed).unwrap().bytes;
        let variant = Preserver::new().rewrite(&old, seed).unwrap_or_else(|| panic!("seed {seed}"));
        assert_means_the_same(&old, &variant.bytes, &format!("seed {seed}, {:?}", variant.traits));
    }
}

#[test]
fn each_trait_works_alone_on_a_linked_object() {
    let old = any_wrapping().without(Trait::ALL.iter().copied()).versions([5]).kernels(3..=3).sample(0).unwrap();
    for &only in Trait::PRESERVING {
        let preserver = Preserver::new().without(Trait::ALL.iter().copied().filter(|&it| it != only));
        let variant = preserver.rewrite(&old.bytes, 1).unwrap_or_else(|| panic!("{only:?}"));
        assert_eq!(variant.traits, [only]);
        assert_means_the_same(&old.bytes, &variant.bytes, only.name());
    }
}

#[test]
fn nothing_is_rewritten_without_a_reason() {
    let object = fixture("v5-gfx90a.hsaco");
    assert_eq!(Preserver::new().rewrite(&object[..object.len() - 9], 0), None);
    assert_eq!(Preserver::new().rewrite(b"no code", 0), None);
    assert_eq!(Preserver::new().rewrite(&fixture("pal.o"), 0).unwrap().traits, [Trait::Padding]);

    // Debug information holds addresses.
    let only_base = Preserver::new().without(Trait::ALL.iter().copied().filter(|&it| it != Trait::ImageBase));
    let mut samples = (0..).map(|seed| any_wrapping().sample(seed).unwrap());
    let sample = samples.find(|it| it.traits.contains(&Trait::DebugInfo) && it.traits.contains(&Trait::ImageBase));
    assert_eq!(only_base.rewrite(&sample.unwrap().bytes, 0), None);
}

#[test]
fn damaged_files_make_it_no_panic() {
    let object = fixture("v5-gfx90a.hsaco");
    let mutants = seeds(300).filter_map(|seed| Some((hsaco_sample::Mutator::new().mutate(&object, seed)?.bytes, seed)));
    let rewritten = mutants.filter(|(mutant, seed)| Preserver::new().rewrite(mutant, *seed).is_some()).count();
    assert!(rewritten > 0, "no mutant was sound enough to reach the steps");
}

//! Printed blocks must assemble to the bytes they were printed from.

use std::collections::{BTreeMap, BTreeSet};

use hsaco_descriptor::{Descriptor, Layout};
use hsaco_target::{Generation, TargetId};
use hsaco_test_support::{Scratch, read, real, testdata};

use crate::{Random, Setup};

/// Assembles the descriptors and applies the comments, which must be needed and enough. Returns what they named.
fn round_trip(setup: &Setup, scratch: &Scratch, originals: &BTreeMap<String, Descriptor>) -> BTreeSet<String> {
    let blocks: Vec<_> =
        originals.iter().map(|(name, it)| it.to_assembly(name, &setup.target, setup.version)).collect();
    let assembled = setup.assemble(scratch, &blocks.concat());
    let mut named = BTreeSet::new();
    for ((name, original), block) in originals.iter().zip(&blocks) {
        let mut result = assembled[name].clone();
        if result.layout() == Layout::KernelDescriptor {
            result.set_entry_offset(original.entry_offset());
        }
        let comments = block.lines().filter_map(|line| line.strip_prefix("  ; not expressible: "));
        for (key, value) in comments.filter_map(|comment| comment.split_once(" = ")) {
            assert_ne!(result.get(key), value.parse().ok(), "{setup:?}: needless comment on {key}");
            result.set(key, value.parse().unwrap()).unwrap();
            named.insert(key.into());
        }
        let mut bytes = result.pack().to_vec();
        for bits in original.reserved_bits() {
            assert!(block.contains(&bits.to_string()));
            bytes[bits.offset..].iter_mut().zip(bits.mask.to_le_bytes()).for_each(|(byte, mask)| *byte ^= mask);
            named.insert("reserved".into());
        }
        assert_eq!(Descriptor::unpack(&bytes, result.layout(), result.processor()).as_ref(), Ok(original), "{block}");
    }
    named
}

#[test]
#[ignore = "needs LLVM"]
fn compiled_kernels_come_back_whole() {
    let scratch = Scratch::default();
    scratch.write("in.cl", read(testdata("src/kernels.cl")));
    let v3 = ["gfx906", "gfx90a"].map(|name| Setup { target: name.parse().unwrap(), lanes: 64, version: 3 });
    // Clang 23 compiles no source to wave64 for gfx13, although its back end can.
    let is_possible = |setup: &Setup| setup.lanes == 32 || setup.processor().generation() != Generation::Gfx13;
    for setup in Setup::all().filter(is_possible).chain(v3) {
        let Setup { target, lanes, version } = &setup;
        let clang = format!("clang-{} -target amdgcn-amd-amdhsa -nogpulib -O2 -c in.cl -o in.o", setup.llvm());
        let wave64 = if *lanes == 64 { "-mwavefrontsize64" } else { "" };
        scratch.run(&format!("{clang} -mcpu={target} -mcode-object-version={version} {wave64}"));
        let originals = setup.descriptors(&read(scratch.path("in.o")));
        assert_eq!(originals.len(), 3);
        assert!(originals.values().all(|it| it.wavefront_size() == *lanes && it.forbidden_fields().count() == 0));
        assert_eq!(round_trip(&setup, &scratch, &originals), BTreeSet::new(), "{setup:?}");
    }
}

/// Random bits reach every directive, and every combination that the assembler refuses.
#[test]
#[ignore = "needs LLVM"]
fn any_bits_assemble_and_comments_hold_the_rest() {
    let (scratch, mut random) = (Scratch::default(), Random(1));
    let no_xnack = Setup { target: "gfx90a:xnack-".parse().unwrap(), lanes: 64, version: 6 };
    for setup in Setup::all().chain([no_xnack]) {
        let layout = Layout::of_version(setup.version);
        let originals = (0..150).map(|index| {
            let bytes = [(); 256].map(|()| (random.below(256) & random.up_to(255)) as u8);
            (format!("k{index}"), Descriptor::unpack(&bytes, layout, setup.target.processor()).unwrap())
        });
        assert!(round_trip(&setup, &scratch, &originals.collect()).contains("reserved"));
    }
}

#[test]
#[ignore = "needs LLVM"]
fn odd_names_survive() {
    let setup = Setup { target: "gfx906".parse().unwrap(), lanes: 64, version: 6 };
    let descriptor = Descriptor::new(Layout::KernelDescriptor, setup.target.processor());
    let names = ["with space", "1st", "a;b", "größe", "v0"];
    round_trip(&setup, &Scratch::default(), &names.map(|name| (name.into(), descriptor.clone())).into());
}

#[test]
#[ignore = "needs the real files"]
fn shipped_kernels_come_back_whole() {
    let mut by_target = BTreeMap::<_, BTreeMap<_, _>>::new();
    let (mut pending, mut count) = (vec![real("aiter")], 0);
    while let Some(path) = pending.pop() {
        if path.is_dir() {
            pending.extend(path.read_dir().unwrap().map(|entry| entry.unwrap().path()));
        } else if path.extension().is_some_and(|extension| extension == "co" || extension == "hsaco") {
            let object = read(&path);
            let target = TargetId::from_e_flags(goblin::elf::Elf::parse_header(&object).unwrap().e_flags, 6);
            for descriptor in (Setup { target, lanes: 64, version: 6 }).descriptors(&object).into_values() {
                count += 1;
                by_target.entry(descriptor.processor().unwrap()).or_default().insert(format!("k{count}"), descriptor);
            }
        }
    }
    assert_eq!(count, 2613);
    for (processor, originals) in by_target {
        let setup =
            Setup { target: processor.into(), lanes: if processor.supports_wave32() { 32 } else { 64 }, version: 6 };
        assert_eq!(round_trip(&setup, &Scratch::default(), &originals), BTreeSet::new(), "{processor}");
    }
}

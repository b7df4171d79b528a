//! The truth beside each sample, and its traits.

use std::collections::BTreeSet;
use std::process::Command;

use goblin::elf::{Elf, program_header, section_header, sym};
use hsaco::note::Value;
use hsaco_sample::{Linkage, Sampler, Trait};
use hsaco_test_support::{Scratch, run};

use crate::independent::{self, normal};
use crate::samples::any_wrapping;
use crate::{objects, seeds};

#[test]
fn an_independent_reader_finds_the_truth() {
    for seed in seeds(200) {
        let sample = any_wrapping().versions(3..=6).sample(seed).unwrap();
        let found: Vec<_> = objects(&sample.bytes).unwrap().iter().flat_map(|it| independent::kernels(it)).collect();
        assert_eq!(found.len(), sample.kernels.len(), "seed {seed}");
        for (mut found, truth) in found.into_iter().zip(&sample.kernels) {
            let arguments = found.map.remove("args").unwrap_or(Value::Array(Vec::new()));
            assert_eq!(arguments, normal(&truth["args"].to_value()), "seed {seed}");
            assert_eq!(found.map, normal(&truth["metadata"].to_value()), "seed {seed}");
            for key in ["name", "vgpr_count", "agpr_count", "sgpr_count", "kernarg_segment_size", "wavefront_size"] {
                assert_eq!(found.map.get(key).cloned().unwrap_or_default(), truth[key].to_value(), "seed {seed}");
            }
            assert_eq!(Some(found.address), truth["address"].as_u64(), "seed {seed}");
            assert_eq!(found.code.len() as u64, truth["code_size"].as_u64().unwrap_or(0), "seed {seed}");
            let lds = u32::from_le_bytes(found.descriptor[..4].try_into().unwrap());
            assert_eq!(Some(lds.into()), truth["group_segment_fixed_size"].as_u64(), "seed {seed}");
        }
    }
}

#[test]
fn each_trait_occurs_changes_the_file_and_can_be_switched_off_alone() {
    let mut open: BTreeSet<_> = Trait::ALL.iter().copied().collect();
    for seed in 0..400 {
        let sample = any_wrapping().sample(seed).unwrap();
        for &off in sample.traits.iter().filter(|it| open.remove(it)) {
            let other = any_wrapping().without([off]).sample(seed).unwrap();
            assert!(!other.traits.contains(&off) && other.bytes != sample.bytes, "seed {seed}, {off:?}");
            assert_eq!(other.objects[0].target, sample.objects[0].target);
            if Trait::PRESERVING.contains(&off) {
                assert_eq!(other.objects, sample.objects, "seed {seed}, {off:?}");
            }
        }
        if open.is_empty() {
            break;
        }
    }
    assert_eq!(open, BTreeSet::new());
    assert_eq!(any_wrapping().without(Trait::ALL.iter().copied()).sample(1).unwrap().traits, []);
}

#[test]
fn kernels_stay_the_same_when_others_are_dropped() {
    for seed in 0..20 {
        let sampler = Sampler::new().kernels(6..=6);
        let all = sampler.sample(seed).unwrap().objects.remove(0).kernels;
        let fewer = sampler.only_kernels([1, 4]).sample(seed).unwrap();
        assert_eq!(fewer.objects[0].kernels, [all[1].clone(), all[4].clone()]);
        assert_eq!((fewer.kernel_count, fewer.kernels.len()), (6, 2));
    }
}

#[test]
fn goblin_sees_a_trait_exactly_where_a_sample_names_it() {
    for seed in 0..150 {
        let sampler = Sampler::new().kernels(1..=3).linkage(Linkage::Linked).without([Trait::OldProducer]);
        let sample = sampler.sample(seed).unwrap();
        let elf = Elf::parse(&sample.bytes).unwrap();
        let has_section = |name| elf.section_headers.iter().any(|it| &elf.shdr_strtab[it.sh_name] == name);
        let has_symbol = |test: fn(&sym::Sym) -> bool| elf.syms.iter().skip(1).any(|it| test(&it));
        let first_load =
            elf.program_headers.iter().find(|it| it.p_type == program_header::PT_LOAD && it.p_filesz > 0).unwrap();
        for (wanted, is_seen) in [
            (Trait::Comment, has_section(".comment")),
            (Trait::DebugInfo, has_section(".debug_line") && has_section(".debug_info")),
            (Trait::CallFrames, has_section(".debug_frame") || has_section(".eh_frame")),
            (Trait::InitArrays, elf.section_headers.iter().any(|it| it.sh_type == section_header::SHT_INIT_ARRAY)),
            (Trait::Relro, elf.program_headers.iter().any(|it| it.p_type == program_header::PT_GNU_RELRO)),
            (Trait::ImageBase, first_load.p_vaddr != 0),
            (Trait::Executable, elf.header.e_type == goblin::elf::header::ET_EXEC),
            (Trait::LateSegmentTable, elf.header.e_phoff > 64),
            (Trait::NoNoteSegment, elf.program_headers.iter().all(|it| it.p_type != program_header::PT_NOTE)),
            (Trait::NoteSections, !has_section(".note")),
            (Trait::KeptRelocations, elf.shdr_relocs.iter().any(|(index, _)| elf.section_headers[*index].sh_info != 0)),
            (Trait::UndefinedSymbols, has_symbol(|it| it.st_shndx == 0)),
            (Trait::HiddenSymbols, has_symbol(|it| it.st_visibility() == sym::STV_HIDDEN)),
            (Trait::WeakSymbols, has_symbol(|it| it.st_bind() == sym::STB_WEAK)),
            (Trait::LocalSymbols, has_symbol(|it| it.st_type() == sym::STT_FILE)),
        ] {
            assert_eq!(sample.traits.contains(&wanted), is_seen, "seed {seed}, {wanted:?}");
        }
        let has_pointers = [Trait::Relocations, Trait::InitArrays].iter().any(|it| sample.traits.contains(it));
        assert_eq!(!elf.dynrelas.is_empty(), has_pointers, "seed {seed}");
    }
}

#[test]
#[ignore = "needs LLVM"]
fn llvm_verifies_the_debug_information() {
    let scratch = Scratch::default();
    let sampler = Sampler::new().kernels(1..=4).targets_matching(["gfx90a", "gfx803", "gfx1100"]).unwrap();
    let samples = (0..).map(|seed| sampler.sample(seed).unwrap()).filter(|it| it.traits.contains(&Trait::DebugInfo));
    for sample in samples.take(25) {
        let path = scratch.write("sample", &sample.bytes);
        run(Command::new("llvm-dwarfdump-22").arg("--verify").arg(&path));
        let dump = Command::new("llvm-dwarfdump-22").arg("--all").arg(&path).output().unwrap();
        assert_eq!(String::from_utf8_lossy(&dump.stderr), "");
        let text = String::from_utf8_lossy(&dump.stdout);
        for kernel in sample.kernels.iter().filter(|kernel| kernel["code_size"].as_u64().is_some()) {
            let row = format!("\n{:#018x} ", kernel["address"].as_u64().unwrap());
            assert!(text.contains(&row), "the line table lacks {row}: {text}");
        }
    }
}

use std::collections::BTreeSet;
use std::process::Command;

use arbitrary::{Arbitrary, Unstructured};
use hsaco::CodeObject;
use hsaco::check::{Checks, Severity};
use hsaco::note::{Scope, Type};
use hsaco::target::Processor;
use hsaco_sample::{Linkage, Sample, Sampler, Trait, Wrapping};
use hsaco_test_support::{Scratch, run};

use crate::{kernel_names, objects, seeds};

pub(crate) fn any_wrapping() -> Sampler {
    Sampler::new().wrappings([Wrapping::Bare, Wrapping::Bundle, Wrapping::Compressed, Wrapping::Library])
}

fn assert_is_valid(sample: &Sample) {
    let objects = objects(&sample.bytes).unwrap();
    assert_eq!(objects.len(), sample.objects.len());
    for (bytes, module) in objects.iter().zip(&sample.objects) {
        let object = CodeObject::parse(bytes).unwrap();
        assert_eq!((object.target(), object.version()), (Some(&module.target), Some(module.version)));
        assert!(kernel_names(bytes).iter().eq(module.kernels.iter().map(|kernel| &kernel.name)));
    }
    let mut errors = hsaco::Files::from_bytes(sample.bytes.clone()).check(&Checks::new()).unwrap();
    errors.retain(|it| it.finding.severity == Severity::Error);
    assert!(errors.is_empty(), "{errors:#?}\n{:?}", sample.traits);
}

#[test]
fn samples_hold_what_went_in_and_pass_check() {
    seeds(200).for_each(|seed| assert_is_valid(&any_wrapping().sample(seed).unwrap()));
}

#[test]
fn any_bytes_make_a_valid_sample() {
    let noise = Sampler::new().sample(1).unwrap().bytes;
    for input in noise.chunks(97).chain([&[][..], &[0xff; 4000]]) {
        assert_is_valid(&Sample::arbitrary(&mut Unstructured::new(input)).unwrap());
    }
}

#[test]
fn samples_reach_every_processor_version_and_kind_of_argument() {
    let (mut processors, mut forms, mut kinds, mut note_counts) =
        <(BTreeSet<_>, BTreeSet<_>, BTreeSet<_>, BTreeSet<_>)>::default();
    for sample in (0..700).map(|seed| Sampler::new().kernels(0..=3).sample(seed).unwrap()) {
        let object = CodeObject::parse(&sample.bytes).unwrap();
        processors.insert(object.target().unwrap().name().to_owned());
        forms.insert((object.version(), sample.linkage == Linkage::Linked));
        note_counts.insert(object.notes().unwrap().iter().flatten().filter_map(|note| note.document()).count());
        let arguments = object.kernels().flat_map(|kernel| kernel.unwrap().args());
        kinds.extend(arguments.map(|argument| argument.value_kind().unwrap().into_owned()));
    }
    assert_eq!(processors.len(), Processor::all().iter().filter(|it| it.name().starts_with("gfx")).count());
    assert_eq!(forms.len(), 5 * 2);
    assert_eq!(note_counts, [1, 2, 3].into());
    let Type::Choice(documented) = Scope::Argument.key(".value_kind").unwrap().value_type() else { panic!() };
    assert_eq!(documented.iter().filter(|&&kind| !kinds.contains(kind)).collect::<Vec<_>>(), [""; 0].each_ref());
}

#[test]
fn restrictions_that_leave_nothing_are_refused() {
    let refusal = Sampler::new().targets(["gfx1100".parse().unwrap()]).versions([2]).sample(0).unwrap_err();
    assert!(refusal.to_string().contains("gfx1100"), "{refusal}");
    assert!(Sampler::new().versions([7]).sample(0).unwrap_err().to_string().contains("v7"));
    assert!(Sampler::new().targets([]).sample(0).is_err());
}

#[test]
#[ignore = "needs LLVM"]
fn llvm_reads_samples_without_a_warning() {
    let scratch = Scratch::default();
    for batch in seeds(2) {
        let samples: Vec<_> = (0..500).map(|number| Sampler::new().sample(500 * batch + number).unwrap()).collect();
        let paths = samples.iter().enumerate().map(|(number, it)| scratch.write(&number.to_string(), &it.bytes));
        let mut readelf = Command::new("llvm-readelf-22");
        let output = readelf.args(["--all", "--hash-symbols"]).args(paths).output().unwrap();
        assert_eq!(String::from_utf8_lossy(&output.stderr), "", "batch {batch}");
        let text = String::from_utf8_lossy(&output.stdout);
        assert!(output.status.success() && !text.contains("Invalid AMDGPU Metadata"), "batch {batch}");
        let modules = samples.iter().map(|sample| &sample.objects[0]).filter(|module| module.version > 2);
        assert_eq!(text.matches(" .symbol: ").count(), modules.map(|module| module.kernels.len()).sum());
    }
}

#[test]
#[ignore = "needs LLVM"]
fn llvm_reads_hosts_without_a_warning() {
    let scratch = Scratch::default();
    let sampler = Sampler::new().wrappings([Wrapping::Library]).kernels(1..=2);
    let paths = seeds(80).map(|seed| scratch.write(&seed.to_string(), &sampler.sample(seed).unwrap().bytes));
    let output = Command::new("llvm-readelf-22").arg("--all").args(paths).output().unwrap();
    assert_eq!(String::from_utf8_lossy(&output.stderr), "");
    assert!(output.status.success());
}

#[test]
#[ignore = "needs LLVM"]
fn lld_links_relocatable_samples_and_every_entry_is_an_s_endpgm() {
    let scratch = Scratch::default();
    let targets = ["gfx803", "gfx942", "gfx1030", "gfx1100", "gfx1250"].map(|name| name.parse().unwrap());
    for seed in 0..20 {
        let sampler = Sampler::new()
            .targets(targets.clone())
            .versions(4..=6)
            .kernels(1..=5)
            .without([Trait::LongCode, Trait::LocalSymbols]);
        let sample = sampler.linkage(Linkage::Relocatable).sample(seed).unwrap();
        scratch.write("in.o", &sample.bytes);
        scratch.run("ld.lld-22 -shared --fatal-warnings in.o -o out");
        let linked = std::fs::read(scratch.path("out")).unwrap();
        let object = CodeObject::parse(&linked).unwrap();
        assert!(object.kernels().all(|kernel| kernel.unwrap().code_size().is_some()));
        let listing = scratch.run("llvm-objdump-22 -d out");
        assert_eq!(listing.matches(">:\n\ts_endpgm").count(), sample.objects[0].kernels.len(), "{listing}");
    }
}

#[test]
#[ignore = "needs LLVM"]
fn the_bundler_unpacks_wrapped_samples() {
    let scratch = Scratch::default();
    for seed in 0..24 {
        let sample = Sampler::new()
            .wrappings([Wrapping::Bundle, Wrapping::Compressed])
            .without([Trait::SeveralBundles])
            .sample(seed)
            .unwrap();
        run(Command::new("clang-offload-bundler-22")
            .args([
                "--unbundle",
                "--type=o",
                &format!("--targets=hipv4-amdgcn-amd-amdhsa--{}", sample.objects[0].target),
            ])
            .arg(format!("--input={}", scratch.write("in", &sample.bytes).display()))
            .arg(format!("--output={}", scratch.path("out").display())));
        assert!(std::fs::read(scratch.path("out")).unwrap() == objects(&sample.bytes).unwrap()[0]);
    }
}

#[test]
fn samples_reach_new_and_old_producers() {
    use goblin::elf::{Elf, program_header, section_header, sym};
    const S_NOP: u32 = 0xbf80_0000;
    let mut seen = BTreeSet::new();
    // These would show the same signs.
    let others = [Trait::UnsizedKernels, Trait::SectionOrder, Trait::UnknownNotes, Trait::Relro];
    for bytes in (0..1000).map(|seed| Sampler::new().kernels(0..=4).without(others).sample(seed).unwrap().bytes) {
        let (elf, has) =
            (Elf::parse(&bytes).unwrap(), |text: &str| bytes.windows(text.len()).any(|it| it == text.as_bytes()));
        let has_section = |kind| elf.section_headers.iter().any(|it| it.sh_type == kind);
        let empty: Vec<_> = elf.syms.iter().filter(|it| it.is_function() && it.st_size == 0).collect();
        let section_end = |it: &sym::Sym| elf.section_headers[it.st_shndx].vm_range().end as u64;
        let signs = [
            ("new triple", has("-amd-amdhsa-unknown-gfx") && has("amdgpu")),
            ("early v2", has("WorkitemNumVGPRs")),
            ("empty kernel", !empty.is_empty()),
            ("empty kernel at the end", empty.iter().any(|it| it.st_value == section_end(it))),
            ("local kernel", elf.syms.iter().any(|it| it.st_bind() == sym::STB_LOCAL && it.st_type() == 10)),
            ("late notes", elf.section_headers[1].sh_type != section_header::SHT_NOTE),
            ("no GNU hash", has_section(section_header::SHT_HASH) && !has_section(section_header::SHT_GNU_HASH)),
            ("long RELRO", elf.program_headers.iter().any(|it| it.p_type == program_header::PT_GNU_RELRO)),
        ];
        seen.extend(signs.iter().filter(|sign| sign.1).map(|sign| sign.0));
        // Whoever launches an empty kernel must meet an s_endpgm.
        let end = CodeObject::parse(&bytes).unwrap().target().unwrap().processor().unwrap().s_endpgm().unwrap();
        for symbol in empty {
            let code = elf.program_headers.iter().find(|it| it.is_executable()).unwrap();
            let words = bytes[code.file_range()][(symbol.st_value - code.p_vaddr) as usize..].as_chunks().0.iter();
            assert_eq!(words.map(|&word| u32::from_le_bytes(word)).find(|&word| word != S_NOP), Some(end));
        }
    }
    assert_eq!(seen.len(), 8, "{seen:?}");
}

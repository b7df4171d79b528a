//! llvm-mc verifies a document and writes it out anew, which covers the keys that no compiler writes on demand.

use hsaco_note::Note;
use hsaco_target::{Feature, Processor, TargetId};
use hsaco_test_support::{Scratch, read};

use crate::{assert_same_notes, everything, module, notes};

#[test]
#[ignore = "needs LLVM"]
fn the_assembler_writes_every_key_alike() {
    let scratch = Scratch::default();
    for (processor, version) in [("gfx803", 2), ("gfx803", 3), ("gfx90a", 4), ("gfx1100", 5), ("gfx1250", 6)] {
        let output = everything(processor, version).emit().unwrap();
        let record = Note::all(&output.notes, 0).last().unwrap().unwrap();
        let mut yaml = Vec::new();
        record.document().unwrap().unwrap().write_yaml(&mut yaml).unwrap();
        let directive = if version == 2 { "amd_amdgpu_hsa_metadata" } else { "amdgpu_metadata" };
        scratch.write("in.s", format!(".{directive}\n{}.end_{directive}\n", String::from_utf8(yaml).unwrap()));
        let tool = format!("llvm-mc-{} -triple=amdgcn-amd-amdhsa", if version < 4 { 14 } else { 22 });
        let options = format!("-mcpu={processor} --amdhsa-code-object-version={version}");
        scratch.run(&format!("{tool} {options} -filetype=obj in.s -o out.o"));
        assert_same_notes(record.bytes(), notes(&read(scratch.path("out.o"))), &options);
    }
}

#[test]
#[ignore = "needs LLVM"]
fn every_target_of_v2_is_named_alike() {
    let scratch = Scratch::default();
    scratch.write("empty.ll", "");
    let processors = Processor::all().iter().filter(|processor| processor.min_code_object_version() == 2);
    let targets = processors.flat_map(|it| [Feature::On, Feature::Off, Feature::Any].map(|xnack| (it, xnack)));
    let mut count = 0;
    for (processor, xnack) in targets {
        let target = TargetId::from(processor).with_xnack(xnack);
        let Ok(output) = module(&target.to_string(), 2, []).emit() else { continue };
        // LLVM refuses to choose the only setting that v2 has for gfx90c.
        let off = xnack == Feature::Off || processor.name() == "gfx90c";
        let feature = if off { "-mattr=-xnack" } else { ["", "-mattr=+xnack"][usize::from(xnack == Feature::On)] };
        let llc = "llc-14 -mtriple=amdgcn-amd-amdhsa --amdhsa-code-object-version=2 -filetype=obj empty.ll -o out.o";
        scratch.run(&format!("{llc} -mcpu={processor} {feature}"));
        let object = read(scratch.path("out.o"));
        assert_same_notes(&output.notes, notes(&object), &target.to_string());
        assert_eq!(output.e_flags.to_le_bytes(), object[48..52], "{target}");
        count += 1;
    }
    assert_eq!(count, 30);
}

use hsaco::note::Note;
use hsaco::{CodeObject, Format};
use hsaco_test_support::{Scratch, read, testdata};

use crate::{apply, assert_has, assert_refused, dump, field, force, force_apply, keys, object, save, set, with_kernel};

const COMPUTE: &str = "_amdgpu_cs_main";

#[test]
fn stages_are_kernels() {
    let bytes = object("pal.o");
    let object = CodeObject::parse(&bytes).unwrap();
    assert_eq!((object.format(), object.target().unwrap().name(), object.version()), (Format::Pal, "gfx1030", None));
    let stages: Vec<_> =
        object.kernels().map(Result::unwrap).map(|it| (it.name().to_owned(), it.code_size())).collect();
    assert_eq!(stages, [("vertex".into(), Some(4)), ("pixel".into(), Some(4)), ("compute".into(), Some(16))]);
    let expected = "{.stage: cs, .vgpr_count: 2, .sgpr_count: 1, .group_segment_fixed_size: 1024, .wavefront_size: 32}";
    assert_has(&keys(&bytes, "compute"), expected);
    assert_has(&keys(&bytes, "vertex"), "{.stage: vs, .wavefront_size: 32, .group_segment_fixed_size: null}");
}

#[test]
fn graphics_stages_show_only_the_fields_that_they_share_with_compute() {
    let bytes = object("pal.o");
    assert_eq!(field(&bytes, "compute", "rsrc1.mem_ordered"), Some(1));
    assert_eq!(field(&bytes, "pixel", "rsrc1.enable_dx10_clamp"), Some(1));
    // This bit is MEM_ORDERED in a pixel shader.
    assert_eq!(field(&bytes, "pixel", "rsrc1.cdbg_user"), None);
    assert_refused(&bytes, "pixel", "rsrc2.granulated_lds_size=1", "not among the registers");
}

#[test]
fn register_pairs_read_like_the_newer_note() {
    let bytes = object("pal-pairs.o");
    let expected = "{.vgpr_count: 2, .sgpr_count: 4, .group_segment_fixed_size: 1024, .wavefront_size: 64}";
    assert_has(&keys(&bytes, COMPUTE), expected);
    assert_eq!(field(&bytes, COMPUTE, "rsrc2.user_sgpr_count"), Some(1));

    let edited = set(&bytes, COMPUTE, &[".vgpr_count=9", ".group_segment_fixed_size=1025"]);
    let expected = dump(&bytes)
        .replace(r#""11794":3080192,"11795":65538"#, r#""11794":3080194,"11795":98306"#)
        .replace(r#""268435495":2"#, r#""268435495":9"#);
    assert_eq!((dump(&edited), edited.len()), (expected, bytes.len()));
    assert!(dump(&force(&bytes, COMPUTE, &["amdpal.pipelines[0].registers[0x2e40]=7"])).contains(r#""11840":7"#));
    assert!(apply(&bytes, r#"".registers""#, r#"".name":"x",".registers""#).is_err());
    assert!(save(&bytes, |edit| _ = edit.rename(COMPUTE, "other")).unwrap_err().to_string().contains("no entry point"));
}

#[test]
fn whichever_copy_changes_the_others_follow() {
    let bytes = object("pal.o");
    let by_count = set(&bytes, "compute", &[".vgpr_count=40"]);
    assert_eq!(field(&by_count, "compute", "rsrc1.granulated_workitem_vgpr_count"), Some(4));
    assert_eq!(set(&bytes, "compute", &["rsrc1.granulated_workitem_vgpr_count=4"]), by_count);
    assert_eq!(apply(&bytes, r#"".vgpr_count":2"#, r#"".vgpr_count":40"#).unwrap(), by_count);
    assert_eq!(apply(&bytes, "3761176576", "3761176580").unwrap(), by_count);

    assert_has(&keys(&set(&bytes, "compute", &[".vgpr_count=33"]), "compute"), "{.vgpr_count: 33}");
    assert_eq!(field(&set(&bytes, "compute", &[".lds_size=2049"]), "compute", "rsrc2.granulated_lds_size"), Some(5));
    let scratch = set(&bytes, "pixel", &[".private_segment_fixed_size=16"]);
    assert_eq!(field(&scratch, "pixel", "rsrc2.enable_private_segment"), Some(1));
    let wide = force(&by_count, "compute", &[".wavefront_size=64"]);
    assert_eq!(field(&wide, "compute", "rsrc1.granulated_workitem_vgpr_count"), Some(9));
    assert!(dump(&wide).contains(r#""11776":0"#));
}

#[test]
fn the_group_size_reaches_the_thread_registers() {
    let threads = [7, 8, 9].map(|low| format!("amdpal.pipelines[0].registers[0x2e0{low}]=1"));
    let bytes = force(&object("pal.o"), "compute", &threads.each_ref().map(String::as_str));
    assert_eq!(with_kernel(&bytes, "compute", |kernel| kernel.reqd_workgroup_size()), Some([1, 1, 1]));
    assert_refused(&bytes, "compute", ".reqd_workgroup_size=[8,4,2]", "the driver launches with it");
    let text = dump(&force(&bytes, "compute", &[".reqd_workgroup_size=[8,4,2]", ".reqd_workgroup_size[2]=3"]));
    assert!(text.contains(r#"".threadgroup_dimensions":[8,4,3]"#) && text.contains(r#""11783":8,"11784":4,"11785":3"#));
}

#[test]
fn wrong_edits_are_refused() {
    let bytes = object("pal.o");
    for (assignment, reason) in [
        (".vgpr_count=1", ".vgpr_count must not fall from 2 to 1"),
        (".vgpr_count=many", "expected a whole number"),
        (".vgpr_count=600", "more than the 512"),
        (".lds_size=512", "granulated_lds_size must not fall from 2 to 1"),
        (".wavefront_size=64", "built for waves of this size"),
        ("rsrc2.user_sgpr_count=3", "each value at entry"),
        ("amdpal.pipelines[0].registers[11795]", "registers[0x2e13] must not be removed"),
        ("amdpal.pipelines[0].registers[0xa1b3]=1", "nothing shows that the code runs with another value"),
        (".entry_point_symbol=pixel", "would run the code of pixel"),
        (".name=other", "computed from .entry_point_symbol"),
        (".group_segment_fixed_size", "cannot be removed"),
        ("rsrc1.priority=4", "does not fit"),
        ("kd.kernarg_size=4", "no descriptor"),
        (".kernarg_segment_size=4", "no counterpart"),
        ("amdpal.pipelines[0].registers[41395]=0x100000000", "32 bits"),
    ] {
        assert_refused(&bytes, "compute", assignment, reason);
    }
    assert_refused(&set(&bytes, "compute", &["rsrc1.wgp_mode=0"]), "compute", "rsrc1.wgp_mode=1", "one compute unit");
}

#[test]
fn integer_keys_survive_json() {
    let bytes = object("pal.o");
    let edited = force_apply(&bytes, r#""41395":3"#, r#""41394":5,"41395":1"#);
    let object = CodeObject::parse(&edited).unwrap();
    let stored = object.metadata().unwrap().unwrap().to_msgpack().unwrap().into_owned();
    let root = rmpv::decode::read_value(&mut &stored[..]).unwrap();
    let registers = root["amdpal.pipelines"][0][".registers"].as_map().unwrap();
    assert!(registers.iter().all(|(key, _)| key.is_u64()));
    assert!(registers.contains(&(41394.into(), 5.into())) && registers.contains(&(41395.into(), 1.into())));
}

#[test]
fn renaming_changes_the_symbol() {
    let renamed = save(&object("pal.o"), |edit| _ = edit.rename("pixel", "a_longer_name")).unwrap();
    assert_eq!(with_kernel(&renamed, "a_longer_name", |kernel| kernel.code_size()), Some(4));
    let elf = goblin::elf::Elf::parse(&renamed).unwrap();
    let names: Vec<_> = elf.syms.iter().map(|symbol| &elf.strtab[symbol.st_name]).collect();
    assert_eq!(names, ["", "vertex", "a_longer_name", "compute"]);
}

fn with_flags(mut bytes: Vec<u8>, flags: u32) -> Vec<u8> {
    bytes[48..52].copy_from_slice(&flags.to_le_bytes());
    bytes
}

fn target(bytes: &[u8]) -> String {
    CodeObject::parse(bytes).unwrap().target().unwrap().to_string()
}

fn retarget(bytes: &[u8], to: &str) -> Vec<u8> {
    save(bytes, |edit| _ = edit.force(true).retarget(to.parse().unwrap())).unwrap()
}

/// PAL's layout is `AmdGpuElfFlags` of its `palPipelineAbi.h`: 1 is "any", 2 "off" and 3 "on".
#[test]
fn features_have_two_bits_in_pals_own_pipelines_and_one_in_llvms() {
    for (flags, expected) in [
        (0x541, "gfx1100"),
        (0x141, "gfx1100"),
        (0x52c, "gfx900"),
        (0xa2a, "gfx803"),
        (0xa28, "gfx801:xnack-"),
        (0xe2f, "gfx906:sramecc+:xnack-"),
        (0x12c, "gfx900:xnack+"),
        (0x02c, "gfx900:xnack-"),
    ] {
        assert_eq!(target(&with_flags(object("pal.o"), flags)), expected, "{flags:#x}");
    }
    for (old, to, new) in [(0x52c, "gfx909", 0x531), (0x541, "gfx1102", 0x547), (0x52c, "gfx909:xnack-", 0x631u32)] {
        let edited = retarget(&with_flags(object("pal.o"), old), to);
        assert_eq!((&edited[48..52], target(&edited).as_str()), (&new.to_le_bytes()[..], to));
    }
}

#[test]
fn an_absent_register_contradicts_no_key() {
    let stated = set(&object("pal.o"), "compute", &[".wavefront_size=32"]);
    let initiator = "amdpal.pipelines[0].registers[0x2e00]";
    let findings = |bytes: &[u8]| hsaco::check::object(&CodeObject::parse(bytes).unwrap());
    let without = force(&stated, "compute", &[initiator]);
    assert!(!dump(&without).contains("11776"));
    assert_has(&keys(&without, "compute"), "{.wavefront_size: 32, .vgpr_count: 2}");
    assert_eq!(findings(&without), []);
    assert_refused(&object("pal.o"), "compute", initiator, "must not be removed");
}

/// The registers of `pal-pairs.o` after an ISA note, as PAL's first pipelines have them.
fn first_pipeline(owner: &str, flags: u32) -> Vec<u8> {
    let bytes = with_flags(object("pal-pairs.o"), flags);
    let notes = CodeObject::parse(&bytes).unwrap().notes().unwrap();
    let registers = notes.iter().flatten().find(|note| note.note_type() == 12).unwrap().data();
    let blank_names = [&[0, 8, 0, 3].map(u32::to_le_bytes).concat()[..], &[0; 11]].concat();
    let records = [Note::record(owner, 3, &blank_names), Note::record(owner, 12, registers)];
    let elf = hsaco_elf::Elf::parse(&bytes).unwrap();
    let mut editor = hsaco_elf::Editor::new(&elf);
    editor.replace_section(elf.section_by_name(".note").unwrap().index, records.concat()).unwrap();
    editor.finish().unwrap().to_vec()
}

#[test]
fn the_first_pipelines_have_other_labels() {
    for (owner, flags) in [("AMD", 0), ("AMDGPU", 0), ("AMDGPU", 0x2a)] {
        let bytes = first_pipeline(owner, flags);
        assert_eq!(target(&bytes), "gfx803");
        assert_has(&keys(&bytes, COMPUTE), "{.vgpr_count: 2, .group_segment_fixed_size: 1024, .wavefront_size: 64}");
        assert_has(&keys(&set(&bytes, COMPUTE, &[".vgpr_count=9"]), COMPUTE), "{.vgpr_count: 9}");
        assert_eq!(retarget(&retarget(&bytes, "gfx802"), "gfx803"), bytes);
        assert_eq!(target(&with_flags(retarget(&bytes, "gfx700"), 0)), "gfx700", "the note follows");
    }
}

#[test]
fn the_name_that_pal_looks_for_stays() {
    let standard = save(&object("pal.o"), |edit| _ = edit.rename("compute", COMPUTE)).unwrap();
    let refusal = save(&standard, |edit| _ = edit.rename(COMPUTE, "other")).unwrap_err().to_string();
    assert!(refusal.contains("PAL finds the stage's code by this name"), "{refusal}");
}

fn compile(processor: &str, source: &str) -> Vec<u8> {
    let scratch = Scratch::default();
    scratch.write("in.ll", source);
    scratch.run(&format!("llc-22 -mtriple=amdgcn--amdpal -mcpu={processor} -filetype=obj in.ll -o out.o"));
    read(scratch.path("out.o"))
}

/// A shader of each stage that uses VGPRs up to `last`.
fn all_stages(last: u32) -> String {
    let shader = |stage| {
        format!(
            "define amdgpu_{stage} void @{stage}() {{ call void asm sideeffect \"\", \"~{{v{last}}}\"()\n ret void }}\n"
        )
    };
    ["ls", "hs", "es", "gs", "vs", "ps", "cs"].map(shader).concat()
}

#[test]
#[ignore = "needs LLVM"]
fn edits_give_what_llvm_writes_for_the_same_use() {
    let shaders = std::fs::read_to_string(testdata("src/shaders.ll")).unwrap();
    for processor in ["gfx600", "gfx803", "gfx900", "gfx1030", "gfx1030 -mattr=+wavefrontsize64", "gfx1100", "gfx1200"]
    {
        let [small, large] = [3, 70].map(|last| compile(processor, &all_stages(last)));
        // LLVM marks no wave size for these two, which exist only where every wave has 64 lanes.
        let stages = ["hs", "gs", "vs", "ps", "cs", "ls", "es"];
        let has_wave32 = processor.starts_with("gfx1");
        let stages = &stages[..if has_wave32 { 5 } else { 7 }];
        for stage in stages {
            let edited = set(&small, stage, &[".vgpr_count=71"]);
            let fields = |bytes| with_kernel(bytes, stage, |kernel| kernel.descriptor_fields());
            assert_eq!(fields(&edited), fields(&large), "{processor} {stage}");
            let lanes = if has_wave32 && !processor.ends_with("64") { 32 } else { 64 };
            assert_has(&keys(&edited, stage), &format!("{{.wavefront_size: {lanes}}}"));
        }
        let grown = set(&compile(processor, &shaders), "compute", &[".group_segment_fixed_size=5000"]);
        let expected = compile(processor, &shaders.replace("256 x", "1250 x"));
        let lds = |bytes| field(bytes, "compute", "rsrc2.granulated_lds_size").unwrap();
        assert_eq!(lds(&grown), lds(&expected), "{processor}");
        assert_eq!(hsaco::check::object(&CodeObject::parse(&expected).unwrap()), [], "{processor}");
    }
    let retargeted = save(&object("pal.o"), |edit| _ = edit.retarget("gfx1031".parse().unwrap())).unwrap();
    let ours = CodeObject::parse(&retargeted).unwrap();
    let theirs = compile("gfx1031", &shaders);
    let records =
        |it: &CodeObject| it.notes().unwrap().into_iter().map(|it| it.unwrap().bytes().to_vec()).collect::<Vec<_>>();
    assert_eq!((records(&ours), &retargeted[48..52]), (records(&CodeObject::parse(&theirs).unwrap()), &theirs[48..52]));
}

#[test]
#[ignore = "needs LLVM"]
fn metadata_3_has_keys_in_place_of_registers() {
    let version = "!amdgpu.pal.metadata.msgpack = !{!0}\n!0 = !{!\"\\81\\AEamdpal.version\\92\\03\\00\"}\n";
    let bytes = compile("gfx1100", &(all_stages(9) + version));
    assert_has(&keys(&bytes, "cs"), "{.vgpr_count: 10, .group_segment_fixed_size: 0, .wavefront_size: null}");
    assert_eq!(field(&bytes, "cs", "rsrc1.mem_ordered"), Some(1));
    assert_refused(&bytes, "cs", ".mem_ordered=false", "rsrc1.mem_ordered must not fall");
    set(&bytes, "cs", &[".private_segment_fixed_size=32", ".vgpr_count=20"]);
    let edited = force(&bytes, "cs", &["rsrc1.mem_ordered=0", ".private_segment_fixed_size=32", ".vgpr_count=20"]);
    assert_has(&keys(&edited, "cs"), "{.mem_ordered: false, .scratch_en: true, .scratch_memory_size: 32}");
    assert!(!dump(&edited).contains("11794"), "no COMPUTE_PGM_RSRC1 is added");
}

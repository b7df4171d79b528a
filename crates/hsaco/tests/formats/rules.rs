use hsaco::CodeObject;
use hsaco_test_support::amdil::Binary;

use crate::zebin::zebin;
use crate::{force, object};

fn fired(bytes: &[u8]) -> Vec<&'static str> {
    let mut rules: Vec<_> = hsaco::check::object(&CodeObject::parse(bytes).unwrap()).iter().map(|it| it.rule).collect();
    rules.dedup();
    rules
}

/// Overwrites the first occurrence of some bytes with as many others.
fn overwritten(mut bytes: Vec<u8>, old: &[u8], new: &[u8]) -> Vec<u8> {
    let start = bytes.windows(old.len()).position(|text| text == old).unwrap();
    bytes[start..][..old.len()].copy_from_slice(new);
    bytes
}

#[test]
fn sound_objects_have_no_findings() {
    let amdil = [false, true].map(|is_64| Binary::sample(is_64).build());
    let others = [object("pal.o"), object("pal-pairs.o"), zebin("tgllp"), zebin("dg2"), zebin("skl-32")];
    amdil.iter().chain(&others).for_each(|bytes| assert_eq!(fired(bytes), [""; 0]));
}

#[test]
fn pal_rules_fire() {
    let count = |new: &[u8]| overwritten(object("pal.o"), b".vgpr_count\x02", new);
    assert_eq!(fired(&count(b".vgpr_count\x08")), [""; 0]);
    assert_eq!(fired(&count(b".vgpr_count\x09")), ["copies-disagree"]);
    assert_eq!(fired(&overwritten(object("pal.o"), b"memory_size\x00", b"memory_size\x10")), ["copies-disagree"]);
    assert_eq!(fired(&force(&object("pal.o"), "compute", &[".vgpr_count=257"])), ["impossible-size"]);
    assert_eq!(fired(&overwritten(object("pal.o"), b"\xa5pixel", b"\xa5pixie")), ["pal-missing-entry"]);
}

#[test]
fn zebin_rules_fire() {
    let bytes = zebin("tgllp");
    assert_eq!(fired(&overwritten(bytes.clone(), b"[ 16, 2, 1 ]", b"[ 16, 1, 2 ]")), ["copies-disagree"]);
    assert_eq!(fired(&overwritten(bytes.clone(), b"sub_group_size: 16", b"sub_group_size: 32")), ["copies-disagree"]);
    for (assignment, rules) in [
        (".reqd_workgroup_size=[1024,1,1]", &[][..]),
        (".reqd_workgroup_size=[99999,1,1]", &["impossible-size"]),
        (".group_segment_fixed_size=65536", &[]),
        (".group_segment_fixed_size=99999999", &["impossible-size"]),
        (".wavefront_size=7", &["impossible-size"]),
        (".vgpr_count=256", &["impossible-size"]),
        ("payload_arguments[1].offset=8", &["argument-overlap"]),
        ("execution_env.grf_count", &["ze-info-invalid"]),
        ("payload_arguments[0].size", &["ze-info-invalid"]),
        ("execution_env.barrier_count=0x80000000", &["ze-info-invalid"]),
        ("binding_table_indices[0].arg_index=5", &["ze-info-invalid"]),
        ("version=1.73", &[]),
        ("version=2.0", &["ze-info-invalid"]),
        (".name=other", &["zebin-undescribed-code", "zebin-missing-code"]),
        ("kernels[1]", &["zebin-undescribed-code"]),
    ] {
        assert_eq!(fired(&force(&bytes, "tiled", &[assignment])), rules, "{assignment}");
    }
    assert_eq!(fired(&force(&zebin("dg2"), "tiled", &[".vgpr_count=256"])), [""; 0]);
    assert_eq!(fired(&overwritten(bytes, b"barrier_count:   1", b"barrier_count:   x")), ["ze-info-invalid"]);
}

#[test]
fn amdil_rules_fire() {
    let after = |change: &dyn Fn(&mut hsaco_test_support::amdil::Kernel)| {
        let mut binary = Binary::sample(false);
        change(&mut binary.kernels[0]);
        fired(&binary.build())
    };
    assert_eq!(after(&|kernel| kernel.header[3] = 4), ["copies-disagree"]);
    assert_eq!(after(&|kernel| kernel.header[2] = 16), ["copies-disagree"]);
    // Some drivers leave these words empty.
    assert_eq!(after(&|kernel| (kernel.header[2], kernel.header[7]) = (0, 0)), [""; 0]);
    assert_eq!(after(&|kernel| kernel.set(0x2e13, 1 << 15)), ["copies-disagree"]);
    assert_eq!(after(&|kernel| kernel.replace(";uavid:11", ";cws:8:8:1")), ["copies-disagree"]);
    assert_eq!(after(&|kernel| kernel.set(0x8000_1042, 200)), ["impossible-size"]);
    assert_eq!(after(&|kernel| kernel.replace(";uavid:11", ";error:E005:no")), ["amdil-compiler-error"]);
    assert_eq!(after(&|kernel| kernel.replace("u32:1:1:160", "u32:1:1")), ["amdil-bad-record"]);
    assert_eq!(after(&|kernel| kernel.replace("u32:1:1:160", "u64:3:1:160")), [""; 0]);
    assert_eq!(after(&|kernel| kernel.replace("u32:1:1:160", "u32:1:1:64")), ["argument-overlap"]);
}

/// `ocloc validate` accepts the file.
#[test]
fn a_missing_grf_count_is_only_a_warning() {
    let bytes = force(&zebin("tgllp"), "tiled", &["execution_env.grf_count"]);
    let findings = hsaco::check::object(&hsaco::CodeObject::parse(&bytes).unwrap());
    assert_eq!(findings.iter().map(|it| it.severity).collect::<Vec<_>>(), [hsaco::check::Severity::Warning]);
}

#[test]
fn a_pipeline_for_another_gpu_gets_no_advice_meant_for_hip() {
    let checks = hsaco::check::Checks::new().gpus(["gfx906".parse().unwrap()]);
    let found = hsaco::Files::from_bytes(object("pal.o")).check(&checks).unwrap();
    let found: Vec<_> = found.iter().map(|it| (it.finding.rule, it.finding.message.as_str())).collect();
    assert_eq!(found, [("gpu-no-code", "the pipeline is for gfx1030: compile its shaders for gfx906")]);
}

/// Text of `.ze_info`, what takes its place, and whether Intel's runtime then refuses the file.
const ZEBIN_EDITS: &[(&str, &str, bool)] = &[
    ("global_id_offset", "global_id_offseX", true),
    ("stateless\n", "statelesX\n", true),
    ("readwrite", "readwritX", true),
    ("addrspace:       global", "addrspace:       globaX", true),
    ("addrmode:        slm", "", true),
    ("arg_index:       0", "", true),
    ("addrspace:       image", "", true),
    ("usage:           private_space", "", true),
    ("addrspace:       global", "", false),
    ("access_type:     readwrite", "", false),
];

fn edited_zebin(old: &str, new: &str) -> Vec<u8> {
    let mut bytes = zebin("dg2");
    let text = bytes.windows(9).position(|text| text == b"\nkernels:").unwrap();
    let rest = overwritten(bytes.split_off(text), old.as_bytes(), format!("{new:0$}", old.len()).as_bytes());
    [bytes, rest].concat()
}

#[test]
fn zebin_choices_and_needed_keys() {
    for &(old, new, is_refused) in ZEBIN_EDITS {
        assert_eq!(fired(&edited_zebin(old, new)).contains(&"ze-info-invalid"), is_refused, "{old}");
    }
    assert_eq!(fired(&edited_zebin("global_id_offset", "scratch_pointer")), [""; 0]);
    let newer = force(&edited_zebin("readwrite", "readwritX"), "tiled", &["version=1.99"]);
    let findings = hsaco::check::object(&CodeObject::parse(&newer).unwrap());
    assert_eq!(findings.iter().map(|it| it.severity).collect::<Vec<_>>(), [hsaco::check::Severity::Warning]);
}

#[test]
#[ignore = "needs ocloc"]
fn ocloc_agrees_on_choices_and_needed_keys() {
    let scratch = hsaco_test_support::Scratch::default();
    for &(old, new, is_refused) in ZEBIN_EDITS {
        let file = scratch.write("edited", edited_zebin(old, new));
        let mut ocloc = std::process::Command::new("ocloc");
        let output = ocloc.args(["validate", "-file"]).arg(file).current_dir(scratch.path("")).output().unwrap();
        assert_eq!(!output.status.success(), is_refused, "{old}");
    }
}

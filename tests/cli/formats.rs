//! PAL, zebin and AMDIL behind the commands that HSA objects take.

use hsaco_test_support::amdil::Binary;
use serde_json::json;

use crate::harness::Shell;

/// Runs every command on a file, with a new group size for the kernels that `selection` chooses.
pub(crate) fn every_command_works(shell: &Shell, file: &str, format: &str, selection: &str) {
    assert_eq!(shell.column(&format!("hsaco ls {file}"), "format"), json!([format]));
    let names = shell.column(&format!("hsaco kernels {file}"), "name");
    assert_eq!(shell.column(&format!("hsaco show {file}"), "name"), names);
    assert!(shell.ok(&format!("hsaco show {file}")).contains(names[0].as_str().unwrap()));
    assert_eq!(shell.json(&format!("hsaco check {file}")), json!([]));
    shell.ok(&format!("hsaco diff {file} {file}"));
    for form in ["yaml", "json", "msgpack"] {
        shell.ok(&format!(
            "hsaco metadata {file} --format {form} >dump && hsaco apply {file} dump -o same && cmp {file} same"
        ));
    }

    shell.ok(&format!("hsaco set {file} {selection} '.reqd_workgroup_size=[8,4,2]' --force -o edited"));
    let sizes = shell.column(&format!("hsaco kernels edited {selection}"), "reqd_workgroup_size");
    assert!(sizes[0].is_array() && sizes.as_array().unwrap().iter().all(|size| *size == json!([8, 4, 2])), "{sizes}");
    assert_eq!(shell.json("hsaco check edited"), json!([]));
    assert!(shell.exits(1, &format!("hsaco diff {file} edited")).0.contains("reqd_workgroup_size"));
    shell.ok(&format!(
        "hsaco metadata edited >dump && hsaco apply {file} dump -f -o applied && hsaco diff edited applied"
    ));
}

#[test]
fn every_command_works_on_every_format() {
    let shell = Shell::new();
    for is_64 in [false, true] {
        shell.write("amdil.clo", Binary::sample(is_64).build());
        every_command_works(&shell, "amdil.clo", "amdil", "");
    }
    for file in ["intel/tgllp.zebin", "intel/dg2.zebin", "intel/skl-32.zebin"] {
        every_command_works(&shell, file, "zebin", "");
    }
    every_command_works(&shell, "pal.o", "pal", "-k compute");
    every_command_works(&shell, "pal-pairs.o", "pal", "-k '*cs*'");
}

#[test]
fn what_llvm_readelf_prints_of_pal_applies_to_the_same_bytes() {
    let shell = Shell::new();
    for file in ["pal.o", "pal-pairs.o"] {
        shell.ok(&format!("hsaco apply {file} llvm/{file}.txt -o same && cmp {file} same"));
    }
}

#[test]
fn what_has_no_counterpart_is_null() {
    let row = &Shell::new().json("hsaco kernels intel/dg2.zebin -k tiled")[0];
    let fields = ["target", "wavefront_size", "group_segment_fixed_size", "sgpr_count", "agpr_count", "occupancy"];
    assert_eq!(json!(fields.map(|field| &row[field])), json!(["dg2", 16, 1024, null, null, null]));
}

#[test]
fn one_device_of_an_archive_can_be_chosen() {
    let shell = Shell::new();
    assert_eq!(shell.column("hsaco ls intel/devices.a", "target"), json!(["tgllp", "dg2"]));
    shell.ok("hsaco set intel/devices.a -t tgllp '.reqd_workgroup_size=[8,4,2]' -o edited.a");
    assert_eq!(shell.column("hsaco kernels edited.a", "reqd_workgroup_size"), json!([[8, 4, 2], null]));
}

#[test]
fn look_alikes_are_named() {
    let shell = Shell::new();
    shell.write("opencl2.clo", Binary { machine: 0xaf5b, ..Binary::sample(true) }.build());
    shell.write("cpu.clo", Binary { machine: 0x7d4, ..Binary::sample(false) }.build());
    let wrapped = shell.read("intel/patch-tokens.bin");
    shell.write("bare.gen", &wrapped[wrapped.windows(4).position(|magic| magic == b"CTNI").unwrap()..]);
    for (file, phrase) in [
        ("opencl2.clo", "OpenCL 2.0"),
        ("cpu.clo", "for the CPU"),
        ("intel/patch-tokens.bin", "--format zebin"),
        ("bare.gen", "--format zebin"),
    ] {
        for command in ["kernels", "show", "metadata", "set --dry-run"] {
            let assignment = if command.starts_with("set") { ".wavefront_size=8" } else { "" };
            shell.fails(&format!("hsaco {command} {file} {assignment}"), &[file, phrase]);
        }
    }
}

use hsaco::{CodeObject, Format};

use crate::{assert_has, assert_refused, force, force_apply, keys, object, save, set};

const DEVICES: [(&str, &str, u64); 3] = [("tgllp", "tgllp", 8), ("dg2", "dg2", 8), ("skl-32", "skl", 4)];

pub(crate) fn zebin(name: &str) -> Vec<u8> {
    object(&format!("intel/{name}.zebin"))
}

/// The names and contents of the sections, by an independent reader.
fn sections(bytes: &[u8]) -> Vec<(String, Vec<u8>)> {
    let elf = goblin::elf::Elf::parse(bytes).unwrap();
    let section =
        |it: &goblin::elf::SectionHeader| (elf.shdr_strtab[it.sh_name].into(), bytes[it.file_range().unwrap()].into());
    elf.section_headers.iter().skip(1).map(section).collect()
}

/// Asserts that the files differ only by these replacements in `.ze_info`, each of the first occurrence.
#[track_caller]
fn assert_patched(old: &[u8], new: &[u8], replacements: &[(&str, &str)]) {
    let ([old, new], mut seen) = ([old, new].map(sections), false);
    assert_eq!(old.len(), new.len());
    for ((name, old), (_, new)) in old.into_iter().zip(new) {
        if name != ".ze_info" {
            assert_eq!(old, new, "{name}");
            continue;
        }
        let replace = |text: String, (from, to): &(&str, &str)| text.replacen(from, to, 1);
        assert_eq!(String::from_utf8(new).unwrap(), replacements.iter().fold(String::from_utf8(old).unwrap(), replace));
        seen = true;
    }
    assert!(seen);
}

#[test]
fn kernels_have_what_their_source_declares() {
    for (file, device, pointer) in DEVICES {
        let bytes = zebin(file);
        let object = CodeObject::parse(&bytes).unwrap();
        assert_eq!((object.format(), object.target().unwrap().name()), (Format::Zebin, device));
        let names: Vec<_> = object.kernels().map(|kernel| kernel.unwrap().name().to_owned()).collect();
        assert_eq!(names, ["tiled", "images", "stack"]);
        assert_eq!(
            object.notes().unwrap().into_iter().map(|note| note.unwrap().note_type()).collect::<Vec<_>>(),
            [1, 2, 3, 4]
        );

        let tiled = keys(&bytes, "tiled");
        assert_has(&tiled, "{.reqd_workgroup_size: [16, 2, 1], .workgroup_size_hint: [4, 2, 1], .wavefront_size: 16}");
        assert_has(
            &tiled,
            "{.vec_type_hint: float4, .group_segment_fixed_size: 1024, .vgpr_count: 128, .sgpr_count: null}",
        );
        assert_has(&keys(&bytes, "stack"), "{.private_segment_fixed_size: 4096, .reqd_workgroup_size: null}");
        let expected = [
            format!(
                "{{.name: out, .type_name: float*, .value_kind: global_buffer, .is_restrict: true, .size: {pointer}}}"
            ),
            "{.name: table, .address_space: constant, .is_const: true}".into(),
            "{.name: extra, .value_kind: dynamic_shared_pointer, .address_space: local, .pointee_align: 4}".into(),
            "{.name: flag, .address_space: global, .is_volatile: true, .is_const: null}".into(),
            "{.name: settings, .type_name: Settings, .value_kind: by_value, .source_offset: 0}".into(),
            "{.name: n, .type_name: uint, .size: 4}".into(),
            "{.name: y, .type_name: float4, .size: 16}".into(),
        ];
        let arguments = tiled.get(".args").unwrap().items();
        expected.iter().enumerate().for_each(|(index, expected)| assert_has(&arguments[index], expected));
        let piece = arguments[7..].iter().find(|it| it.get(".source_offset").is_some()).unwrap();
        assert_has(piece, "{.arg_index: 4, .source_offset: 40, .size: 8, .value_kind: by_value}");

        let images = keys(&bytes, "images");
        let arguments = images.get(".args").unwrap().items();
        assert_has(
            &arguments[0],
            "{.value_kind: image, .access: read_only, .image_type: image_3d, .image_transformable: true}",
        );
        assert_has(&arguments[1], "{.name: picture, .image_type: image_2d, .image_transformable: null}");
        assert_has(&arguments[2], "{.name: out, .access: write_only}");
        assert_has(&arguments[3], "{.name: how, .value_kind: sampler}");
        let width = arguments.iter().find(|it| it.get(".value_kind") == Some(&"hidden_image_width".into())).unwrap();
        assert_has(width, "{.arg_index: 1, .size: 4}");
    }
}

#[test]
fn an_edit_changes_both_copies_and_no_other_text() {
    for (file, ..) in DEVICES {
        let bytes = zebin(file);
        let edited = force(&bytes, "tiled", &[".reqd_workgroup_size=[128,4,2]"]);
        assert_patched(&bytes, &edited, &[("[ 16, 2, 1 ]", "[ 128, 4, 2 ]"); 2]);
        assert_eq!(force(&bytes, "tiled", &["user_attributes.reqd_work_group_size=[128,4,2]"]), edited);
        assert_eq!(
            force_apply(&bytes, r#""required_work_group_size":[16,2,1]"#, r#""required_work_group_size":[128,4,2]"#),
            edited
        );

        let edited = set(&bytes, "tiled", &[".group_segment_fixed_size=2048", ".args[5].name=count"]);
        assert_patched(
            &bytes,
            &edited,
            &[("slm_size:        1024", "slm_size:        2048"), ("     n\n", "     count\n")],
        );
        assert_has(
            &keys(&force(&bytes, "tiled", &[".wavefront_size=8"]), "tiled"),
            "{.user_attributes.intel_reqd_sub_group_size: 8}",
        );
    }
}

#[test]
fn keys_come_and_go_in_the_compilers_style() {
    let bytes = zebin("tgllp");
    let added = set(&bytes, "images", &[".reqd_workgroup_size=[8,4,2]"]);
    let replacements = [
        ("images\n", "images\n    user_attributes:\n      reqd_work_group_size: [ 8, 4, 2 ]\n"),
        ("      simd_size:       32", "      required_work_group_size: [ 8, 4, 2 ]\n      simd_size:       32"),
    ];
    assert_patched(&bytes, &added, &replacements);
    assert_patched(&bytes, &set(&bytes, "tiled", &[".vec_type_hint=a, b"]), &[("float4", "'a, b'")]);
    assert!(!crate::dump(&set(&bytes, "tiled", &["kernels_misc_info=[]"])).contains("kernels_misc_info"));
    assert_patched(&bytes, &force(&added, "images", &[".reqd_workgroup_size"]), &[]);
    assert_patched(&bytes, &force(&added, "images", &["user_attributes.reqd_work_group_size"]), &[]);
}

#[test]
fn a_newer_version_keeps_its_keys_and_shows_its_functions() {
    let newer = force(&zebin("dg2"), "tiled", &["version=1.73", "execution_env.from_next_year=7"]);
    let newer = save(&newer, |edit| {
        let functions = r#""functions":[{"name":"helper","execution_env":{"grf_count":128,"simd_size":8}}],"kernels""#;
        let text = crate::dump(&newer).replacen(r#""kernels""#, functions, 1);
        edit.create(true).force(true).apply(hsaco::note::Dump::from_text(&text).unwrap());
    });
    let newer = newer.unwrap();
    assert_patched(&newer, &set(&newer, "tiled", &[".vec_type_hint=uint2"]), &[("float4", "uint2")]);
    assert_has(&keys(&newer, "tiled"), "{.execution_env.from_next_year: 7}");
    assert_has(
        &keys(&newer, "Intel_Symbol_Table_Void_Program").get(".functions").unwrap().items()[0],
        "{name: helper}",
    );
}

#[test]
fn what_has_no_meaning_says_so() {
    let bytes = zebin("tgllp");
    for (assignment, reason) in [
        (".sgpr_count=8", "no counterpart in a zebin"),
        ("rsrc1.priority=1", "a zebin has none"),
        (".private_segment_fixed_size=64", "computed from per_thread_memory_buffers"),
        (".wavefront_size=32", "simd_size must not change from 16 to 32"),
        (".group_segment_fixed_size=4", "slm_size must not fall from 1024 to 4"),
        (".reqd_workgroup_size=[1,2]", "a list of 3"),
        ("execution_env.slm_sise=4", "did you mean slm_size"),
        ("payload_arguments[0].arg_type=local_sise", "did you mean local_size"),
        (".name=other", "no section .text.other"),
    ] {
        assert_refused(&bytes, "tiled", assignment, reason);
    }
    let message = |result: Result<_, hsaco::Error>| result.map(drop).unwrap_err().to_string();
    assert!(message(save(&bytes, |edit| _ = edit.rename("tiled", "x"))).contains("cannot be renamed"));
    assert!(message(save(&bytes, |edit| _ = edit.retarget("dg2".parse().unwrap()))).contains("cannot be retargeted"));
}

#[test]
fn what_the_code_is_built_for_needs_force() {
    let bytes = zebin("dg2");
    for (assignment, reason) in [
        (".vgpr_count=256", "grf_count must not change from 128 to 256"),
        (".reqd_workgroup_size=[32,2,1]", "may hold it as a constant"),
        ("user_attributes.reqd_work_group_size", "required_work_group_size must not be removed"),
        ("payload_arguments[0].arg_type=global_size", "what the runtime puts there"),
        ("payload_arguments[9]", "payload_arguments[9].arg_type must not be removed"),
        ("payload_arguments[9].offset=68", "payload_arguments[9].offset must not change from 64 to 68"),
        ("payload_arguments[13].offset=152", "from 144 to 152"),
        ("payload_arguments[10].size=8", "from 16 to 8"),
        ("per_thread_payload_arguments[0].offset=32", "per_thread_payload_arguments"),
        ("binding_table_indices[0].bti_value=3", "binding_table_indices"),
        ("execution_env.barrier_count", "barrier_count must not be removed"),
        ("execution_env.offset_to_skip_per_thread_data_load=0", "from 192 to 0"),
    ] {
        assert_refused(&bytes, "tiled", assignment, reason);
        assert_ne!(force(&bytes, "tiled", &[assignment]), bytes);
    }
}

/// The object with another product family, and with a version in place of its core family.
fn for_device(family: u32, version: Option<(u32, u32, u32)>) -> Vec<u8> {
    let mut bytes = zebin("dg2");
    let product = bytes.windows(8).position(|text| text == b"IntelGT\0").unwrap() + 8;
    bytes[product..][..4].copy_from_slice(&family.to_le_bytes());
    if let Some((architecture, release, revision)) = version {
        bytes[product + 12] = 6;
        bytes[product + 24..][..4].copy_from_slice(&(architecture << 22 | release << 14 | revision).to_le_bytes());
    }
    bytes
}

fn archive(members: &[(&str, &[u8])]) -> Vec<u8> {
    let mut bytes = b"!<arch>\n".to_vec();
    for (name, data) in members {
        bytes.extend(
            format!("{:<16}{:<12}{:<6}{:<6}{:<8}{:<10}`\n", format!("{name}/"), 0, 0, 0, 644, data.len()).bytes(),
        );
        bytes.extend(*data);
        bytes.resize(bytes.len().next_multiple_of(2), b'\n');
    }
    bytes
}

/// Each finding's rule and message.
fn findings(bytes: &[u8], gpus: &str) -> Vec<String> {
    let checks = hsaco::check::Checks::new().gpus(gpus.split_whitespace().map(|gpu| gpu.parse().unwrap()));
    let found = hsaco::Files::from_bytes(bytes.to_vec()).check(&checks).unwrap();
    found.iter().map(|it| format!("{}: {}", it.finding.rule, it.finding.message)).collect()
}

#[track_caller]
fn assert_no_code(bytes: &[u8], gpu: &str, only_for: &str) {
    let found = findings(bytes, gpu);
    let phrase = format!("has no code for {gpu}, only for {only_for}:");
    assert!(matches!(&found[..], [only] if only.starts_with("gpu-no-code") && only.contains(&phrase)), "{found:?}");
}

#[test]
fn the_newest_families_have_names() {
    for (family, name) in [(1340, "nvl-s"), (1360, "nvl-p"), (1380, "cri")] {
        let bytes = for_device(family, None);
        assert_eq!(CodeObject::parse(&bytes).unwrap().target().unwrap().name(), name);
        assert_eq!(findings(&bytes, name), [""; 0]);
    }
}

/// The expected results are those of `validateTargetDevice` in Intel's compute-runtime.
#[test]
fn the_version_decides_which_devices_load_a_zebin_and_else_the_family() {
    let (g21, g31) = (for_device(1274, Some((20, 1, 0))), for_device(1274, Some((20, 2, 0))));
    assert_eq!(findings(&g21, "bmg bmg-g21 bmg-g31 lnl lnl-m"), [""; 0]);
    assert_no_code(&g21, "ptl", "bmg");
    assert_eq!(findings(&g31, "bmg bmg-g31"), [""; 0]);
    assert_no_code(&g31, "bmg-g21", "bmg-g31");
    assert_no_code(&g31, "lnl", "bmg");
    assert_no_code(&for_device(1275, Some((20, 4, 4))), "bmg", "lnl");
    assert_eq!(findings(&for_device(1300, Some((30, 0, 4))), "wcl nvl-s nvl-u"), [""; 0]);

    let without_version = for_device(1274, None);
    assert_eq!(findings(&without_version, "bmg bmg-g21 bmg-g31"), [""; 0]);
    assert_no_code(&without_version, "lnl", "bmg");
}

#[test]
fn the_driver_finds_a_member_of_an_archive_by_its_name() {
    let (bmg, dg2) = (for_device(1274, Some((20, 1, 0))), zebin("dg2"));
    let by_family = archive(&[("64.bmg", &bmg), ("64.dg2", &dg2), ("64.nvlp.4", &for_device(1360, None))]);
    assert_eq!(findings(&by_family, "dg2 acm-g11 bmg bmg-g31 lnl nvl-p"), [""; 0]);
    assert_no_code(&by_family, "pvc", "bmg, dg2, nvl-p");
    // The same code, which only its own device looks for under this name.
    let by_version = archive(&[("64.20.1.0", &bmg)]);
    assert_eq!(findings(&by_version, "bmg bmg-g21"), [""; 0]);
    assert_no_code(&by_version, "lnl", "bmg");
    // These are no alternatives.
    assert_no_code(&archive(&[("64.a.o", &bmg), ("64.b.o", &dg2)]), "dg2", "bmg");
}

#[test]
#[ignore = "needs ocloc"]
fn spirv_in_a_zebin_serves_any_device() {
    let scratch = hsaco_test_support::Scratch::default();
    scratch.write("in.cl", "kernel void fill(global int *out) { *out = 1; }");
    scratch.run("ocloc compile -q -file in.cl -device dg2 --format zebin -output out -output_no_suffix");
    let bytes = hsaco_test_support::read(scratch.path("out"));
    assert_eq!(findings(&bytes, "dg2 lnl"), ["gpu-spirv: the object has only SPIR-V for lnl"]);
}

#[test]
fn keys_that_the_runtime_does_not_know_are_named() {
    let bytes = zebin("dg2");
    for (assignment, place) in [
        ("execution_env.my_key=1", "execution_env"),
        ("payload_arguments[0].my_key=1", "payload_arguments"),
        ("debug_env={my_key: 1}", "debug_env"),
    ] {
        let expected = format!("{}: Intel's runtime knows no key \"my_key\" in {place}", "ze-info-unknown-key");
        assert_eq!(findings(&force(&bytes, "tiled", &[assignment]), ""), [expected]);
    }
    let known = ["execution_env.has_bindless_image_read=true", "kernels_misc_info[0].my_key=1"];
    assert_eq!(findings(&force(&bytes, "tiled", &known), ""), [""; 0]);
}

#[test]
fn a_product_without_a_name_is_known_by_its_notes() {
    let mut bytes = zebin("tgllp");
    let product = bytes.windows(8).position(|text| text == b"IntelGT\0").unwrap() + 8;
    bytes[product..][..4].copy_from_slice(&9999u32.to_le_bytes());
    assert_eq!(CodeObject::parse(&bytes).unwrap().target().unwrap().name(), "intel-product-9999");
    bytes[product - 12] = 6;
    bytes[product..][..4].copy_from_slice(&(12u32 << 22 | 55 << 14 | 8).to_le_bytes());
    assert_eq!(CodeObject::parse(&bytes).unwrap().target().unwrap().name(), "12.55.8");
}

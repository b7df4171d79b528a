//! An edited binary is compared with one that is assembled with the same change.

use hsaco::note::Printf;
use hsaco::{CodeObject, Format};
use hsaco_test_support::amdil::Binary;

use crate::{apply, assert_has, assert_refused, field, force, keys, set, with_kernel};

const RSRC2: u32 = 0x2e13;
const LDS_USED: u32 = 0x8000_0082;

/// Each symbol's name and contents, by an independent reader.
fn symbols(bytes: &[u8]) -> Vec<(String, String)> {
    let elf = goblin::elf::Elf::parse(bytes).unwrap();
    let symbol = |it: goblin::elf::Sym| {
        let section = &bytes[elf.section_headers[it.st_shndx].file_range().unwrap()];
        (
            elf.strtab[it.st_name].into(),
            section[it.st_value as usize..][..it.st_size as usize].escape_ascii().to_string(),
        )
    };
    elf.syms.iter().skip(1).map(symbol).collect()
}

type Editing<'a> = &'a dyn Fn(&[u8]) -> Vec<u8>;

/// Asserts that each edit of the sample has the effect of `change`.
#[track_caller]
fn assert_effect(edits: &[Editing], change: impl Fn(&mut Binary)) {
    for is_64 in [false, true] {
        let mut binary = Binary::sample(is_64);
        let old = binary.build();
        change(&mut binary);
        for (number, edit) in edits.iter().enumerate() {
            assert_eq!(symbols(&edit(&old)), symbols(&binary.build()), "edit {number}");
        }
    }
}

fn set_threads(binary: &mut Binary, kernel: usize, sizes: [u32; 3]) {
    (0x8000_001c..).zip(sizes).for_each(|(key, size)| binary.kernels[kernel].set(key, size));
}

#[test]
fn every_record_is_read() {
    for (is_64, pointer) in [(false, 4), (true, 8)] {
        let bytes = Binary::sample(is_64).build();
        let object = CodeObject::parse(&bytes).unwrap();
        assert_eq!((object.format(), object.target().unwrap().name()), (Format::Amdil, "gfx601"));
        let filter = keys(&bytes, "filter");
        let expected =
            "{.device: pitcairn, .kernarg_segment_size: 192, .group_segment_fixed_size: 300, .region_size: 64,
            .private_segment_fixed_size: 48, .scratch_size: 24, .vgpr_count: 12, .sgpr_count: 20, .wavefront_size: 64,
            .reqd_workgroup_size: null, .read_only_images: [source], .write_only_images: [target], .functions: [1030],
            .intrinsics: [5, 9], .warnings: ['W001:slow path'], .uavs: [[12, 4, 0, 5]], .uav_id: 11, .printf_id: 9,
            .samplers: [{.name: how, .id: 0, .is_argument: true, .value: 0},
                {.name: unknown_18, .id: 1, .is_argument: false, .value: 18}]}";
        assert_has(&filter, expected);
        let expected = [
            &format!("{{.name: out, .type_name: float*, .size: {pointer}, .is_restrict: true, .resource_id: 12}}"),
            "{.name: taps, .offset: 16, .address_space: constant, .is_const: true, .actual_access: read_only}",
            "{.name: mask, .offset: 32, .size: 8, .value_kind: by_value, .type_name: uchar8}",
            "{.name: options, .offset: 64, .size: 20, .type_name: struct options}",
            "{.name: source, .offset: 96, .value_kind: image, .access: read_only, .image_type: 2D}",
            "{.name: target, .offset: 128, .access: write_only}",
            "{.name: how, .offset: 160, .value_kind: sampler}",
            "{.name: done, .offset: 176, .value_kind: counter, .bits: 32}",
        ];
        let arguments = filter.get(".args").unwrap().items();
        assert_eq!(arguments.len(), expected.len());
        arguments.iter().zip(expected).for_each(|(argument, expected)| assert_has(argument, expected));
        let calls = with_kernel(&bytes, "filter", |kernel| kernel.printf().collect::<Vec<_>>());
        assert_eq!(calls, [Printf::new(0, [4, 8], "at %d: %ld;\n")]);
        assert_eq!(field(&bytes, "filter", "rsrc2.user_sgpr_count"), Some(12));

        assert_has(&keys(&bytes, "reduce"), "{.reqd_workgroup_size: [64, 2, 1], .vgpr_count: 12}");
        assert_eq!(with_kernel(&bytes, "reduce", |kernel| kernel.code_size()), Some(8));
    }
}

#[test]
fn the_group_size_lies_in_the_text_and_in_proginfo() {
    let threads = ["proginfo[0x8000001c]=8", "proginfo[0x8000001d]=4", "proginfo[0x8000001e]=2"];
    let edits: [Editing; 4] = [
        &|bytes| set(bytes, "filter", &[".reqd_workgroup_size=[8,4,2]"]),
        &|bytes| set(bytes, "filter", &["lines[+6]=;cws:8:4:2"]),
        &|bytes| set(bytes, "filter", &threads),
        &|bytes| apply(bytes, r#"";pointer:out"#, r#"";cws:8:4:2",";pointer:out"#).unwrap(),
    ];
    assert_effect(&edits, |binary| {
        binary.kernels[0].replace(";pointer:out", ";cws:8:4:2\n;pointer:out");
        set_threads(binary, 0, [8, 4, 2]);
    });
    let edits: [Editing; 2] =
        [&|bytes| force(bytes, "reduce", &[".reqd_workgroup_size"]), &|bytes| force(bytes, "reduce", &["lines[6]"])];
    assert_effect(&edits, |binary| {
        binary.kernels[1].replace(";cws:64:2:1\n", "");
        set_threads(binary, 1, [256, 0, 0]);
    });
}

#[test]
fn lds_lies_in_four_places() {
    let edits: [Editing; 4] = [
        &|bytes| set(bytes, "filter", &[".group_segment_fixed_size=1280"]),
        &|bytes| set(bytes, "filter", &["header.hardware_local=1280"]),
        &|bytes| set(bytes, "filter", &["rsrc2.granulated_lds_size=5"]),
        &|bytes| apply(bytes, "hwlocal:300", "hwlocal:1280").unwrap(),
    ];
    assert_effect(&edits, |binary| {
        let filter = &mut binary.kernels[0];
        filter.replace("hwlocal:300", "hwlocal:1280");
        filter.header[3] = 1280;
        filter.set(LDS_USED, 1280);
        filter.set(RSRC2, 5 << 15 | 0x99);
    });
    // With a pointer to LDS among the arguments, all of it stays allocated.
    assert_effect(&[&|bytes| set(bytes, "reduce", &[".group_segment_fixed_size=100"])], |binary| {
        binary.kernels[1].replace("hwlocal:0", "hwlocal:100");
        binary.kernels[1].header[3] = 100;
    });
    let bonaire = Binary { machine: 0x403, ..Binary::sample(false) }.build();
    let edited = set(&bonaire, "filter", &[".group_segment_fixed_size=1280"]);
    assert_eq!(field(&edited, "filter", "rsrc2.granulated_lds_size"), Some(3));
}

#[test]
fn other_sizes_and_lines_can_change() {
    let edit = [".private_segment_fixed_size=128", ".region_size=256", ".vgpr_count=16", "lines[+]=;mine:1"];
    assert_effect(&[&|bytes| set(bytes, "filter", &edit)], |binary| {
        let filter = &mut binary.kernels[0];
        filter.replace("uavprivate:48", "uavprivate:128");
        filter.replace("hwregion:64", "hwregion:256");
        filter.lines.extend(b";mine:1\n");
        (filter.header[2], filter.header[7]) = (128, 256);
        filter.set(0x8000_1041, 16);
    });
    assert_effect(&[&|bytes| apply(bytes, ":12:at", ":13:now").unwrap()], |binary| {
        binary.functions[0].1 = b";uniqueid:1030\n;printf_fmt:0:2:4:8:13:now %d: %ld;\\n;\n".to_vec();
    });
}

#[test]
fn odd_lines_keep_their_bytes() {
    let mut binary = Binary::sample(false);
    binary.kernels[0].replace(";uavid:11\n", b";caf\xe9\r\n;caf\xe8\r\n\nno record\n");
    let bytes = binary.build();
    assert_eq!(apply(&bytes, "filter", "filter").unwrap(), bytes);
    binary.kernels[0].replace(";pointer:out", ";wsh:1:2:3\n;pointer:out");
    assert_eq!(symbols(&set(&bytes, "filter", &[".workgroup_size_hint=[1,2,3]"])), symbols(&binary.build()));
}

#[test]
fn what_cannot_be_stored_is_refused() {
    let bytes = Binary::sample(true).build();
    for (assignment, reason) in [
        (".group_segment_fixed_size=4", "hwlocal must not fall from 300 to 4"),
        (".group_segment_fixed_size=40000", "a workgroup can have 32768"),
        (".private_segment_fixed_size=0x100000000", "does not fit"),
        (".region_size=32", "hwregion must not fall from 64 to 32"),
        ("header.hardware_region=0", "hwregion must not fall from 64 to 0"),
        ("header.flags=3", "header.flags must not change"),
        ("lines[+]=;memory:hwlocal:4", "must not fall from 300 to 4"),
        ("lines[+]=;uavid:3", ";uavid must not change from 11 to 3"),
        ("rsrc2.user_sgpr_count=2", "must not change from 12 to 2"),
        ("proginfo[0x8000001c]=512", "a copy of the record cws"),
        ("proginfo[0x80001045]=1", "proginfo[0x80001045] must not fall from 6 to 1"),
        (".scratch_size=64", "computed from proginfo"),
        (".uav_id=3", "computed from lines"),
        (".vgpr_count", "cannot be removed"),
        (".args[0].name=x", "computed from lines"),
        (".name=other", "cannot be renamed"),
        ("rsrc1.priority=1", "not among the registers"),
        ("proginfo[5]=1", "only lines can be added"),
        ("header.flags=0x100000000", "32 bits"),
        ("lines[+]=cws:1:1:1", "not one record"),
        ("lines[+]=;a\n;b", "not one record"),
        ("lines[+]=;ARGEND:x", "not one record"),
    ] {
        assert_refused(&bytes, "filter", assignment, reason);
    }
    let moved = apply(&bytes, "u32:1:1:160", "u32:1:1:192").map(drop).unwrap_err().to_string();
    assert!(moved.contains("1:1:160\" to") && moved.contains("the code reads its arguments there"), "{moved}");
    assert_refused(&bytes, "reduce", ".reqd_workgroup_size=[8,4,2]", "the code may hold it as a constant");
    assert_refused(&bytes, "reduce", ".reqd_workgroup_size", ";cws must not be removed");
    apply(&bytes, ";pointer:out", ";pointer:result").unwrap();
    set(&bytes, "filter", &["lines[+]=;value:last:u32:1:1:192"]);
}

#[test]
fn a_damaged_kernel_does_not_hide_the_next() {
    let mut bytes = Binary::sample(false).build();
    let end = bytes.windows(7).position(|text| text == b";ARGEND").unwrap();
    bytes[end] = b'!';
    let object = CodeObject::parse(&bytes).unwrap();
    let [Err(fault), Ok(kernel)] = &object.kernels().collect::<Vec<_>>()[..] else { panic!("one of each") };
    assert!(fault.to_string().starts_with("__OpenCL_filter_metadata at offset 0x"), "{fault}");
    assert_eq!(kernel.name(), "reduce");
}

#[test]
fn an_edit_that_would_reach_into_another_symbol_is_refused() {
    let mut bytes = Binary::sample(true).build();
    let elf = goblin::elf::Elf::parse(&bytes).unwrap();
    let find = |name| elf.syms.iter().enumerate().find(|(_, it)| &elf.strtab[it.st_name] == name).unwrap();
    let ((_, text), (global, _)) = (find("__OpenCL_filter_metadata"), find("__OpenCL_0_global"));
    let table = elf.section_headers.iter().find(|it| it.sh_type == goblin::elf::section_header::SHT_SYMTAB).unwrap();
    let st_value = table.sh_offset as usize + global * 24 + 8;
    bytes[st_value..][..8].copy_from_slice(&(text.st_value + 40).to_le_bytes());
    assert_refused(&bytes, "filter", ".vec_type_hint=int", "__OpenCL_filter_metadata overlaps __OpenCL_0_global");
    set(&bytes, "reduce", &[".vec_type_hint=int"]);
}

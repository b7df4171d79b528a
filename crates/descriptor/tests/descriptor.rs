//! What can be checked without LLVM. Bytes and numbers are those that LLVM 22 and 14 write.

use hsaco_descriptor::EntryValue::*;
use hsaco_descriptor::{DebuggerRegisters, Descriptor, Field, Group, Layout, ProgramInfo, Rsrc};
use hsaco_target::{Generation, Processor, TargetId};
use proptest::prelude::*;

const LAYOUTS: [Layout; 2] = [Layout::KernelDescriptor, Layout::AmdKernelCode];

fn target(text: &str) -> TargetId {
    text.parse().unwrap()
}

/// A kernel descriptor with these words from byte 44 on: RSRC3, RSRC1, RSRC2, and the properties with the preload.
fn descriptor(processor: &str, words: [u32; 4]) -> Descriptor {
    let mut bytes = [0; 64];
    bytes[44..60].copy_from_slice(words.map(u32::to_le_bytes).as_flattened());
    Descriptor::unpack(&bytes, Layout::KernelDescriptor, Processor::from_name(processor)).unwrap()
}

fn entry(descriptor: &Descriptor, arguments: &[(&str, u64, u64)]) -> Vec<String> {
    descriptor.entry_registers(arguments.iter().copied()).iter().map(ToString::to_string).collect()
}

#[test]
fn fields_neither_overlap_nor_share_a_key() {
    for (layout, processor) in LAYOUTS.into_iter().flat_map(|it| Processor::all().iter().map(move |p| (it, p))) {
        let blank = Descriptor::new(layout, Some(processor));
        for (field, _) in blank.fields() {
            let mut one = blank.clone();
            let ones = if *field.range().start() < 0 { -1 } else { *field.range().end() };
            one.set(field.key(), ones).unwrap();
            assert_eq!(one.fields().filter(|it| it.1 != 0).collect::<Vec<_>>(), [(field, ones)]);
        }
    }
    assert!(Field::all().is_sorted_by_key(Field::group));
}

#[test]
fn reserved_bits_survive_an_edit() {
    let mut descriptor = descriptor("gfx906", [1, 0x100c_0000, 0x891, 0x0400]);
    descriptor.set("rsrc1.enable_ieee_mode", 1).unwrap();
    assert_eq!(descriptor, self::descriptor("gfx906", [1, 0x108c_0000, 0x891, 0x0400]));
    let reserved: Vec<_> = descriptor.reserved_bits().map(|bits| bits.to_string()).collect();
    assert_eq!(reserved, ["0x00000001 in rsrc3", "0x10000000 in rsrc1", "0x00000400 at byte 56"]);
    assert_eq!((descriptor.user_sgpr_count(), descriptor.wavefront_size()), (8, 64));
}

#[test]
fn register_counts_follow_the_generation() {
    for (processor, properties, vgprs, sgprs) in [
        ("gfx908", 0, Some(24), Some(32)),
        ("gfx942", 0, Some(48), Some(32)),
        ("gfx1030", 0, Some(24), None),
        ("gfx1030", 0x400, Some(48), None),
        ("gfx1250", 0x400, Some(96), None),
        ("gfx1310", 0x400, Some(48), None),
        ("gfx1490", 0x400, None, None),
    ] {
        let descriptor = descriptor(processor, [0, 0xc5, 0, properties]);
        assert_eq!((descriptor.vgprs(), descriptor.sgprs()), (vgprs, sgprs), "{processor}");
        let rsrc1 = descriptor.rsrc(Group::Rsrc1).unwrap();
        assert_eq!((rsrc1.vgprs(descriptor.wavefront_size()), rsrc1.sgprs()), (vgprs, sgprs), "{processor}");
    }
}

#[test]
fn fields_that_must_be_zero_are_listed() {
    let keys = |processor| -> Vec<_> {
        descriptor(processor, [0, 0x180, 0, 1]).forbidden_fields().map(|(field, _)| field.name()).collect()
    };
    assert_eq!(keys("gfx90a"), [""; 0]);
    assert_eq!(keys("gfx1100"), ["enable_sgpr_private_segment_buffer", "granulated_wavefront_sgpr_count"]);
}

#[test]
fn an_unknown_processor_keeps_the_shared_fields() {
    let unknown = descriptor("gfx1490", [0, 0x00a0_0000, 0x84, 0x408]);
    assert_eq!((unknown.get("rsrc2.user_sgpr_count"), unknown.get("rsrc1.enable_ieee_mode")), (Some(2), None));
    assert_eq!(entry(&unknown, &[]), ["s[0:1] kernarg_segment_ptr"]);
    assert!(unknown.to_assembly("k", &target("gfx1490"), 6).contains("; gfx1490 is not known"));
}

#[test]
fn errors_say_what_would_do() {
    let message = |key, value| descriptor("gfx1200", [0; 4]).set(key, value).unwrap_err().to_string();
    assert_eq!(message("rsrc2.user_sgpr_count", 32), "rsrc2.user_sgpr_count cannot be 32: it takes 0 to 31");
    assert_eq!(message("rsrc1.enable_ieee_mode", 1), "rsrc1.enable_ieee_mode does not exist in gfx1200");
    assert_eq!(message("kd.is_ptr64", 1), "kd.is_ptr64 does not exist in the kernel descriptor");
    assert_eq!(message("rsrc1.ieee", 1), "no descriptor field is called \"rsrc1.ieee\"");
    let short = Descriptor::unpack(&[0; 64], Layout::AmdKernelCode, None).unwrap_err();
    assert_eq!(short.to_string(), "amd_kernel_code_t takes 256 bytes, but only 64 are there");
    let lone = Rsrc::new(Group::Rsrc3, 0, Some(Generation::Gfx9)).set("tg_split", 1).unwrap_err();
    assert_eq!(lone.to_string(), "rsrc3.tg_split does not exist in rsrc3 of gfx9");
}

#[test]
fn system_sgprs_follow_the_count_not_the_enables() {
    let expected =
        ["s[0:1] kernarg_segment_ptr", "s14 workgroup_id_x", "s15 workgroup_id_y", "v0 bits 9:0 workitem_id_x"];
    assert_eq!(entry(&descriptor("gfx1100", [0, 0, 0x19d, 0x408]), &[]), expected);
    let gfx12 = entry(&descriptor("gfx1200", [0, 0, 0x19d, 0x408]), &[]);
    assert_eq!(gfx12[1..3], ["ttmp9 workgroup_id_x", "ttmp7 bits 15:0 workgroup_id_y"]);
}

#[test]
fn preloaded_arguments_get_their_names() {
    // Four dwords from dword 2 on.
    let descriptor = descriptor("gfx942", [0, 0, 0xc, 0x0104_0008]);
    let arguments = [("before", 0, 8), ("out", 8, 8), ("low", 16, 2), ("high", 18, 2), ("cut", 20, 8), ("far", !0, !0)];
    assert_eq!(
        entry(&descriptor, &arguments)[1..5],
        ["s[2:3] out", "s4 bits 15:0 low", "s4 bits 31:16 high", "s5 cut"]
    );
    assert_eq!(entry(&descriptor, &[])[1], "s[2:5] preloaded_kernargs");
    assert_eq!(descriptor.enabled_user_sgprs(), 6);
}

#[test]
fn a_name_cannot_leave_its_quotes() {
    let text = descriptor("gfx906", [0; 4]).to_assembly("a\"\n.include \\\x1b\u{202e}", &target("gfx906"), 5);
    assert_eq!(text.lines().next(), Some(r#".amdhsa_kernel "a\"\012.include \\\033\342\200\256""#));
}

#[test]
fn emits_what_the_assembler_does() {
    let mut info = ProgramInfo::default();
    (info.vgprs, info.agprs, info.sgprs, info.uses_vcc) = (41, 21, 30, true);
    info.entry_values = vec![WorkitemIdY, WorkgroupIdX, KernargSegmentPtr];
    let gfx90a = target("gfx90a");
    assert_eq!(info.descriptor(&gfx90a, 5), Ok(descriptor("gfx90a", [10, 0x00ac_0108, 0x884, 8])));
    assert_eq!((info.vgpr_count(&gfx90a), info.sgpr_count(&gfx90a)), (Ok(65), Ok(34)));
    info.agprs = 0;
    assert_eq!(info.descriptor(&target("gfx1200"), 6), Ok(descriptor("gfx1200", [0, 0xe00c_0005, 0x884, 0x408])));
}

#[test]
fn emits_what_only_v2_records() {
    let (mut info, mut debugger) = (ProgramInfo::default(), DebuggerRegisters::default());
    (debugger.vgprs, debugger.private_segment_buffer_sgpr) = (8..12, 4);
    (info.vgprs, info.debugger, info.priority, info.debug_mode) = (8, Some(debugger), 2, true);
    info.entry_values = vec![GridWorkgroupCountY, KernargSegmentPtr, WorkgroupIdX];
    let mut code = info.descriptor(&target("gfx803"), 2).unwrap();
    assert_eq!(code.pack()[48..52], 0x00ec_0802_u32.to_le_bytes());
    assert_eq!(code.pack()[86..100], [12, 0, 8, 0, 4, 0, 0, 0, 0, 0, 0, 0, 4, 0]);
    assert_eq!(entry(&code, &[])[1..3], ["s2 grid_workgroup_count_y", "s3 workgroup_id_x"]);
    code.set_target(&target("gfx902:xnack+")).unwrap();
    assert_eq!((&code.pack()[10..16], code.get("kd.is_xnack_enabled")), (&[9, 0, 0, 0, 2, 0][..], Some(1)));
}

#[test]
fn refuses_what_the_processor_cannot_do() {
    let refusal = |processor, change: fn(&mut ProgramInfo)| {
        let mut info = ProgramInfo::default();
        change(&mut info);
        info.descriptor(&target(processor), 5).unwrap_err().to_string()
    };
    for (message, expected) in [
        (refusal("gfx1030", |it| it.vgprs = 257), "the number of VGPRs cannot be 257: it takes 0 to 256"),
        (refusal("gfx906", |it| it.agprs = 1), "the number of AGPRs cannot be 1: it takes 0 to 0"),
        (refusal("gfx906", |it| it.sgprs = !0), "the number of SGPRs cannot be 4294967295: it takes 0 to 102"),
        (refusal("gfx942", |it| it.group_segment_size = 65537), "the LDS size cannot be 65537: it takes 0 to 65536"),
        (refusal("gfx906", |it| it.wavefront_size = Some(32)), "wavefront size 32 does not exist in gfx906"),
        (refusal("gfx1170", |it| it.ieee_mode = Some(true)), "rsrc1.enable_ieee_mode does not exist in gfx1170"),
        (refusal("gfx1250", |it| it.wgp_mode = Some(true)), "WGP mode does not exist in gfx1250"),
        (refusal("gfx942", |it| it.entry_values = vec![FlatScratchInit]), "flat_scratch_init does not exist in gfx942"),
        (refusal("gfx908", |it| it.kernarg_preload = 0..2), "kd.kernarg_preload_spec_length does not exist in gfx908"),
        (refusal("gfx11-generic", |_| ()), "code object v5 cannot name gfx11-generic"),
        (refusal("cayman", |_| ()), "the processor's descriptor encoding is not known"),
    ] {
        assert_eq!(message, expected);
    }
}

proptest! {
    #[test]
    fn fields_and_reserved_bits_are_all_there_is(
        bytes in any::<[u8; 256]>(),
        layout in prop::sample::select(&LAYOUTS),
        processor in prop::sample::select(Processor::all().iter().collect::<Vec<_>>()),
        argument in any::<(u64, u64)>(),
    ) {
        let original = Descriptor::unpack(&bytes, layout, Some(processor)).unwrap();
        let mut reserved = [0; 256];
        for bits in original.reserved_bits() {
            reserved[bits.offset..][..4].copy_from_slice(&bits.mask.to_le_bytes());
        }
        let mut rebuilt = Descriptor::unpack(&reserved, layout, Some(processor)).unwrap();
        original.fields().try_for_each(|(field, value)| rebuilt.set(field.key(), value)).unwrap();
        prop_assert_eq!(rebuilt.pack(), &bytes[..layout.size()]);

        // Neither may panic, whatever the bits.
        original.entry_registers([("a", argument.0, argument.1)]);
        original.to_assembly("k", &processor.into(), 5);
    }
}

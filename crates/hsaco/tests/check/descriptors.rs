//! Descriptors against the metadata and the hardware.

use crate::damage::*;
use crate::{errors, fires, object, rules, sound, tells_apart};

/// A word's offset, and the first bit and width of a field in it.
type Field = (usize, (u32, u32));

const LDS: Field = (0, (0, 31));
const SCRATCH: Field = (4, (0, 31));
const KERNARG: Field = (8, (0, 31));
const ACCUM_OFFSET: Field = (44, (0, 6));
const VGPRS: Field = (48, (0, 6));
const SGPRS: Field = (48, (6, 4));
const USER_SGPRS: Field = (52, (1, 5));
const WAVE32: Field = (56, (10, 1));
const DYNAMIC_STACK: Field = (56, (11, 1));
const PRELOAD_LENGTH: Field = (56, (16, 7));

/// Changes the descriptor of `reverse`, and not its metadata.
fn with(bytes: &[u8], (offset, bits): Field, value: u32) -> Vec<u8> {
    with_bits(bytes, descriptor(bytes, "reverse") + offset, bits, value)
}

#[test]
fn sizes() {
    fires(
        "segment-size-mismatch",
        &with(&sound(), LDS, 128),
        "group_segment_fixed_size is 256, but the descriptor says 128",
    );
    fires("segment-size-mismatch", &with_key(&sound(), ".private_segment_fixed_size", 16u32), "is 16");
    let unstated = with_kernel(&sound(), |kernel| drop(kernel.remove(".group_segment_fixed_size")));
    fires("segment-size-mismatch", &unstated, "is 0");
    tells_apart("segment-size-mismatch", &with(&sound(), KERNARG, 0), &with(&sound(), KERNARG, 8), "says 8");
}

#[test]
fn registers() {
    let count = |key, count: u32| with_key(&sound(), key, count);
    tells_apart("vgpr-count", &count(".vgpr_count", 8), &count(".vgpr_count", 9), "allocates 8");
    tells_apart("sgpr-count", &count(".sgpr_count", 8), &count(".sgpr_count", 9), "allocates 8");
    assert_eq!(rules(&with(&sound(), VGPRS, 63)), [""; 0], "a descriptor may allocate more");
}

#[test]
fn modes() {
    fires("dynamic-stack", &with_key(&sound(), ".uses_dynamic_stack", true), "clear");
    fires("stack-unknown", &with(&sound(), DYNAMIC_STACK, 1), "1,024 bytes");
    fires("mode-mismatch", &with(&sound(), DYNAMIC_STACK, 1), ".uses_dynamic_stack is false");
    fires("mode-mismatch", &with_key(&sound(), ".wavefront_size", 32u32), "64 lanes");
    fires("mode-mismatch", &with_key(&sound(), ".workgroup_processor_mode", true), "wgp_mode");
    fires("scratch-disabled", &with(&sound(), SCRATCH, 16), "enable_private_segment");
    let gfx1250 = with_u32(&object("v6-gfx12-generic.hsaco"), 48, 0x549);
    tells_apart("wave-size", &gfx1250, &with(&gfx1250, WAVE32, 0), "gfx1250 has only 32");
}

#[test]
fn user_sgprs() {
    let count = |count| with(&sound(), USER_SGPRS, count);
    tells_apart("user-sgpr-count", &count(6), &count(5), "needs 6");
    tells_apart("user-sgpr-count", &count(16), &count(17), "fills only 16");
    tells_apart("user-sgpr-count", &with(&count(8), PRELOAD_LENGTH, 2), &with(&count(8), PRELOAD_LENGTH, 3), "needs 9");
    fires("kernarg-preload", &with(&count(16), PRELOAD_LENGTH, 4), "up to byte 16, but the arguments have 12");
    let preloading = |kernel| with_bits(&sound(), descriptor(&sound(), kernel) + 56, PRELOAD_LENGTH.1, 1);
    tells_apart("kernarg-preload", &preloading("gather"), &preloading("reverse"), "which has 80");
}

#[test]
fn preloaded_arguments_must_lie_in_allocated_sgprs() {
    // `reverse` has 6 user SGPRs and allocates 8. Its workgroup id comes after the 16 that are counted here.
    let padded = with(&sound(), USER_SGPRS, 16);
    let preloading = |dwords| with(&padded, PRELOAD_LENGTH, dwords);
    tells_apart("entry-sgprs", &preloading(2), &preloading(3), "17 SGPRs are filled at entry");
    assert_eq!(errors(&preloading(10), None), ["entry-sgprs"]);
    assert_eq!(errors(&with(&preloading(10), SGPRS, 1), None), [""; 0]);
    assert_eq!(rules(&padded), [""; 0], "LLVM 22 allocates no more for an empty kernel that does not preload");
}

#[test]
fn limits() {
    let (gfx90a, gfx1030) = (sound(), object("v5-gfx1030.hsaco"));
    let apart = |bytes, field, most, phrase| {
        tells_apart("hardware-limit", &with(bytes, field, most), &with(bytes, field, most + 1), phrase)
    };
    apart(&gfx90a, LDS, 65536, "65537 bytes of LDS");
    // llc says "stack frame size exceeds limit" with the same two figures.
    apart(&gfx90a, SCRATCH, 131_056, "bytes of scratch");
    apart(&gfx1030, SCRATCH, 262_112, "bytes of scratch");
    apart(&gfx90a, SGPRS, 13, "120 SGPRs");
    apart(&gfx90a, ACCUM_OFFSET, 1, "start at register 12");
    apart(&gfx1030, VGPRS, 31, "264 VGPRs");
    tells_apart("hardware-limit", &gfx1030, &with_key(&gfx1030, ".agpr_count", 4u32), "4 AGPRs");
    fires("hardware-limit", &with_u32(&object("v4-gfx906.hsaco"), 48, 0x29), "gfx802 needs exactly 96");
}

#[test]
fn workgroup_fit() {
    let large = with_kernel(&sound(), |kernel| {
        kernel.remove(".reqd_workgroup_size");
        kernel.insert(".max_flat_workgroup_size", 1024u32);
    });
    tells_apart("workgroup-fit", &with(&large, VGPRS, 15), &with(&large, VGPRS, 16), "with 136 VGPRs only 768 fit");
    let required = with_key(&large, ".reqd_workgroup_size", crate::damage::yaml("[32, 32, 1]"));
    let [fits, too_large] = [15, 16].map(|granules| with(&required, VGPRS, granules));
    tells_apart("required-workgroup-size", &fits, &too_large, "must have 1024 work-items, but with 136 VGPRs only 768");
}

#[test]
fn reserved_bits() {
    fires("reserved-bits", &with(&sound(), (12, (0, 1)), 1), "0x00000001 at byte 12");
    fires("reserved-bits", &with(&sound(), (52, (15, 9)), 2), "rsrc2.granulated_lds_size is 2");
    fires("reserved-bits", &with(&sound(), WAVE32, 1), "at byte 56");
    fires("reserved-bits", &with(&object("v6-gfx1100.hsaco"), (56, (0, 1)), 1), "private_segment_buffer");
    assert_eq!(rules(&with(&object("v5-gfx1030.hsaco"), SGPRS, 6)), [""; 0], "LLVM 14 writes this");
}

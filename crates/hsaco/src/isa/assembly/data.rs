//! Bytes as directives.

use std::fmt::Write;

use crate::isa::listing::as_data;

const BYTES_IN_A_LINE: usize = 16;

pub(super) fn write_bytes(out: &mut String, bytes: &[u8]) {
    let lines: Vec<_> = bytes.chunks(BYTES_IN_A_LINE).collect();
    let is_zero = |line: &[u8]| line.iter().all(|&byte| byte == 0);
    for run in lines.chunk_by(|a, b| is_zero(a) && is_zero(b)) {
        _ = match run {
            [line] if !is_zero(line) => writeln!(out, "  {}", as_data(line)),
            _ => writeln!(out, "  .zero {}", run.iter().map(|line| line.len()).sum::<usize>()),
        };
    }
}

/// For a descriptor that no `.amdhsa_kernel` block gives. `distance` is that to its code.
pub(super) fn write_descriptor(out: &mut String, bytes: &[u8; 64], distance: &str) {
    let fields = [
        (0..4, "group_segment_fixed_size"),
        (4..8, "private_segment_fixed_size"),
        (8..12, "kernarg_size"),
        (12..16, "reserved"),
        (16..24, "kernel_code_entry_byte_offset"),
        (24..44, "reserved"),
        (44..48, "rsrc3"),
        (48..52, "rsrc1"),
        (52..56, "rsrc2"),
        (56..60, "kernel_code_properties and kernarg_preload"),
        (60..64, "reserved"),
    ];
    *out += "  ; `.amdhsa_kernel` would give other bytes. After assembling, `hsaco set` can change a field.\n";
    for (range, name) in fields {
        let is_distance = range.start as u64 == crate::isa::image::ENTRY_FIELD;
        let directive = if is_distance { format!(".quad {distance}") } else { as_data(&bytes[range]) };
        _ = writeln!(out, "  {directive} ; {name}");
    }
}

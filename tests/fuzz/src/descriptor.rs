//! Kernel descriptors.

use hsaco::descriptor::{Descriptor, Layout};
use hsaco::target::{Processor, TargetId};

/// The input is a processor, a code object version, a field, a value for it, and the descriptor.
pub fn descriptor(input: &[u8]) {
    let Some((&[mach, version, number, byte], bytes)) = input.split_first_chunk() else { return };
    let Ok(old) = Descriptor::unpack(bytes, Layout::of_version(version), Processor::from_mach(mach)) else { return };
    assert!(bytes.starts_with(old.pack()), "no edit, same bytes");
    old.to_assembly("kernel", &TargetId::from_e_flags(mach.into(), version), version);
    old.entry_registers([("first", 0, 8), ("second", byte.into(), u64::MAX >> (number % 64))]);
    _ = (old.vgprs(), old.sgprs(), old.accum_offset(), old.wavefront_size(), old.forbidden_fields().count());

    let fields: Vec<_> = old.fields().collect();
    let (field, before) = fields[usize::from(number) % fields.len()];
    let (mut new, value) = (old.clone(), i128::from(byte as i8) << (number % 3 * 16));
    assert_eq!(new.set(field.key(), value).is_ok(), field.range().contains(&value));
    for ((other, was), (_, is)) in fields.iter().zip(new.fields()) {
        let is_set = other.key() == field.key() && field.range().contains(&value);
        assert_eq!(is, if is_set { value } else { *was }, "setting {} changes only that", field.key());
    }
    assert!(old.reserved_bits().eq(new.reserved_bits()), "reserved bits stay");
    new.set(field.key(), before).unwrap();
    assert_eq!(new, old, "an edit can be undone");

    let count = u32::from(byte) << (number % 4);
    if new.set_vgprs(count).is_ok() {
        assert!(new.vgprs().is_none_or(|allocated| allocated >= count), "the VGPRs are allocated");
    }
    if new.set_sgprs(count).is_ok() {
        assert!(new.sgprs().is_none_or(|allocated| allocated >= count), "the SGPRs are allocated");
    }
}

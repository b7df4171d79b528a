//! Damage to kernel descriptors, by the table of their fields.

use hsaco::CodeObject;
use hsaco::descriptor::fields::{kd, rsrc1, rsrc2, rsrc3};
use hsaco::descriptor::{Descriptor, FieldId};
use hsaco::note::Scope;
use hsaco::target::TargetId;
use hsaco_elf::Elf;

use super::damage::{Damage, Outcome};
use super::values::wrong;
use crate::parts::{Defined, overwrite};
use crate::rng::Rng;

const SIZES: &[FieldId] = &[
    kd::GROUP_SEGMENT_FIXED_SIZE,
    kd::PRIVATE_SEGMENT_FIXED_SIZE,
    kd::KERNARG_SIZE,
    kd::KERNEL_CODE_PREFETCH_BYTE_SIZE,
    kd::MAX_SCRATCH_BACKING_MEMORY_BYTE_SIZE,
    kd::PRIVATE_ELEMENT_SIZE,
    kd::WORKITEM_PRIVATE_SEGMENT_BYTE_SIZE,
    kd::WORKGROUP_GROUP_SEGMENT_BYTE_SIZE,
    kd::GDS_SEGMENT_BYTE_SIZE,
    kd::KERNARG_SEGMENT_BYTE_SIZE,
    kd::WAVEFRONT_SIZE,
    kd::MAX_DYNAMIC_GROUP_SIZE,
    kd::MAX_FLAT_GRID_SIZE,
    kd::MAX_FLAT_WORKGROUP_SIZE,
    rsrc2::GRANULATED_LDS_SIZE,
    rsrc3::INST_PREF_SIZE,
];
const COUNTS: &[FieldId] = &[
    kd::WORKGROUP_FBARRIER_COUNT,
    kd::WAVEFRONT_SGPR_COUNT,
    kd::WORKITEM_VGPR_COUNT,
    kd::RESERVED_VGPR_COUNT,
    kd::RESERVED_SGPR_COUNT,
    rsrc1::GRANULATED_WORKITEM_VGPR_COUNT,
    rsrc1::GRANULATED_WAVEFRONT_SGPR_COUNT,
    rsrc2::USER_SGPR_COUNT,
    rsrc3::SHARED_VGPR_COUNT,
];
const OFFSETS: &[FieldId] = &[
    kd::KERNEL_CODE_ENTRY_BYTE_OFFSET,
    kd::KERNEL_CODE_PREFETCH_BYTE_OFFSET,
    kd::KERNARG_PRELOAD_SPEC_OFFSET,
    rsrc3::ACCUM_OFFSET,
];

pub(super) fn damage(object: &[u8], kind: Damage, rng: &mut Rng) -> Outcome {
    let symbols = Defined::all(&Elf::parse(object).ok()?);
    let (symbol, (layout, old)) =
        rng.choose(symbols.iter().filter_map(|symbol| Some((symbol, symbol.descriptor()?))))?;
    let processor = CodeObject::parse(object).ok()?.target().and_then(TargetId::processor);
    let descriptor = Descriptor::unpack(old, layout, processor).ok()?;

    if kind == Damage::ReservedBits {
        let reserved = rng.choose(Descriptor::unpack(&[0xff; 256], layout, processor).ok()?.reserved_bits())?;
        let bit = 8 * reserved.offset + rng.choose((0..32).filter(|bit| reserved.mask >> bit & 1 == 1))?;
        return with_bit(object, symbol.offset, bit);
    }
    let wanted = descriptor.fields().enumerate().filter(|(_, (field, _))| is_of_kind(field.id(), kind));
    let (position, (field, value)) = rng.choose(wanted)?;
    let landmarks = [object.len() as u64, symbol.offset as u64, symbol.symbol.value];
    let bits = wrong(rng, kind, value as u64, field.bits().len().min(64) as u32, landmarks);
    with_value(object, symbol.offset, &descriptor, position, bits)
}

/// Whether another value in this field is that kind of damage.
pub(super) fn is_of_kind(id: FieldId, kind: Damage) -> bool {
    match kind {
        Damage::DisagreeingCopies => Scope::Kernel.keys().iter().any(|metadata| metadata.twin() == Some(id.key())),
        Damage::Lengths => SIZES.contains(&id),
        Damage::Counts => COUNTS.contains(&id),
        Damage::Offsets => OFFSETS.contains(&id),
        _ => kind == Damage::Values,
    }
}

/// The number of each bit that belongs to no field.
pub(super) fn reserved_bits(like: &Descriptor) -> Vec<usize> {
    let Ok(full) = Descriptor::unpack(&[0xff; 256], like.layout(), like.processor()) else { return Vec::new() };
    let mut bits = Vec::new();
    for reserved in full.reserved_bits() {
        bits.extend((0..32).filter(|bit| reserved.mask >> bit & 1 == 1).map(|bit| 8 * reserved.offset + bit));
    }
    bits
}

pub(super) fn with_bit(object: &[u8], offset: usize, bit: usize) -> Outcome {
    let byte = offset + bit / 8;
    let new = overwrite(object, byte, &[object.get(byte)? | 1 << (bit % 8)])?;
    Some((new, format!("descriptor at {offset:#x}: reserved bit {bit} is set")))
}

/// The object with these bits in the field at a position.
pub(super) fn with_value(object: &[u8], offset: usize, old: &Descriptor, position: usize, bits: u64) -> Outcome {
    let (field, value) = old.fields().nth(position)?;
    let mut new = i128::from(bits);
    if new > *field.range().end() {
        new += 2 * field.range().start();
    }
    let mut descriptor = old.clone();
    descriptor.set(field.key(), new).ok()?;
    let description = format!("descriptor at {offset:#x}: {} {value} → {new}", field.key());
    Some((overwrite(object, offset, descriptor.pack())?, description))
}

//! Every field and every reserved bit of every kernel descriptor.

use std::rc::Rc;

use hsaco::CodeObject;
use hsaco::descriptor::Descriptor;
use hsaco::target::TargetId;
use hsaco_elf::Elf;
use hsaco_elf::abi::PT_LOAD;

use super::numbers::{self, Bounds, Number};
use super::{Part, damaged};
use crate::mutate::descriptor::{is_of_kind, reserved_bits, with_bit, with_value};
use crate::mutate::{Damage, Mutant};
use crate::parts::Defined;

/// A field of this width is a size or an offset. The many flags would else crowd those out.
const WIDE: u32 = 16;

struct Site {
    offset: usize,
    address: u64,
    descriptor: Descriptor,
}

struct Place {
    site: Rc<Site>,
    /// Among the descriptor's fields.
    position: usize,
    bits: u32,
    kind: Damage,
}

pub(super) fn parts<'a>(elf: &Elf<'a>, kinds: &[Damage]) -> Vec<Part<'a>> {
    let file = elf.bytes();
    let Ok(object) = CodeObject::parse(file) else { return Vec::new() };
    let processor = object.target().and_then(TargetId::processor);
    let site = |symbol: &Defined| {
        let (layout, bytes) = symbol.descriptor()?;
        let descriptor = Descriptor::unpack(bytes, layout, processor).ok()?;
        Some(Rc::new(Site { offset: symbol.offset, address: symbol.symbol.value, descriptor }))
    };
    let sites: Vec<_> = Defined::all(elf).iter().filter_map(site).collect();
    let Some(first) = sites.first() else { return Vec::new() };
    let layout = first.descriptor.layout();

    // All descriptors of an object have the same fields.
    let mut places = Vec::new();
    for (position, (field, _)) in first.descriptor.fields().enumerate() {
        let Some(&kind) = kinds.iter().find(|&&kind| is_of_kind(field.id(), kind)) else { continue };
        let bits = field.bits().len().min(64) as u32;
        let alike = sites.iter().filter(|site| site.descriptor.layout() == layout);
        places.extend(alike.map(|site| Place { site: Rc::clone(site), position, bits, kind }));
    }
    let loads = elf.segments().iter().filter(|segment| segment.kind == PT_LOAD);
    let end = loads.map(|load| load.address.saturating_add(load.memory_size)).max().unwrap_or(file.len() as u64);
    let fields = |weight: u64, places: Vec<Place>| {
        let count = |place: &Place| numbers::count(place.bits);
        Part::new(weight, places, count, move |place, variant, _| place.damage(file, end, variant))
    };
    let (wide, narrow) = places.into_iter().partition(|place| place.bits >= WIDE);

    let is_wanted = kinds.contains(&Damage::ReservedBits);
    let bits = if is_wanted { reserved_bits(&first.descriptor) } else { Vec::new() };
    let count = bits.len();
    let reserved = Part::new(
        2,
        sites,
        |_| count,
        move |site, variant, _| {
            let (bytes, description) = with_bit(file, site.offset, bits[variant])?;
            Some(damaged(bytes, Damage::ReservedBits, description))
        },
    );
    vec![fields(16, wide), fields(10, narrow), reserved]
}

impl Place {
    /// `end` is that of the object in memory.
    fn damage(&self, file: &[u8], end: u64, variant: usize) -> Option<Mutant> {
        let Site { offset, address, descriptor } = &*self.site;
        let (_, value) = descriptor.fields().nth(self.position)?;
        let old = value as u64 & u64::MAX >> (64 - self.bits);
        let bounds = Bounds { limit: end.wrapping_sub(*address), addend: *address, special: file.len() as u64 };
        let number = Number { kind: self.kind, old, bits: self.bits, bounds, siblings: Vec::new() };
        let new = *number.wrong_values(|_| true).get(variant)?;
        let (bytes, description) = with_value(file, *offset, descriptor, self.position, new)?;
        Some(damaged(bytes, self.kind, description))
    }
}

//! Damage to kernel descriptors, by the table of their fields.

use hsaco::CodeObject;
use hsaco::descriptor::Descriptor;
use hsaco::note::Scope;
use hsaco::target::TargetId;
use hsaco_elf::Elf;

use super::fields::wrong;
use super::{Damage, Outcome};
use crate::dice::Dice;
use crate::parts::{Defined, overwrite};

pub(super) fn damage(object: &[u8], kind: Damage, dice: &mut Dice) -> Outcome {
    let symbols = Defined::all(&Elf::parse(object).ok()?);
    let (symbol, (layout, old)) =
        dice.choose(symbols.iter().filter_map(|symbol| Some((symbol, symbol.descriptor()?))))?;
    let processor = CodeObject::parse(object).ok()?.target().and_then(TargetId::processor);
    let mut descriptor = Descriptor::unpack(old, layout, processor).ok()?;
    let place = format!("descriptor at {:#x}", symbol.offset);

    if kind == Damage::ReservedBits {
        let reserved = dice.choose(Descriptor::unpack(&[0xff; 256], layout, processor).ok()?.reserved_bits())?;
        let bit = 8 * reserved.offset + dice.choose((0..32).filter(|bit| reserved.mask >> bit & 1 == 1))?;
        let new = overwrite(object, symbol.offset + bit / 8, &[old[bit / 8] | 1 << (bit % 8)])?;
        return Some((new, format!("{place}: reserved bit {bit} is set")));
    }
    let is_wanted = |key: &str| match kind {
        Damage::DisagreeingCopies => Scope::Kernel.keys().iter().any(|metadata| metadata.twin() == Some(key)),
        Damage::Lengths => key.ends_with("_size") && !key.contains("enable"),
        Damage::Counts => key.ends_with("_count"),
        Damage::Offsets => key.ends_with("_offset"),
        _ => kind == Damage::Values,
    };
    let (field, value) = dice.choose(descriptor.fields().filter(|(field, _)| is_wanted(field.key())))?;
    let landmarks = [object.len() as u64, symbol.offset as u64, symbol.symbol.value];
    let bits = wrong(dice, kind, value as u64, field.bits().len().min(64) as u32, landmarks);
    let mut new = i128::from(bits);
    if new > *field.range().end() {
        new += 2 * field.range().start();
    }
    descriptor.set(field.key(), new).ok()?;
    Some((overwrite(object, symbol.offset, descriptor.pack())?, format!("{place}: {} {value} → {new}", field.key())))
}

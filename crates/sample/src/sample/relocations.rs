//! Relocations of the rarer types, places and spellings.

use std::collections::HashMap;

use hsaco_elf::Result;
use hsaco_elf::abi::*;
use hsaco_elf::link::{BSS, DATA, Form, Image, RODATA, Relocation, RelocationKind, Symbol, TEXT, Value};

use super::contents::{add_function, add_variable, local};
use super::symbols::section_symbol;
use crate::rng::Rng;
use crate::traits::{Trait, Traits};

/// The size and the alignment of a descriptor.
const BLOCK: usize = 64;

/// Every type that the loader applies, or in a relocatable object those that lld links. `end` is the `s_endpgm`.
pub(super) fn add_rare(image: &mut Image, end: u32, rng: &mut Rng) -> Result<()> {
    use RelocationKind::*;
    let function = add_function(image, "device_callback", 0, end)?;
    let zeroed = add_variable(image, rng, "g_zeroed", BSS, 16)?;
    let constant = add_variable(image, rng, "g_constant", RODATA, 16)?;
    let targets = [function, zeroed, constant];
    image.symbols[function].binding = STB_GLOBAL;
    image.symbols[function].visibility = STV_PROTECTED;
    image.symbols[zeroed].visibility = STV_DEFAULT;

    let is_linked = image.form == Form::Linked;
    let mut add = |image: &mut Image, section, size: usize, align| {
        let kind = if is_linked { rng.pick([Abs32Lo, Abs32Hi, Abs32, Abs64]) } else { Abs64 };
        let addend = rng.pick([0, 4, -4, 0x7fff_ffff, 1 << 32, -(1 << 32)]);
        let addend = if kind == Abs32 { 4 } else { addend };
        let place = image.append(section, &vec![0; size], align)?.plus((size - kind.size()) as u64);
        image.relocations.push(Relocation { place, kind, symbol: rng.pick(targets), addend });
        Ok(())
    };
    // Each field ends a packed record, and the last may end its segment.
    for size in [8, 9, 12, 8] {
        add(image, DATA, size, 1)?;
    }
    if is_linked {
        image.writes_addends = true;
        // A descriptor may follow at once, and a write that is too wide then spoils it.
        return add(image, RODATA, BLOCK, BLOCK as u64);
    }
    let code = [0x8004_ff04, 0, 0x8205_ff05, 0, end].map(u32::to_le_bytes);
    let start = image.append(TEXT, code.as_flattened(), 4)?;
    image.define(local(Symbol::new("_ZL7addressv", STT_FUNC, start.clone(), size_of_val(&code) as u64)));
    for (offset, kind) in [(4, GotRel32Lo), (12, GotRel32Hi)] {
        let addend = offset as i64;
        image.relocations.push(Relocation { place: start.plus(offset), kind, symbol: zeroed, addend });
    }
    Ok(())
}

/// Changes how the relocations that are there are written down.
pub(super) fn vary(image: &mut Image, traits: &mut Traits) {
    if image.relocations.is_empty() {
        return;
    }
    image.keeps_relocations = image.form == Form::Linked && traits.take(Trait::KeptRelocations).is_some();
    if image.form == Form::Relocatable || image.keeps_relocations {
        traits.attempt(Trait::SectionRelocations, |mut rng| refer_to_sections(image, &mut rng));
    }
}

/// As an assembler does for local symbols. The tables then come in any order.
fn refer_to_sections(image: &mut Image, rng: &mut Rng) -> Option<()> {
    use RelocationKind::*;
    let mut sections = HashMap::new();
    for relocation in image.relocations.iter_mut().filter(|it| matches!(it.kind, Rel64 | Rel32Lo | Rel32Hi)) {
        let Value::At(place) = image.symbols[relocation.symbol].value.clone() else { continue };
        relocation.addend += place.offset.cast_signed();
        relocation.symbol = *sections.entry(place.section).or_insert_with_key(|section| {
            image.symbols.push(section_symbol(section));
            image.symbols.len() - 1
        });
    }
    (!sections.is_empty()).then(|| rng.shuffle(&mut image.relocations))
}

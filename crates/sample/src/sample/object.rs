//! One object of a sample: its kernels' code, all else that it holds, and its layout.

use hsaco::descriptor::Descriptor;
use hsaco::emit::{KernelOutput, Module};
use hsaco::rows::Row;
use hsaco_elf::abi::*;
use hsaco_elf::link::{Contents, Form, Image, S_NOP, TEXT, Value};

use super::producer::Producer;
use super::truth::{self, Placement};
use super::{Error, Linkage, contents, debug, headers, metadata, relocations, symbols};
use crate::link::{self, Function, Object};
use crate::preserve::{base, tables};
use crate::rng::Rng;
use crate::traits::{Trait, Traits};

pub(super) struct Written {
    pub(super) bytes: Vec<u8>,
    pub(super) kernels: Vec<Row>,
}

/// Where a kernel is in the image.
pub(super) struct Placed {
    /// See [`metadata::notes`].
    pub(super) place: u64,
    /// Positions in [`Image::symbols`]. In v2 they are the same.
    pub(super) function: usize,
    pub(super) descriptor: usize,
    /// From the function's symbol to its first instruction.
    pub(super) code_offset: u64,
    pub(super) code_size: u64,
}

/// `number` is that of the object in its file.
pub(super) fn write(
    module: &Module,
    places: &[u64],
    number: usize,
    linkage: Linkage,
    traits: &mut Traits,
) -> Result<Written, Error> {
    let form = match linkage {
        Linkage::Linked => Form::Linked,
        Linkage::Relocatable => Form::Relocatable,
    };
    let producer = Producer::draw(traits, module.version, form);
    let mut output = module.emit().map_err(Error::of)?;
    let notes = metadata::notes(module, &mut output, places, &producer, traits)?;

    let mut functions = Vec::new();
    for ((kernel, KernelOutput { descriptor, .. }), &place) in module.kernels.iter().zip(&output.kernels).zip(places) {
        // Only in a linked file do we decide what follows an empty kernel.
        let may_be_empty = form == Form::Linked && module.version > 2 && descriptor.kernarg_preload().is_empty();
        let is_empty = may_be_empty && traits.take_at(Trait::EmptyKernels, place, 3).is_some();
        let code = if is_empty { Vec::new() } else { code(descriptor, place, traits) };
        functions.push(Function { name: kernel.name.clone().into(), code, descriptor: descriptor.clone() });
    }
    let abi_version = module.version - 2;
    let object = Object { form, abi_version, e_flags: output.e_flags, notes, functions, habits: producer.habits };
    let (mut image, placed) = image(&object, module, places, traits).map_err(Error::of)?;
    for (kernel, placed) in output.kernels.iter().zip(&placed) {
        image.symbols[placed.descriptor].name = kernel.symbol.clone().into();
    }

    let is_sized: Vec<_> = placed.iter().map(|it| image.symbols[it.function].size > 0).collect();
    // Only where ROCm 7 refuses the version anyway, and no pointer counts from the base, may address 0 be left out.
    let has_pointers = traits.is_drawn(Trait::Relocations) || traits.is_drawn(Trait::InitArrays);
    let needs_anchor = image.base != 0 && (module.version > 3 || has_pointers);
    let (mut bytes, values) = image.write_with_values().map_err(Error::of)?;
    if needs_anchor {
        bytes = base::anchor(bytes).ok_or_else(|| Error::of("the image has no PT_GNU_STACK"))?;
    }
    let has_split_notes = traits.used().contains(&Trait::SplitNotes);
    let mut kernels = Vec::new();
    for (position, placed) in placed.iter().enumerate() {
        let address = values[placed.function] + placed.code_offset;
        let is_relative = form == Form::Linked || module.version == 2;
        let placement = Placement {
            object: number,
            address,
            entry_offset: is_relative.then(|| address.wrapping_sub(values[placed.descriptor]).cast_signed()),
            code_size: is_sized[position].then_some(placed.code_size),
            has_split_notes,
        };
        kernels.push(truth::row(module, &module.kernels[position], &output.kernels[position], &placement));
    }
    Ok(Written { bytes: headers::vary(tables::reorder(bytes, traits), module.version, traits), kernels })
}

fn code(descriptor: &Descriptor, place: u64, traits: &mut Traits) -> Vec<u8> {
    let nops = traits.take_at(Trait::LongCode, place, 2).map_or(0, |mut rng| rng.skewed(1..=300));
    let mut code = S_NOP.to_le_bytes().repeat(nops as usize);
    code.extend(link::end_of_program(descriptor).unwrap_or_default());
    code
}

fn image(
    object: &Object,
    module: &Module,
    places: &[u64],
    traits: &mut Traits,
) -> hsaco_elf::Result<(Image, Vec<Placed>)> {
    let mut image = Image::new(object.form, object.abi_version, object.e_flags, object.notes.clone());
    let processor = module.target.processor();
    let end = processor.and_then(|it| it.s_endpgm()).unwrap_or(S_NOP);
    // What follows an empty kernel is its code.
    let ends_empty = object.functions.last().is_some_and(|function| function.code.is_empty());
    let kernels_come_first = !ends_empty && traits.coin();
    if !kernels_come_first {
        contents::add_definitions(&mut image, end, traits)?;
    }
    let mut placed = Vec::new();
    for ((function, added), &place) in object.functions.iter().zip(object.add_to(&mut image)?).zip(places) {
        let is_v2 = module.version == 2;
        placed.push(Placed {
            place,
            function: added,
            descriptor: if is_v2 { added } else { added + 1 },
            code_offset: if is_v2 { function.descriptor.pack().len() as u64 } else { 0 },
            code_size: function.code.len() as u64,
        });
    }
    if kernels_come_first {
        contents::add_definitions(&mut image, end, traits)?;
    }
    if let Some(prefetch) = processor.and_then(|it| it.facts().prefetch).filter(|_| !ends_empty)
        && traits.take(Trait::LongCode).is_some()
    {
        let words = prefetch.lines * prefetch.line_size / 4;
        image.append(TEXT, &prefetch.filler.to_le_bytes().repeat(words as usize), 4)?;
    }
    symbols::add(&mut image, &placed, traits)?;
    debug::add(&mut image, &placed, traits)?;
    contents::add_sections(&mut image, module.version, traits)?;
    relocations::vary(&mut image, traits);
    lay_out(&mut image, traits)?;
    if module.version > 2
        && let Some(mut rng) = traits.take(Trait::NoteSections)
    {
        contents::spread_notes(&mut image, &object.notes, &mut rng)?;
    }
    Ok((image, placed))
}

fn lay_out(image: &mut Image, traits: &mut Traits) -> hsaco_elf::Result<()> {
    if let Some(mut rng) = traits.take(Trait::SectionOrder) {
        shuffle(image, &mut rng)?;
    }
    if let Some(mut rng) = traits.take(Trait::Padding) {
        for section in image.sections.iter_mut().filter(|section| section.name != link::FINI) {
            if matches!(section.contents, Contents::Bytes(_) | Contents::Table(_)) && rng.flag() {
                section.gap = rng.skewed(1..=600);
            }
        }
    }
    image.shares_strings = traits.take(Trait::SharedStrings).is_some();
    if image.form == Form::Relocatable {
        return Ok(());
    }
    if image.relro_size.is_none()
        && let Some(mut rng) = traits.take(Trait::Relro)
    {
        image.add_relro_padding(8 * u64::from(rng.within(1..=400)))?;
    }
    if let Some(mut rng) = traits.take(Trait::ImageBase) {
        image.base = base::draw(&mut rng);
    }
    Ok(())
}

/// The loaded sections stay before the others, and `.fini` right after the code that runs into it.
fn shuffle(image: &mut Image, rng: &mut Rng) -> hsaco_elf::Result<()> {
    let fini = image.position(link::FINI).ok().map(|position| image.sections.remove(position));
    let seed = rng.seed();
    image.sections.sort_by_cached_key(|section| {
        let rank = Rng::at(seed, crc32fast::hash(section.name.as_bytes()).into()).seed();
        (section.flags & SHF_ALLOC == 0, rank)
    });
    fini.map_or(Ok(()), |section| image.insert_after(TEXT, section))
}

impl Placed {
    /// Where its first instruction lies.
    pub(super) fn entry(&self, image: &Image) -> Option<hsaco_elf::link::Place> {
        match &image.symbols[self.function].value {
            Value::At(place) => Some(place.plus(self.code_offset)),
            Value::Absolute(_) | Value::Undefined => None,
        }
    }
}

//! What an object holds besides its kernels: functions, variables, pointers and other sections.

use hsaco::note::Note;
use hsaco_elf::Result;
use hsaco_elf::abi::*;
use hsaco_elf::link::{
    BSS, DATA, DATA_REL_RO, Image, NOTE, Place, RODATA, Relocation, RelocationKind, S_NOP, Section, Symbol, TEXT,
};

use super::relocations;
use crate::rng::Rng;
use crate::traits::{Trait, Traits};

pub(super) const NT_GNU_BUILD_ID: u32 = 3;
const POINTER_SIZE: u64 = 8;

/// `end` is the processor's `s_endpgm`.
pub(super) fn add_definitions(image: &mut Image, end: u32, traits: &mut Traits) -> Result<()> {
    if let Some(mut rng) = traits.take(Trait::Functions) {
        for name in ["_ZL6helperPfi", "__ockl_get_local_id", "device_add"].into_iter().take(rng.within(1..=3) as usize)
        {
            add_function(image, name, rng.skewed(0..=40), end)?;
        }
    }
    if let Some(mut rng) = traits.take(Trait::Variables) {
        add_variables(image, &mut rng)?;
        if traits.take(Trait::LargeSizes).is_some() {
            add_variable(image, &mut rng, "g_pool", BSS, 1 << 20)?;
        }
    }
    if let Some(mut rng) = traits.take(Trait::Relocations) {
        add_pointers(image, &mut rng)?;
        // In v2 an old producer may make every symbol local, and the loader then has no name to look up.
        if image.abi_version > 0
            && let Some(mut rng) = traits.take(Trait::RareRelocations)
        {
            relocations::add_rare(image, end, &mut rng)?;
        }
    }
    if let Some(mut rng) = traits.take(Trait::InitArrays) {
        for (name, kind, function) in
            [(".fini_array", SHT_FINI_ARRAY, "_ZL7destroyv"), (".init_array", SHT_INIT_ARRAY, "_GLOBAL__sub_I_main")]
        {
            let symbol = add_function(image, function, 0, end)?;
            image.insert_after(DATA_REL_RO, Section::new(name, kind, SHF_ALLOC | SHF_WRITE, Vec::new()))?;
            for _ in 0..rng.within(1..=3) {
                add_pointer(image, name, symbol, 0)?;
            }
        }
    }
    Ok(())
}

/// A function that works out an address, as one does before a call, and never returns.
pub(super) fn add_function(image: &mut Image, name: &str, nops: u32, end: u32) -> Result<usize> {
    // `s_add_u32 s4, s4, LITERAL` and `s_addc_u32 s5, s5, LITERAL`, on every processor.
    let mut words = vec![0x8004_ff04, 0, 0x8205_ff05, 0];
    words.extend(std::iter::repeat_n(S_NOP, nops as usize));
    words.push(end);
    let code: Vec<_> = words.into_iter().flat_map(u32::to_le_bytes).collect();
    let start = image.append(TEXT, &code, 4)?;
    let symbol = image.define(local(Symbol::new(name, STT_FUNC, start.clone(), code.len() as u64)));
    for (offset, kind) in [(4, RelocationKind::Rel32Lo), (12, RelocationKind::Rel32Hi)] {
        image.relocations.push(Relocation { place: start.plus(offset), kind, symbol, addend: offset.cast_signed() });
    }
    Ok(symbol)
}

pub(super) fn local(symbol: Symbol) -> Symbol {
    Symbol { binding: STB_LOCAL, visibility: STV_DEFAULT, ..symbol }
}

fn add_variables(image: &mut Image, rng: &mut Rng) -> Result<()> {
    let cuid = format!("__hip_cuid_{:x}", rng.seed());
    // The first has the size and the section of a descriptor, and nearly the name of one.
    let variables = [
        ("g_table.kd_index", RODATA, 64),
        ("_ZN2ns7weightsE", RODATA, rng.skewed(1..=300)),
        ("g_counter", DATA, 4),
        ("g_state", DATA, rng.skewed(1..=300)),
        ("g_buffer", BSS, rng.skewed(1..=8192)),
        (&cuid, BSS, 1),
    ];
    let surely = rng.index(variables.len());
    for (position, (name, section, size)) in variables.into_iter().enumerate() {
        if Some(position) == surely || !rng.one_in(3) {
            add_variable(image, rng, name, section, size)?;
        }
    }
    Ok(())
}

pub(super) fn add_variable(image: &mut Image, rng: &mut Rng, name: &str, section: &str, size: u32) -> Result<usize> {
    let alignment = rng.pick([1, 4, 8, 16, 64, 256]);
    let place = match section {
        BSS => image.reserve(section, size.into(), alignment)?,
        _ => image.append(section, &rng.bytes(size), alignment)?,
    };
    Ok(image.define(Symbol::new(name, STT_OBJECT, place, size.into())))
}

/// The loader finds the first target by the image's address, and the second by its name.
fn add_pointers(image: &mut Image, rng: &mut Rng) -> Result<()> {
    let near = add_variable(image, rng, "g_near", RODATA, 24)?;
    let far = add_variable(image, rng, "g_far", DATA, 24)?;
    image.symbols[far].visibility = STV_DEFAULT;
    for number in 0..rng.within(1..=5) {
        let section = rng.pick([DATA, DATA_REL_RO]);
        let place = add_pointer(image, section, rng.pick([near, far]), rng.pick([0, 0, 8, 24, -8]))?;
        image.define(Symbol::new(format!("g_pointer{number}"), STT_OBJECT, place, POINTER_SIZE));
    }
    Ok(())
}

pub(super) fn add_pointer(image: &mut Image, section: &str, symbol: usize, addend: i64) -> Result<Place> {
    let place = image.append(section, &[0; POINTER_SIZE as usize], POINTER_SIZE)?;
    image.relocations.push(Relocation { place: place.clone(), kind: RelocationKind::Abs64, symbol, addend });
    Ok(place)
}

pub(super) fn add_sections(image: &mut Image, version: u8, traits: &mut Traits) -> Result<()> {
    if let Some(mut rng) = traits.take(Trait::Comment) {
        let text = rng.pick(["Linker: hsaco sample\0", "\0hsaco sample\0Linker: hsaco\0"]);
        let section = Section::new(".comment", SHT_PROGBITS, SHF_MERGE | SHF_STRINGS, text.into());
        image.insert_after(BSS, Section { entry_size: 1, ..section })?;
    }
    if let Some(mut rng) = traits.take(Trait::UnknownSections) {
        const SHT_LOUSER: u32 = 0x8000_0000;
        image.insert_after(BSS, Section::new(".AMDGPU.gpr_maximums", SHT_PROGBITS, 0, Vec::new()))?;
        // Some names start as those of the sections that a reader looks for.
        for (name, kind, flags, after) in [
            (".AMDGPU.csdata", SHT_PROGBITS, 0, BSS),
            (".text_notes", SHT_PROGBITS, 0, BSS),
            (".note_index", SHT_PROGBITS, 0, BSS),
            (".rodata_vendor", SHT_PROGBITS, SHF_ALLOC, RODATA),
            (".vendor", SHT_LOUSER, 0, BSS),
        ] {
            let size = rng.skewed(0..=100);
            if rng.one_in(3) {
                image.insert_after(after, Section::new(name, kind, flags, rng.bytes(size)))?;
            }
        }
    }
    // The loader looks for the version of v2 only in the last note section.
    if version > 2
        && let Some(mut rng) = traits.take_at(Trait::UnknownNotes, 0, 2)
    {
        let record = Note::record("GNU", NT_GNU_BUILD_ID, &rng.bytes(20));
        let position = image.position(NOTE)? + usize::from(rng.flag());
        let section = Section::new(".note.gnu.build-id", SHT_NOTE, SHF_ALLOC, record);
        image.sections.insert(position, Section { align: 4, ..section });
    }
    Ok(())
}

/// Gives the records of `.note` other sections, in the same order. Each section gets a PT_NOTE of its own.
pub(super) fn spread_notes(image: &mut Image, records: &[u8], rng: &mut Rng) -> Result<()> {
    let position = image.position(NOTE)?;
    let mut runs: Vec<Vec<u8>> = Vec::new();
    for note in Note::all(records, 0).flatten() {
        match runs.last_mut() {
            Some(run) if rng.one_in(4) => run.extend(note.bytes()),
            _ => runs.push(note.bytes().to_vec()),
        }
    }
    let section =
        |(number, run)| Section { align: 4, ..Section::new(format!(".note.part{number}"), SHT_NOTE, SHF_ALLOC, run) };
    image.sections.splice(position..=position, runs.into_iter().enumerate().map(section));
    Ok(())
}

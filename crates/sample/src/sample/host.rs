//! An x86-64 file with bundles, and the records that point HIP at them. It has no code to register them.

use byteorder::{ByteOrder, LE};
use hsaco::note::Note;
use hsaco_elf::abi::*;
use hsaco_elf::link::{BSS, DATA, Form, Image, Machine, NOTE, PAGE, RODATA, Section, Symbol, TEXT};
use hsaco_elf::{Elf, Result};

use super::contents::{NT_GNU_BUILD_ID, add_pointer, local};
use super::{headers, wrap};
use crate::preserve::base;
use crate::rng::Rng;
use crate::traits::{Trait, Traits};

const FATBIN: &str = ".hip_fatbin";
/// The writer knows sections by their names, so a second `.hip_fatbin` has this one until the file is written.
const SECOND_FATBIN: &str = ".second.hip_fatbin";
const WRAPPERS: &str = ".hipFatBinSegment";
const WRAPPER_SIZE: u64 = 24;

pub(super) fn write(bundles: &[Vec<u8>], traits: &mut Traits) -> Result<Vec<u8>> {
    let form = if traits.take(Trait::HostObject).is_some() { Form::Relocatable } else { Form::Linked };
    let mut image = image(form)?;
    let fatbin = |name| Section::new(name, SHT_PROGBITS, SHF_ALLOC, Vec::new());
    image.insert_after(RODATA, fatbin(FATBIN))?;
    image.insert_after(DATA, Section::new(WRAPPERS, SHT_PROGBITS, SHF_ALLOC | SHF_WRITE, Vec::new()))?;
    let is_split = bundles.len() > 1 && traits.take(Trait::HostSections).is_some();
    if is_split {
        image.insert_after(FATBIN, fatbin(SECOND_FATBIN))?;
    }
    let mut spacing = traits.take(Trait::BundleSpacing);
    for (number, bundle) in bundles.iter().enumerate() {
        let section = if is_split && number > 0 { SECOND_FATBIN } else { FATBIN };
        let room = wrap::Room::draw(spacing.as_mut());
        let start = image.append(section, bundle, room.alignment)?;
        image.append(section, &vec![0; room.zeros], 1)?;
        let symbol = image.define(local(Symbol::new("__hip_fatbin", STT_OBJECT, start, bundle.len() as u64)));
        let wrapper = image.append(WRAPPERS, b"FPIH\x01\0\0\0", 8)?;
        add_pointer(&mut image, WRAPPERS, symbol, 0)?;
        image.append(WRAPPERS, &[0; 8], 8)?;
        image.define(local(Symbol::new("__hip_fatbin_wrapper", STT_OBJECT, wrapper, WRAPPER_SIZE)));
    }
    if let Some(mut rng) = traits.take(Trait::HostLayout) {
        lay_out(&mut image, &mut rng)?;
    }
    let is_executable = form == Form::Linked && traits.take(Trait::Executable).is_some();
    if is_executable {
        image.base = 0x40_0000;
    }

    let mut file = image.write()?;
    if is_split {
        let elf = Elf::parse(&file)?;
        if let Some(second) = elf.sections().iter().find(|section| section.name == SECOND_FATBIN.as_bytes()) {
            let header = second.header_offset as usize;
            let name = LE::read_u32(&file[header..]) + (SECOND_FATBIN.len() - FATBIN.len()) as u32;
            LE::write_u32(&mut file[header..], name);
        }
    }
    if is_executable {
        headers::make_executable(&mut file);
    }
    headers::extend_numbering(&mut file, traits);
    Ok(file)
}

/// What a compiler makes of the host's side of a source, which a bundle may hold too.
pub(super) fn object() -> Result<Vec<u8>> {
    image(Form::Relocatable)?.write()
}

fn image(form: Form) -> Result<Image> {
    const RET: u8 = 0xc3;
    let mut image = Image::new(form, 0, 0, Vec::new());
    image.machine = Machine::X86_64;
    image.sections.retain(|section| section.name != NOTE);
    let function = image.append(TEXT, &[RET], 1)?;
    image.define(Symbol::new("hsaco_sample", STT_FUNC, function, 1));
    Ok(image)
}

/// Gives the bundles neighbours that look like them, and other addresses than their offsets.
fn lay_out(image: &mut Image, rng: &mut Rng) -> Result<()> {
    // A program that reads bundles has their magic among its strings. LLVM takes a section that starts with it for one.
    image.append(RODATA, b"\0__CLANG_OFFLOAD_BUNDLE__\0CCOB", 1)?;
    let record = Note::record("GNU", NT_GNU_BUILD_ID, &rng.bytes(20));
    image.sections.insert(0, Section { align: 4, ..Section::new(".note.gnu.build-id", SHT_NOTE, SHF_ALLOC, record) });
    for name in [".hip_fatbin_index", ".hip_gpubin_handle", ".debug.hip_fatbin"] {
        if rng.flag() {
            image.insert_after(rng.pick([RODATA, TEXT]), Section::new(name, SHT_PROGBITS, SHF_ALLOC, rng.bytes(40)))?;
        }
    }
    // GNU ld puts constants after the code, ROCm 3 made the bundles writable, and an edit moves them to the end.
    let mut fatbin = image.sections.remove(image.position(FATBIN)?);
    let second = image.position(SECOND_FATBIN).ok().map(|position| image.sections.remove(position));
    let after = rng.pick([RODATA, TEXT, WRAPPERS, BSS]);
    if after == WRAPPERS {
        fatbin.flags |= SHF_WRITE;
    }
    fatbin.gap = rng.pick([0, 8, PAGE as u32]);
    image.insert_after(after, fatbin)?;
    if let Some(second) = second {
        image.insert_after(FATBIN, second)?;
    }
    image.shares_strings = rng.flag();
    image.writes_addends = rng.flag();
    if image.form == Form::Linked && rng.flag() {
        image.base = base::draw(rng);
    }
    Ok(())
}

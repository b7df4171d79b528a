//! DWARF for a sample's kernels: one unit, a line table, and call frames. The numbers are those of the DWARF 5 standard.

use hsaco_elf::Result;
use hsaco_elf::abi::*;
use hsaco_elf::link::{BSS, Form, Image, Place, RODATA, Relocation, RelocationKind, Section};

use super::object::Placed;
use super::symbols::section_symbol;
use crate::rng::Rng;
use crate::traits::{Trait, Traits};

const ABBREV: &str = ".debug_abbrev";
const INFO: &str = ".debug_info";
const LINE: &str = ".debug_line";
const STR: &str = ".debug_str";
const LINE_STR: &str = ".debug_line_str";

const ADDRESS_SIZE: u8 = 8;
const DIRECTORY: &[u8] = b"/src";
const FILE: &[u8] = b"sample.hip";

const TAG_COMPILE_UNIT: u8 = 0x11;
const TAG_SUBPROGRAM: u8 = 0x2e;
const AT_NAME: u8 = 0x03;
const AT_STMT_LIST: u8 = 0x10;
const AT_LOW_PC: u8 = 0x11;
const AT_HIGH_PC: u8 = 0x12;
const AT_COMP_DIR: u8 = 0x1b;
const FORM_ADDR: u8 = 0x01;
const FORM_DATA4: u8 = 0x06;
const FORM_STRP: u8 = 0x0e;
const FORM_UDATA: u8 = 0x0f;
const FORM_SEC_OFFSET: u8 = 0x17;
const FORM_LINE_STRP: u8 = 0x1f;

pub(super) fn add(image: &mut Image, kernels: &[Placed], traits: &mut Traits) -> Result<()> {
    let kernels: Vec<_> = kernels.iter().filter(|kernel| kernel.code_size > 0).collect();
    if kernels.is_empty() {
        return Ok(());
    }
    if let Some(mut rng) = traits.take(Trait::DebugInfo) {
        let version = rng.pick([4, 5]);
        add_lines(image, &kernels, version, rng.seed())?;
        add_unit(image, &kernels, version)?;
    }
    if let Some(mut rng) = traits.take(Trait::CallFrames) {
        let kind = if image.form == Form::Linked && rng.flag() { Frames::Loaded } else { Frames::Debug };
        add_frames(image, &kernels, kind)?;
    }
    Ok(())
}

/// The bytes of a section, with its fields that depend on a symbol.
struct Writer {
    name: &'static str,
    bytes: Vec<u8>,
    relocations: Vec<Relocation>,
}

impl Writer {
    fn new(name: &'static str) -> Self {
        Self { name, bytes: Vec::new(), relocations: Vec::new() }
    }

    fn put(&mut self, bytes: &[u8]) {
        self.bytes.extend(bytes);
    }

    fn word(&mut self, number: u64) {
        self.put(&(number as u32).to_le_bytes());
    }

    fn refer(&mut self, kind: RelocationKind, symbol: usize, addend: u64) {
        let place = Place { section: self.name.into(), offset: self.bytes.len() as u64 };
        self.relocations.push(Relocation { place, kind, symbol, addend: addend.cast_signed() });
        self.bytes.resize(self.bytes.len() + kind.size(), 0);
    }

    fn entry_of(&mut self, kernel: &Placed) {
        self.refer(RelocationKind::Abs64, kernel.function, kernel.code_offset);
    }

    /// What `write` adds, after its length.
    fn sized(&mut self, write: impl FnOnce(&mut Self)) {
        self.word(0);
        let start = self.bytes.len();
        write(self);
        let length = (self.bytes.len() - start) as u32;
        self.bytes[start - 4..start].copy_from_slice(&length.to_le_bytes());
    }

    fn finish(self, image: &mut Image) -> Result<()> {
        image.relocations.extend(self.relocations);
        image.insert_after(BSS, Section::new(self.name, SHT_PROGBITS, 0, self.bytes))
    }
}

/// A section of strings.
struct Strings {
    name: &'static str,
    symbol: usize,
    bytes: Vec<u8>,
}

impl Strings {
    fn new(image: &mut Image, name: &'static str) -> Self {
        Self { name, symbol: image.define(section_symbol(name)), bytes: Vec::new() }
    }

    /// Adds the text here, and its offset there.
    fn cite(&mut self, text: &[u8], out: &mut Writer) {
        out.refer(RelocationKind::Abs32, self.symbol, self.bytes.len() as u64);
        self.bytes.extend(text);
        self.bytes.push(0);
    }

    fn finish(self, image: &mut Image) -> Result<()> {
        let section = Section::new(self.name, SHT_PROGBITS, SHF_MERGE | SHF_STRINGS, self.bytes);
        image.insert_after(BSS, Section { entry_size: 1, ..section })
    }
}

fn add_unit(image: &mut Image, kernels: &[&Placed], version: u16) -> Result<()> {
    const UT_COMPILE: u8 = 1;
    let mut abbreviations = Writer::new(ABBREV);
    let name_and_range = [AT_NAME, FORM_STRP, AT_LOW_PC, FORM_ADDR, AT_HIGH_PC, FORM_DATA4, 0, 0];
    abbreviations.put(&[1, TAG_COMPILE_UNIT, 1, AT_STMT_LIST, FORM_SEC_OFFSET, AT_COMP_DIR, FORM_STRP]);
    abbreviations.put(&name_and_range);
    abbreviations.put(&[2, TAG_SUBPROGRAM, 0]);
    abbreviations.put(&name_and_range);
    abbreviations.put(&[0]);

    let abbreviation_symbol = image.define(section_symbol(ABBREV));
    let line_symbol = image.define(section_symbol(LINE));
    let mut strings = Strings::new(image, STR);
    let offset = |kernel: &Placed| kernel.entry(image).map_or(0, |place| place.offset);
    let last = kernels[kernels.len() - 1];
    let mut info = Writer::new(INFO);
    info.sized(|out| {
        out.put(&version.to_le_bytes());
        if version >= 5 {
            out.put(&[UT_COMPILE, ADDRESS_SIZE]);
        }
        out.refer(RelocationKind::Abs32, abbreviation_symbol, 0);
        if version < 5 {
            out.put(&[ADDRESS_SIZE]);
        }
        out.put(&[1]);
        out.refer(RelocationKind::Abs32, line_symbol, 0);
        strings.cite(DIRECTORY, out);
        strings.cite(FILE, out);
        out.entry_of(kernels[0]);
        out.word(offset(last) + last.code_size - offset(kernels[0]));
        for kernel in kernels {
            out.put(&[2]);
            strings.cite(&image.symbols[kernel.function].name, out);
            out.entry_of(kernel);
            out.word(kernel.code_size);
        }
        out.put(&[0]);
    });
    strings.finish(image)?;
    info.finish(image)?;
    abbreviations.finish(image)
}

const LINE_BASE: i8 = -5;
const LINE_RANGE: u8 = 14;
const OPCODE_BASE: u8 = 13;

fn add_lines(image: &mut Image, kernels: &[&Placed], version: u16, seed: u64) -> Result<()> {
    const OPERAND_COUNTS: [u8; OPCODE_BASE as usize - 1] = [0, 1, 1, 1, 1, 0, 0, 0, 1, 0, 0, 1];
    const LNCT_PATH: u8 = 1;
    const LNCT_DIRECTORY_INDEX: u8 = 2;
    let mut strings = (version >= 5).then(|| Strings::new(image, LINE_STR));
    let mut lines = Writer::new(LINE);
    lines.sized(|out| {
        out.put(&version.to_le_bytes());
        if version >= 5 {
            out.put(&[ADDRESS_SIZE, 0]);
        }
        out.sized(|out| {
            // Addresses advance by words, and each row is a statement.
            out.put(&[4, 1, 1, LINE_BASE.cast_unsigned(), LINE_RANGE, OPCODE_BASE]);
            out.put(&OPERAND_COUNTS);
            let Some(strings) = &mut strings else {
                return out.put(&[&[0], FILE, &[0, 0, 0, 0, 0]].concat());
            };
            out.put(&[1, LNCT_PATH, FORM_LINE_STRP, 1]);
            strings.cite(DIRECTORY, out);
            // The unit's own file is number 0, and rows start with number 1.
            out.put(&[2, LNCT_PATH, FORM_LINE_STRP, LNCT_DIRECTORY_INDEX, FORM_UDATA, 2]);
            for _ in 0..2 {
                strings.cite(FILE, out);
                out.put(&[0]);
            }
        });
        for kernel in kernels {
            sequence(out, kernel, &mut Rng::at(seed, kernel.place));
        }
    });
    strings.map_or(Ok(()), |strings| strings.finish(image))?;
    lines.finish(image)
}

fn sequence(out: &mut Writer, kernel: &Placed, rng: &mut Rng) {
    const LNS_COPY: u8 = 1;
    const LNS_ADVANCE_LINE: u8 = 3;
    const LNS_SET_COLUMN: u8 = 5;
    const LNS_FIXED_ADVANCE_PC: u8 = 9;
    const LNE_END_SEQUENCE: u8 = 1;
    const LNE_SET_ADDRESS: u8 = 2;
    out.put(&[0, 1 + ADDRESS_SIZE, LNE_SET_ADDRESS]);
    out.entry_of(kernel);
    out.put(&[LNS_ADVANCE_LINE, rng.within(0..=63) as u8, LNS_SET_COLUMN, rng.within(1..=80) as u8, LNS_COPY]);
    let rows = (kernel.code_size / 4 - 1).min(6);
    for _ in 0..rows {
        // A special opcode: one word on, and up to three lines down.
        out.put(&[OPCODE_BASE + LINE_RANGE + LINE_BASE.unsigned_abs() + rng.within(0..=3) as u8]);
    }
    out.put(&[LNS_FIXED_ADVANCE_PC]);
    out.put(&((kernel.code_size - 4 * rows) as u16).to_le_bytes());
    out.put(&[0, 1, LNE_END_SEQUENCE]);
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Frames {
    /// `.debug_frame`.
    Debug,
    /// `.eh_frame`, whose addresses are relative.
    Loaded,
}

fn add_frames(image: &mut Image, kernels: &[&Placed], kind: Frames) -> Result<()> {
    const RETURN_ADDRESS: u8 = 16;
    const CFA_UNDEFINED: u8 = 7;
    const PCREL_SDATA4: u8 = 0x1b;
    let mut frames = Writer::new(if kind == Frames::Debug { ".debug_frame" } else { ".eh_frame" });
    frames.sized(|out| match kind {
        Frames::Debug => out.put(&[0xff, 0xff, 0xff, 0xff, 4, 0, ADDRESS_SIZE, 0, 4, 4, RETURN_ADDRESS, 0]),
        Frames::Loaded => out.put(&[0, 0, 0, 0, 1, b'z', b'R', 0, 4, 4, RETURN_ADDRESS, 1, PCREL_SDATA4, 0, 0, 0]),
    });
    // A kernel has no caller.
    for kernel in kernels {
        frames.sized(|out| match kind {
            Frames::Debug => {
                out.word(0);
                out.entry_of(kernel);
                out.put(&kernel.code_size.to_le_bytes());
                out.put(&[CFA_UNDEFINED, RETURN_ADDRESS, 0, 0, 0, 0, 0, 0]);
            }
            Frames::Loaded => {
                out.word(out.bytes.len() as u64);
                out.refer(RelocationKind::Rel32Lo, kernel.function, kernel.code_offset);
                out.word(kernel.code_size);
                out.put(&[0, CFA_UNDEFINED, RETURN_ADDRESS, 0]);
            }
        });
    }
    if kind == Frames::Debug {
        return frames.finish(image);
    }
    frames.word(0);
    image.relocations.extend(frames.relocations);
    image.insert_after(RODATA, Section { align: 8, ..Section::new(frames.name, SHT_PROGBITS, SHF_ALLOC, frames.bytes) })
}

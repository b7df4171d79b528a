//! From an address to its lines of source, through every function that was inlined there.

use addr2line::Context;
use addr2line::gimli::{self, Dwarf, DwarfSections, EndianSlice, LittleEndian, SectionId};
use hsaco_elf::Elf;
use hsaco_note::Value;

use super::debug_sections;
use crate::support::error::{Error, Result, ensure, error};
use crate::support::limits::MAX_DEBUG_NESTING;

type Reader<'a> = EndianSlice<'a, LittleEndian>;

/// A function, and the line of it that runs.
#[derive(Debug)]
pub(crate) struct Frame {
    pub(crate) function: Option<String>,
    pub(crate) file: Option<String>,
    pub(crate) line: Option<u32>,
}

impl From<Frame> for Value {
    fn from(Frame { function, file, line }: Frame) -> Self {
        let cells =
            [("function", function.map(Self::from)), ("file", file.map(Self::from)), ("line", line.map(Self::from))];
        Self::map(cells.map(|(name, value)| (name, value.unwrap_or(Self::Nil))))
    }
}

/// The frames of each address, innermost first. There are none where the object has no debug information.
pub(crate) fn find(elf: &Elf, addresses: &[u64], decompressed_limit: u64) -> Result<Vec<Vec<Frame>>> {
    let sections = DwarfSections::load(|id| match id {
        // These say where variables live, and are the largest of all.
        SectionId::DebugLoc | SectionId::DebugLocLists => Ok(Default::default()),
        _ => debug_sections::load(elf, id.name(), decompressed_limit),
    })?;
    let dwarf = sections.borrow(|bytes| Reader::new(bytes, LittleEndian));
    let depth = greatest_depth(&dwarf).map_err(damaged)?;
    // addr2line recurses into inlined functions, and would run out of stack.
    ensure!(depth <= MAX_DEBUG_NESTING, Malformed, "its debug information nests more than {MAX_DEBUG_NESTING} deep");
    let context = Context::from_dwarf(dwarf).map_err(damaged)?;
    addresses.iter().map(|&address| frames_at(&context, address).map_err(damaged)).collect()
}

fn damaged(cause: gimli::Error) -> Error {
    error!(Malformed, "its debug information is damaged: {cause}")
}

fn frames_at(context: &Context<Reader>, address: u64) -> gimli::Result<Vec<Frame>> {
    let (mut found, mut frames) = (context.find_frames(address).skip_all_loads()?, Vec::new());
    while let Some(frame) = found.next()? {
        frames.push(Frame {
            function: frame.function.map(|function| function.name.to_string_lossy().into()),
            file: frame.location.as_ref().and_then(|location| location.file).map(String::from),
            line: frame.location.and_then(|location| location.line),
        });
    }
    Ok(frames)
}

fn greatest_depth(dwarf: &Dwarf<Reader>) -> gimli::Result<usize> {
    let (mut units, mut greatest) = (dwarf.units(), 0);
    while let Some(unit) = units.next()? {
        let abbreviations = dwarf.abbreviations(&unit)?;
        let (mut entries, mut depth) = (unit.entries_raw(&abbreviations, None)?, 0_usize);
        while !entries.is_empty() {
            match entries.read_abbreviation()? {
                Some(entry) => {
                    entries.skip_attributes(entry.attributes())?;
                    depth += usize::from(entry.has_children());
                }
                // A null entry ends a list of children, or is padding.
                None => depth = depth.saturating_sub(1),
            }
            greatest = greatest.max(depth);
        }
    }
    Ok(greatest)
}

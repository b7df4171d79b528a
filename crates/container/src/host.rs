//! Host binaries, ELF and PE/COFF: finding the sections that hold GPU code.

use std::ops::Range;

use hsaco_elf::{Elf, abi};
use object::{FileKind, Object, ObjectSection};

use crate::batch::{Batch, Batches, Form, boxed};
use crate::bundle::{self, MAX_TABLE_SIZE};
use crate::error::{Error, Result, bail};
use crate::fields::{disjoint, span};
use crate::source::Source;
use crate::{fatbin, kpack, offload};

const WINDOWS_IS_READ_ONLY: &str =
    "Windows binaries are read-only here: extract the code objects, edit those, and load them with hipModuleLoad";

/// What a section is for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Role {
    Bundles,
    /// The records that point HIP at the bundles.
    Wrappers,
    Offload,
    /// One target's relocatable device code. The rest of the name is a bundle id.
    Target,
    KpackReference,
}

impl Role {
    /// Linked Windows binaries cut names to eight characters.
    pub(crate) fn of(name: &[u8]) -> Option<Self> {
        match name {
            b".hip_fatbin" | b".hip_fat" => Some(Self::Bundles),
            b".hipFatBinSegment" | b".hipFatB" => Some(Self::Wrappers),
            b".llvm.offloading" | b".llvm.offloading.relocatable" | b".llvm.of" => Some(Self::Offload),
            b".rocm_kpack_ref" | b".kpackrf" => Some(Self::KpackReference),
            _ => name.starts_with(bundle::MAGIC).then_some(Self::Target),
        }
    }
}

struct Section<'a> {
    index: usize,
    name: &'a [u8],
    role: Role,
    /// `None` if the section has a size but no contents.
    range: Option<Range<usize>>,
}

pub(crate) fn is_windows(bytes: &[u8]) -> bool {
    matches!(FileKind::parse(bytes), Ok(FileKind::Coff | FileKind::CoffBig | FileKind::Pe32 | FileKind::Pe64))
}

pub(crate) fn elf<'a>(source: Source<'a>) -> Result<Batches<'a>> {
    const BIG_ENDIAN: u8 = 2;
    let bytes = source.bytes();
    if bytes.get(5) == Some(&BIG_ENDIAN) {
        return Err(Error::no_gpu_code("a big-endian ELF file, and HIP hosts are little-endian"));
    }
    let elf = Elf::parse(bytes)?;
    let mut sections = Vec::new();
    for section in elf.sections() {
        let Some(role) = Role::of(section.name) else { continue };
        let size = elf.section_data(section)?.len();
        let start = if size == 0 { 0 } else { section.offset as usize };
        let range = (section.kind != abi::SHT_NOBITS).then_some(start..start + size);
        sections.push(Section { index: section.index, name: section.name, role, range });
    }
    let machine = elf.header().machine_name();
    let lack = if elf.sections().is_empty() { "no section headers" } else { "no GPU section" };
    batches(&source, sections, &format!("an ELF file for {machine} with {lack}"))
}

pub(crate) fn windows<'a>(source: Source<'a>) -> Result<Batches<'a>> {
    let source = source.read_only(WINDOWS_IS_READ_ONLY);
    // The marks of these formats are so short that other files bear them by chance.
    let file = object::File::parse(source.bytes())
        .map_err(|error| Error::no_gpu_code(format_args!("it starts like a PE or COFF file, but is none: {error}")))?;
    let mut sections = Vec::new();
    for section in file.sections() {
        let name = section.name_bytes().unwrap_or_default();
        let Some(role) = Role::of(name) else { continue };
        let range = section.file_range().map(|(offset, size)| span(offset, size, source.range.len())).transpose();
        let range = range.map_err(|error| error.at(format_args!("section {}", String::from_utf8_lossy(name))))?;
        sections.push(Section { index: section.index().0, name, role, range });
    }
    batches(&source, sections, "a PE or COFF file with no GPU section")
}

fn batches<'a>(source: &Source<'a>, mut sections: Vec<Section<'_>>, otherwise: &str) -> Result<Batches<'a>> {
    let mut source = source.clone();
    source.in_host = true;
    disjoint(sections.iter().filter_map(|section| section.range.clone()), "GPU sections")?;
    let contents = |role| {
        let mut ranges =
            sections.iter().filter(|section| section.role == role).flat_map(|section| section.range.clone());
        ranges.next().map(|range| &source.bytes()[range])
    };
    kpack::expect_whole(contents(Role::Wrappers), contents(Role::KpackReference))?;
    let is_debug_file = sections.iter().any(|section| section.role == Role::Bundles && section.range.is_none());

    sections.sort_by_key(|section| section.range.as_ref().map(|range| range.start));
    let mut parts: Vec<Batches<'a>> = Vec::new();
    let mut targets = Batch::new(source.clone(), Form::Sections);
    let mut targets_position = None;
    for Section { index, name, role, range } in sections {
        let Some(range) = range.filter(|range| !range.is_empty()) else { continue };
        match role {
            Role::Bundles => parts.push(boxed(fatbin::Walk::new(source.slice(range)))),
            Role::Offload => parts.push(boxed(offload::batches(source.slice(range)))),
            Role::Target if name.len() as u64 > MAX_TABLE_SIZE => bail!("section {index} has too long a bundle id"),
            Role::Target => {
                targets.push_labelled(index, range, &name[bundle::MAGIC.len()..]);
                targets_position.get_or_insert(parts.len());
            }
            Role::Wrappers | Role::KpackReference => {}
        }
    }
    if let Some(position) = targets_position.filter(|_| !targets.entries.is_empty()) {
        parts.insert(position, boxed([Ok(targets)]));
    }
    match (parts.is_empty(), is_debug_file) {
        (true, true) => Err(Error::no_gpu_code(
            "its .hip_fatbin section has no contents (NOBITS), as in a debug file: open the binary that it belongs to",
        )),
        (true, false) => Err(Error::no_gpu_code(otherwise)),
        (false, _) => Ok(boxed(parts.into_iter().flatten())),
    }
}

//! How the loader measures an object and maps it.

use hsaco_elf::abi::*;
use hsaco_elf::{Elf, Segment};

use crate::object::capabilities::IMAGE_BASE;
use crate::object::findings::{Findings, report};

const LARGEST_GAP: u64 = 64 << 20;
const LARGEST_IMAGE: u64 = 1 << 40;
const SECTION_HEADER_SIZE: u64 = 64;

pub(super) fn check(elf: &Elf, findings: &mut Findings) {
    if elf.sections().is_empty() {
        report!(findings, NO_SECTION_HEADERS, "the object has no section header table");
    } else if elf.header().is_64 {
        implied_size(elf, findings);
    }
    segments(elf, findings);
    segment_table(elf, findings);
}

/// The loader takes whatever lies in the table for a segment.
fn segment_table(elf: &Elf, findings: &mut Findings) {
    let (Some(first), Some(last)) = (elf.segments().first(), elf.segments().last()) else { return };
    let mut sections = elf.sections().iter().filter(|it| it.size > 0 && !matches!(it.kind, SHT_NULL | SHT_NOBITS));
    if let Some(section) = sections.find(|it| (first.header_offset..=last.header_offset).contains(&it.offset)) {
        let count = elf.segments().len();
        report!(findings, LOAD_SEGMENTS, "the table of {count} program headers runs into section {}", section.index);
    }
}

fn implied_size(elf: &Elf, findings: &mut Findings) {
    let table = (elf.header().section_table_offset, elf.sections().len() as u64 * SECTION_HEADER_SIZE);
    let sections = elf.sections().iter().map(|it| (it.offset, if it.kind == SHT_NOBITS { 0 } else { it.size }));
    let end = |(offset, size): (u64, u64)| offset.saturating_add(size);
    let size = end(sections.clone().fold(table, |last, next| if next.0 > last.0 { next } else { last }));

    let segments = elf.segments().iter().filter(|segment| matches!(segment.kind, PT_LOAD | PT_NOTE));
    let parts = segments.map(|segment| (segment.offset, segment.file_size)).chain(sections).chain([table]);
    let needed = parts.filter(|&(_, size)| size > 0).map(end).max().unwrap_or(0);
    let length = elf.bytes().len() as u64;
    if size > length {
        report!(findings, IMPLIED_SIZE, "the runtime takes the object for {size} bytes long, but it has {length}");
    } else if size < needed {
        report!(findings, IMPLIED_SIZE, "the runtime reads the first {size} bytes, but the contents end at {needed}");
    }
}

fn segments(elf: &Elf, findings: &mut Findings) {
    let mut previous: Option<&Segment> = None;
    for load in elf.segments().iter().filter(|segment| segment.kind == PT_LOAD) {
        let (index, address) = (load.index, load.address);
        if let Err(fault) = elf.segment_data(load) {
            report!(findings, LOAD_SEGMENTS, "{fault}");
        } else if load.file_size > load.memory_size {
            report!(findings, LOAD_SEGMENTS, "segment {index} has more bytes in the file than in memory");
        } else if address.checked_add(load.memory_size).is_none() {
            report!(findings, LOAD_SEGMENTS, "segment {index} runs past the last address");
        } else if address + load.memory_size > LARGEST_IMAGE {
            report!(findings, LOAD_SEGMENTS, "segment {index} ends past the memory of any GPU");
        }
        let Some(before) = previous.replace(load) else {
            if address != 0 {
                report!(findings, LOAD_SEGMENTS, under IMAGE_BASE.too_late(), "the first PT_LOAD is at {address:#x}, not 0");
            }
            continue;
        };
        match address.checked_sub(before.address.saturating_add(before.memory_size)) {
            None => report!(
                findings,
                LOAD_SEGMENTS,
                "segment {index} starts at {address:#x}, before the end of segment {}",
                before.index
            ),
            Some(gap) if gap > LARGEST_GAP => {
                report!(findings, SPARSE_IMAGE, "{} MiB lie unused before segment {index}", gap >> 20);
            }
            Some(_) => {}
        }
    }
    if previous.is_none() {
        report!(findings, LOAD_SEGMENTS, "the object has no PT_LOAD");
    }
}

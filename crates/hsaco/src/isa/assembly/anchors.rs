//! What an address is counted from, so that it means the same once the sections have moved.
//!
//! A compiler folds the constant of `table[i - 2]` into the address of `table`. The sum can lie in whatever comes
//! before the variable: another variable, a kernel descriptor, another section, or no section at all.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use hsaco_elf::Section;
use hsaco_elf::abi::*;

use crate::isa::image::Image;

/// Linkers leave a page between code and data. Within half of that, an address belongs to the nearer section.
const FARTHEST_OUTSIDE: u64 = 2048;
const DESCRIPTOR_SIZE: u64 = 64;
const POINTER_SIZE: u64 = 8;

/// An address that can have a label, and the distance from there.
#[derive(Clone, Copy)]
pub(super) struct Anchor {
    pub(super) address: u64,
    pub(super) offset: i64,
}

pub(super) struct Anchors<'a> {
    image: &'a Image<'a>,
    /// The sections by their start.
    sections: BTreeMap<u64, &'a Section<'a>>,
    descriptors: BTreeSet<u64>,
    variables: BTreeSet<u64>,
}

impl<'a> Anchors<'a> {
    pub(super) fn new(image: &'a Image<'a>, sections: &[&'a Section<'a>], descriptors: BTreeSet<u64>) -> Self {
        let objects = image.symbols.iter().filter(|symbol| symbol.entry.kind == STT_OBJECT);
        let variables = objects.filter_map(|symbol| symbol.address).filter(|it| !descriptors.contains(it)).collect();
        let mut sections = sections.to_vec();
        sections.sort_by_key(|section| section.size);
        let sections = sections.into_iter().map(|section| (section.address, section)).collect();
        Self { image, sections, descriptors, variables }
    }

    /// `None` if nothing shows what the address belongs to.
    pub(super) fn find(&self, target: u64) -> Option<Anchor> {
        let section = self.sections.range(..=target).next_back().map(|(_, section)| extent(section));
        let address = match section.filter(|section| target <= section.end) {
            Some(section) => self.within(section, target),
            None => self.outside(target)?,
        };
        Some(Anchor { address, offset: target.wrapping_sub(address).cast_signed() })
    }

    /// A descriptor and a pointer are each written as a whole, so no label can stand inside one.
    fn within(&self, section: Range<u64>, target: u64) -> u64 {
        let starts_of = |size: u64| target.saturating_sub(size - 1)..target;
        if let Some(&descriptor) = self.descriptors.range(starts_of(DESCRIPTOR_SIZE)).next() {
            return self.variables.range(target..section.end).next().copied().unwrap_or(descriptor);
        }
        self.image.relocations.range(starts_of(POINTER_SIZE)).next().map_or(target, |(&pointer, _)| pointer)
    }

    /// The nearest start or end of a section of data.
    fn outside(&self, target: u64) -> Option<u64> {
        // The ELF header and `_DYNAMIC` are meant as themselves, and the linker makes those anew.
        if target == 0 || !self.image.symbols_in(target..target.saturating_add(1)).is_empty() {
            return None;
        }
        // An address before the first section may have wrapped.
        let position = target.cast_signed().max(0).cast_unsigned();
        let next = self.sections.range(position..).next().map(|(_, section)| (section, section.address));
        let previous = self.sections.range(..position).next_back().map(|(_, section)| (section, extent(section).end));
        let distance = |edge: u64| target.wrapping_sub(edge).cast_signed().unsigned_abs();
        let (section, edge) = next.into_iter().chain(previous).min_by_key(|&(_, edge)| distance(edge))?;
        (section.flags & SHF_EXECINSTR == 0 && distance(edge) <= FARTHEST_OUTSIDE).then_some(edge)
    }

    /// The alignment that keeps a section of data at its distance from those that follow it directly.
    ///
    /// An address just before the first variable of `.bss` lies in `.data`, and nothing tells which of them it means.
    pub(super) fn alignment(&self, section: &Section) -> u64 {
        let own = section.align.max(1);
        let previous = self.sections.range(..section.address).next_back();
        if previous.is_some_and(|(_, previous)| adjoin(previous, section)) {
            return own;
        }
        let mut alignment = own;
        let mut last = section;
        for (_, next) in self.sections.range(section.address + 1..) {
            if !adjoin(last, next) {
                break;
            }
            alignment = alignment.max(next.align);
            last = next;
        }
        alignment
    }

    /// The zeros that go before a section, so that it lies as before within that [`alignment`](Self::alignment).
    pub(super) fn lead(&self, section: &Section) -> u64 {
        let alignment = self.alignment(section);
        if alignment > section.align.max(1) { section.address % alignment } else { 0 }
    }
}

fn extent(section: &Section) -> Range<u64> {
    section.address..section.address + section.size
}

/// Whether both hold variables, with only padding between them.
fn adjoin(first: &Section, second: &Section) -> bool {
    let holds_variables =
        |section: &Section| matches!(section.kind, SHT_PROGBITS | SHT_NOBITS) && section.flags & SHF_EXECINSTR == 0;
    holds_variables(first)
        && holds_variables(second)
        && extent(first).end.next_multiple_of(second.align.max(1)) == second.address
}

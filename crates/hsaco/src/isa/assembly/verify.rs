//! Comparing what the assembler has made of our file with the object that it came from.

use std::collections::BTreeSet;
use std::fmt;

use hsaco_elf::abi::*;
use hsaco_note::Note;

use super::{Source, name_of};
use crate::isa::image::{self, Image};
use crate::{CodeObject, Result};

pub(super) enum Difference {
    /// Those at these addresses, all of which were written as blocks.
    Descriptors(BTreeSet<u64>),
    Notes,
    Target,
    Bytes(u64),
}

impl Source<'_> {
    /// `assembled` is not linked, so whatever the linker would fill in is passed over.
    pub(super) fn compare(&self, assembled: &[u8]) -> Result<Option<Difference>> {
        let object = CodeObject::parse(assembled)?;
        let new = Image::read(&object)?;
        let header = |image: &Image| (image.elf.header().flags, image.elf.header().abi_version);
        if header(&new) != header(self.image) {
            return Ok(Some(Difference::Target));
        }
        let mut descriptors = BTreeSet::new();
        for section in &self.sections {
            let lead = self.labels.anchors.lead(section);
            let Some(twin) = new.elf.section_by_name(&name_of(section)).filter(|it| it.size == lead + section.size)
            else {
                return Ok(Some(Difference::Bytes(section.address)));
            };
            let old = self.image.elf.section_data(section)?;
            let mut bytes = new.elf.section_data(twin)?.get(lead as usize..).unwrap_or_default().to_vec();
            let start = image::start(&new.elf, twin) + lead;
            for (address, relocation) in new.relocations.range(start..start + bytes.len() as u64) {
                let size = if matches!(relocation.kind, R_AMDGPU_ABS64 | R_AMDGPU_REL64) { 8 } else { 4 };
                let first = (address - start) as usize;
                bytes[first..].iter_mut().zip(old.iter().skip(first)).take(size).for_each(|(new, old)| *new = *old);
            }
            for (address, _) in (section.address..).zip(old.iter().zip(&bytes)).filter(|(_, (old, new))| old != new) {
                match self.descriptors.range(..=address).next_back() {
                    Some((&start, it)) if address < start + 64 && it.block.is_some() => descriptors.insert(start),
                    _ => return Ok(Some(Difference::Bytes(address))),
                };
            }
        }
        if !descriptors.is_empty() {
            return Ok(Some(Difference::Descriptors(descriptors)));
        }
        let notes = object.notes()?.into_iter().collect::<Result<Vec<_>>>()?;
        let are_same = notes.len() == self.notes.len() && notes.iter().zip(&self.notes).all(|(a, b)| is_same(a, b));
        Ok((!are_same).then_some(Difference::Notes))
    }
}

/// The assembler sorts the keys of the metadata, and chooses its own width for each number.
fn is_same(new: &Note, old: &Note) -> bool {
    let value = |note: &Note| note.document()?.ok()?.to_value().ok();
    let says_the_same = || value(new).zip(value(old)).is_some_and(|(new, old)| new.differences(&old).is_empty());
    (new.owner(), new.note_type()) == (old.owner(), old.note_type()) && (new.data() == old.data() || says_the_same())
}

impl fmt::Display for Difference {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Descriptors(_) => f.write_str("its descriptors would change"),
            Self::Notes => f.write_str("its notes would change"),
            Self::Target => f.write_str("the assembler would give it other e_flags or another version"),
            Self::Bytes(address) => write!(f, "the assembler would give other bytes from {address:#x} on"),
        }
    }
}

//! Data behind the end of a file's own format, such as the zip file of a self-extracting program.

use hsaco_elf::Rope;

use super::zip::{AppendedZip, Offsets};
use crate::error::{Result, bail};
use crate::fields::skip_zeros;
use crate::source::Source;

pub(super) struct Appended<'a> {
    file: &'a [u8],
    start: usize,
    /// `None` for data in any other format.
    zip: Option<AppendedZip>,
}

impl<'a> Appended<'a> {
    /// What follows `end` in a file, unless that is only padding.
    pub(super) fn after(end: usize, file: &'a [u8], source: &Source<'_>) -> Option<Self> {
        let first_byte = skip_zeros(file, end)?;
        Some(Self { file, start: end, zip: AppendedZip::at(first_byte, source) })
    }

    /// Finishes a new host binary that still ends with the old data.
    ///
    /// A program may find its data by an offset that we cannot see, so only a zip file may move.
    pub(super) fn behind_host(&self, new: Rope<'a>) -> Result<Rope<'a>> {
        if !self.has_moved(&new) {
            return Ok(new);
        }
        match &self.zip {
            Some(zip) if zip.offsets == Offsets::FromItsStart => Ok(new),
            Some(zip) => zip.relocate(self.file, new),
            None => bail!(
                "{} would move, and the program may look for them at that offset: edit the file without them, and \
                 append them again",
                self.describe()
            ),
        }
    }

    /// The same for a file of GPU code, which does not read itself. Only a zip file can depend on the offset there.
    pub(super) fn behind_gpu_code(&self, new: Rope<'a>) -> Result<Rope<'a>> {
        let needs_its_offset = self.zip.as_ref().is_some_and(|zip| zip.offsets == Offsets::FromFileStart);
        if needs_its_offset && self.has_moved(&new) {
            bail!(
                "{} are a zip file that must stay at that offset: edit the file without them, and append them again",
                self.describe()
            );
        }
        Ok(new)
    }

    pub(super) fn describe(&self) -> String {
        format!("the {} bytes that were appended at {:#x}", self.file.len() - self.start, self.start)
    }

    fn has_moved(&self, new: &Rope<'_>) -> bool {
        new.len() != self.file.len() as u64
    }
}

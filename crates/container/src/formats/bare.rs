//! A code object or SPIR-V module that is a file of its own.

use hsaco_elf::Rope;

use super::appended::Appended;
use super::embedded;
use crate::batch::Batch;
use crate::container::{Container, Items, batches};
use crate::debug_file::expect_contents;
use crate::edits::Edit;
use crate::error::{Result, bail};
use crate::extent::extent;
use crate::options::Options;
use crate::rewriter::Rewriter;
use crate::source::Source;

pub(super) struct Bare;

impl Container for Bare {
    fn recognises(&self, bytes: &[u8], options: &Options) -> bool {
        (options.is_payload)(bytes)
    }

    fn read<'a>(&self, source: Source<'a>) -> Result<Items<'a>> {
        expect_contents(source.bytes())?;
        Ok(embedded::several(&source).unwrap_or_else(|| batches([Ok(Batch::single(source, None, None))])))
    }

    fn write<'a>(&self, old: &'a [u8], source: Source<'_>, rewriter: &mut Rewriter) -> Result<Option<Rope<'a>>> {
        expect_contents(old)?;
        if let Some(items) = embedded::several(&source) {
            return embedded::write_file(old, &source, items, rewriter);
        }
        match rewriter.edit(&mut Batch::single(source.clone(), None, None), old)?.remove(&0) {
            None => Ok(None),
            // There is no label to change.
            Some(Edit::Replace(payload, _)) => match extent(old).and_then(|end| Appended::after(end, old, &source)) {
                Some(appended) => appended.behind_gpu_code(payload).map(Some),
                None => Ok(Some(payload)),
            },
            Some(Edit::Remove) => Ok(Some(Rope::new())),
            Some(Edit::Add(..)) => bail!("a bare object has no room for a second target: put it in a bundle first"),
        }
    }
}

use std::cell::RefCell;

use anyhow::Result;
use hsaco::target::TargetId;
use hsaco::{CodeObject, Kernel};
use hsaco_container::Entry;

use super::{Selector, Source};

/// A selected code object, and where it was found.
#[derive(Debug)]
pub(crate) struct Object<'a> {
    pub(crate) source: &'a Source,
    pub(crate) entry: &'a Entry,
    pub(crate) bytes: &'a [u8],
    selector: &'a Selector,
    /// What went wrong without ending the work on this object.
    faults: RefCell<Vec<anyhow::Error>>,
}

impl<'a> Object<'a> {
    pub(crate) fn new(source: &'a Source, entry: &'a Entry, bytes: &'a [u8], selector: &'a Selector) -> Self {
        Self { source, entry, bytes, selector, faults: RefCell::default() }
    }

    pub(crate) fn code(&self) -> Result<CodeObject<'a>> {
        Ok(CodeObject::parse(self.bytes)?)
    }

    /// The object's own target, or else its label.
    pub(crate) fn target<'s>(&'s self, code: &'s CodeObject) -> Option<&'s TargetId> {
        code.target().or(self.entry.target.as_ref())
    }

    /// The selected kernels. Parts that cannot be read are reported after the object's output.
    pub(crate) fn kernels<'c>(&self, code: &'c CodeObject) -> Vec<Kernel<'c>> {
        let all = code.kernels();
        let mut selected = Vec::with_capacity(all.size_hint().0);
        for kernel in all {
            match kernel {
                Ok(kernel) if self.selector.selects_kernel(kernel.name()) => selected.push(kernel),
                Ok(_) => {}
                Err(fault) => self.fault(fault),
            }
        }
        selected
    }

    pub(crate) fn fault(&self, fault: impl Into<anyhow::Error>) {
        self.faults.borrow_mut().push(fault.into());
    }

    /// The file, and the object's place in it unless it is the whole file.
    pub(crate) fn place(&self) -> String {
        match self.entry.place() {
            place if place.is_empty() => self.source.name.clone(),
            place => format!("{}: object {} ({place})", self.source.name, self.entry.index),
        }
    }

    /// A shorter [`place`](Self::place), for output that people read.
    pub(crate) fn title(&self) -> String {
        match (self.entry.place().is_empty(), &self.entry.target) {
            (true, _) => self.source.name.clone(),
            (false, Some(target)) => format!("{}: object {} ({target})", self.source.name, self.entry.index),
            (false, None) => format!("{}: object {}", self.source.name, self.entry.index),
        }
    }

    /// The file's name, and in an archive the member's as if that were a folder.
    pub(crate) fn file_and_member(&self) -> String {
        self.entry.member.iter().fold(self.source.name.clone(), |file, member| format!("{file}/{member}"))
    }

    /// The faults, each with the object's place in front.
    pub(crate) fn into_faults(self) -> Vec<anyhow::Error> {
        self.faults.take().into_iter().map(|fault| fault.context(self.place())).collect()
    }
}

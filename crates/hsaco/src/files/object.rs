//! A code object together with the place where it was found.

use std::fmt;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use hsaco_container::Entry;
use hsaco_target::TargetId;

use super::profile::Timing;
use super::triton::Triton;
use super::{Files, Selector, Source};
use crate::isa::{self, Analyses, Code, Progress, Usage};
use crate::object::launch::{Given, Origin};
use crate::support::error::{bail, error};
use crate::{CodeObject, Error, Format, Kernel, Launch, Result};

/// A selected code object of some [`Files`].
pub struct Object<'a> {
    source: &'a Source,
    entry: &'a Entry,
    files: &'a Files,
    /// Read when it is first needed.
    triton: OnceLock<Result<Option<Triton>>>,
    bytes: &'a [u8],
    code: Result<CodeObject<'a>>,
    /// What went wrong without ending the work on this object.
    faults: Mutex<Vec<Error>>,
}

impl<'a> Object<'a> {
    pub(crate) fn new(source: &'a Source, entry: &'a Entry, bytes: &'a [u8], files: &'a Files) -> Self {
        Self {
            source,
            entry,
            files,
            triton: OnceLock::new(),
            bytes,
            code: CodeObject::parse(bytes),
            faults: Mutex::default(),
        }
    }

    /// The file, as it was named.
    pub fn file(&self) -> &'a str {
        &self.source.name
    }

    /// The member of an archive or a wheel that holds it.
    pub fn member(&self) -> Option<&'a str> {
        self.entry.member.as_deref()
    }

    /// The file's name, and in an archive the member's as if that were a folder.
    pub fn file_and_member(&self) -> String {
        self.member().iter().fold(self.file().into(), |file, member| format!("{file}/{member}"))
    }

    /// Its position in the file, from 0.
    pub fn number(&self) -> usize {
        self.entry.index
    }

    /// The object, decompressed.
    pub fn bytes(&self) -> &'a [u8] {
        self.bytes
    }

    /// What the bytes hold.
    pub fn code(&self) -> Result<&CodeObject<'a>> {
        self.code.as_ref().map_err(Error::clone)
    }

    /// The object's own target, or else the one that its container labels it with.
    pub fn target(&self) -> Option<&TargetId> {
        self.code.as_ref().ok().and_then(CodeObject::target).or(self.entry.target.as_ref())
    }

    /// The selected kernels. A part that cannot be read is a fault of the walk, which comes after this object's result.
    pub fn kernels(&self) -> Result<Vec<Kernel<'_>>> {
        let code = self.code()?;
        code.faults().iter().for_each(|fault| self.fault(fault.clone()));
        // This reuses the memory of the list.
        let readable = code.backend.kernels().into_iter().filter_map(|it| it.map_err(|fault| self.fault(fault)).ok());
        Ok(readable.filter(|kernel| self.selects_kernel(kernel.name())).collect())
    }

    /// A profile can tell kernels of one name apart, so the answer depends on the object.
    pub(crate) fn selects_kernel(&self, name: &str) -> bool {
        let has_run = self.files.profiled().is_none_or(|it| it.timing(self.file(), self.number(), name).is_some());
        has_run && self.selector().selects_kernel(name)
    }

    pub(crate) fn timing_of(&self, kernel: &Kernel) -> Option<&'a Arc<Timing>> {
        self.files.profiled()?.timing(self.file(), self.number(), kernel.name())
    }

    /// `None` for what is no GPU code that we know, such as another maker's in a bundle.
    pub(crate) fn format(&self) -> Option<Format> {
        Format::of(self.bytes)
    }

    /// Whether it is in no format that we read, and nothing says that it is meant for an AMD GPU.
    pub(crate) fn is_not_ours(&self) -> bool {
        let is_read = !matches!(self.format(), None | Some(Format::PatchTokens));
        let has_other_id = self.entry.id.as_ref().is_some_and(|id| !id.contains("amd"));
        !is_read && self.entry.target.is_none() && (has_other_id || self.entry.id.is_none() && self.entry.in_host)
    }

    /// The target as a compiler would name it. For a processor that we do not know, e_flags hold only a number, and
    /// the name must come from the label or the metadata.
    pub(crate) fn named_target(&self) -> Option<TargetId> {
        let is_named = |target: &TargetId| target.has_name();
        let stated = || self.code().ok()?.metadata().ok()??.view().ok()?.root().target()?.parse().ok();
        match self.target() {
            Some(own) if is_named(own) => Some(own.clone()),
            // A name that we know has another number, so it cannot be this object's.
            _ => self.entry.target.clone().or_else(stated).filter(|it| is_named(it) && it.processor().is_none()),
        }
    }

    pub(crate) fn source(&self) -> &'a Source {
        self.source
    }

    pub(crate) fn entry(&self) -> &'a Entry {
        self.entry
    }

    pub(crate) fn files(&self) -> &'a Files {
        self.files
    }

    pub(crate) fn selector(&self) -> &'a Selector {
        self.files.selector()
    }

    pub(crate) fn decompressed_limit(&self) -> u64 {
        self.files.options.decompressed_limit
    }

    /// Whether the object has instructions of AMD's, and they are to be read.
    pub(crate) fn reads_code(&self) -> bool {
        self.files.llvm().is_some() && matches!(self.format(), Some(Format::Hsa | Format::Pal | Format::Mesa))
    }

    /// Fails unless it [`reads_code`](Self::reads_code).
    pub(crate) fn machine_code(&self) -> Result<Code<'_>> {
        let object = self.code()?;
        let Some(llvm) = self.files.llvm().filter(|_| self.reads_code()) else {
            bail!(Unsupported, "it is {}, which has no instructions that LLVM decodes", object.format());
        };
        let target = self.named_target().ok_or_else(|| error!(Unsupported, "it does not name its processor"))?;
        let progress = self.entry.offset.map(|offset| Progress { observer: self.files.observer(), offset });
        Ok(Code { object, target, llvm, progress })
    }

    /// What the instructions of each of these kernels use. Empty if they are not to be read.
    pub(crate) fn usages(&self, kernels: &[Kernel], analyses: Analyses) -> Result<Vec<Option<Arc<Usage>>>> {
        if !self.reads_code() || kernels.is_empty() {
            return Ok(Vec::new());
        }
        isa::usages(&self.machine_code()?, kernels, analyses)
    }

    /// Whether anything may be known of the launch of its kernels.
    pub(crate) fn has_launch(&self) -> bool {
        self.stated_launch() != Launch::new() || self.files.profiled().is_some() || !matches!(self.triton(), Ok(None))
    }

    /// `None` if the LDS is not known, because Triton's file cannot be read.
    pub(crate) fn launch_of(&self, kernel: &Kernel) -> Option<Launch> {
        let hottest = self.timing_of(kernel).and_then(|timing| timing.launches.first().copied());
        self.launch_as_seen(kernel, hottest.unwrap_or_default())
    }

    /// The caller overrules a profile, and that overrules Triton's file.
    pub(crate) fn launch_as_seen(&self, kernel: &Kernel, seen: Launch) -> Option<Launch> {
        let stated = self.files.stated_launch().or(seen).or(self.archived_launch());
        match self.triton() {
            Ok(Some(triton)) => Some(stated.or(triton.launch(kernel))),
            Err(_) if stated.dynamic_lds.is_none() => None,
            _ => Some(stated),
        }
    }

    /// What the caller says of the launch, and else what AOTriton's archive does.
    fn stated_launch(&self) -> Launch {
        self.files.stated_launch().or(self.archived_launch())
    }

    fn archived_launch(&self) -> Launch {
        let mut archived = Launch::new();
        if let Some(launch) = self.entry.launch {
            let given = |amount| Given { amount, by: Origin::Triton };
            archived.dynamic_lds = Some(given(launch.dynamic_lds));
            archived.workgroup_size = (launch.workgroup_size > 0).then(|| given(launch.workgroup_size));
        }
        archived
    }

    /// What AOTriton's archive or Triton's file says.
    pub(super) fn tritons_launch(&self, kernel: &Kernel) -> Launch {
        let beside = self.triton().iter().flatten().next().map(|triton| triton.launch(kernel));
        self.archived_launch().or(beside.unwrap_or_default())
    }

    fn triton(&self) -> &Result<Option<Triton>> {
        self.triton.get_or_init(|| {
            let triton = Triton::beside(self);
            if let (Err(error), None) = (&triton, self.files.stated_launch().dynamic_lds) {
                self.fault(error.clone());
            }
            triton
        })
    }

    pub(crate) fn fault(&self, fault: Error) {
        self.faults.lock().unwrap_or_else(PoisonError::into_inner).push(fault);
    }

    /// The file, and the object's place in it unless it is the whole file.
    pub(crate) fn place(&self) -> String {
        match self.entry.place() {
            place if place.is_empty() => self.file().into(),
            place => format!("{}: object {} ({place})", self.file(), self.number()),
        }
    }

    /// A shorter [`place`](Self::place), for output that people read.
    pub(crate) fn title(&self) -> String {
        match (self.entry.place().is_empty(), &self.entry.target) {
            (true, _) => self.file().into(),
            (false, Some(target)) => format!("{}: object {} ({target})", self.file(), self.number()),
            (false, None) => format!("{}: object {}", self.file(), self.number()),
        }
    }

    /// Gives an error this object's place.
    pub(crate) fn locate(&self, error: Error) -> Error {
        let error = match self.entry.place() {
            place if place.is_empty() => error,
            place => error.at(format_args!("object {} ({place})", self.number())),
        };
        error.at_file(self.file()).about_object(self.entry)
    }

    pub(crate) fn take_faults(&self) -> Vec<Error> {
        let faults = std::mem::take(&mut *self.faults.lock().unwrap_or_else(PoisonError::into_inner));
        faults.into_iter().map(|fault| self.locate(fault)).collect()
    }
}

impl fmt::Debug for Object<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Object").field(&self.place()).finish()
    }
}

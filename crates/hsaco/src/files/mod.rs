//! From paths, URIs and bytes to code objects.

mod account;
mod borrowed;
pub(crate) mod folder;
mod jobs;
mod kernel_choice;
mod object;
mod options;
pub(crate) mod per_gpu;
pub(crate) mod profile;
mod selection;
mod source;
pub(crate) mod split;
mod survey;
mod triton;
mod uri;
mod walk;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub(crate) use self::account::{Account, CODE_SUFFIXES, expect_within_reach};
pub use self::borrowed::{Entry, File};
use self::folder::LostLink;
pub(crate) use self::kernel_choice::{NameTest, expect_unambiguous, kernel_names};
pub use self::object::Object;
pub use self::options::{Options, container_options};
pub use self::profile::Profile;
pub use self::selection::Selection;
pub(crate) use self::selection::{Selector, nothing_matches};
pub(crate) use self::source::{Contents, Source};
pub(crate) use self::survey::survey;
pub(crate) use self::walk::{Walked, Work};
use crate::Launch;
use crate::isa::Llvm;
use crate::support::bytes::Bytes;
use crate::support::error::{Error, Result, bail};
use crate::support::observer::{Nobody, Observer, Recorder};
use crate::support::save::{Draft, Origin, Output, Readers, Route};

/// Opens a file, a folder, a ROCm URI such as `file:///lib.so#offset=4096&size=9504`, or `-` for standard input.
///
/// A file is recognised by its contents. [`Options`] opens several paths, and can go on past a file that fails.
pub fn open(path: impl AsRef<Path>) -> Result<Files> {
    Options::new().open([path])
}

/// Files that hold GPU code, and what is selected in them. Everything that the command does starts here.
///
/// They answer as they were when they were opened. If something else has written to one since, and its old bytes are
/// gone, the work on it fails with [`ErrorKind::Conflict`](crate::ErrorKind).
#[derive(Clone, Debug)]
pub struct Files {
    /// Shared, since an edit of a folder selects anew for each file.
    sources: Arc<Vec<Arc<Source>>>,
    selector: Arc<Selector>,
    options: Options,
    /// The paths as they were given.
    title: String,
    path_count: usize,
    /// Why some of them led nowhere, which the observer let pass.
    lost_paths: Vec<Error>,
    lost_links: Vec<LostLink>,
    /// The other files that edits have read, such as a dump.
    ingredients: Vec<Origin>,
}

impl Files {
    /// A file that is in memory already. It is not copied.
    pub fn from_bytes(bytes: impl AsRef<[u8]> + Send + Sync + 'static) -> Self {
        Options::new().open_bytes(bytes)
    }

    /// The same files with only these objects and kernels selected, whatever was selected before.
    pub fn select(&self, selection: &Selection) -> Result<Self> {
        let files = Self { selector: Selector::new(selection)?.into(), ..self.clone() };
        files.selector.survey().look_through(&files)?;
        kernel_choice::remark_on_ambiguity(&files);
        Ok(files)
    }

    /// The same files, with occupancy worked out for this launch wherever it is shown or judged.
    pub fn launch(&self, launch: Launch) -> Self {
        let mut files = self.clone();
        files.options.launch = launch;
        files
    }

    /// These files and then some more, which take on this selection and these options.
    ///
    /// A later file that is in memory is named after its position, such as `-[1]`.
    #[must_use]
    pub fn and(mut self, more: Files) -> Self {
        let (position, is_nameless) = (self.path_count, more.title == "-");
        let title = if is_nameless { format!("-[{position}]") } else { more.title };
        let named = |source: Arc<Source>| if is_nameless { source.renamed(&title).into() } else { source };
        Arc::make_mut(&mut self.sources).extend(more.sources.iter().cloned().map(named));
        self.title = format!("{}, {title}", self.title);
        self.path_count += more.path_count;
        self.lost_paths.extend(more.lost_paths.iter().cloned());
        self.lost_links.extend(more.lost_links);
        self.add_ingredients(&more.ingredients);
        // A new file may have a kernel whose name is closer to a selected one.
        self.select(self.selection()).unwrap_or(self)
    }

    /// Whether there are several files or a folder, so that a row needs to say which one it comes from.
    pub fn are_many(&self) -> bool {
        self.sources.len() > 1 || self.sources.iter().any(|source| source.in_folder.is_some())
    }

    /// What is selected.
    pub fn selection(&self) -> &Selection {
        &self.selector.selection
    }

    /// The paths as they were given.
    pub fn name(&self) -> &str {
        &self.title
    }

    /// A copy of the only file, or of the part of it that a URI points to.
    pub fn bytes(&self) -> Result<Bytes> {
        self.only_source()?.with_part(|part| part.clone().owned())?
    }

    /// The path of the only file, also of one that a URI has named.
    pub fn path(&self) -> Option<&Path> {
        self.only_source().ok().map(|source| &*source.path)
    }

    /// Each file that holds GPU code, sound or damaged, by itself. One without is a fault, unless it lies in a folder.
    pub fn each(&self) -> Result<Vec<Self>> {
        let mut each = Vec::new();
        for source in self.sources() {
            match source.holds_code(self.options.container()) {
                Ok(false) => {}
                Ok(true) => each.push(Self {
                    sources: vec![source.by_itself().into()].into(),
                    selector: self.selector.clone(),
                    options: self.options.clone(),
                    title: source.name.clone(),
                    path_count: 1,
                    lost_paths: Vec::new(),
                    lost_links: Vec::new(),
                    // The folder that it lay in may be what keeps others from reading it.
                    ingredients: self.ingredients.iter().cloned().chain(source.origin()).collect(),
                }),
                Err(error) => self.observer().fault(error)?,
            }
        }
        Ok(each)
    }

    /// A place for something that is made from these files, such as a [`report`](Self::report).
    ///
    /// It fails at once if writing there would replace one of them, or cannot succeed.
    pub fn output(&self, path: impl AsRef<Path>) -> Result<Output> {
        let path = path.as_ref();
        // A folder also holds files that are not read, such as the report of an earlier run.
        let is_unread = !path.is_symlink() && self.find(path).is_some_and(Source::is_skipped);
        let protected = if is_unread { Vec::new() } else { self.named_paths() };
        Output::new(path, self.origins(), protected, self.options.observer.clone())
    }

    /// Who may read a new file in this folder that shows what these files hold: nobody who cannot read them.
    pub fn readers_in(&self, folder: impl AsRef<Path>) -> Readers {
        let folder = Route::so_far(folder.as_ref()).end;
        if Draft::default().must_be_private(&folder, &self.origins()) { Readers::Owner } else { Readers::Usual }
    }

    /// The files and folders on disk that have been opened, also for an edit.
    pub(crate) fn named_paths(&self) -> Vec<PathBuf> {
        let origins = self.sources.iter().filter_map(|source| source.origin()).chain(self.ingredients.iter().cloned());
        origins.map(|origin| origin.named).collect::<BTreeSet<_>>().into_iter().collect()
    }

    /// The files on disk that are read.
    pub(crate) fn origins(&self) -> Vec<Origin> {
        let read = self.sources.iter().filter(|source| !source.is_skipped()).filter_map(|source| source.origin());
        read.chain(self.ingredients.iter().cloned()).collect()
    }

    pub(crate) fn add_ingredients(&mut self, origins: &[Origin]) {
        for origin in origins {
            if !self.ingredients.contains(origin) {
                self.ingredients.push(origin.clone());
            }
        }
    }

    pub(crate) fn only_source(&self) -> Result<&Arc<Source>> {
        match &self.sources[..] {
            [only] if only.in_folder.is_none() => Ok(only),
            [] if !self.lost_paths.is_empty() => Err(Error::incomplete()),
            _ => bail!(Invalid, "{} is a folder or several files: name one file", self.title),
        }
    }

    /// The one of these files that a path leads to.
    pub(crate) fn find(&self, path: &Path) -> Option<&Source> {
        let path = path.canonicalize().ok()?;
        let mut named_so = self.sources.iter().filter(|it| it.is_on_disk && it.path.file_name() == path.file_name());
        named_so.find(|source| source.location().canonicalize().is_ok_and(|it| it == path)).map(|source| &**source)
    }

    /// The same file with its edits, if it is one of these.
    pub(crate) fn with_edits(&self, source: Source) -> Source {
        self.find(&source.location()).cloned().unwrap_or(source)
    }

    pub(crate) fn sources(&self) -> &[Arc<Source>] {
        &self.sources
    }

    /// Puts an edited file in the place of the one at `position`, or after the last.
    pub(crate) fn set_source(&mut self, position: Option<usize>, source: Source) {
        match position {
            Some(position) => Arc::make_mut(&mut self.sources)[position] = source.into(),
            None => Arc::make_mut(&mut self.sources).push(source.into()),
        }
    }

    /// One of these files alone, with the same selection. Nobody hears of the work on it.
    pub(crate) fn quietly(&self, source: &Source) -> Self {
        Self { sources: vec![source.clone().into()].into(), ..self.observed_by(Arc::new(Nobody)) }
    }

    /// A new file in memory, which is made of what these hold.
    pub(crate) fn made_into(&self, bytes: Vec<u8>) -> Self {
        Self { ingredients: self.origins(), ..self.options.open_bytes(bytes) }
    }

    pub(crate) fn ingredients(&self) -> &[Origin] {
        &self.ingredients
    }

    /// How many paths were given.
    pub(crate) fn path_count(&self) -> usize {
        self.path_count
    }

    pub(crate) fn lost_paths(&self) -> &[Error] {
        &self.lost_paths
    }

    pub(crate) fn lost_links(&self) -> &[LostLink] {
        &self.lost_links
    }

    /// What the profile says of the selected kernels, if there is one.
    pub(crate) fn profiled(&self) -> Option<&profile::Profiled> {
        self.selector.profiled.as_ref()
    }

    pub(crate) fn selector(&self) -> &Selector {
        &self.selector
    }

    pub(crate) fn container_options(&self) -> hsaco_container::Options {
        self.options.container()
    }

    pub(crate) fn thread_count(&self) -> usize {
        self.options.thread_count()
    }

    /// Whether files of any size are searched.
    pub(crate) fn scans(&self) -> bool {
        self.options.scan
    }

    /// What the caller has said of the launch.
    pub(crate) fn stated_launch(&self) -> Launch {
        self.options.launch
    }

    /// There if instructions are to be read.
    pub(crate) fn llvm(&self) -> Option<&Llvm> {
        self.options.llvm.as_deref()
    }

    pub(crate) fn with_llvm(&self) -> Result<Self> {
        match self.llvm() {
            Some(_) => Ok(self.clone()),
            None => Ok(self.decoded_by(Llvm::find(self.thread_count())?)),
        }
    }

    pub(crate) fn decoded_by(&self, llvm: Llvm) -> Self {
        let mut files = self.clone();
        files.options.llvm = Some(llvm.into());
        files
    }

    pub(crate) fn observer(&self) -> &dyn Observer {
        &*self.options.observer
    }

    /// The same files, with their faults also written down. A fault that repeats the one before it is dropped.
    pub(crate) fn recording_faults(&self) -> (Self, Arc<Recorder>) {
        let recorder = Arc::new(Recorder::new(self.options.observer.clone()));
        (self.observed_by(recorder.clone()), recorder)
    }

    fn observed_by(&self, observer: Arc<dyn Observer>) -> Self {
        let mut files = self.clone();
        files.options.observer = observer;
        files
    }
}

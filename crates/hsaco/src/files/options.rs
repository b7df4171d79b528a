//! How files are opened and read.

use std::fmt;
use std::num::NonZero;
use std::path::Path;
use std::sync::Arc;

use hsaco_container::{Limits, Search};

use super::folder::{LostLink, Tree};
use super::profile::Profile;
use super::{Files, Source};
use crate::support::bytes::{Bytes, MAPPING_PINS_FILE};
use crate::support::limits::{MAX_CONTAINER_DEPTH, MAX_DECOMPRESSED_SIZE};
use crate::support::memory::memory_limit;
use crate::support::message;
use crate::support::observer::{Nobody, Observer};
use crate::support::ordered;
use crate::support::save;
use crate::{Format, Launch, Result};

/// How to open [`Files`].
#[derive(Clone)]
#[must_use]
pub struct Options {
    threads: Option<NonZero<usize>>,
    pub(super) decompressed_limit: u64,
    pub(super) scan: bool,
    copied_below: u64,
    pub(super) observer: Arc<dyn Observer>,
    /// There if instructions are to be read.
    pub(super) llvm: Option<Arc<crate::isa::Llvm>>,
    pub(super) launch: Launch,
}

impl Options {
    /// As [`open`](crate::open) has them.
    pub fn new() -> Self {
        Self {
            threads: None,
            decompressed_limit: MAX_DECOMPRESSED_SIZE,
            llvm: None,
            observer: Arc::new(Nobody),
            launch: Launch::new(),
            scan: false,
            copied_below: 0,
        }
    }

    /// The most threads to read with. The default is one for each core, up to 16.
    pub fn threads(self, threads: NonZero<usize>) -> Self {
        Self { threads: Some(threads), ..self }
    }

    /// Replaces [`MAX_DECOMPRESSED_SIZE`].
    pub fn decompressed_limit(self, bytes: u64) -> Self {
        Self { decompressed_limit: bytes, ..self }
    }

    /// Whether to search files of any size for objects and bundles that lie in them as plain data.
    ///
    /// Without it, host binaries are searched, and other files up to [`MAX_SEARCHED_SIZE`](crate::limits::MAX_SEARCHED_SIZE).
    pub fn scan(self, scan: bool) -> Self {
        Self { scan, ..self }
    }

    /// Files smaller than this are copied into memory, and not mapped. That is slower, but a single file then still
    /// answers after it has been overwritten, where a mapped one gives [`ErrorKind::Conflict`](crate::ErrorKind).
    pub fn copy_below(self, bytes: u64) -> Self {
        Self { copied_below: bytes, ..self }
    }

    /// Who hears of faults, remarks and progress.
    pub fn observer(self, observer: impl Observer + 'static) -> Self {
        Self { observer: Arc::new(observer), ..self }
    }

    /// Opens files, folders, ROCm URIs or `-`, in this order.
    pub fn open(&self, paths: impl IntoIterator<Item: AsRef<Path>>) -> Result<Files> {
        let paths: Vec<_> = paths.into_iter().collect();
        let base = Arc::from(save::working_folder());
        let mut sources = Vec::new();
        let mut lost_paths = Vec::new();
        let mut lost_links = Vec::new();
        for path in &paths {
            for found in self.find(path.as_ref(), &base, paths.len(), &mut lost_links)? {
                match found {
                    Ok(source) => sources.push(source.into()),
                    Err(error) => {
                        lost_paths.push(error.clone());
                        self.observer.fault(error)?;
                    }
                }
            }
        }
        for LostLink { name, reason } in &lost_links {
            self.observer.remark(&format!("{name} is not read: {reason}."));
        }
        let title = message::list(paths.iter().map(|path| path.as_ref().display()));
        Ok(Files { title, path_count: paths.len(), lost_paths, lost_links, ..self.files(sources) })
    }

    /// The files that one of so many paths stands for, in order.
    fn find(
        &self,
        path: &Path,
        base: &Arc<Path>,
        path_count: usize,
        lost_links: &mut Vec<LostLink>,
    ) -> Result<Vec<Result<Source>>> {
        const FILES_IN_A_JOB: usize = 256;
        if !path.is_dir() {
            let named = Source::named(path, base.clone()).map(|source| source.copied_below(self.copied_below));
            let is_held = path_count == 1 && !MAPPING_PINS_FILE;
            let source = if is_held { named.and_then(|source| source.loaded()) } else { named };
            return Ok(vec![source.map_err(|error| error.in_file(&path.to_string_lossy()))]);
        }
        let mut tree = Tree::of(path);
        lost_links.append(&mut tree.lost);
        let jobs = ordered::chunks(tree.sources(path, base).into_iter(), FILES_IN_A_JOB);
        let survey = |source: Source| source.copied_below(self.copied_below).surveyed(self.container());
        let mut sources = Vec::new();
        ordered::run(
            || self.thread_count(),
            jobs,
            |job| Vec::from_iter(job.into_iter().map(|found| found.map(survey))),
            |surveyed| {
                sources.extend(surveyed);
                Ok(())
            },
        )?;
        Ok(sources)
    }

    /// Opens a file that is in memory already. Rows and messages name it `-`.
    pub fn open_bytes(&self, bytes: impl AsRef<[u8]> + Send + Sync + 'static) -> Files {
        self.files(vec![Source::in_memory(Bytes::new(bytes)).into()])
    }

    /// Opens a kernel that Triton has compiled, with the `metadata` that says how it is launched.
    ///
    /// That is JSON with `name`, `shared` and `num_warps`, as Triton saves it beside the object.
    pub fn open_triton(&self, object: impl AsRef<[u8]> + Send + Sync + 'static, metadata: String) -> Files {
        let mut source = Source::in_memory(Bytes::new(object));
        source.triton_metadata = Some(Bytes::new(metadata));
        self.files(vec![source.into()])
    }

    /// Reads a [`Profile`], which may decompress to as much as a bundle.
    pub fn open_profile(&self, path: impl AsRef<Path>) -> Result<Profile> {
        Profile::read(path.as_ref(), self.decompressed_limit)
    }

    fn files(&self, sources: Vec<Arc<Source>>) -> Files {
        Files {
            sources: sources.into(),
            selector: Arc::default(),
            options: self.clone(),
            title: "-".into(),
            path_count: 1,
            lost_paths: Vec::new(),
            lost_links: Vec::new(),
            ingredients: Vec::new(),
        }
    }

    pub(super) fn container(&self) -> hsaco_container::Options {
        let search = if self.scan { Search::Always } else { Search::Usual };
        hsaco_container::Options { search, ..container_options(self.decompressed_limit) }
    }

    pub(super) fn thread_count(&self) -> usize {
        // Each thread may hold a whole decompressed bundle.
        const MOST_BY_DEFAULT: usize = 16;
        const MOST: usize = 256;
        const ROOM_FOR_LARGE_BUNDLES: u64 = 128 << 20;
        // The C library reserves so many addresses for the heap of each thread.
        const LEAST_ROOM: u64 = 64 << 20;
        let cores = || std::thread::available_parallelism().map_or(1, |cores| cores.get().min(MOST_BY_DEFAULT));
        let (wanted, room) =
            self.threads.map_or_else(|| (cores(), ROOM_FOR_LARGE_BUNDLES), |it| (it.get(), LEAST_ROOM));
        wanted.min((memory_limit() / room).clamp(1, MOST as u64) as usize)
    }
}

/// How the containers of a file are read.
pub fn container_options(decompressed_limit: u64) -> hsaco_container::Options {
    let limits = Limits { decompressed_size: decompressed_limit, depth: MAX_CONTAINER_DEPTH };
    hsaco_container::Options {
        limits,
        is_payload: |bytes| Format::of(bytes).is_some_and(Format::stands_alone),
        search: Search::Never,
    }
}

impl Default for Options {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for Options {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut out = f.debug_struct("Options");
        out.field("threads", &self.threads).field("decompressed_limit", &self.decompressed_limit);
        out.field("scan", &self.scan).finish_non_exhaustive()
    }
}

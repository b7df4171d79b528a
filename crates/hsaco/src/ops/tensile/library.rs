//! The folders that hold Tensile's files, and how the host finds its way in them.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::io::{self, Cursor, Read, Write};
use std::sync::Arc;

use flate2::Compression;
use flate2::read::ZlibDecoder;
use flate2::write::ZlibEncoder;
use hsaco_target::{Feature, TargetId};
use zip::ZipArchive;

use super::code::Module;
use crate::files::Source;
use crate::files::per_gpu::Place;
use crate::support::error::{Result, ensure, error};
use crate::{Bytes, Files};

/// In the order in which the host tries them.
const SUFFIXES: [&str; 3] = [".dat.zlib", ".dat", ".yaml"];
/// TensileLite's map of solutions, where all GPUs share one.
pub(super) const SHARED_MAPPING: &str = "TensileLiteLibrary_lazy_Mapping";
/// hipBLASLt's catalogue of extension operations. Where each GPU has its own, the processor's name follows.
pub(super) const EXT_OPS: &str = "hipblasltExtOpLibrary";

/// What a file is by its name.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Kind {
    Catalogue,
    Mapping,
    ExtOps,
}

/// A folder such as `rocblas/library`, with those in it that are named after a GPU.
pub(crate) struct Library {
    pub(crate) name: String,
    /// By the name of the inner folder, which is empty for the library's own.
    pub(crate) shelves: BTreeMap<String, Shelf>,
}

/// The files of one folder, by their names.
#[derive(Default)]
pub(crate) struct Shelf(pub(crate) BTreeMap<String, Item>);

/// A file on disk, or a member of a zip file.
#[derive(Clone)]
pub(crate) struct Item {
    /// Its path, for messages.
    pub(crate) name: String,
    /// For a link within the input, the file that it leads to.
    pub(crate) source: Arc<Source>,
    member: Option<Member>,
    options: hsaco_container::Options,
}

#[derive(Clone)]
struct Member {
    file: Bytes,
    archive: ZipArchive<Cursor<Bytes>>,
    index: usize,
}

impl Kind {
    pub(crate) fn of(path: &str) -> Option<Self> {
        let stem = SUFFIXES.iter().find_map(|suffix| file_name(path).strip_suffix(suffix))?;
        if stem.starts_with("TensileLiteLibrary_") && stem.ends_with("_Mapping") {
            return Some(Self::Mapping);
        }
        if stem.strip_prefix(EXT_OPS).is_some_and(|rest| rest.is_empty() || rest.starts_with("_gfx")) {
            return Some(Self::ExtOps);
        }
        (stem == "TensileLibrary" || stem.starts_with("TensileLibrary_")).then_some(Self::Catalogue)
    }
}

/// Whether a file shows that its folder is one of Tensile's.
pub(crate) fn is_tensile_file(path: &str) -> bool {
    let is_code = file_name(path).starts_with("TensileLibrary_") && (path.ends_with(".co") || path.ends_with(".hsaco"));
    is_code || Kind::of(path).is_some()
}

fn file_name(path: &str) -> &str {
    path.rsplit(['/', '\\']).next().unwrap_or(path)
}

impl Library {
    pub(crate) fn in_folders(files: &Files) -> Vec<Self> {
        if !files.sources().iter().any(|source| is_tensile_file(&source.name)) {
            return Vec::new();
        }
        let present = files.sources().iter().filter(|source| source.in_folder.is_some() && !source.is_deleted());
        let mut libraries =
            Self::group(present.map(|source| (Place::of(source, None), Item::of(files, source))).collect());
        libraries.iter_mut().flat_map(|library| library.shelves.values_mut()).for_each(|shelf| shelf.add_links(files));
        libraries
    }

    pub(crate) fn in_zip_file(files: &Files, source: &Arc<Source>) -> Result<Vec<Self>> {
        source.with_part(|file| {
            let archive = ZipArchive::new(Cursor::new(file.clone())).map_err(io::Error::from)?;
            let item = |index| {
                let path = archive.name_for_index(index)?.ok()?;
                let place = Place::of(source, Some(&path));
                let member = Some(Member { file: file.clone(), archive: archive.clone(), index });
                let item = Item { name: place.name(), member, ..Item::of(files, source) };
                Some((place, item))
            };
            Ok(Self::group((0..archive.len()).filter_map(item).collect()))
        })?
    }

    fn group(items: Vec<(Place, Item)>) -> Vec<Self> {
        // The name of the library, and that of the shelf.
        let home = |place: &Place| {
            let folder = place.folder();
            match place.path.rsplit(['/', '\\']).nth(1).filter(|inner| inner.starts_with("gfx")) {
                Some(inner) => (folder[..folder.len().saturating_sub(inner.len() + 1)].to_owned(), inner.to_owned()),
                None => (folder, String::new()),
            }
        };
        let marked = items.iter().filter(|(_, item)| is_tensile_file(&item.name));
        let mut libraries: BTreeMap<_, BTreeMap<_, Shelf>> =
            marked.map(|(place, _)| (home(place).0, BTreeMap::new())).collect();
        for (place, item) in items {
            let (library, shelf) = home(&place);
            if let Some(shelves) = libraries.get_mut(&library) {
                shelves.entry(shelf).or_default().0.insert(file_name(&item.name).into(), item);
            }
        }
        libraries.into_iter().map(|(name, shelves)| Self { name, shelves }).collect()
    }

    /// The folder that the host takes for a GPU whose features are all set: the most specific one that exists.
    pub(crate) fn shelf_for(&self, mode: &TargetId) -> Option<&Shelf> {
        let name = mode.name();
        let with_xnack = match mode.xnack() {
            Feature::On => Some(format!("{name}-xnack+")),
            Feature::Off => Some(format!("{name}-xnack-")),
            _ => None,
        };
        with_xnack.as_deref().into_iter().chain([name, ""]).find_map(|folder| self.shelves.get(folder))
    }

    /// The host looks for extension operations by the processor alone, whatever the setting of xnack.
    pub(crate) fn ext_op_shelf(&self, processor: &str) -> Option<&Shelf> {
        let mut shelves = [processor, ""].into_iter().filter_map(|folder| self.shelves.get(folder));
        shelves.find(|shelf| !shelf.ext_ops(processor).is_empty() || shelf.ext_op_code(processor).is_some())
    }

    pub(crate) fn items(&self) -> impl Iterator<Item = &Item> {
        self.shelves.values().flat_map(|shelf| shelf.0.values())
    }
}

impl Shelf {
    /// A walk meets each file once, under one name. The host may ask for any.
    fn add_links(&mut self, files: &Files) {
        let Some(any) = self.0.values().next().cloned() else { return };
        let Some(folder) = any.source.path.parent() else { return };
        for entry in fs::read_dir(any.source.locate(folder)).into_iter().flatten().flatten() {
            let Ok(name) = entry.file_name().into_string() else { continue };
            if !self.0.contains_key(&name) && entry.path().is_symlink() && entry.path().is_file() {
                let link = any.source.neighbour(folder.join(&name));
                let item = Item { name: link.name.clone(), source: files.with_edits(link).into(), ..any.clone() };
                self.0.extend((!item.source.is_deleted()).then_some((name, item)));
            }
        }
    }

    /// The forms of the file with this name before its suffix. The host reads the first.
    pub(crate) fn forms(&self, stem: &str) -> Vec<&Item> {
        SUFFIXES.iter().filter_map(|suffix| self.0.get(&format!("{stem}{suffix}"))).collect()
    }

    /// The name, without its suffix, of the master catalogue of this processor alone.
    pub(crate) fn own_master(&self, processor: &str) -> Option<String> {
        let stems = [format!("TensileLibrary_lazy_{processor}"), format!("TensileLibrary_{processor}")];
        stems.into_iter().find(|stem| !self.forms(stem).is_empty())
    }

    /// Old releases have one master catalogue for all GPUs.
    pub(crate) fn shared_master(&self) -> Option<&Item> {
        self.forms("TensileLibrary").first().copied()
    }

    pub(crate) fn mappings(&self, processor: &str) -> Vec<&Item> {
        self.forms(&format!("TensileLiteLibrary_lazy_{processor}_Mapping"))
    }

    pub(crate) fn shared_mapping(&self) -> Option<&Item> {
        self.forms(SHARED_MAPPING).first().copied()
    }

    /// The forms of the catalogue of extension operations that the host reads on this processor.
    pub(crate) fn ext_ops(&self, processor: &str) -> Vec<&Item> {
        let own = self.forms(&format!("{EXT_OPS}_{processor}"));
        if own.is_empty() { self.forms(EXT_OPS) } else { own }
    }

    /// The code object of the processor's extension operations.
    pub(crate) fn ext_op_code(&self, processor: &str) -> Option<&Item> {
        Module::variants(&format!("extop_{processor}"), "co").iter().find_map(|file| self.0.get(file))
    }

    /// The processors that have a master catalogue of their own.
    pub(crate) fn processors(&self) -> BTreeSet<&str> {
        let stems = self.0.keys().filter_map(|name| SUFFIXES.iter().find_map(|suffix| name.strip_suffix(suffix)));
        let rests = stems.filter_map(|stem| stem.strip_prefix("TensileLibrary_"));
        rests.map(|rest| rest.strip_prefix("lazy_").unwrap_or(rest)).filter(|name| name.starts_with("gfx")).collect()
    }
}

impl Item {
    pub(crate) fn of(files: &Files, source: &Arc<Source>) -> Self {
        Self { name: source.name.clone(), source: source.clone(), member: None, options: files.container_options() }
    }

    pub(super) fn options(&self) -> hsaco_container::Options {
        self.options
    }

    /// Shows `work` the bytes as they are stored.
    pub(super) fn with_bytes<T>(&self, work: impl FnOnce(&[u8]) -> Result<T>) -> Result<T> {
        let Some(Member { file, archive, index }) = &self.member else {
            return self.source.in_full().with_part(|bytes| work(bytes))?;
        };
        let mut archive = archive.clone();
        let unpacked = file.guarded(|| self.unpack(archive.by_index(*index).map_err(io::Error::from)?))?;
        work(&unpacked?)
    }

    /// Shows `work` the MessagePack of a catalogue or a mapping.
    pub(crate) fn with_document<T>(&self, work: impl FnOnce(&[u8]) -> Result<T>) -> Result<T> {
        self.with_bytes(|stored| self.decode(stored, work))
    }

    /// As [`with_document`](Self::with_document), given the stored bytes.
    pub(crate) fn decode<T>(&self, stored: &[u8], work: impl FnOnce(&[u8]) -> Result<T>) -> Result<T> {
        ensure!(!self.name.ends_with(".yaml"), Unsupported, "it is YAML, and hsaco reads only MessagePack catalogues");
        if self.is_packed() { work(&self.unpack(ZlibDecoder::new(stored))?) } else { work(stored) }
    }

    /// A document in the form in which this one is stored.
    pub(crate) fn encode(&self, document: Vec<u8>) -> Result<Vec<u8>> {
        if !self.is_packed() {
            return Ok(document);
        }
        let mut encoder = ZlibEncoder::new(Vec::new(), Compression::default());
        encoder.write_all(&document)?;
        Ok(encoder.finish()?)
    }

    fn is_packed(&self) -> bool {
        self.name.ends_with(".zlib")
    }

    fn unpack(&self, stream: impl Read) -> Result<Bytes> {
        let limit = self.options.limits.decompressed_size;
        let bytes = Bytes::written(|out| io::copy(&mut stream.take(limit.saturating_add(1)), out).map(drop));
        let bytes = bytes.map_err(|cause| match cause.kind() {
            io::ErrorKind::InvalidInput | io::ErrorKind::InvalidData | io::ErrorKind::UnexpectedEof => {
                error!(Malformed, "it cannot be unpacked: {cause}")
            }
            _ => cause.into(),
        })?;
        ensure!(bytes.len() as u64 <= limit, Limit + RaiseLimit, "it unpacks to more than {limit} bytes");
        Ok(bytes)
    }
}

//! What a scan finds: batches, their entries, and the entries' bytes.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use hsaco_elf::{Rope, abi};
use hsaco_target::TargetId;

use crate::codec::{self, Compression, Method, Stream};
use crate::error::{Error, Result};
use crate::id;
use crate::printable::printable;
use crate::rank::{Count, Rank};
use crate::source::Source;

/// A larger [companion](Entry::companion) is not Triton's, which writes a few kilobytes.
pub const MAX_COMPANION_SIZE: u64 = 256 << 10;

/// How an archive says that its kernel is launched.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct StatedLaunch {
    /// Bytes of LDS on top of the kernel's own.
    pub dynamic_lds: u32,
    /// Work-items in each workgroup.
    pub workgroup_size: u32,
}

/// One payload: a code object, bitcode or SPIR-V.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Entry {
    /// Its number, from 0 through the whole file.
    pub index: usize,
    /// The bundle id, as written.
    pub id: Option<String>,
    /// The target that the container labels it with.
    pub target: Option<TargetId>,
    /// The size of the payload, decompressed.
    pub size: u64,
    /// Where it lies in the file, unless it is compressed.
    pub offset: Option<u64>,
    /// Whether it lies in a compressed bundle, zip member or kpack frame.
    pub compressed: bool,
    /// Its path in a zip file or archive, or its name in a kpack archive.
    pub member: Option<String>,
    /// For the member `NAME.hsaco` of a zip file, the bytes of `NAME.json`, where Triton says how to launch it.
    pub companion: Option<Arc<[u8]>>,
    /// What an archive of AOTriton says of its launch.
    pub launch: Option<StatedLaunch>,
    /// Whether it lies in a host binary.
    pub in_host: bool,
    /// In a kpack archive, its name there, with which `member` ends.
    pub(crate) kpack_name: Option<Arc<str>>,
    /// Where it lies in the batch's decompressed bytes.
    pub(crate) range: Range<usize>,
    /// Its position in the container's own table, which may also have rows that are no entries.
    pub(crate) slot: usize,
    /// The ordinal and offset of its bundle.
    pub(crate) bundle: Option<(usize, u64)>,
    /// Whether offsets count from the start of an inflated zip member.
    pub(crate) is_inflated: bool,
}

impl Entry {
    /// Whether host code registers its kernels and variables by name. A kpack archive holds the code of such a host.
    pub fn is_registered(&self) -> bool {
        self.in_host || self.kpack_name.is_some()
    }

    /// If it lies in a kpack archive, the path of that in a zip file. It is empty if the archive is the file itself.
    pub fn kpack_archive(&self) -> Option<&str> {
        let archive = self.member.as_ref()?.strip_suffix(self.kpack_name.as_deref()?)?;
        Some(archive.trim_end_matches('/'))
    }

    /// Where its bundle starts, as in [`BundleInfo::offset`].
    pub fn bundle_offset(&self) -> Option<u64> {
        self.bundle.map(|(_, offset)| offset)
    }

    /// Where it lies in the file, or else its compressed bundle. `None` in a deflated zip member or a kpack frame.
    pub fn position(&self) -> Option<u64> {
        self.offset.or(self.bundle_offset().filter(|_| !self.is_inflated))
    }

    /// A short text for messages, such as `member a.o, bundle 3 at 0x5000, compressed`. Empty for a bare file.
    pub fn place(&self) -> String {
        let member = self.member.as_ref().map(|member| format!("member {}", printable(member)));
        let position = match self.bundle {
            Some((ordinal, offset)) => Some(format!("bundle {ordinal} at {offset:#x}")),
            None => self.offset.filter(|&offset| offset != 0).map(|offset| format!("at {offset:#x}")),
        };
        let compressed = self.compressed.then(|| "compressed".to_owned());
        [member, position, compressed].into_iter().flatten().collect::<Vec<_>>().join(", ")
    }
}

/// The facts about a bundle that its entries do not show.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct BundleInfo {
    /// Its number among the file's bundles, from 0.
    pub ordinal: usize,
    /// Where it starts in the file, or in its zip member if that is compressed.
    pub offset: u64,
    /// The size of the entry table, magic included. HIP reads no more than [`MAX_TABLE_SIZE`](crate::MAX_TABLE_SIZE).
    pub table_size: u64,
    /// Its form, if it is compressed.
    pub compression: Option<Compression>,
    /// Its size, if it is compressed and a file of its own, and zeros follow it there.
    pub size_before_padding: Option<u64>,
    /// The first id that has fewer than five parts, also among those of the host and of empty rows.
    pub short_id: Option<String>,
    /// The first offset of an empty row, such as the host's, that is 0 or lies past the end.
    pub stray_offset: Option<u64>,
}

/// How the bytes of a batch are compressed.
#[derive(Clone, Copy)]
pub(crate) struct Packing {
    pub(crate) method: Method,
    /// Where the stream starts, after any header.
    pub(crate) start: usize,
    pub(crate) raw_size: u64,
    /// What the container states as the [`codec::hash`] of the decompressed bytes.
    pub(crate) hash: Option<[u8; 8]>,
}

/// Entries that are read together: one bundle, one bare object, one kpack entry, or the relocatable device code of
/// one host object.
pub struct Batch<'a> {
    pub(crate) source: Source<'a>,
    pub(crate) packing: Option<Packing>,
    /// Whether its alternatives for other GPUs are other batches, as they are for a bare object.
    pub(crate) is_single: bool,
    pub(crate) entries: Vec<Entry>,
    pub(crate) bundle: Option<BundleInfo>,
    /// In a kpack archive, its name there and the targets of that name.
    pub(crate) kpack: Option<(Arc<str>, Vec<TargetId>)>,
    /// Whether a triple in its ids lacks a part, which a compressed bundle needs.
    pub(crate) has_incomplete_id: bool,
    /// In a kpack archive: whether that has bytes which are neither a payload, a table nor zero.
    pub(crate) lies_among_unknown_bytes: bool,
    /// Whether the host's row, which is no entry, has contents.
    pub(crate) has_host_payload: bool,
    /// As in [`inner_host`](Self::inner_host).
    pub(crate) host: Option<Box<Source<'a>>>,
}

impl<'a> Batch<'a> {
    /// A batch without entries so far.
    pub(crate) fn new(source: Source<'a>, packing: Option<Packing>) -> Self {
        Self {
            source,
            packing,
            is_single: false,
            entries: Vec::new(),
            bundle: None,
            kpack: None,
            has_incomplete_id: false,
            lies_among_unknown_bytes: false,
            has_host_payload: false,
            host: None,
        }
    }

    /// Whether it lies in a tar file, which is not laid out anew.
    pub fn is_in_tar(&self) -> bool {
        self.source.in_tar
    }

    /// For the first bundle of a host binary that is a member or a compressed file, the bytes of that binary.
    pub fn inner_host(&self) -> Option<&[u8]> {
        self.host.as_deref().map(Source::bytes)
    }

    /// A batch whose bytes are one entry, in slot 0.
    pub(crate) fn single(source: Source<'a>, packing: Option<Packing>, target: Option<TargetId>) -> Self {
        let size = packing.map_or(source.range.len(), |it| usize::try_from(it.raw_size).unwrap_or(usize::MAX));
        let mut batch = Self { is_single: true, ..Self::new(source, packing) };
        batch.push(0, 0..size, None, target);
        batch
    }

    /// Adds the entry that lies at `range` of the decompressed bytes. Its edits will come under `slot`.
    pub(crate) fn push(&mut self, slot: usize, range: Range<usize>, id: Option<String>, target: Option<TargetId>) {
        let compressed = self.stream().is_some() || self.source.inflated().is_some();
        self.entries.push(Entry {
            index: 0,
            id,
            target,
            size: range.len() as u64,
            offset: (!compressed).then(|| (self.source.range.start + range.start) as u64),
            compressed,
            member: self.source.member.as_deref().map(str::to_owned),
            companion: self.source.companion.clone(),
            launch: None,
            in_host: self.source.in_host,
            kpack_name: None,
            range,
            slot,
            bundle: None,
            is_inflated: self.source.inflated().is_some(),
        });
    }

    /// Adds the payload that a bundle id labels, unless it is the host's or empty.
    pub(crate) fn push_labelled(&mut self, slot: usize, range: Range<usize>, id: &[u8]) {
        if id::is_entry(id, range.len()) {
            self.push(slot, range, Some(String::from_utf8_lossy(id).into_owned()), id::target(id));
        } else {
            self.has_host_payload |= !range.is_empty();
        }
    }

    /// The entries, in the container's order. A bundle may have none.
    pub fn entries(&self) -> &[Entry] {
        &self.entries
    }

    /// The bundle, if the batch is one.
    pub fn bundle(&self) -> Option<&BundleInfo> {
        self.bundle.as_ref()
    }

    /// In a kpack archive, the targets that the runtime chooses among for this name. The first batch of a name has
    /// them all, and the later ones none.
    pub fn kpack_targets(&self) -> Option<&[TargetId]> {
        self.kpack.as_ref().map(|(_, targets)| &targets[..])
    }

    /// Whether a [`Search`](crate::Search) has found it, or it is an image of SYCL. The program chooses among those.
    pub fn is_plain_data(&self) -> bool {
        self.source.is_plain_data
    }

    /// In a kpack archive, its name there.
    pub fn kpack_name(&self) -> Option<&str> {
        self.kpack.as_ref().map(|(name, _)| &**name)
    }

    /// The path of the innermost zip or tar member around the batch, which is a file of its own once that is unpacked.
    pub fn zip_member(&self) -> Option<&str> {
        self.source.zip_member.as_deref()
    }

    /// The path of the zip or archive member that holds the batch.
    pub fn member(&self) -> Option<&str> {
        self.source.member.as_deref()
    }

    /// How many bytes of the file one byte of an entry takes on average: 1, unless it is compressed.
    pub fn stored_per_byte(&self) -> f64 {
        let plain = self.entries.iter().map(|entry| entry.size as f64).sum::<f64>().max(1.0);
        let own = if self.stream().is_some() { self.source.range.len() as f64 / plain } else { 1.0 };
        own * self.source.stored_per_byte
    }

    /// Makes the wanted entries' bytes available, decompressing as far as the last of them.
    pub fn load(&self, wanted: impl Fn(&Entry) -> bool) -> Result<Loaded<'_>> {
        let end = self.entries.iter().filter(|entry| wanted(entry)).map(|entry| entry.range.end).max();
        self.load_prefix(end.unwrap_or(0) as u64)
    }

    pub(crate) fn load_prefix(&self, size: u64) -> Result<Loaded<'_>> {
        let mut loaded = Loaded { batch: self, buffer: None, is_whole: self.packing.is_none() };
        if let Some(stream) = self.stream().filter(|_| size > 0) {
            let buffer = loaded.buffer.insert(self.source.buffers.take());
            stream.decompress(size, buffer).map_err(|error| self.locate(error))?;
            loaded.is_whole = stream.is_decompressed_whole_for(size);
        }
        Ok(loaded)
    }

    pub(crate) fn rank(&self) -> Rank {
        // No search finds another kind of object by itself.
        let is_findable = !self.is_single || self.source.bytes().starts_with(abi::MAGIC);
        if self.source.rank == Rank::Searched && !is_findable { Rank::Unpacked } else { self.source.rank }
    }

    /// Gives the bundle and the entries the next numbers.
    pub(crate) fn number(&mut self, count: &mut Count) {
        if let Some(bundle) = &mut self.bundle {
            bundle.ordinal = count.bundles;
            count.bundles += 1;
        }
        for entry in &mut self.entries {
            entry.index = count.entries;
            entry.bundle = self.bundle.as_ref().map(|bundle| (bundle.ordinal, bundle.offset));
            count.entries += 1;
        }
    }

    pub(crate) fn locate(&self, error: Error) -> Error {
        self.source.locate(match &self.bundle {
            Some(bundle) => error.at_offset(format_args!("bundle {}", bundle.ordinal), bundle.offset),
            None => error,
        })
    }

    fn stream(&self) -> Option<Stream<'_>> {
        let Packing { method, start, raw_size, .. } = self.packing?;
        Some(Stream { method, bytes: &self.source.bytes()[start..], raw_size })
    }
}

impl fmt::Debug for Batch<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Batch").field("bundle", &self.bundle).field("entries", &self.entries).finish_non_exhaustive()
    }
}

/// The bytes of a batch, as far as they were asked for.
pub struct Loaded<'a> {
    batch: &'a Batch<'a>,
    buffer: Option<Vec<u8>>,
    is_whole: bool,
}

impl<'a> Loaded<'a> {
    /// The batch that they belong to.
    pub fn batch(&self) -> &'a Batch<'a> {
        self.batch
    }

    /// Whether the hash in a compressed bundle's header is right, which takes decompressing all of it. `None` for
    /// any other batch.
    pub fn hash_matches(&self) -> Result<Option<bool>> {
        let Some(stated) = self.batch.packing.and_then(|packing| packing.hash) else { return Ok(None) };
        self.with_whole(|plain| Some(codec::hash(&Rope::from(plain)) == stated))
    }

    /// Shows `look` all bytes of the batch, also those that were not asked for.
    pub(crate) fn with_whole<T>(&self, look: impl FnOnce(&[u8]) -> T) -> Result<T> {
        // Only a stream that was read to its end has been shown to end there.
        if self.is_whole { Ok(look(self.all())) } else { Ok(look(self.batch.load_prefix(u64::MAX)?.all())) }
    }

    /// The payload of an entry. `None` if it is not of this batch, or was not wanted and is still compressed.
    pub fn bytes(&self, entry: &Entry) -> Option<&[u8]> {
        let entries = &self.batch.entries;
        let own = entries.get(entry.index.checked_sub(entries.first()?.index)?)?;
        self.all().get(own.range.clone())
    }

    pub(crate) fn all(&self) -> &[u8] {
        match &self.buffer {
            Some(buffer) => buffer,
            None if self.batch.stream().is_some() => &[],
            None => self.batch.source.bytes(),
        }
    }
}

impl Drop for Loaded<'_> {
    fn drop(&mut self) {
        if let Some(buffer) = self.buffer.take() {
            self.batch.source.buffers.give_back(buffer);
        }
    }
}

impl fmt::Debug for Loaded<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Loaded").field("size", &self.all().len()).finish_non_exhaustive()
    }
}

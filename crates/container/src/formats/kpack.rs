//! kpack archives, and the host binaries that refer to them.
//!
//! An archive is a header, the payloads, and a table of contents in MessagePack. Under `toc`, each name has a record for
//! each target, with the ordinal of its payload. Payloads are either plain, and listed under `blobs`, or a run of zstd
//! frames with a count in front and a size before each.

use std::collections::{BTreeSet, HashMap};
use std::ops::Range;
use std::sync::Arc;

use hsaco_elf::Rope;
use hsaco_note::{Document, Value};
use hsaco_target::TargetId;

use super::appended::Appended;
use crate::batch::{Batch, Packing};
use crate::codec::{self, Effort, Method};
use crate::container::{Container, Items, batches};
use crate::edits::{Action, Edit};
use crate::error::{Error, Result, bail};
use crate::fields::{Fields, disjoint, expect_only_padding, span};
use crate::id;
use crate::options::Options;
use crate::reference::KpackReference;
use crate::rewriter::Rewriter;
use crate::source::Source;

const MAGIC: &[u8] = b"KPAK";
const WRAPPER_MAGIC: &[u8] = b"HIPK";
/// Where the header has the offset of the table of contents.
const CONTENTS_FIELD: u64 = 8;
/// What AMD's packer aligns the first payload to, and each plain one.
const ALIGN: u64 = 64;

pub(super) struct Kpack;

impl Container for Kpack {
    fn recognises(&self, bytes: &[u8], _: &Options) -> bool {
        bytes.starts_with(MAGIC)
    }

    /// A batch for each entry, since each is compressed by itself.
    fn read<'a>(&self, source: Source<'a>) -> Result<Items<'a>> {
        let archive = Archive::parse(source.bytes())?;
        let records = archive.records()?;
        let has_unknown_bytes = !archive.is_all_of(source.bytes(), &records);
        let mut targets = HashMap::<_, Vec<_>>::new();
        records.iter().for_each(|record| targets.entry(record.name.clone()).or_default().extend(record.target.clone()));
        Ok(batches(records.into_iter().map(move |record| {
            let mut batch = record.batch(&source)?;
            batch.kpack = Some((record.name.clone(), targets.remove(&record.name).unwrap_or_default()));
            batch.lies_among_unknown_bytes = has_unknown_bytes;
            Ok(batch)
        })))
    }

    fn write<'a>(&self, old: &'a [u8], source: Source<'_>, rewriter: &mut Rewriter) -> Result<Option<Rope<'a>>> {
        let archive = Archive::parse(old)?;
        let mut changes = Vec::new();
        for record in archive.records()? {
            let mut batch = record.batch(&source)?;
            let actions = rewriter.select(&mut batch);
            let plain = batch.load_prefix(if actions.iter().any(Action::opens) { u64::MAX } else { 0 })?;
            let (payload, target, keeps_old) = match rewriter.edit_selected(&batch, &actions, plain.all())?.remove(&0) {
                None => continue,
                Some(Edit::Remove) => (None, None, false),
                Some(Edit::Replace(payload, target)) => (Some(payload), target, false),
                Some(Edit::Add(payload, target)) => (Some(payload), Some(target), true),
            };
            let payload = payload.map(|payload| archive.store(&payload, rewriter)).transpose()?;
            changes.push(RecordChange { record, payload, target, keeps_old });
        }
        if changes.is_empty() {
            return Ok(None);
        }
        let new = archive.with(old, changes)?;
        match Appended::after(archive.end(old)?, old, &source) {
            Some(appended) => appended.behind_gpu_code(new).map(Some),
            None => Ok(Some(new)),
        }
    }
}

/// Fails, and says where the GPU code went, if kpack has split a host binary with this wrapper section and this
/// `.rocm_kpack_ref`. The marker alone means nothing: HIP goes by the wrappers.
pub(super) fn expect_whole(wrappers: Option<&[u8]>, marker: Option<&[u8]>) -> Result<()> {
    let Some(wrappers) = wrappers.filter(|wrappers| wrappers.starts_with(WRAPPER_MAGIC)) else { return Ok(()) };
    Err(match reference(wrappers, marker) {
        Ok(reference) => Error::kpack(reference),
        Err(error) => error.at("kpack has moved its GPU code, but .rocm_kpack_ref does not say where"),
    })
}

fn reference(wrappers: &[u8], marker: Option<&[u8]>) -> Result<KpackReference> {
    let marker = document(marker.ok_or_else(|| Error::new("the section is missing"))?)?;
    let paths = field(&marker, "kpack_search_paths", Some)?.items().iter().filter_map(Value::as_str);
    // A wrapper is three words: the magic and a version, the marker's address, and the number of its bundle.
    let wrappers = wrappers.as_chunks::<8>().0.as_chunks::<3>().0.iter();
    let wrappers = wrappers.filter(|[front, ..]| front.starts_with(WRAPPER_MAGIC));
    Ok(KpackReference {
        search_paths: paths.map(String::from).collect(),
        key: field(&marker, "kernel_name", Value::as_str)?.into(),
        bundles: wrappers.map(|[.., number]| u64::from_le_bytes(*number)).collect(),
    })
}

fn document(bytes: &[u8]) -> Result<Value> {
    Value::from_msgpack(bytes).map_err(|error| Error::new(error.to_string()))
}

fn field<'a, T>(map: &'a Value, key: &str, read: fn(&'a Value) -> Option<T>) -> Result<T> {
    map.get(key).and_then(read).ok_or_else(|| Error::new(format!("the key {key} is missing or has the wrong type")))
}

/// One entry of an archive's table of contents.
struct Record {
    name: Arc<str>,
    target: Option<TargetId>,
    /// The position of its name in `toc`, and of its target under the name.
    position: (usize, usize),
    ordinal: usize,
    range: Range<usize>,
    /// The decompressed size, if the range holds a zstd frame.
    raw_size: Option<u64>,
}

impl Record {
    fn batch<'a>(&self, archive: &Source<'a>) -> Result<Batch<'a>> {
        let source = archive.slice(self.range.clone()).named(&self.name)?;
        self.raw_size.map(|size| source.admit_bundle(size)).transpose().map_err(|error| source.locate(error))?;
        let packing = self.raw_size.map(|raw_size| Packing { method: Method::Zstd, start: 0, raw_size, hash: None });
        let mut batch = Batch::single(source, packing, self.target.clone());
        batch.entries[0].kpack_name = Some(self.name.clone());
        Ok(batch)
    }
}

struct RecordChange {
    record: Record,
    /// As it is stored, and its plain size. `None` removes the record.
    payload: Option<(Rope<'static>, u64)>,
    target: Option<TargetId>,
    /// Whether the new record joins the old one.
    keeps_old: bool,
}

struct Archive {
    contents_start: usize,
    contents: Value,
    /// By ordinal.
    payloads: Vec<Range<usize>>,
    is_compressed: bool,
}

/// Where the payloads lie, by ordinal, and whether they are compressed.
fn payloads(file: &[u8], contents: &Value) -> Result<(Vec<Range<usize>>, bool)> {
    let number = |map, key| field(map, key, Value::as_u64);
    match contents.get("compression_scheme").and_then(Value::as_str).unwrap_or("none") {
        "none" => {
            let blobs = field(contents, "blobs", Some)?.items().iter();
            let ranges = blobs.map(|blob| span(number(blob, "offset")?, number(blob, "size")?, file.len()));
            Ok((ranges.collect::<Result<_>>()?, false))
        }
        "zstd-per-kernel" => {
            let run = span(number(contents, "zstd_offset")?, number(contents, "zstd_size")?, file.len())?;
            let mut fields = Fields::at(&file[..run.end], run.start as u64, "the run of zstd frames");
            let frames = (0..fields.u32()?).map(|_| {
                let size = fields.u32()?;
                let start = fields.position();
                Ok(start..start + fields.bytes(size.into())?.len())
            });
            Ok((frames.collect::<Result<_>>()?, true))
        }
        scheme => bail!("compression scheme {scheme} is not known (none and zstd-per-kernel are)"),
    }
}

fn in_contents(offset: u64) -> impl Fn(Error) -> Error + Copy {
    move |error| error.at(format_args!("the kpack table of contents at {offset:#x}"))
}

impl Archive {
    fn parse(file: &[u8]) -> Result<Self> {
        let mut header = Fields::at(file, MAGIC.len() as u64, "the kpack header");
        let (version, offset) = (header.u32()?, header.u64()?);
        if version != 1 {
            bail!("kpack version {version} is not known (1 is)");
        }
        let locate = in_contents(offset);
        let contents_start = span(offset, 1, file.len()).map_err(locate)?.start;
        let contents = document(&file[contents_start..]).map_err(locate)?;
        let (payloads, is_compressed) = payloads(file, &contents).map_err(locate)?;
        Ok(Self { contents_start, contents, payloads, is_compressed })
    }

    /// Where the table of contents ends, and with it the archive.
    fn end(&self, file: &[u8]) -> Result<usize> {
        let contents = Document::from_msgpack(&file[self.contents_start..]);
        Ok(self.contents_start + contents.to_msgpack().map_err(|error| Error::new(error.to_string()))?.len())
    }

    /// Whether each byte of the file is the header, the table of contents, the payload of a record, or padding.
    fn is_all_of(&self, file: &[u8], records: &[Record]) -> bool {
        let Ok(end) = self.end(file) else { return false };
        let frame = [0..CONTENTS_FIELD as usize + 8, self.contents_start..end];
        let stored_payloads = self.payloads.iter().filter(|payload| !payload.is_empty()).count();
        records.len() == stored_payloads
            && expect_only_padding(file, self.stored_parts().into_iter().chain(frame), "the kpack archive").is_ok()
    }

    /// Where the payloads lie, together with the numbers that frame them.
    fn stored_parts(&self) -> Vec<Range<usize>> {
        const COUNT_SIZE: usize = 4;
        if !self.is_compressed {
            return self.payloads.clone();
        }
        // A count comes first, and each frame follows its size.
        match (self.payloads.first(), self.payloads.last()) {
            (Some(first), Some(last)) => std::iter::once(first.start - 2 * COUNT_SIZE..last.end).collect(),
            _ => Vec::new(),
        }
    }

    /// The entries that have any bytes, in file order.
    fn records(&self) -> Result<Vec<Record>> {
        let names = field(&self.contents, "toc", Some).map_err(in_contents(self.contents_start as u64))?;
        let mut records = Vec::new();
        for (name_position, (name, targets)) in names.entries().iter().enumerate() {
            let name: Arc<str> = name.as_str().unwrap_or_default().into();
            for (target_position, (target, record)) in targets.entries().iter().enumerate() {
                let read = || {
                    let ordinal = usize::try_from(field(record, "ordinal", Value::as_u64)?).unwrap_or(usize::MAX);
                    let Some(range) = self.payloads.get(ordinal).cloned() else {
                        bail!("there is no payload {ordinal}: the archive has {}", self.payloads.len());
                    };
                    let raw_size =
                        self.is_compressed.then(|| field(record, "original_size", Value::as_u64)).transpose()?;
                    let target = target.as_str().and_then(|target| target.parse().ok());
                    let position = (name_position, target_position);
                    Ok(Record { name: name.clone(), target, position, ordinal, range, raw_size })
                };
                records.push(read().map_err(|error| error.in_member(Some(&name)))?);
            }
        }
        records.retain(|record| !record.range.is_empty() && record.raw_size != Some(0));
        records.sort_by_key(|record| record.range.start);
        disjoint(records.iter().map(|record| record.range.clone()), "kpack entries")?;
        Ok(records)
    }

    fn store(&self, payload: &Rope<'_>, rewriter: &Rewriter) -> Result<(Rope<'static>, u64)> {
        let mut stored = Vec::new();
        match self.is_compressed {
            true => codec::compress(payload, Method::Zstd, Effort::Usual, payload.len(), &mut stored)?,
            false => stored = payload.to_vec(),
        }
        Ok((rewriter.set_aside(stored.into()), payload.len()))
    }

    /// The archive with the changes made. Untouched payloads are copied, and unknown keys stay.
    fn with<'a>(&self, old: &'a [u8], mut changes: Vec<RecordChange>) -> Result<Rope<'a>> {
        let frame = [0..CONTENTS_FIELD as usize + 8, self.contents_start..old.len()];
        disjoint(self.payloads.iter().cloned().chain(frame.clone()), "kpack payloads")?;
        if let Some(in_place) = changes.iter().map(RecordChange::in_place).collect::<Option<Vec<_>>>() {
            let mut file = Rope::from(old);
            in_place.into_iter().for_each(|(offset, stored)| file.overwrite(offset, stored));
            return Ok(file);
        }
        expect_only_padding(old, self.stored_parts().into_iter().chain(frame), "the kpack archive")?;
        let mut contents = self.contents.clone();
        // By old ordinal, each with its old offset. Removed ones are `None`, and added ones come last.
        let mut payloads: Vec<_> = self.payloads.iter().map(|it| Some((it.start, old[it.clone()].into()))).collect();
        let names = names(&mut contents);
        // From the back, so that removing a record moves none that is still to change.
        changes.sort_by_key(|change| std::cmp::Reverse(change.record.position));
        for change in changes {
            let name = change.record.name.clone();
            let Some(records) = names[change.record.position.0].1.as_map_mut() else { continue };
            change.apply(records, &mut payloads).map_err(|error| error.in_member(Some(&name)))?;
        }
        renumber(names, &payloads)?;
        list_targets(&self.contents, &mut contents);

        let payloads: Vec<_> = payloads.into_iter().flatten().collect();
        let mut file = Rope::from(&old[..CONTENTS_FIELD as usize]);
        file.pad_to(ALIGN);
        if self.is_compressed {
            append_frames(&mut file, payloads, &mut contents)?;
        } else {
            append_blobs(&mut file, payloads, &mut contents);
        }
        file.overwrite(CONTENTS_FIELD, file.len().to_le_bytes().to_vec().into());
        let contents = Document::from_msgpack(&old[self.contents_start..]).encode(&contents);
        file.append(contents.map_err(|error| Error::new(error.to_string()))?.into());
        Ok(file)
    }
}

/// Stored bytes, and the offset by which they keep their order.
type Payload<'a> = (usize, Rope<'a>);

impl RecordChange {
    /// The offset and the new bytes there, if all that the table says stays true.
    fn in_place(&self) -> Option<(u64, Rope<'static>)> {
        let (Record { range, raw_size, .. }, (stored, size)) = (&self.record, self.payload.as_ref()?);
        let keeps_sizes = stored.len() == range.len() as u64 && raw_size.is_none_or(|old| old == *size);
        (keeps_sizes && self.target.is_none()).then(|| (range.start as u64, stored.clone()))
    }

    /// `records` are those of its name.
    fn apply(self, records: &mut Vec<(Value, Value)>, payloads: &mut Vec<Option<Payload<'_>>>) -> Result<()> {
        let Record { position: (_, position), ordinal, range, .. } = self.record;
        let Some((stored, size)) = self.payload else {
            records.remove(position);
            payloads[ordinal] = None;
            return Ok(());
        };
        let (mut key, mut record) = records[position].clone();
        if record.get("original_size").is_some() {
            record.insert("original_size", size);
        }
        if let Some(target) = &self.target {
            key = target.to_string().into();
            if records.iter().any(|(other, _)| *other == key) {
                bail!("two entries would be for {target}");
            }
            // AMD's splitter notes the bundle id that the object had.
            if let Some(Value::Text(id)) = record.get_mut("metadata").and_then(|it| it.get_mut("target"))
                && let Ok(new) = id::relabel(id.as_bytes(), target)
            {
                *id = String::from_utf8_lossy(&new).into();
            }
        }
        if self.keeps_old {
            record.insert("ordinal", payloads.len() as u64);
            records.push((key, record));
            payloads.push(Some((usize::MAX, stored)));
        } else {
            records[position] = (key, record);
            payloads[ordinal] = Some((range.start, stored));
        }
        Ok(())
    }
}

fn names(contents: &mut Value) -> &mut [(Value, Value)] {
    contents.get_mut("toc").and_then(Value::as_map_mut).map_or(&mut [], Vec::as_mut_slice)
}

/// Closes the gaps that removed payloads leave among the ordinals.
fn renumber(names: &mut [(Value, Value)], payloads: &[Option<Payload<'_>>]) -> Result<()> {
    let kept = payloads.iter().zip(0..).filter(|(payload, _)| payload.is_some()).map(|(_, ordinal)| ordinal);
    let new_by_old: HashMap<u64, u64> = kept.zip(0..).collect();
    for (_, record) in names.iter_mut().filter_map(|(_, records)| records.as_map_mut()).flatten() {
        let old = field(record, "ordinal", Value::as_u64)?;
        let Some(&new) = new_by_old.get(&old) else { bail!("two kpack entries share payload {old}") };
        record.insert("ordinal", new);
    }
    Ok(())
}

/// The runtime chooses an archive by `gfx_arches`, and then looks no further. So a target that has lost its last
/// record must leave that list, and a new one must join it. A name without records goes too.
fn list_targets(old: &Value, new: &mut Value) {
    let targets = |contents: &Value| -> BTreeSet<String> {
        let records = contents.get("toc").into_iter().flat_map(Value::entries).flat_map(|(_, it)| it.entries());
        records.filter_map(|(target, _)| target.as_str().map(String::from)).collect()
    };
    let (before, after) = (targets(old), targets(new));
    if let Some(listed) = new.get_mut("gfx_arches").and_then(Value::as_array_mut) {
        listed.retain(|target| target.as_str().is_none_or(|it| after.contains(it) || !before.contains(it)));
        let mut added: Vec<_> = after.difference(&before).map(|target| Value::from(target.as_str())).collect();
        added.retain(|target| !listed.contains(target));
        listed.extend(added);
    }
    if let Some(names) = new.get_mut("toc").and_then(Value::as_map_mut) {
        names.retain(|(_, records)| !matches!(records, Value::Map(records) if records.is_empty()));
    }
}

fn append_frames<'a>(file: &mut Rope<'a>, frames: Vec<Payload<'a>>, contents: &mut Value) -> Result<()> {
    let number = |number: u64| match u32::try_from(number) {
        Ok(number) => Ok(Rope::from(number.to_le_bytes().to_vec())),
        Err(_) => bail!("a frame of {number} bytes is too large for a kpack archive"),
    };
    let start = file.len();
    file.append(number(frames.len() as u64)?);
    for (_, frame) in frames {
        file.append(number(frame.len())?);
        file.append(frame);
    }
    contents.insert("zstd_offset", start);
    contents.insert("zstd_size", file.len() - start);
    Ok(())
}

fn append_blobs<'a>(file: &mut Rope<'a>, payloads: Vec<Payload<'a>>, contents: &mut Value) {
    let mut blobs = vec![Value::Nil; payloads.len()];
    let mut in_file_order: Vec<_> = payloads.into_iter().enumerate().collect();
    in_file_order.sort_by_key(|(_, (offset, _))| *offset);
    for (ordinal, (_, payload)) in in_file_order {
        file.pad_to(ALIGN);
        blobs[ordinal] = Value::map([("offset", file.len().into()), ("size", payload.len().into())]);
        file.append(payload);
    }
    contents.insert("blobs", Value::Array(blobs));
}

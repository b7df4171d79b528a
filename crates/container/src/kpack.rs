//! kpack archives, and the host binaries that refer to them.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use hsaco_note::Value;
use hsaco_target::TargetId;

use crate::batch::{Batch, Batches, Form, boxed};
use crate::error::{Error, Result, bail};
use crate::fields::{Fields, disjoint, span};
use crate::source::Source;

pub(crate) const MAGIC: &[u8] = b"KPAK";
const WRAPPER_MAGIC: &[u8] = b"HIPK";
const READ_ONLY: &str = "kpack archives are read-only here: extract the code objects, and pack them with rocm-kpack";

/// Fails, and says where the GPU code went, if kpack has split a host binary with this wrapper section and this
/// `.rocm_kpack_ref`. The marker alone means nothing: HIP goes by the wrappers.
pub(crate) fn expect_whole(wrappers: Option<&[u8]>, marker: Option<&[u8]>) -> Result<()> {
    if !wrappers.is_some_and(|wrappers| wrappers.starts_with(WRAPPER_MAGIC)) {
        return Ok(());
    }
    Err(match whereabouts(marker) {
        Ok(message) => Error::kpack(message),
        Err(error) => error.at("kpack has moved its GPU code, but .rocm_kpack_ref does not say where"),
    })
}

fn whereabouts(marker: Option<&[u8]>) -> Result<String> {
    let marker = document(marker.ok_or_else(|| Error::new("the section is missing"))?)?;
    let paths: Vec<_> = field(&marker, "kpack_search_paths", Some)?.items().iter().filter_map(Value::as_str).collect();
    let (paths, key) = (paths.join(" or "), field(&marker, "kernel_name", Value::as_str)?);
    Ok(format!("kpack has moved its GPU code to {paths} (relative to this file), under the key {key}"))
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
    range: Range<usize>,
    /// The decompressed size, if the range holds a zstd frame.
    raw_size: Option<u64>,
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

/// The entries that have any bytes, in file order.
fn records(file: &[u8]) -> Result<Vec<Record>> {
    let mut header = Fields::at(file, MAGIC.len() as u64, "the kpack header");
    let (version, offset) = (header.u32()?, header.u64()?);
    if version != 1 {
        bail!("kpack version {version} is not known (1 is)");
    }
    let locate = |error: Error| error.at(format_args!("the kpack table of contents at {offset:#x}"));
    let start = span(offset, 1, file.len()).map_err(locate)?.start;
    let contents = document(&file[start..]).map_err(locate)?;
    let (payloads, is_compressed) = payloads(file, &contents).map_err(locate)?;

    let mut records = Vec::new();
    for (name, targets) in field(&contents, "toc", Some).map_err(locate)?.entries() {
        let name: Arc<str> = name.as_str().unwrap_or_default().into();
        for (target, record) in targets.entries() {
            let read = || {
                let ordinal = field(record, "ordinal", Value::as_u64)?;
                let Some(range) = usize::try_from(ordinal).ok().and_then(|index| payloads.get(index)).cloned() else {
                    bail!("there is no payload {ordinal}: the archive has {}", payloads.len());
                };
                let raw_size = is_compressed.then(|| field(record, "original_size", Value::as_u64)).transpose()?;
                let target = target.as_str().and_then(|target| target.parse().ok());
                Ok(Record { name: name.clone(), target, range, raw_size })
            };
            records.push(read().map_err(|error| error.in_member(Some(&name)))?);
        }
    }
    records.retain(|record| !record.range.is_empty() && record.raw_size != Some(0));
    records.sort_by_key(|record| record.range.start);
    disjoint(records.iter().map(|record| record.range.clone()), "kpack entries")?;
    Ok(records)
}

/// A batch for each entry, since each is compressed by itself.
pub(crate) fn batches<'a>(source: Source<'a>) -> Result<Batches<'a>> {
    let source = source.read_only(READ_ONLY);
    let records = records(source.bytes())?;
    let mut targets = HashMap::<_, Vec<_>>::new();
    records.iter().for_each(|record| targets.entry(record.name.clone()).or_default().extend(record.target.clone()));
    Ok(boxed(records.into_iter().map(move |Record { name, target, range, raw_size }| {
        let source = source.slice(range).named(&name)?;
        raw_size.map(|size| source.admit_bundle(size)).transpose().map_err(|error| source.locate(error))?;
        let size = raw_size.map_or(source.range.len(), |size| usize::try_from(size).unwrap_or(usize::MAX));
        let mut batch = Batch::new(source, raw_size.map_or(Form::Bare, Form::Frame));
        batch.kpack_targets = Some(targets.remove(&name).unwrap_or_default());
        batch.push(0, 0..size, None, target);
        Ok(batch)
    })))
}

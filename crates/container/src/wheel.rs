//! Zip files, which Python wheels are.

use std::io::{Cursor, Read};
use std::sync::Arc;
use std::sync::atomic::Ordering;

use zip::{CompressionMethod, ZipArchive};

use crate::batch::{Batches, MAX_COMPANION_SIZE, boxed};
use crate::codec::{DEFLATE_RATIO, make_room};
use crate::error::{Error, Result, bail};
use crate::fields::span;
use crate::scan;
use crate::source::Source;

pub(crate) const MAGIC: &[u8] = b"PK\x03\x04";
const READ_ONLY: &str =
    "zip files and wheels are read-only here: unpack it (`wheel unpack`), edit the file inside, and pack it again";

fn damaged(error: impl std::fmt::Display) -> Error {
    Error::new(format!("cannot read the zip file: {error}"))
}

pub(crate) fn batches<'a>(source: Source<'a>) -> Result<Batches<'a>> {
    let source = source.deeper()?.read_only(READ_ONLY);
    let mut zip = ZipArchive::new(Cursor::new(source.clone())).map_err(damaged)?;
    // Members that do not overlap cannot take more bytes than the file has.
    let sizes = (0..zip.len()).flat_map(|index| zip.by_index_data(index)).map(|member| member.compressed_size());
    if sizes.fold(0, u64::saturating_add) > source.range.len() as u64 {
        bail!("the zip file's members overlap, or claim more bytes than it has");
    }
    let members = (0..zip.len()).filter_map(move |index| member(&source, &mut zip, index).transpose());
    Ok(boxed(members.flat_map(scan::member)))
}

/// The contents of a member, unless its first bytes show that it holds no GPU code.
fn member<'a>(
    source: &Source<'a>,
    zip: &mut ZipArchive<Cursor<Source<'a>>>,
    index: usize,
) -> Result<Option<Source<'a>>> {
    let named = source.clone().named(&zip.by_index_data(index).map_err(damaged)?.name().map_err(damaged)?)?;
    let Some(mut member) = contents(named.clone(), zip, index).map_err(|error| named.locate(error))? else {
        return Ok(None);
    };
    member.companion = companion(zip, index).map_err(|error| named.locate(error))?;
    Ok(Some(member))
}

/// The bytes of `NAME.json`, for the member `NAME.hsaco`.
fn companion(zip: &mut ZipArchive<Cursor<Source>>, index: usize) -> Result<Option<Arc<[u8]>>> {
    let name = zip.by_index_data(index).map_err(damaged)?.name().map_err(damaged)?.into_owned();
    let Some(index) = name.strip_suffix(".hsaco").and_then(|stem| zip.index_for_name(&format!("{stem}.json"))) else {
        return Ok(None);
    };
    let mut bytes = Vec::new();
    zip.by_index(index).map_err(damaged)?.take(MAX_COMPANION_SIZE + 1).read_to_end(&mut bytes).map_err(damaged)?;
    Ok((bytes.len() as u64 <= MAX_COMPANION_SIZE).then(|| bytes.into()))
}

fn contents<'a>(
    source: Source<'a>,
    zip: &mut ZipArchive<Cursor<Source<'a>>>,
    index: usize,
) -> Result<Option<Source<'a>>> {
    let mut file = zip.by_index(index).map_err(damaged)?;
    let (size, compressed_size) = (file.size(), file.compressed_size());
    let mut front = Vec::new();
    file.by_ref().take(scan::MAGIC_SIZE).read_to_end(&mut front).map_err(damaged)?;
    let is_promising = scan::is_promising(&front);
    if source.inflated().is_some() {
        source.budget.spend_on_nested(if is_promising { size } else { 0 })?;
    }
    if !is_promising {
        return Ok(None);
    }
    if let (CompressionMethod::Stored, Some(start)) = (file.compression(), file.data_start()) {
        return Ok(Some(source.slice(span(start, compressed_size, source.range.len())?)));
    }

    // Zip files within a member share its limit, or each level would multiply it.
    let total = source.inflated().cloned().unwrap_or_default();
    source.check_size(size.saturating_add(total.load(Ordering::Relaxed)))?;
    if size > compressed_size.saturating_mul(DEFLATE_RATIO) {
        bail!("{compressed_size} deflated bytes cannot hold the {size} bytes that the zip file claims");
    }
    total.fetch_add(size, Ordering::Relaxed);
    // Asking for one byte more reaches the checksum, and shows a member that is too long.
    let mut bytes = Vec::new();
    make_room(&mut bytes, size + 1)?;
    front.as_slice().chain(file).take(size + 1).read_to_end(&mut bytes).map_err(damaged)?;
    if bytes.len() as u64 != size {
        bail!("it does not hold the {size} bytes that the zip file claims");
    }
    let mut inflated = source.with_inflated(bytes, total);
    inflated.stored_per_byte *= compressed_size as f64 / size as f64;
    Ok(Some(inflated))
}

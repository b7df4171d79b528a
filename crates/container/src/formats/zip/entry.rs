//! One member of a zip file: whether to inflate it, and doing so.

use std::io::{Cursor, Read};
use std::sync::Arc;

use zip::{CompressionMethod, ZipArchive};

use crate::batch::MAX_COMPANION_SIZE;
use crate::codec::{DEFLATE_RATIO, make_room};
use crate::container::{Item, MAGIC_SIZE};
use crate::error::{Error, Result, bail};
use crate::fields::span;
use crate::formats::aks2;
use crate::holding::{Holding, Unsearched};
use crate::rank::Rank;
use crate::source::Source;
use crate::stream::Codec;

pub(super) type Reader<'a> = ZipArchive<Cursor<Source<'a>>>;

/// A member of which only the first bytes are inflated.
pub(super) struct Entry<'a> {
    /// It has the member's name, and still the bytes of the zip file.
    pub(super) member: Source<'a>,
    index: usize,
    size: u64,
    front: Vec<u8>,
}

impl<'a> Entry<'a> {
    /// `None` for a folder.
    pub(super) fn at(source: &Source<'a>, zip: &mut Reader<'a>, index: usize) -> Result<Option<Self>> {
        let name = name(zip, index)?;
        let member = source.clone().named_file(&name)?;
        let mut front = Vec::new();
        let mut look = || {
            if source.inflated().is_some() {
                source.budget.spend_on_member()?;
            }
            let file = zip.by_index(index).map_err(damaged)?;
            let size = file.size();
            file.take(MAGIC_SIZE).read_to_end(&mut front).map_err(damaged).map(|_| size)
        };
        let size = look().map_err(|error| member.locate(error))?;
        Ok((size > 0 || !name.ends_with('/')).then_some(Self { member, index, size, front }))
    }

    /// Whether it is compressed in itself, and so has a later rank, and can be inflated then as well as now.
    pub(super) fn can_wait(&self) -> bool {
        let is_compressed = Codec::of(&self.front).is_some() || self.front.starts_with(aks2::MAGIC);
        is_compressed && self.member.inflated().is_none()
    }

    /// Damage is an error only in a member that starts like GPU code.
    pub(super) fn open(self, zip: &mut Reader<'a>) -> Result<Item<'a>> {
        let Self { member, index, size, front } = self;
        if (member.is_promising)(&front, &member.options) {
            let inner = contents(member.clone(), zip, index).and_then(|mut inner| {
                inner.companion = companion(zip, index)?;
                Ok(Item::Member(inner))
            });
            return inner.map_err(|error| member.locate(error));
        }
        let size = if is_checkpoint(zip) { member.range.len() as u64 } else { size };
        let holding = match member.clone().into_plain_data(&front, size).map(|data| contents(data, zip, index)) {
            Ok(Ok(inner)) => return Ok(Item::Member(inner)),
            Ok(Err(error)) => Holding::NotSearched(Unsearched::Damaged(error.to_string())),
            Err(holding) => holding,
        };
        Ok(member.passed(holding))
    }
}

/// PyTorch and NumPy save a model as a zip file with a member for each tensor. Its size is that of the whole.
fn is_checkpoint(zip: &Reader<'_>) -> bool {
    name(zip, 0).is_ok_and(|first| first.ends_with("/data.pkl") || first.ends_with(".npy"))
}

pub(super) fn damaged(error: impl std::fmt::Display) -> Error {
    Error::new(format!("cannot read the zip file: {error}"))
}

pub(super) fn name(zip: &Reader<'_>, index: usize) -> Result<String> {
    Ok(zip.by_index_data(index).map_err(damaged)?.name().map_err(damaged)?.into())
}

/// The bytes of `NAME.json`, for the member `NAME.hsaco`.
fn companion(zip: &mut Reader<'_>, index: usize) -> Result<Option<Arc<[u8]>>> {
    let name = name(zip, index)?;
    let Some(index) = name.strip_suffix(".hsaco").and_then(|stem| zip.index_for_name(&format!("{stem}.json"))) else {
        return Ok(None);
    };
    let mut bytes = Vec::new();
    zip.by_index(index).map_err(damaged)?.take(MAX_COMPANION_SIZE + 1).read_to_end(&mut bytes).map_err(damaged)?;
    Ok((bytes.len() as u64 <= MAX_COMPANION_SIZE).then(|| bytes.into()))
}

/// The contents of a member. `source` has its name, and the bytes of the zip file.
pub(super) fn contents<'a>(source: Source<'a>, zip: &mut Reader<'a>, index: usize) -> Result<Source<'a>> {
    let file = zip.by_index(index).map_err(damaged)?;
    let size = file.size();
    let compressed_size = file.compressed_size();
    if source.inflated().is_some() {
        source.budget.spend_on_nested(size)?;
    }
    if let (CompressionMethod::Stored, Some(start)) = (file.compression(), file.data_start()) {
        return Ok(source.slice(span(start, compressed_size, source.range.len())?));
    }

    source.check_room(size)?;
    if size > compressed_size.saturating_mul(DEFLATE_RATIO) {
        bail!("{compressed_size} deflated bytes cannot hold the {size} bytes that the zip file claims");
    }
    // Asking for one byte more reaches the checksum, and shows a member that is too long.
    let mut bytes = Vec::new();
    make_room(&mut bytes, size + 1)?;
    file.take(size + 1).read_to_end(&mut bytes).map_err(damaged)?;
    if bytes.len() as u64 != size {
        bail!("it does not hold the {size} bytes that the zip file claims");
    }
    // Within a tar file, no search of the bytes would have found it.
    let rank = if source.rank == Rank::Searched { Rank::Unpacked } else { source.rank };
    Ok(source.ranked(rank).unpacked_to(bytes, compressed_size))
}

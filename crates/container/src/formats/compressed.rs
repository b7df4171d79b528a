//! A file of any format that is compressed as a whole, with zstd, gzip or xz. It keeps its name.

use hsaco_elf::Rope;
use zstd::zstd_safe::find_frame_compressed_size;

use super::{read_only, tar};
use crate::codec::Effort;
use crate::container::{Container, Item, Items, MAGIC_SIZE, items_or_error, later, one};
use crate::error::{Result, bail};
use crate::holding::{Holding, MAX_SEARCHED_SIZE, Unsearched};
use crate::options::{Options, Search};
use crate::rank::Rank;
use crate::rewriter::Rewriter;
use crate::source::Source;
use crate::stream::{Codec, Unpacker, is_skippable_frame};

pub(super) struct Compressed;

impl Container for Compressed {
    fn recognises(&self, bytes: &[u8], _: &Options) -> bool {
        Codec::of(bytes).is_some()
    }

    fn read<'a>(&self, source: Source<'a>) -> Result<Items<'a>> {
        let read = |source| match open(source)? {
            Contents::Tar(members) => Ok(members),
            Contents::File(_, file) => Ok(one(Item::Member(file))),
            Contents::Passed(item) => Ok(one(item)),
        };
        Ok(one(later(source.ranked(Rank::Unpacked), move |source| items_or_error(read(source)))))
    }

    fn write<'a>(&self, old: &'a [u8], source: Source<'_>, rewriter: &mut Rewriter) -> Result<Option<Rope<'a>>> {
        let (codec, file) = match open(source.ranked(Rank::Unpacked))? {
            Contents::Tar(members) => return read_only::expect_unchanged(members, tar::NAME, rewriter).map(|()| None),
            Contents::File(codec, file) => (codec, file),
            Contents::Passed(_) => return Ok(None),
        };
        let Some(new) = rewriter.member(file.bytes(), file.clone())? else { return Ok(None) };
        if has_other_data(codec, old) {
            bail!("its {} stream carries other data, which an edit would lose: decompress it first", codec.name());
        }
        if new.is_empty() {
            return Ok(Some(Rope::new()));
        }
        let mut compressed = codec.compress(&new, old, Effort::Usual)?;
        // Its maker may have compressed it harder than we do.
        if compressed.len() > old.len() && new.len() <= file.range.len() as u64 {
            compressed = codec.compress(&new, old, Effort::Most)?;
        }
        Ok(Some(compressed.into()))
    }
}

enum Contents<'a> {
    /// Its members are decompressed one at a time.
    Tar(Items<'a>),
    File(Codec, Source<'a>),
    Passed(Item<'a>),
}

/// Most compressed files hold something else, so damage is an error only in one that starts like GPU code.
fn open(source: Source<'_>) -> Result<Contents<'_>> {
    let Some(codec) = Codec::of(source.bytes()) else { bail!("not a compressed file") };
    let mut source = source.deeper()?;
    source.among_other_data |= has_other_data(codec, source.bytes());
    let mut unpacker = Unpacker::new(codec, &source)?;
    let mut front = Vec::new();
    let outcome = unpacker.read_up_to(MAGIC_SIZE, &mut front);
    if tar::is_tar(&front) {
        return tar::unpacked_members(codec, source).map(Contents::Tar);
    }
    if (source.is_promising)(&front, &source.options) {
        outcome?;
        return unpacker.finish(front, source).map(|file| Contents::File(codec, file));
    }
    let passed = |holding| Contents::Passed(source.passed(holding));
    if let Err(error) = outcome {
        return error.into_holding().map(passed);
    }
    let data = match source.clone().into_plain_data(&front, source.range.len() as u64) {
        Ok(data) => data,
        Err(holding) => return Ok(passed(holding)),
    };
    if source.options.search != Search::Always {
        if let Err(error) = unpacker.read_up_to(MAX_SEARCHED_SIZE + 1 - front.len() as u64, &mut front) {
            return error.into_holding().map(passed);
        }
        if front.len() as u64 > MAX_SEARCHED_SIZE {
            return Ok(passed(Holding::NotSearched(Unsearched::TooLarge)));
        }
    }
    match unpacker.finish(front, data) {
        Ok(file) => Ok(Contents::File(codec, file)),
        Err(error) => error.into_holding().map(passed),
    }
}

/// Whether the stream has parts that are not its contents: skippable frames of zstd, or the extra field of gzip.
fn has_other_data(codec: Codec, mut stream: &[u8]) -> bool {
    const GZIP_EXTRA_FLAG: u8 = 4;
    match codec {
        Codec::Zstd => {
            while !is_skippable_frame(stream) {
                let Ok(size @ 1..) = find_frame_compressed_size(stream) else { return false };
                stream = &stream[size..];
            }
            true
        }
        Codec::Gzip => stream.get(3).is_some_and(|flags| flags & GZIP_EXTRA_FLAG != 0),
        Codec::Xz => false,
    }
}

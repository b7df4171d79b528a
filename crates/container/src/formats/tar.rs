//! Tar files, which Debian's and conda's packages hold too. A compressed one is read as a stream.

use std::collections::HashMap;
use std::sync::Arc;

use hsaco_elf::Rope;
use tar::{EntryType, GnuExtSparseHeader, Header, PaxExtensions};

use super::read_only;
use crate::batch::MAX_COMPANION_SIZE;
use crate::container::{Container, Item, Items, MAGIC_SIZE, when_its_turn_comes};
use crate::error::{Error, Result, bail};
use crate::fields::span;
use crate::holding::{Holding, Unsearched};
use crate::options::Options;
use crate::rank::Rank;
use crate::rewriter::Rewriter;
use crate::source::Source;
use crate::stream::{Codec, Unpacker};

pub(super) const NAME: &str = "a tar file";
const BLOCK: u64 = 512;
/// The most that is read of a long name, or of the records that amend a header.
const MAX_EXTENSION_SIZE: u64 = 1 << 20;

pub(super) struct Tar;

impl Container for Tar {
    fn recognises(&self, bytes: &[u8], _: &Options) -> bool {
        is_tar(bytes)
    }

    fn read<'a>(&self, source: Source<'a>) -> Result<Items<'a>> {
        let members = |source| -> Items<'a> { Box::new(Members::new(Reader::plain(&source), source)) };
        Ok(when_its_turn_comes(source.deeper()?.ranked(Rank::Searched), members))
    }

    /// No checksum covers the contents of a member, so in a file of its own they can be overwritten.
    fn write<'a>(&self, old: &'a [u8], source: Source<'_>, rewriter: &mut Rewriter) -> Result<Option<Rope<'a>>> {
        let source = source.deeper()?.ranked(Rank::Searched);
        let mut file = None;
        for item in Members::new(Reader::plain(&source), source.clone()) {
            let Item::Member(member) = item? else { continue };
            let start = member.range.start - source.range.start;
            let Some(new) = rewriter.member(&old[start..][..member.range.len()], member.clone())? else { continue };
            // A package around it has checksums.
            if new.len() != member.range.len() as u64 || source.member.is_some() {
                return Err(member.locate(read_only::refusal(NAME)));
            }
            file.get_or_insert_with(|| Rope::from(old)).overwrite(start as u64, new);
        }
        Ok(file)
    }
}

pub(super) fn is_tar(front: &[u8]) -> bool {
    front.get(..BLOCK as usize).map(Header::from_byte_slice).is_some_and(is_header)
}

/// The oldest form has no magic, so the checksum must tell.
fn is_header(header: &Header) -> bool {
    header.cksum().is_ok_and(|stated| {
        let mut summed = header.clone();
        summed.set_cksum();
        summed.cksum().is_ok_and(|sum| sum == stated)
    })
}

/// The members of the tar file that `source` is the compressed form of.
pub(super) fn unpacked_members(codec: Codec, source: Source<'_>) -> Result<Items<'_>> {
    Ok(Box::new(Members::new(Reader::packed(codec, &source)?, source)))
}

/// A regular file, whose contents the reader has come to.
struct File {
    name: String,
    size: u64,
    is_sparse: bool,
}

/// Goes from header to header. The reader of the `tar` crate borrows its stream, and so cannot be kept with it.
struct Reader<'a> {
    source: Source<'a>,
    stream: Option<(Codec, Unpacker<'a>)>,
    /// In the decompressed bytes.
    position: u64,
    next_header: u64,
}

impl<'a> Reader<'a> {
    fn plain(source: &Source<'a>) -> Self {
        Self { source: source.clone(), stream: None, position: 0, next_header: 0 }
    }

    fn packed(codec: Codec, source: &Source<'a>) -> Result<Self> {
        Ok(Self { stream: Some((codec, Unpacker::new(codec, source)?)), ..Self::plain(source) })
    }

    fn rewound(&self) -> Result<Self> {
        match self.stream {
            Some((codec, _)) => Self::packed(codec, &self.source),
            None => Ok(Self::plain(&self.source)),
        }
    }

    /// Appends the next bytes, of which there may be fewer.
    fn read_up_to(&mut self, size: u64, out: &mut Vec<u8>) -> Result<()> {
        let before = out.len();
        match &mut self.stream {
            Some((_, unpacker)) => unpacker.read_up_to(size, out)?,
            None => {
                let rest = &self.source.bytes()[self.position as usize..];
                out.extend_from_slice(&rest[..size.min(rest.len() as u64) as usize]);
            }
        }
        self.position += (out.len() - before) as u64;
        Ok(())
    }

    fn read(&mut self, size: u64, out: &mut Vec<u8>) -> Result<()> {
        let end = self.position.saturating_add(size);
        self.read_up_to(size, out)?;
        if self.position < end {
            bail!("the tar file is cut short at offset {:#x}", self.position);
        }
        Ok(())
    }

    /// Stops early at the end of the bytes.
    fn skip_to(&mut self, position: u64) -> Result<()> {
        const PIECE: u64 = 256 << 10;
        if self.stream.is_none() {
            self.position = position.min(self.source.range.len() as u64);
            return Ok(());
        }
        let mut piece = Vec::new();
        while self.position < position {
            piece.clear();
            self.read_up_to(PIECE.min(position - self.position), &mut piece)?;
            if piece.is_empty() {
                break;
            }
        }
        Ok(())
    }

    /// `None` at the end. Blocks of zeros are passed over, since another tar file may follow them.
    fn header(&mut self) -> Result<Option<Header>> {
        self.skip_to(self.next_header)?;
        if self.position < self.next_header {
            bail!("the tar file is cut short at offset {:#x}", self.position);
        }
        let mut block = Vec::new();
        loop {
            let offset = self.position;
            block.clear();
            self.read_up_to(BLOCK, &mut block)?;
            if is_tar(&block) {
                return Ok(Some(Header::from_byte_slice(&block).clone()));
            } else if block.iter().any(|&byte| byte != 0) {
                bail!("the tar file has no header at offset {offset:#x}");
            } else if block.is_empty() {
                return Ok(None);
            }
        }
    }

    fn next_file(&mut self) -> Result<Option<File>> {
        let mut amended = Amendments::default();
        while let Some(header) = self.header()? {
            self.skip_sparse_map(&header)?;
            let kind = header.entry_type();
            let stated =
                || header.entry_size().map_err(|error| Error::new(format!("the tar file is damaged: {error}")));
            let size = amended.size.take().map_or_else(stated, Ok)?;
            self.next_header = self.position.saturating_add(size.div_ceil(BLOCK).saturating_mul(BLOCK));
            match kind {
                EntryType::GNULongName | EntryType::XHeader if size > MAX_EXTENSION_SIZE => {
                    bail!("a header of the tar file has {size} bytes, above the limit of {MAX_EXTENSION_SIZE}");
                }
                EntryType::GNULongName | EntryType::XHeader => {
                    let mut extension = Vec::new();
                    self.read(size, &mut extension)?;
                    amended.add(kind, &extension);
                }
                EntryType::GNULongLink | EntryType::XGlobalHeader => {}
                EntryType::Regular | EntryType::Continuous | EntryType::GNUSparse => {
                    let name = amended.name.unwrap_or_else(|| header.path_bytes().into());
                    let name = String::from_utf8_lossy(&name).trim_start_matches("./").into();
                    return Ok(Some(File { name, size, is_sparse: amended.is_sparse || kind == EntryType::GNUSparse }));
                }
                _ => amended = Amendments::default(),
            }
        }
        Ok(None)
    }

    /// GNU's list of holes goes on in blocks that the size does not count.
    fn skip_sparse_map(&mut self, header: &Header) -> Result<()> {
        let mut goes_on = header.entry_type().is_gnu_sparse() && header.as_gnu().is_some_and(|it| it.is_extended());
        while goes_on {
            let mut block = Vec::new();
            self.read(BLOCK, &mut block)?;
            let mut map = GnuExtSparseHeader::new();
            map.as_mut_bytes().copy_from_slice(&block);
            goes_on = map.is_extended();
        }
        Ok(())
    }

    /// The contents of the current file, of which `front` was read already.
    fn contents(&mut self, member: Source<'a>, mut front: Vec<u8>, size: u64) -> Result<Source<'a>> {
        let stored_before = match &self.stream {
            Some((_, unpacker)) => unpacker.position(),
            None => return Ok(member.slice(span(self.position - front.len() as u64, size, member.range.len())?)),
        };
        member.check_room(size)?;
        self.read(size - front.len() as u64, &mut front)?;
        let stored_after = self.stream.as_ref().map_or(stored_before, |(_, unpacker)| unpacker.position());
        Ok(member.unpacked_to(front, stored_after - stored_before))
    }
}

/// What earlier headers say of the next file.
#[derive(Default)]
struct Amendments {
    name: Option<Vec<u8>>,
    size: Option<u64>,
    is_sparse: bool,
}

impl Amendments {
    fn add(&mut self, kind: EntryType, extension: &[u8]) {
        if kind == EntryType::GNULongName {
            self.name = extension.split(|&byte| byte == 0).next().map(Vec::from);
            return;
        }
        for record in PaxExtensions::new(extension).map_while(Result::ok) {
            match record.key_bytes() {
                b"path" => self.name = Some(record.value_bytes().into()),
                b"size" => self.size = record.value().ok().and_then(|size| size.parse().ok()),
                key => self.is_sparse |= key.starts_with(b"GNU.sparse."),
            }
        }
    }
}

struct Members<'a> {
    /// `None` after the end, or after damage.
    reader: Option<Reader<'a>>,
    source: Source<'a>,
    /// The JSON files, once an object has asked for its own.
    companions: Option<HashMap<String, Arc<[u8]>>>,
    /// Most tar files hold something else, so damage is an error only after a member that may be GPU code.
    is_promising: bool,
}

impl<'a> Members<'a> {
    fn new(reader: Reader<'a>, source: Source<'a>) -> Self {
        Self { reader: Some(reader), source, companions: None, is_promising: false }
    }

    fn member(&mut self, reader: &mut Reader<'a>, file: &File) -> Result<Item<'a>> {
        let mut member = self.source.clone().named_file(&file.name)?;
        member.in_tar = true;
        if file.is_sparse {
            return Ok(member.passed(Holding::NotSearched(Unsearched::Packed("a sparse member of a tar file"))));
        }
        let mut front = Vec::new();
        reader.read(file.size.min(MAGIC_SIZE), &mut front)?;
        if (member.is_promising)(&front, &member.options) {
            self.is_promising = true;
            member.companion = self.companion(reader, &file.name);
        } else if let Err(holding) = member.clone().into_plain_data(&front, file.size) {
            return Ok(member.passed(holding));
        } else if reader.stream.is_some() && member.check_room(file.size).is_err() {
            return Ok(member.passed(Holding::NotSearched(Unsearched::TooLarge)));
        }
        reader.contents(member.clone(), front, file.size).map(Item::Member).map_err(|error| member.locate(error))
    }

    /// The bytes of `NAME.json`, for the member `NAME.hsaco`. They may come later, so this takes a pass of its own.
    fn companion(&mut self, reader: &Reader<'a>, name: &str) -> Option<Arc<[u8]>> {
        let stem = name.strip_suffix(".hsaco")?;
        let companions = self.companions.get_or_insert_with(|| {
            let mut found = HashMap::new();
            // The main pass reports any damage.
            _ = collect_companions(reader, &mut found);
            found
        });
        companions.get(stem).cloned()
    }
}

fn collect_companions(reader: &Reader<'_>, found: &mut HashMap<String, Arc<[u8]>>) -> Result<()> {
    let mut reader = reader.rewound()?;
    let mut total = 0;
    while let Some(file) = reader.next_file()? {
        let Some(stem) = file.name.strip_suffix(".json").filter(|_| file.size <= MAX_COMPANION_SIZE) else { continue };
        total += file.size + file.name.len() as u64;
        reader.source.check_size(total)?;
        let mut bytes = Vec::new();
        reader.read(file.size, &mut bytes)?;
        found.insert(stem.into(), bytes.into());
    }
    Ok(())
}

impl<'a> Iterator for Members<'a> {
    type Item = Result<Item<'a>>;

    fn next(&mut self) -> Option<Self::Item> {
        let mut reader = self.reader.take()?;
        match reader.next_file().transpose()?.and_then(|file| self.member(&mut reader, &file)) {
            Ok(item) => {
                self.reader = Some(reader);
                Some(Ok(item))
            }
            Err(error) if self.is_promising => Some(Err(error)),
            Err(error) => Some(error.into_holding().map(|holding| self.source.passed(holding))),
        }
    }
}

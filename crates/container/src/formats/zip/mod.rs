//! Zip files, which Python wheels are.

mod entry;
mod layout;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::io::Cursor;
use std::ops::Range;

use flate2::write::DeflateEncoder;
use hsaco_elf::Rope;
use zip::{CompressionMethod, ZipArchive};

use self::entry::{Entry, Reader, contents, damaged, name};
use self::layout::{Directory, Fate, Member, Summary};
use crate::codec::Effort;
use crate::container::{Container, Item, Items, items_or_error, later, one};
use crate::error::{Error, Result, bail};
use crate::fields::{skip_zeros, span};
use crate::options::Options;
use crate::rank::Rank;
use crate::record::{self, Checksum, Update};
use crate::rewriter::Rewriter;
use crate::source::Source;

pub(super) struct Zip;

impl Container for Zip {
    fn recognises(&self, bytes: &[u8], _: &Options) -> bool {
        bytes.starts_with(b"PK\x03\x04")
    }

    fn read<'a>(&self, source: Source<'a>) -> Result<Items<'a>> {
        let source = source.deeper()?;
        let mut zip = open(&source)?;
        let indices = 0..zip.len();
        let mut item = move |index| -> Result<Option<Item<'a>>> {
            let Some(entry) = Entry::at(&source, &mut zip, index)? else { return Ok(None) };
            if !entry.can_wait() {
                return entry.open(&mut zip).map(Some);
            }
            let mut zip = zip.clone();
            let member = entry.member.clone().ranked(Rank::Unpacked);
            Ok(Some(later(member, move |_| items_or_error(entry.open(&mut zip).map(one)))))
        };
        Ok(Box::new(indices.filter_map(move |index| item(index).transpose())))
    }

    fn write<'a>(&self, old: &'a [u8], source: Source<'_>, rewriter: &mut Rewriter) -> Result<Option<Rope<'a>>> {
        let source = source.deeper()?;
        let mut zip = open(&source)?;
        let mut members = Vec::new();
        let mut updates = BTreeMap::new();
        for index in 0..zip.len() {
            let mut member = locate(&mut zip, index, old.len())?;
            // Only one member is inflated at a time, and a changed one is deflated before the next.
            if let Some(entry) = Entry::at(&source, &mut zip, index)?
                && let Item::Member(inner) = entry.open(&mut zip)?
                && let Some(new) = rewriter.member(inner.bytes(), inner.clone())?
            {
                let update = if new.is_empty() { Update::Deleted } else { Update::Changed(Checksum::of(&new)) };
                updates.insert(name(&zip, index)?, update);
                member.fate = if new.is_empty() { Fate::Removed } else { replaced(&zip, index, &new, rewriter)? };
            }
            members.push(member);
        }
        if updates.is_empty() {
            return Ok(None);
        }
        // The reader shows only one member of each name, and only the last of several zip files in a row.
        if zip.has_duplicate_names() || zip.offset() != 0 {
            bail!("the zip file has two members of one name, or other data in front: unpack it and pack it again");
        }
        for (index, member) in members.iter_mut().enumerate() {
            let name = name(&zip, index)?;
            if record::is_record(&name) {
                let record = source.clone().named_file(&name)?;
                let old = contents(record.clone(), &mut zip, index).map_err(|error| record.locate(error))?;
                let new = renew_record(old.bytes(), &zip, &updates);
                member.fate = replaced(&zip, index, &new.text.into(), rewriter)?;
                for path in new.unlisted {
                    rewriter.remark(&source, &format!("{name} has no row for {path}, so none was renewed"));
                }
            } else if is_signature(&name) {
                rewriter.remark(&source, &format!("the signature {name} no longer holds: sign it again"));
            }
        }
        let directory = Directory { members, start: zip.central_directory_start() as usize };
        let appended = directory.end(old)?.rest;
        let has_appended_data = skip_zeros(appended, 0).is_some();
        if directory.members.iter().all(|member| matches!(member.fate, Fate::Removed)) && !has_appended_data {
            return Ok(Some(Rope::new()));
        }
        if has_appended_data {
            let size = appended.len();
            let clause =
                format!("the {size} bytes after the zip file are kept: if they are a signature, sign it again");
            rewriter.remark(&source, &clause);
        }
        layout::assemble(old[..directory.first_member()].into(), old, &directory).map(Some)
    }
}

/// Where the offsets in a zip file count from, when other data comes before it.
#[derive(PartialEq, Eq)]
pub(super) enum Offsets {
    /// As after `cat program data.zip`.
    FromItsStart,
    /// As after `zip --adjust-sfx`.
    FromFileStart,
}

/// A zip file that is the end of a file in another format.
pub(super) struct AppendedZip {
    directory: Directory,
    pub(super) offsets: Offsets,
}

impl AppendedZip {
    /// `None` unless the bytes from `start` on are one whole zip file, and nothing else.
    pub(super) fn at(start: usize, file: &Source<'_>) -> Option<Self> {
        let mut zip = open(file).ok()?;
        let directory = read_directory(&mut zip, file.range.len()).ok()?;
        let end = directory.end(file.bytes()).ok()?;
        if directory.first_member() != start || !end.rest.is_empty() || zip.has_duplicate_names() {
            return None;
        }
        let offsets = match zip.offset() {
            0 => Offsets::FromFileStart,
            offset if offset == start as u64 => Offsets::FromItsStart,
            _ => return None,
        };
        Some(Self { directory, offsets })
    }

    /// Corrects the offsets in `new`, which ends with the same zip file as `old`.
    pub(super) fn relocate<'a>(&self, old: &'a [u8], new: Rope<'a>) -> Result<Rope<'a>> {
        let size = (old.len() - self.directory.first_member()) as u64;
        layout::assemble(new.slice(..new.len() - size), old, &self.directory)
    }
}

/// Refuses to overwrite plain data that is part of a zip file within `file`, whose checksum would no longer hold.
pub(super) fn expect_outside_members(changed: &[Range<usize>], file: &Source<'_>) -> Result<()> {
    if changed.is_empty() {
        return Ok(());
    }
    let Ok(directory) = open(file).and_then(|mut zip| read_directory(&mut zip, file.range.len())) else {
        return Ok(());
    };
    let members = directory.first_member()..directory.start;
    match changed.iter().find(|range| !directory.members.is_empty() && members.contains(&range.start)) {
        Some(range) => bail!(
            "the code at {:#x} lies in a zip file that starts at {:#x}, and an edit here would break its checksum: \
             edit the zip file by itself",
            range.start,
            members.start
        ),
        None => Ok(()),
    }
}

fn read_directory(zip: &mut Reader<'_>, file_size: usize) -> Result<Directory> {
    let members = (0..zip.len()).map(|index| locate(zip, index, file_size)).collect::<Result<_>>()?;
    Ok(Directory { members, start: zip.central_directory_start() as usize })
}

struct NewRecord<'a> {
    text: Vec<u8>,
    /// The changed members that have no row.
    unlisted: BTreeSet<&'a str>,
}

/// `updates` has the changed members by their names.
fn renew_record<'a>(old: &[u8], zip: &Reader<'_>, updates: &'a BTreeMap<String, Update>) -> NewRecord<'a> {
    let names: HashMap<String, &str> = updates.keys().map(|name| (record::normalise(name), name.as_str())).collect();
    let mut unlisted: BTreeSet<&str> = updates.keys().map(String::as_str).collect();
    let text = record::update(old, |path| {
        // `a\b` and `a/b` can be two members, each with its own row.
        let is_exact = updates.contains_key(path.written) || zip.index_for_name(path.written).is_some();
        let name = match names.get(path.normalised) {
            Some(name) if !is_exact => name,
            _ => path.written,
        };
        unlisted.remove(name);
        updates.get(name).copied().unwrap_or(Update::Unchanged)
    });
    NewRecord { text, unlisted }
}

fn open<'a>(source: &Source<'a>) -> Result<Reader<'a>> {
    let zip = ZipArchive::new(Cursor::new(source.clone())).map_err(damaged)?;
    // Members that do not overlap cannot take more bytes than the file has.
    let sizes = (0..zip.len()).flat_map(|index| zip.by_index_data(index)).map(|member| member.compressed_size());
    if sizes.fold(0, u64::saturating_add) > source.range.len() as u64 {
        bail!("the zip file's members overlap, or claim more bytes than it has");
    }
    Ok(zip)
}

/// Those of a wheel, and of a JAR file.
fn is_signature(name: &str) -> bool {
    [".dist-info/RECORD.jws", ".dist-info/RECORD.p7s"].iter().any(|end| name.ends_with(end))
        || (name.starts_with("META-INF/") && name.ends_with(".SF"))
}

fn locate(zip: &mut Reader<'_>, index: usize, file_size: usize) -> Result<Member> {
    let file = zip.by_index_raw(index).map_err(damaged)?;
    Ok(Member {
        local_header: span(file.header_start(), 0, file_size)?.start,
        central_header: span(file.central_header_start(), 0, file_size)?.start,
        data: span(file.data_start().unwrap_or(u64::MAX), file.compressed_size(), file_size)?,
        is_stored: file.compression() == CompressionMethod::Stored,
        summary: Summary { crc: file.crc32(), size: file.size(), stored_size: file.compressed_size() },
        fate: Fate::Kept,
    })
}

/// Stores new contents by the member's old method. Of those that we can read, all but one are deflate.
fn replaced(zip: &Reader<'_>, index: usize, contents: &Rope<'_>, rewriter: &Rewriter) -> Result<Fate> {
    let old = zip.by_index_data(index).map_err(damaged)?;
    let data = if old.compression() == CompressionMethod::Stored {
        contents.to_vec()
    } else {
        let data = deflate(contents, Effort::Usual)?;
        // Its maker may have compressed it harder than we do.
        let grows_needlessly = contents.len() < old.size() && data.len() as u64 > old.compressed_size();
        if grows_needlessly { deflate(contents, Effort::Most)? } else { data }
    };
    let mut crc = crc32fast::Hasher::new();
    contents.chunks().for_each(|chunk| crc.update(chunk));
    let summary = Summary { crc: crc.finalize(), size: contents.len(), stored_size: data.len() as u64 };
    Ok(Fate::Replaced(rewriter.set_aside(data.into()), summary))
}

fn deflate(contents: &Rope<'_>, effort: Effort) -> Result<Vec<u8>> {
    let mut encoder = DeflateEncoder::new(Vec::new(), effort.deflate_level());
    let deflated = contents.write_to(&mut encoder).and_then(|()| encoder.finish());
    deflated.map_err(|error| Error::new(format!("cannot deflate: {error}")))
}

//! Zip files, which Python wheels are.

mod layout;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::io::{Cursor, Read};
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use flate2::write::DeflateEncoder;
use hsaco_elf::Rope;
use zip::{CompressionMethod, ZipArchive};

use self::layout::{Directory, Fate, Member, Summary};
use crate::batch::MAX_COMPANION_SIZE;
use crate::codec::{DEFLATE_RATIO, Effort, make_room};
use crate::container::{Container, Items, MAGIC_SIZE, members};
use crate::error::{Error, Result, bail};
use crate::fields::{skip_zeros, span};
use crate::options::Options;
use crate::record::{self, Checksum, Update};
use crate::rewriter::Rewriter;
use crate::source::Source;

type Reader<'a> = ZipArchive<Cursor<Source<'a>>>;

pub(super) struct Zip;

impl Container for Zip {
    fn recognises(&self, bytes: &[u8], _: &Options) -> bool {
        bytes.starts_with(b"PK\x03\x04")
    }

    fn read<'a>(&self, source: Source<'a>) -> Result<Items<'a>> {
        let source = source.deeper()?;
        let mut zip = open(&source)?;
        Ok(members((0..zip.len()).filter_map(move |index| promising_member(&source, &mut zip, index).transpose())))
    }

    fn write<'a>(&self, old: &'a [u8], source: Source<'_>, rewriter: &mut Rewriter) -> Result<Option<Rope<'a>>> {
        let source = source.deeper()?;
        let mut zip = open(&source)?;
        let mut members = Vec::new();
        let mut updates = BTreeMap::new();
        for index in 0..zip.len() {
            let mut member = locate(&mut zip, index, old.len())?;
            // Only one member is inflated at a time, and a changed one is deflated before the next.
            if let Some(inner) = promising_member(&source, &mut zip, index)?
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
            if record::is_record(&name)
                && let Some(old) = member_if(&source, &mut zip, index, |_| true)?
            {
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

fn damaged(error: impl std::fmt::Display) -> Error {
    Error::new(format!("cannot read the zip file: {error}"))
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

fn name(zip: &Reader<'_>, index: usize) -> Result<String> {
    Ok(zip.by_index_data(index).map_err(damaged)?.name().map_err(damaged)?.into())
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

/// The contents of a member, unless its first bytes show that it holds no GPU code.
fn promising_member<'a>(source: &Source<'a>, zip: &mut Reader<'a>, index: usize) -> Result<Option<Source<'a>>> {
    let is_promising = |front: &[u8]| (source.is_promising)(front, &source.options);
    let Some(mut member) = member_if(source, zip, index, is_promising)? else { return Ok(None) };
    member.companion = companion(zip, index).map_err(|error| member.locate(error))?;
    Ok(Some(member))
}

/// The bytes of `NAME.json`, for the member `NAME.hsaco`.
fn companion(zip: &mut Reader<'_>, index: usize) -> Result<Option<Arc<[u8]>>> {
    let name = zip.by_index_data(index).map_err(damaged)?.name().map_err(damaged)?.into_owned();
    let Some(index) = name.strip_suffix(".hsaco").and_then(|stem| zip.index_for_name(&format!("{stem}.json"))) else {
        return Ok(None);
    };
    let mut bytes = Vec::new();
    zip.by_index(index).map_err(damaged)?.take(MAX_COMPANION_SIZE + 1).read_to_end(&mut bytes).map_err(damaged)?;
    Ok((bytes.len() as u64 <= MAX_COMPANION_SIZE).then(|| bytes.into()))
}

/// The contents of a member, if they are wanted by their first bytes.
fn member_if<'a>(
    source: &Source<'a>,
    zip: &mut Reader<'a>,
    index: usize,
    is_wanted: impl Fn(&[u8]) -> bool,
) -> Result<Option<Source<'a>>> {
    let mut named = source.clone().named(&zip.by_index_data(index).map_err(damaged)?.name().map_err(damaged)?)?;
    (named.zip_member, named.among_other_data) = (named.member.clone(), false);
    contents(named.clone(), zip, index, is_wanted).map_err(|error| named.locate(error))
}

fn contents<'a>(
    source: Source<'a>,
    zip: &mut Reader<'a>,
    index: usize,
    is_wanted: impl Fn(&[u8]) -> bool,
) -> Result<Option<Source<'a>>> {
    let mut file = zip.by_index(index).map_err(damaged)?;
    let (size, compressed_size) = (file.size(), file.compressed_size());
    let mut front = Vec::new();
    file.by_ref().take(MAGIC_SIZE).read_to_end(&mut front).map_err(damaged)?;
    let is_wanted = is_wanted(&front);
    if source.inflated().is_some() {
        source.budget.spend_on_nested(if is_wanted { size } else { 0 })?;
    }
    if !is_wanted {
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

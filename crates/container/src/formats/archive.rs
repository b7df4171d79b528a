//! Static archives (`ar`), ocloc's included.

use std::collections::HashMap;
use std::ops::Range;

use hsaco_elf::Rope;
use object::read::archive::{ArchiveFile, ArchiveKind};

use crate::container::{self, Container, Items};
use crate::error::{Error, Result, bail};
use crate::fields::{disjoint, span};
use crate::holding::{Holding, Unsearched};
use crate::options::Options;
use crate::rewriter::Rewriter;
use crate::source::{Source, check_path};

pub(super) const MAGIC: &[u8] = b"!<arch>\n";
const THIN_MAGIC: &[u8] = b"!<thin>\n";

const HEADER_SIZE: usize = 60;
const NAME_FIELD: Range<usize> = 0..16;
const SIZE_FIELD: Range<usize> = 48..58;
/// ocloc starts each binary at a multiple of this, by putting a member `pad_N` in front.
const OCLOC_ALIGN: u64 = 8;

pub(super) struct Archive;

impl Container for Archive {
    fn recognises(&self, bytes: &[u8], _: &Options) -> bool {
        bytes.starts_with(MAGIC) || bytes.starts_with(THIN_MAGIC)
    }

    fn read<'a>(&self, source: Source<'a>) -> Result<Items<'a>> {
        if source.bytes().starts_with(THIN_MAGIC) {
            return Ok(container::one(source.passed(Holding::NotSearched(Unsearched::Thin))));
        }
        let (_, members) = open(source.bytes())?;
        let owned = |member: Member<'_>| (String::from_utf8_lossy(member.name).into_owned(), member.data);
        let members: Vec<_> = members.into_iter().map(|member| member.map(owned)).collect();
        let mut source = source.deeper()?;
        source.among_other_data = true;
        let member = move |member: Result<(String, _)>| member.and_then(|(name, data)| source.slice(data).named(&name));
        Ok(container::members(members.into_iter().map(member)))
    }

    fn write<'a>(&self, old: &'a [u8], source: Source<'_>, rewriter: &mut Rewriter) -> Result<Option<Rope<'a>>> {
        let (archive, members) = open(old)?;
        let mut source = source.deeper()?;
        source.among_other_data = true;
        let (mut new, mut is_changed) = (Vec::new(), false);
        for member in members {
            let member = member?;
            let (bytes, name) = (&old[member.data.clone()], String::from_utf8_lossy(member.name));
            let contents = rewriter.member(bytes, source.slice(member.data.clone()).named(&name)?)?;
            is_changed |= contents.is_some();
            new.push((contents.unwrap_or_else(|| bytes.into()), member));
        }
        new.sort_by_key(|(_, member)| member.data.start);
        is_changed.then(|| assemble(old, &archive, new)).transpose()
    }
}

struct Member<'a> {
    name: &'a [u8],
    data: Range<usize>,
}

impl Member<'_> {
    /// Not so in a BSD archive, where the name may lie between header and data.
    fn header(&self) -> Range<usize> {
        self.data.start - HEADER_SIZE..self.data.start
    }

    fn is_pad(&self) -> bool {
        let is_number = |text: &[u8]| !text.is_empty() && text.iter().all(u8::is_ascii_digit);
        self.name.strip_prefix(b"pad_").is_some_and(is_number) && self.data.len() as u64 <= OCLOC_ALIGN
    }
}

fn damaged(error: object::Error) -> Error {
    Error::new(format!("the archive is damaged: {error}"))
}

/// The members, up to and including the first that is damaged.
fn members<'a>(archive: &ArchiveFile<'a>, length: usize) -> impl Iterator<Item = Result<Member<'a>>> + use<'a> {
    let mut members = archive.members();
    let mut end = Some(0);
    std::iter::from_fn(move || {
        let previous_end = end.take()?;
        let member = members.next()?.map_err(damaged).and_then(|member| {
            check_path(member.name())?;
            let (offset, size) = member.file_range();
            Ok(Member { name: member.name(), data: span(offset, size, length)? })
        });
        end = member.as_ref().ok().map(|member| member.data.end);
        Some(member.map_err(|error| error.at(format_args!("the member after offset {previous_end:#x}"))))
    })
}

/// The length of the archive that the bytes start with: up to where no member follows.
pub(super) fn extent(bytes: &[u8]) -> usize {
    let member_end = |start: usize| {
        let header = bytes.get(start..start + HEADER_SIZE).filter(|header| header.ends_with(b"`\n"))?;
        let size: usize = str::from_utf8(&header[SIZE_FIELD]).ok()?.trim_end().parse().ok()?;
        let end = (start + HEADER_SIZE).checked_add(size).filter(|&end| end <= bytes.len())?;
        Some(end.next_multiple_of(2).min(bytes.len()))
    };
    std::iter::successors(Some(MAGIC.len()), |&start| member_end(start)).last().unwrap_or(MAGIC.len())
}

fn open(bytes: &[u8]) -> Result<(ArchiveFile<'_>, Vec<Result<Member<'_>>>)> {
    if bytes.starts_with(THIN_MAGIC) {
        return Err(Error::no_gpu_code("a thin archive only names its members: open those"));
    }
    let archive = ArchiveFile::parse(bytes).map_err(damaged)?;
    let members: Vec<_> = members(&archive, bytes.len()).collect();
    disjoint(members.iter().flatten().map(|member| member.data.clone()), "members")?;
    Ok((archive, members))
}

/// The archive with these contents of its members. One that has become empty is removed.
fn assemble<'a>(old: &'a [u8], archive: &ArchiveFile<'_>, new: Vec<(Rope<'a>, Member<'_>)>) -> Result<Rope<'a>> {
    if new.iter().all(|(contents, member)| contents.len() == member.data.len() as u64) {
        let mut file = Rope::from(old);
        new.into_iter().for_each(|(contents, member)| file.overwrite(member.data.start as u64, contents));
        return Ok(file);
    }
    let has_inline_name = |member: &Member<'_>| !old[member.header()].ends_with(b"`\n");
    if !matches!(archive.kind(), ArchiveKind::Unknown | ArchiveKind::Gnu | ArchiveKind::Gnu64)
        || new.iter().any(|(_, member)| has_inline_name(member))
    {
        bail!("members can change size only in a GNU archive: convert it with `llvm-ar --format=gnu qL NEW OLD`");
    }
    let (mut file, offsets) = lay_out(old, new)?;
    if let Some(index) = symbol_index(old, archive, &offsets)? {
        file.overwrite((MAGIC.len() + HEADER_SIZE) as u64, index.into());
    }
    Ok(file)
}

/// The members one after another, and the new offset of each one's header by the old.
fn lay_out<'a>(old: &'a [u8], members: Vec<(Rope<'a>, Member<'_>)>) -> Result<(Rope<'a>, HashMap<u64, u64>)> {
    let pad_header = members.iter().find(|(_, member)| member.is_pad()).map(|(_, pad)| &old[pad.header()]);
    // The symbol index and the table of long names come before the first member.
    let mut file = Rope::from(&old[..members.first().map_or(old.len(), |(_, first)| first.header().start)]);
    let (mut offsets, mut pads) = (HashMap::new(), 0);
    for (contents, member) in members {
        if member.is_pad() || (contents.is_empty() && !member.data.is_empty()) {
            continue;
        }
        let data_start = file.len() + HEADER_SIZE as u64;
        if let Some(header) = pad_header.filter(|_| !data_start.is_multiple_of(OCLOC_ALIGN)) {
            let mut header = header.to_vec();
            set_field(&mut header[NAME_FIELD], &format!("pad_{pads}/"))?;
            let size = OCLOC_ALIGN - (data_start + HEADER_SIZE as u64) % OCLOC_ALIGN;
            append(&mut file, header, vec![b' '; size as usize].into())?;
            pads += 1;
        }
        offsets.insert(member.header().start as u64, file.len());
        append(&mut file, old[member.header()].to_vec(), contents)?;
    }
    Ok((file, offsets))
}

fn append<'a>(file: &mut Rope<'a>, mut header: Vec<u8>, contents: Rope<'a>) -> Result<()> {
    set_field(&mut header[SIZE_FIELD], &contents.len().to_string())?;
    let padding = &b"\n"[..(contents.len() % 2) as usize];
    [header.into(), contents, padding.into()].into_iter().for_each(|piece| file.append(piece));
    Ok(())
}

fn set_field(field: &mut [u8], text: &str) -> Result<()> {
    if text.len() > field.len() {
        bail!("{text} does not fit the {} characters that an archive header has for it", field.len());
    }
    field.fill(b' ');
    field[..text.len()].copy_from_slice(text.as_bytes());
    Ok(())
}

/// The contents of the symbol index for the new offsets, without removed members and as long as before.
fn symbol_index(old: &[u8], archive: &ArchiveFile<'_>, offsets: &HashMap<u64, u64>) -> Result<Option<Vec<u8>>> {
    let Some(symbols) = archive.symbols().map_err(damaged)? else { return Ok(None) };
    let width = match &old[MAGIC.len()..] {
        first if first.starts_with(b"/SYM64/") => 8,
        first if first.starts_with(b"/ ") => 4,
        _ => return Ok(None),
    };
    let (mut numbers, mut names, mut old_size) = (vec![0], Vec::new(), width);
    for symbol in symbols {
        let symbol = symbol.map_err(damaged)?;
        old_size += width + symbol.name().len() + 1;
        if let Some(&offset) = offsets.get(&symbol.offset().0) {
            numbers[0] += 1;
            numbers.push(offset);
            names.extend(symbol.name().iter().chain(&[0]));
        }
    }
    if width == 4 && numbers.iter().any(|&number| number > u32::MAX.into()) {
        bail!("the archive would outgrow the 4 GiB that its symbol index can address");
    }
    let mut index: Vec<u8> =
        numbers.iter().flat_map(|number| number.to_be_bytes().into_iter().skip(8 - width)).collect();
    index.append(&mut names);
    index.resize(old_size, 0);
    Ok(Some(index))
}

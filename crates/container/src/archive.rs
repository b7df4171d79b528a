//! Static archives (`ar`), ocloc's included.

use std::ops::Range;

use object::read::archive::ArchiveFile;

use crate::error::{Error, Result};
use crate::fields::{disjoint, span};
use crate::scan::{self, Batches, boxed};
use crate::source::{Source, check_path};

pub(crate) const MAGIC: &[u8] = b"!<arch>\n";
pub(crate) const THIN_MAGIC: &[u8] = b"!<thin>\n";

struct Member<'a> {
    name: &'a [u8],
    data: Range<usize>,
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

pub(crate) fn batches<'a>(source: Source<'a>) -> Result<Batches<'a>> {
    let source = source.deeper()?;
    let archive = ArchiveFile::parse(source.bytes()).map_err(damaged)?;
    let members: Vec<_> = members(&archive, source.range.len()).collect();
    disjoint(members.iter().flatten().map(|member| member.data.clone()), "members")?;
    let owned = |member: Member<'_>| (String::from_utf8_lossy(member.name).into_owned(), member.data);
    let members: Vec<_> = members.into_iter().map(|member| member.map(owned)).collect();
    let member = move |member: Result<(String, _)>| member.and_then(|(name, data)| source.slice(data).named(&name));
    Ok(boxed(members.into_iter().map(member).flat_map(scan::member)))
}

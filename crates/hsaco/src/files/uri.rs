//! `file:///lib.so#offset=N&size=M`, which is how ROCm's debugger and profiler name a code object.

use std::path::{Path, PathBuf};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode, percent_encode};

use crate::support::error::{Result, bail};
use crate::support::message::parse_number;

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'_').remove(b'.').remove(b'~').remove(b'-');

/// The part of a file that a URI points to.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Span {
    pub(crate) offset: u64,
    /// `None` is whatever starts at the offset.
    pub(crate) size: Option<u64>,
}

/// The file that a name leads to, which is the name itself unless it is a URI. `?` may stand for `#`.
pub(super) fn parse(name: &Path) -> Result<(PathBuf, Option<Span>)> {
    let bytes = name.as_os_str().as_encoded_bytes();
    if bytes.starts_with(b"memory://") {
        bail!(
            Unsupported,
            "the URI points into the memory of a process: name the library that the object came from, or save the object to a file first"
        );
    }
    let Some(uri) = bytes.strip_prefix(b"file://") else { return Ok((name.into(), None)) };
    let mut halves = uri.splitn(2, |byte| b"#?".contains(byte));
    let (path, query) = (halves.next().unwrap_or_default(), halves.next().unwrap_or_default());
    let (mut offset, mut size) = (None, None);
    for pair in String::from_utf8_lossy(query).split('&').filter(|pair| !pair.is_empty()) {
        match pair.split_once('=') {
            Some(("offset", number)) => offset = Some(parse_number(number)?),
            Some(("size", number)) => size = Some(parse_number(number)?),
            _ => bail!(Invalid, "a URI takes offset=N and size=M, not {pair:?}"),
        }
    }
    let span = offset.or(size).map(|_| Span { offset: offset.unwrap_or(0), size });
    #[cfg(unix)]
    let path = <std::ffi::OsString as std::os::unix::ffi::OsStringExt>::from_vec(percent_decode(path).collect());
    #[cfg(not(unix))]
    let path = percent_decode(path).decode_utf8_lossy().into_owned();
    Ok((path.into(), span))
}

pub(super) fn spell(path: &Path, offset: u64, size: u64) -> Option<String> {
    let path = std::path::absolute(path).ok()?;
    Some(format!("file://{}#offset={offset}&size={size}", percent_encode(path.as_os_str().as_encoded_bytes(), ESCAPED)))
}

//! What a file turns out to hold, so that none is passed over without a word.

use std::fmt;

use memchr::memmem;

/// The largest file that is searched for plain data unasked. A host binary is searched whatever its size.
pub const MAX_SEARCHED_SIZE: u64 = 64 << 20;

/// What a file holds. Where its parts differ, the greatest answer stands for the whole.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Holding {
    /// All its bytes were unpacked and searched, and none is GPU code.
    Nothing,
    /// It has no contents to speak of.
    Blank(Blank),
    /// Some of its bytes may be GPU code.
    NotSearched(Unsearched),
    /// GPU code in a form that is not read, such as `a kernel database of MIOpen`.
    Unread(&'static str),
    /// GPU code, sound or damaged, or a reference to the kpack archives that have it.
    Code,
}

/// What a failed build or download leaves in the place of a file.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Blank {
    /// No bytes.
    Empty,
    /// Only zeros.
    Zeros,
    /// The text by which Git LFS names the real file.
    LfsPointer,
}

/// Why bytes were not searched.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Unsearched {
    /// They are packed in this form, which is not unpacked.
    Packed(&'static str),
    /// Unpacking them fails, for this reason.
    Damaged(String),
    /// They are too many to search unasked.
    TooLarge,
    /// They lie in other files, which a thin archive only names.
    Thin,
}

/// How the packed forms start that no format reads.
const PACKED: &[(&[u8], &str)] = &[
    (b"BZh", "bzip2"),
    (b"7z\xbc\xaf\x27\x1c", "7z"),
    (b"\x04\x22\x4d\x18", "LZ4"),
    (b"\x02\x21\x4c\x18", "LZ4"),
    (b"LZIP\x01", "lzip"),
    (b"\x5d\x00\x00", "LZMA"),
    (b"\x89LZO\x00", "lzop"),
    (b"\x1f\x9d", "compress"),
    (b"\xff\x06\x00\x00sNaPpY", "Snappy"),
    (b"Rar!\x1a\x07", "RAR"),
    (b"MSCF\x00\x00\x00\x00", "a Windows cabinet"),
    (b"\xed\xab\xee\xdb", "RPM"),
    (b"hsqs", "SquashFS"),
    (b"\x78\x01", "zlib"),
    (b"\x78\x9c", "zlib"),
    (b"\x78\xda", "zlib"),
];

impl Holding {
    /// What the first bytes of a file say, if they are those of a form that is known and not read.
    pub(crate) fn by_front(bytes: &[u8]) -> Option<Self> {
        /// The largest first page of a database, where the schema lies.
        const SQLITE_PAGE: usize = 64 << 10;
        let has_table = |name| memmem::find(&bytes[..bytes.len().min(SQLITE_PAGE)], name).is_some();
        if bytes.starts_with(b"SQLite format 3\0") && has_table(b"kern_db") {
            return Some(Self::Unread("a kernel database of MIOpen"));
        }
        let (_, form) = PACKED.iter().find(|(magic, _)| bytes.starts_with(magic))?;
        Some(Self::NotSearched(Unsearched::Packed(form)))
    }

    /// Whether the file may have GPU code of which no object is listed.
    pub fn may_hide_code(&self) -> bool {
        match self {
            Self::NotSearched(_) | Self::Unread(_) => true,
            Self::Nothing | Self::Blank(_) | Self::Code => false,
        }
    }

    /// Why a file gives no objects, as a clause. `None` if it does, or if there is no more to say than that.
    pub fn reason(&self) -> Option<String> {
        match self {
            Self::Nothing | Self::Code => None,
            Self::Blank(blank) => Some(blank.to_string()),
            Self::NotSearched(reason) => Some(reason.to_string()),
            Self::Unread(form) => Some(format!("it is {form}, whose GPU code hsaco does not read")),
        }
    }
}

impl Blank {
    /// Why these bytes are no contents, if they are none.
    pub fn of(bytes: &[u8]) -> Option<Self> {
        /// The specification keeps a pointer below this size.
        const LFS_POINTER_SIZE: usize = 1024;
        if bytes.is_empty() {
            Some(Self::Empty)
        } else if bytes.len() < LFS_POINTER_SIZE && bytes.starts_with(b"version https://git-lfs.github.com/spec/") {
            Some(Self::LfsPointer)
        } else {
            bytes.iter().all(|&byte| byte == 0).then_some(Self::Zeros)
        }
    }
}

impl fmt::Display for Blank {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Empty => "the file is empty",
            Self::Zeros => "the file has only zeros",
            Self::LfsPointer => "the file is a Git LFS pointer",
        })
    }
}

impl fmt::Display for Unsearched {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Packed(form) => write!(f, "it has data packed as {form}, which was not unpacked"),
            Self::Damaged(cause) => write!(f, "it cannot be unpacked: {cause}"),
            Self::Thin => f.write_str("it is a thin archive, which only names its members"),
            Self::TooLarge => write!(f, "it is too large to search unasked (above {} MiB)", MAX_SEARCHED_SIZE >> 20),
        }
    }
}

//! The numbers of a file's entries and bundles, which are the same for reading and for writing.

/// How an entry was found. A file's entries are numbered rank by rank, and in file order within a rank.
///
/// Scripts name objects by their numbers. So a new way to find code gets a new rank, and renumbers nothing.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Rank {
    /// The file is the object, or a bundle, a section, a static archive, a zip file or a kpack archive lists it.
    Listed,
    /// An ELF object or a bundle that lies in the bytes as it is: in an array, or in a tar file.
    Searched,
    /// Whatever else takes unpacking or decoding to be found.
    Unpacked,
    /// It is found only by [`Search::Always`](crate::Search).
    Asked,
}

impl Rank {
    pub(crate) const COUNT: usize = Self::Asked as usize + 1;

    pub(crate) fn next(self) -> Option<Self> {
        match self {
            Self::Listed => Some(Self::Searched),
            Self::Searched => Some(Self::Unpacked),
            Self::Unpacked => Some(Self::Asked),
            Self::Asked => None,
        }
    }
}

/// How many entries and bundles come before the next one.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Count {
    pub(crate) entries: usize,
    pub(crate) bundles: usize,
}

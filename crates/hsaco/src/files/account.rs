//! What each file has turned out to hold.

use hsaco_container::Holding;

use super::Source;
use super::per_gpu::Place;

/// One file of the input. A zip file or a tar file has none of its own: each of its members has one.
#[derive(Clone, Debug)]
pub(crate) struct Account {
    /// The file on disk, as it was named.
    pub(crate) file: String,
    /// The path in that file, if it is a zip file or a tar file.
    pub(crate) member: Option<String>,
    pub(crate) place: Place,
    pub(crate) holding: Holding,
}

impl Account {
    pub(super) fn new(source: &Source, member: Option<&str>, holding: Holding) -> Self {
        Self { file: source.name.clone(), member: member.map(String::from), place: Place::of(source, member), holding }
    }
}

//! What each file has turned out to hold.

use hsaco_container::{Holding, Scan, printable};
use hsaco_target::TargetId;

use super::per_gpu::{self, Place};
use super::{Files, Source};
use crate::support::error::{Result, error};
use crate::support::message::counted;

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
    /// The accounts of a file whose scan has ended.
    pub(super) fn of_scan(source: &Source, scan: &Scan) -> Vec<Self> {
        scan.holdings().map(|(member, holding)| Self::new(source, member, holding.clone())).collect()
    }

    /// A sentence about the files that may hide code, for when none was found.
    pub(super) fn doubt(accounts: &[Self]) -> Option<String> {
        let mut doubtful = accounts.iter().filter(|account| account.holding.may_hide_code());
        let first = doubtful.next()?;
        let more = match doubtful.count() {
            0 => String::new(),
            count => format!(" The same goes for {}.", counted(count, "other file")),
        };
        Some(format!("{} may have GPU code: {}.{more}", printable(&first.place.name()), first.holding.reason()?))
    }

    pub(super) fn new(source: &Source, member: Option<&str>, holding: Holding) -> Self {
        Self { file: source.name.clone(), member: member.map(String::from), place: Place::of(source, member), holding }
    }
}

impl Files {
    /// Fails for a skipped file with code that is not read, unless such a file is named after the GPU already.
    pub(crate) fn expect_within_reach(&self, source: &Source, gpu: &TargetId) -> Result<()> {
        let Some(unread @ Holding::Unread(form)) = source.skipped_as() else { return Ok(()) };
        let is_for_gpu = |other: &Source| other.skipped_as() == Some(unread) && per_gpu::names(&other.name, gpu.name());
        if self.sources().iter().any(|other| is_for_gpu(other)) {
            return Ok(());
        }
        let refusal = error!(Unsupported, "it is {form}, whose code cannot be given to {gpu}: name the other files");
        Err(refusal.in_file(&source.name))
    }
}

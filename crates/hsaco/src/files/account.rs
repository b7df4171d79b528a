//! What each file has turned out to hold.

use hsaco_container::{Holding, Scan, printable};
use hsaco_target::TargetId;

use super::per_gpu::{self, Place};
use super::{Files, Source};
use crate::support::error::{Result, error};
use crate::support::message::counted;

/// How the names of code objects and bundles end, before any suffix of compression.
pub(crate) const CODE_SUFFIXES: [&str; 6] = [".hsaco", ".co", ".hipfb", ".fatbin", ".kpack", ".aks2"];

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

    /// Whether it is named like GPU code, also with one more suffix, which may be that of any compression.
    fn is_named_as_code(&self) -> bool {
        let name = self.place.name();
        let stem = name.rsplit_once('.').map_or("", |(stem, _)| stem);
        CODE_SUFFIXES.iter().chain(&[".kdb"]).any(|suffix| name.ends_with(suffix) || stem.ends_with(suffix))
    }

    /// Whether its contents or its name show that it has GPU code which is not read.
    pub(crate) fn has_unread_code(&self) -> bool {
        match self.holding {
            Holding::Unread(_) => true,
            Holding::NotSearched(_) => self.is_named_as_code(),
            Holding::Nothing | Holding::Blank(_) | Holding::Code => false,
        }
    }

    pub(super) fn new(source: &Source, member: Option<&str>, holding: Holding) -> Self {
        Self { file: source.name.clone(), member: member.map(String::from), place: Place::of(source, member), holding }
    }
}

/// Fails for a file or a member with code that is not read, unless such a one is named after the GPU already.
pub(crate) fn expect_within_reach(files: &Files, source: &Source, gpu: &TargetId) -> Result<()> {
    let mut unread = unread_in(files, source)?;
    let Some(first) = unread.first().cloned() else { return Ok(()) };
    for other in files.sources() {
        unread.extend(unread_in(files, other).unwrap_or_default());
    }
    if unread.iter().any(|account| per_gpu::names(&account.place.path, gpu.name())) {
        return Ok(());
    }
    let reason = first.holding.reason().unwrap_or_default();
    let member = first.member.map_or(String::new(), |member| format!("member {}: ", printable(&member)));
    Err(error!(Unsupported, "{member}{reason}, so it cannot be given to {gpu}").in_file(&source.name))
}

fn unread_in(files: &Files, source: &Source) -> Result<Vec<Account>> {
    let mut accounts = match source.skipped_as() {
        Some(holding) => vec![Account::new(source, None, holding.clone())],
        // An ELF file has no other files in it.
        None => source.with_part(|bytes| match bytes.starts_with(hsaco_elf::abi::MAGIC) {
            true => Vec::new(),
            false => {
                let mut scan = hsaco_container::scan(bytes, files.options.container());
                scan.by_ref().for_each(drop);
                Account::of_scan(source, &scan)
            }
        })?,
    };
    accounts.retain(Account::has_unread_code);
    Ok(accounts)
}

//! The files that have given no objects: how many they are, and which of them should have.

use std::collections::HashSet;

use hsaco_container::{Holding, Unsearched};
use hsaco_target::{Processor, TargetId};

use super::coverage::FileCounts;
use super::{Finding, Found};
use crate::files::{Account, CODE_SUFFIXES, Work, per_gpu};
use crate::object::rules;
use crate::{Files, Result};

const COMPRESSION_SUFFIXES: [&str; 3] = [".zst", ".gz", ".xz"];

pub(crate) fn file_counts(files: &Files) -> Result<FileCounts> {
    let (_, accounts) = files.walk_accounted(&Work::on_objects(&|_, _| Ok(())), &mut Ok)?;
    Ok(FileCounts::of(&without_deleted(files, accounts)))
}

/// A file that an edit has deleted is still walked, as an empty one.
pub(super) fn without_deleted(files: &Files, mut accounts: Vec<Account>) -> Vec<Account> {
    let deleted: HashSet<_> = files.sources().iter().filter(|it| it.is_deleted()).map(|it| &it.name).collect();
    accounts.retain(|account| !deleted.contains(&account.file));
    accounts
}

impl FileCounts {
    pub(super) fn of(accounts: &[Account]) -> Self {
        let mut counts = Self::default();
        for account in accounts {
            *match account.holding {
                Holding::Code | Holding::Unread(_) => &mut counts.with_code,
                Holding::Nothing | Holding::Blank(_) => &mut counts.without_code,
                Holding::NotSearched(_) => &mut counts.not_searched,
            } += 1;
        }
        counts
    }
}

pub(super) fn finding(account: &Account) -> Option<Found> {
    let rule = match &account.holding {
        Holding::Code | Holding::Nothing => return None,
        Holding::Blank(_) | Holding::NotSearched(Unsearched::Damaged(_)) if is_loaded_by_name(&account.place.path) => {
            &rules::BLANK_FILE
        }
        Holding::Blank(_) => return None,
        Holding::NotSearched(_) if !account.has_unread_code() => &rules::NOT_SEARCHED,
        Holding::NotSearched(_) | Holding::Unread(_) => &rules::UNREAD_CODE,
    };
    let finding = Finding::new(rule, None, account.holding.reason()?);
    Some(Found { title: account.place.name(), ..Found::about_file(&account.file, account.member.clone(), finding) })
}

/// Whether a program would load the file by its GPU's name.
fn is_loaded_by_name(path: &str) -> bool {
    let plain = COMPRESSION_SUFFIXES.iter().find_map(|suffix| path.strip_suffix(suffix)).unwrap_or(path);
    CODE_SUFFIXES.iter().any(|suffix| plain.ends_with(suffix))
        && Processor::all().iter().any(|processor| per_gpu::names(path, processor.name()))
}

/// Whether unread code in a file of this name may be for one of the GPUs. MIOpen appends a number, as in `gfx90a68.kdb`.
pub(super) fn may_concern(path: &str, gpus: &[TargetId]) -> bool {
    let name = path.rsplit(['/', '\\']).next().unwrap_or(path);
    let is_named = |processor: &str| name.starts_with(processor) || per_gpu::names(name, processor);
    // A generic target may be for any of them.
    let is_for_another = Processor::all().iter().any(|it| !it.is_generic() && is_named(it.name()));
    gpus.iter().any(|gpu| !is_for_another || is_named(gpu.name()))
}

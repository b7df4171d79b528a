//! The parts of checking a file, which the command runs in parallel.

use hsaco_container::{Batch, Entry, Loaded, Scan};

use super::release::Loading;
use super::{Finding, Platform, bundle, host, object, ocloc};
use crate::object::findings::{Findings, report, under};
use crate::object::repair::BeyondRepair;
use crate::object::rules;
use crate::{CodeObject, Format};

/// The findings about a bundle as a whole.
pub(super) fn check_batch(loaded: &Loaded<'_>, platform: &Platform) -> Vec<Finding> {
    let batch = loaded.batch();
    let mut findings = Findings::default();
    bundle::check(loaded, &mut findings);
    platform.check_batch(batch, &mut findings);
    let mut findings = under(platform.rocm, findings.into_vec());
    withdraw_unwritable(batch, &mut findings);
    findings
}

/// The findings about the host binary around the bundles.
pub(super) fn check_host(file: &[u8], batches: Scan<'_>, platform: &Platform) -> Vec<Finding> {
    let mut findings = Findings::default();
    host::check(file, batches, platform, &mut findings);
    findings.into_vec()
}

/// The findings about the archives of `ocloc` among a file's batches, which are read only for an Intel GPU.
pub(super) fn check_archives(batches: Scan<'_>, platform: &Platform) -> Vec<Finding> {
    let mut findings = Findings::default();
    ocloc::check(batches, &platform.gpus, &mut findings);
    findings.into_vec()
}

/// The findings about one entry.
pub(super) fn check_entry(batch: &Batch<'_>, entry: &Entry, bytes: &[u8], platform: &Platform) -> Vec<Finding> {
    let mut findings = Findings::default();
    let code = match CodeObject::parse(bytes) {
        Ok(code) => code,
        // A bundle may also hold code for other makers' devices.
        Err(_) if entry.target.is_none() && Format::of(bytes).is_none() => return Vec::new(),
        Err(fault) => {
            report!(findings, UNREADABLE, "{fault}");
            return findings.into_vec();
        }
    };
    bundle::entry(batch, entry, &code, &mut findings);
    platform.check_entry(batch, entry, &code, &mut findings);
    let mut findings = findings.into_vec();
    let of_object = object(&code);
    let beyond_repair = BeyondRepair::of(&of_object);
    findings.extend(of_object);
    beyond_repair.withdraw(&mut findings);
    withdraw_unwritable(batch, &mut findings);
    if Loading::of(batch, entry) == Loading::AsModule {
        return under(platform.rocm, findings);
    }
    // A host registers its names itself, so HIP never reads `.dynsym`.
    let (of_modules, rest) = findings.into_iter().partition(|it| it.rule == rules::UNEXPORTED_SYMBOL.name());
    [under(platform.rocm, rest), of_modules].concat()
}

/// For findings to which the instructions have added repairs.
pub(super) fn withdraw_repairs(code: &CodeObject, batch: &Batch<'_>, findings: &mut [Finding]) {
    if findings.iter().any(Finding::is_fixable) {
        BeyondRepair::of(&object(code)).withdraw(findings);
        withdraw_unwritable(batch, findings);
    }
}

/// A tar file is only read, an edit reaches a bundle through its entries, and an array has no room for more.
fn withdraw_unwritable(batch: &Batch<'_>, findings: &mut [Finding]) {
    let is_out_of_reach = batch.is_in_tar() || batch.entries().is_empty();
    for finding in findings {
        finding.repair.take_if(|repair| is_out_of_reach || batch.is_plain_data() && !repair.keeps_size());
    }
}

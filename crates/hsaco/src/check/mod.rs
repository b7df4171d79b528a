//! Whether GPU code is sound, and whether it loads on a given GPU.
//!
//! ```
//! use hsaco::check::{self, Platform};
//!
//! # let bytes = hsaco_test_support::read(hsaco_test_support::testdata("v5-gfx1030.hsaco"));
//! assert_eq!(check::object(&hsaco::CodeObject::parse(&bytes)?), []);
//!
//! let mut platform = Platform::default();
//! platform.gpus.push("gfx1100".parse()?);
//! let (_object, finding) = &check::file(&hsaco::File::new(&bytes), &platform)?[0];
//! assert_eq!(finding.rule, "gpu-no-code");
//! # Ok::<(), hsaco::Error>(())
//! ```

mod bundle;
mod host;
mod id;
pub(crate) mod kernels;
mod ocloc;
pub(crate) mod parts;
mod platform;

use hsaco_container::Batch;
pub use platform::Platform;

pub use crate::findings::Finding;
use crate::findings::{Findings, report};
pub use crate::release::Release;
pub use crate::rules::{Rule, Severity};
use crate::{CodeObject, Error, File};

/// Runs every rule that needs only the object.
pub fn object(object: &CodeObject<'_>) -> Vec<Finding> {
    let backend = &*object.backend;
    let mut findings = Findings::without(backend.exempt_rules());
    object.faults().iter().for_each(|fault| report!(findings, UNREADABLE, "{fault}"));
    let readable = |kernel: Result<_, Error>| kernel.map_err(|fault| report!(findings, UNREADABLE, "{fault}")).ok();
    let kernels: Vec<_> = backend.kernels().into_iter().filter_map(readable).collect();
    backend.check(&kernels, &mut findings);
    kernels::check(backend, &kernels, &mut findings);
    findings.into_vec()
}

/// Runs every rule on a file's bundles and objects. It fails if a container is too damaged to give up its objects.
///
/// A finding comes with the number of its object. One about a whole bundle has that of the bundle's first, if any.
pub fn file(file: &File<'_>, platform: &Platform) -> Result<Vec<(Option<usize>, Finding)>, Error> {
    let of_file =
        [parts::check_host(file.bytes, file.batches(), platform), parts::check_archives(file.batches(), platform)];
    let mut findings: Vec<_> = of_file.into_iter().flatten().map(|finding| (None, finding)).collect();
    for found in file.batches() {
        let found = found?;
        let first = found.entries().first().map(|entry| entry.index);
        findings.extend(parts::check_batch(&found, platform).into_iter().map(|finding| (first, finding)));
        let loaded = found.load(|_| true)?;
        for each in found.entries() {
            let of_entry = parts::check_entry(&found, each, loaded.bytes(each).unwrap_or_default(), platform);
            findings.extend(of_entry.into_iter().map(|finding| (Some(each.index), finding)));
        }
    }
    Ok(findings)
}

/// A batch, as the subject of a message.
fn place(batch: &Batch) -> String {
    let member = batch.member().map_or(String::new(), |member| format!(" of {member}"));
    match batch.bundle() {
        Some(bundle) => format!("bundle {} at {:#x}{member}", bundle.ordinal, bundle.offset),
        None => format!("the device code{member}"),
    }
}

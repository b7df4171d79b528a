//! Whether GPU code is sound, and whether it loads on a given GPU.
//!
//! ```
//! use hsaco::check::{self, Checks};
//!
//! # let path = hsaco_test_support::testdata("v5-gfx1030.hsaco");
//! let file = hsaco::open(path)?;
//! assert_eq!(file.check(&Checks::new())?, []);
//!
//! let found = file.check(&Checks::new().gpus([check::gpu("gfx1100")?]))?;
//! assert_eq!(found[0].finding.rule, "gpu-no-code");
//! # Ok::<(), hsaco::Error>(())
//! ```

mod bundle;
mod host;
mod id;
pub(crate) mod kernels;
mod ledger;
mod ocloc;
pub(crate) mod parts;
mod platform;
mod run;
mod sets;
mod verdicts;

use hsaco_container::Batch;

pub(crate) use self::id::is_matched;
pub use self::platform::Platform;
pub(crate) use self::platform::{modes, newest_compression, serves};
pub use self::run::{Checks, Found, gpu};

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

/// [`Files::check`](crate::Files::check) for borrowed bytes. It fails if a container is too damaged to give up its objects,
/// but not for want of code that it can judge.
///
/// A finding comes with the number of its object. One about a whole bundle has that of the bundle's first, if any.
pub fn file(file: &File<'_>, platform: &Platform) -> Result<Vec<(Option<usize>, Finding)>, Error> {
    let (files, mut checks, mut findings) = (file.options().open_bytes([]), Checks::new(), Vec::new());
    checks.platform = platform.clone();
    let take = |found: Found| {
        findings.push((found.object.filter(|_| !found.is_about_file), found.finding));
        Ok(())
    };
    run::Run::new(&files, &checks).over(Some(file.bytes), take).map(|_| findings)
}

/// A batch, as the subject of a message.
fn place(batch: &Batch) -> String {
    let member = batch.member().map_or(String::new(), |member| format!(" of {member}"));
    match batch.bundle() {
        Some(bundle) => format!("bundle {} at {:#x}{member}", bundle.ordinal, bundle.offset),
        None => format!("the device code{member}"),
    }
}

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
mod checks;
mod device;
mod found;
mod host;
mod id;
mod kernels;
mod ledger;
mod ocloc;
mod one_object;
pub(crate) mod parts;
mod place;
mod plain_data;
mod platform;
mod run;
mod sets;
mod split;
mod verdicts;

pub use self::checks::{Checks, gpu};
pub(crate) use self::device::modes;
pub use self::found::Found;
pub(crate) use self::id::is_matched;
pub use self::one_object::object;
pub use self::platform::Platform;
pub(crate) use self::platform::{newest_compression, serves};

pub use crate::findings::Finding;
pub use crate::release::Release;
pub use crate::rules::{Rule, Severity};
use crate::{Error, File};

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

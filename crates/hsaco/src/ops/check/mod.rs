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

mod accounts;
mod bundle;
mod catalogues;
mod checks;
mod coverage;
mod deny;
mod device;
pub(crate) mod found;
mod host;
mod id;
mod ledger;
mod ocloc;
mod parts;
mod place;
mod plain_data;
mod platform;
mod profile;
mod registration;
mod release;
mod run;
mod sets;
mod split;
mod tensile;
pub(crate) mod verdicts;

pub(crate) use self::accounts::file_counts;
pub use self::checks::{Checks, gpu};
pub use self::coverage::{Checked, FileCounts};
pub(crate) use self::device::modes;
pub use self::found::Found;
pub(crate) use self::host::{hip_lost_by_compression, host_starting_with};
pub(crate) use self::id::is_matched;
pub(crate) use self::platform::Platform;
pub(crate) use self::platform::{newest_compression, serves};
pub(crate) use self::run::{check, of_file, walk_findings};
pub(crate) use self::verdicts::verdicts;

pub use crate::object::check::object;
pub use crate::object::findings::{Finding, Retargeting};
pub use crate::object::release::Release;
pub use crate::object::rules::{Rule, Severity};

//! What has changed between two builds, kernel by kernel.
//!
//! ```
//! use hsaco::diff::Gates;
//! use hsaco::Patch;
//!
//! # let path = hsaco_test_support::testdata("v5-gfx90a.hsaco");
//! let old = hsaco::open(path)?;
//! let new = old.patch(&Patch::set(".vgpr_spill_count", 4))?;
//! let comparison = old.diff(&new, &Gates::new().increase(["vgpr_spill_count".parse()?]))?;
//! assert!(!comparison.passes()?);
//! assert_eq!(comparison.rows().next().unwrap()["new"].as_u64(), Some(4));
//! # Ok::<(), hsaco::Error>(())
//! ```

mod baseline;
pub(crate) mod code;
pub(crate) mod comparison;
mod corrected;
mod figures;
mod gaps;
mod gates;
mod pairing;
mod side;
mod snapshot;
pub(crate) mod summary;
mod versions;

pub use self::code::{CodeChange, CodeDifference};
pub(crate) use self::comparison::diff;
pub use self::comparison::{Comparison, Totals};
pub use self::gates::Gates;
use self::snapshot::Snapshot;

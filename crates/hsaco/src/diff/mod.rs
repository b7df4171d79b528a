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
mod comparison;
mod figures;
mod gates;
mod pairing;
mod side;
mod snapshot;
mod summary;
mod versions;

pub use self::comparison::{Comparison, Totals};
pub use self::gates::Gates;
pub use self::pairing::Difference;
use self::pairing::Pairing;
pub use self::snapshot::Snapshot;

/// Matches kernels by target and name, and lists those that differ: the removed ones, then the rest in the new order.
///
/// Where a name occurs several times, kernels that have not changed are matched first, and the others in order.
/// [`Files::diff`](crate::Files::diff) also knows where each kernel lies, and need not guess.
pub fn diff(old: &[Snapshot], new: &[Snapshot]) -> Vec<Difference> {
    Pairing::new([old, new], None).differences().collect()
}

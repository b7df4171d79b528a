//! AMD GPU processors, target ids, e_flags, compatibility and occupancy.
//!
//! ```
//! use hsaco_target::TargetId;
//!
//! let code = TargetId::from_e_flags(0x53f, 5);
//! assert_eq!(code.to_string(), "gfx90a");
//!
//! let device: TargetId = "amdgcn-amd-amdhsa--gfx90a:sramecc+:xnack-".parse()?;
//! assert!(code.runs_on(&device).is_ok());
//! # Ok::<(), hsaco_target::Error>(())
//! ```

mod compatibility;
mod donor;
mod e_flags;
mod effect;
mod error;
mod generation;
#[doc(hidden)]
pub mod intel;
mod isa_version;
mod occupancy;
mod processor;
mod relabel;
mod table;
mod target_id;
#[doc(hidden)]
pub mod triple;

pub use compatibility::Mismatch;
pub use e_flags::generic_version;
#[doc(hidden)]
pub use e_flags::states_xnack_on;
pub use effect::Effect;
pub use error::Error;
#[doc(hidden)]
pub use generation::Facts;
pub use generation::Generation;
pub use occupancy::{Limit, Occupancy, OccupancyStep, Resources, WorkgroupSize};
pub use processor::Processor;
pub use relabel::RelabelError;
pub use target_id::{Feature, TargetId};

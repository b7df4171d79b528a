//! AMD GPU kernel descriptors, amd_kernel_code_t and their PGM_RSRC fields.
//!
//! A [`Descriptor`] holds the bytes that the GPU reads to start a kernel, and changes only the bits it is asked to.
//! [`ProgramInfo`] makes one from what a compiler knows. The module [`target`] has the processors and target IDs that
//! both take.
//!
//! ```
//! use hsaco_descriptor::target::TargetId;
//! use hsaco_descriptor::{Descriptor, EntryValue, Layout, ProgramInfo};
//!
//! let target: TargetId = "gfx906".parse()?;
//! let mut info = ProgramInfo::default();
//! info.vgprs = 21;
//! info.entry_values = vec![EntryValue::KernargSegmentPtr, EntryValue::WorkgroupIdX];
//! let bytes = info.descriptor(&target, 5)?.pack().to_vec();
//!
//! let mut descriptor = Descriptor::unpack(&bytes, Layout::KernelDescriptor, target.processor())?;
//! assert_eq!(descriptor.pack(), bytes);
//! assert_eq!(descriptor.vgprs(), Some(24));
//! assert_eq!(descriptor.entry_registers([])[1].to_string(), "s2 workgroup_id_x");
//!
//! descriptor.set("rsrc1.enable_ieee_mode", 0)?;
//! assert!(descriptor.to_assembly("scale", &target, 5).contains(".amdhsa_ieee_mode 0"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod accessors;
mod assembly;
mod descriptor;
mod entry;
mod error;
mod field;
mod field_id;
mod program_info;
mod rsrc;
mod table;

pub use descriptor::{Descriptor, Layout, ReservedBits};
pub use entry::{EntryRegister, EntryValue, Register, RegisterFile};
pub use error::Error;
pub use field::{Field, Group};
pub use hsaco_target as target;
#[doc(hidden)]
pub use program_info::special_sgprs;
pub use program_info::{DebuggerRegisters, ProgramInfo};
pub use rsrc::Rsrc;
#[doc(hidden)]
pub use {assembly::REGISTER_DIRECTIVES, field_id::FieldId, table::fields};

//! New code objects, for authors of compilers, assemblers and JITs.
//!
//! Describe each [`Kernel`] once, with its machine code. [`Module::link`] gives a file that HIP loads, with any
//! [`Function`]s and [`Variable`]s, and with the [`Reference`]s to them resolved.
//!
//! ```
//! use hsaco::emit::{Contents, Kernel, Module, Variable};
//!
//! let mut kernel = Kernel::new("nothing");
//! kernel.code = 0xbf81_0000_u32.to_le_bytes().into(); // s_endpgm
//! let mut module = Module::new("gfx90a".parse()?, 5);
//! module.kernels.push(kernel);
//! module.variables.push(Variable::new("counter", Contents::Zeroed(4)));
//!
//! let file = module.link()?;
//! assert_eq!(hsaco::CodeObject::parse(&file)?.kernels().count(), 1);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! If you write the ELF file yourself, [`Module::emit`] gives only the descriptors and the note records, in code object
//! v2 to v6, laid out as clang does it.
//!
//! ```
//! use hsaco::emit::{AddressSpace, Argument, EntryValue, Hidden, Kernel, Module};
//!
//! let mut kernel = Kernel::new("scale");
//! (kernel.program.vgprs, kernel.program.sgprs) = (3, 8);
//! kernel.program.entry_values = vec![EntryValue::KernargSegmentPtr, EntryValue::WorkgroupIdX];
//! kernel.arguments = vec![Argument::value(4, 4).named("factor"), Argument::buffer(AddressSpace::Global)];
//! kernel.hidden = vec![Hidden::GroupSizeX];
//!
//! // Where the code finds its arguments.
//! let layout = kernel.layout(5)?;
//! assert_eq!(layout.offsets, [0, 8]);
//! assert_eq!(layout.hidden_offset(Hidden::GroupSizeX), Some(28));
//!
//! let mut module = Module::new("gfx90a:xnack-".parse()?, 5);
//! module.kernels.push(kernel);
//! let output = module.emit()?;
//!
//! // The contents of `.note`, and the 64 bytes at the symbol `scale.kd`.
//! assert_eq!(&output.notes[12..18], b"AMDGPU");
//! assert_eq!(output.kernels[0].symbol, "scale.kd");
//! assert_eq!(output.kernels[0].descriptor.pack().len(), 64);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod argument;
mod calls;
mod code;
mod definition;
mod dispatch;
mod hidden;
mod kernel;
mod layout;
mod link;
mod metadata;
mod module;
mod reference;

pub use argument::{Access, AddressSpace, Argument, ArgumentKind};
pub use definition::{Contents, Function, Variable};
pub use hidden::Hidden;
pub use hsaco_descriptor::{DebuggerRegisters, EntryValue, ProgramInfo};
pub use hsaco_note::Printf;
pub use kernel::{Kernel, KernelKind, KernelOutput};
pub use layout::KernargLayout;
pub use module::{Module, Output};
pub use reference::{Reference, ReferenceKind};

use crate::Error;

/// Returns an error with this message unless the condition holds.
macro_rules! ensure {
    ($condition:expr, $($message:tt)+) => {
        if !$condition {
            return Err($crate::support::error::error!(Invalid, $($message)+));
        }
    };
}
use ensure;

fn check_version(version: u8) -> Result<(), Error> {
    ensure!((2..=6).contains(&version), "code object v{version} cannot be emitted: choose 2 to 6");
    Ok(())
}

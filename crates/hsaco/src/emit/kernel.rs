//! One kernel: what is known about it, and its descriptor.

use hsaco_descriptor::{Descriptor, EntryRegister, ProgramInfo};
use hsaco_note::Value;
use hsaco_target::TargetId;

use super::{Argument, Hidden, KernargLayout, Reference, ensure};
use crate::Error;

/// The most work-items that a workgroup has on any processor.
const LARGEST_WORKGROUP: u32 = 1024;

/// Who launches a kernel.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum KernelKind {
    /// The program.
    #[default]
    Normal,
    /// The runtime, after it loads the code object. From v3 on.
    Init,
    /// The runtime, before it unloads the code object. From v3 on.
    Fini,
}

/// What a compiler knows about a kernel.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Kernel {
    /// The name that the runtime finds it by: the mangled one.
    pub name: String,
    /// The machine code, which only [`Module::link`](super::Module::link) needs. It starts with the entry values and
    /// the preloaded arguments in their registers.
    pub code: Vec<u8>,
    /// The fields of the code that hold addresses.
    pub references: Vec<Reference>,
    /// What its code uses and expects. Leave `kernarg_size` and `kernarg_alignment` at 0 to have them computed.
    /// A size that is given may pad the segment, or cut off the part of the hidden block that the code does not read.
    pub program: ProgramInfo,
    /// The arguments of the source, in order.
    pub arguments: Vec<Argument>,
    /// The hidden arguments that the code reads, in any order. With none there is no hidden block.
    pub hidden: Vec<Hidden>,
    /// The source language, such as `OpenCL C` or `HIP`.
    pub language: Option<String>,
    /// Major and minor version of the language.
    pub language_version: Option<[u32; 2]>,
    /// The workgroup size that every launch must have.
    pub reqd_workgroup_size: Option<[u32; 3]>,
    /// The workgroup size that launches are likely to have.
    pub workgroup_size_hint: Option<[u32; 3]>,
    /// The type given to OpenCL's `vec_type_hint`.
    pub vec_type_hint: Option<String>,
    /// The most work-items that a workgroup may have. The default is the required size, or else 1024.
    /// [`Module::link`](super::Module::link) lowers that to as many as have room for their VGPRs.
    pub max_flat_workgroup_size: Option<u32>,
    /// The most workgroups that a launch may have in X, Y and Z. Code object v2 does not record it.
    pub max_num_workgroups: [Option<u32>; 3],
    /// Whether the grid must be a whole number of workgroups. Only v5 and later record it.
    pub uniform_work_group_size: bool,
    /// Workgroups of a cluster in X, Y and Z. It needs code object v6.
    pub cluster_dims: Option<[u32; 3]>,
    /// The variable that receives the kernel's address, for launches from the device.
    pub device_enqueue_symbol: Option<String>,
    /// Who launches it.
    pub kind: KernelKind,
}

/// What goes into the object for one kernel, besides its code.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct KernelOutput {
    /// The ELF symbol of the descriptor: `name.kd`, or in code object v2 the name itself.
    pub symbol: String,
    /// From v3 on its entry offset is 0, for you or a relocation to fill in. In v2 the code follows it directly.
    pub descriptor: Descriptor,
    /// Where the arguments lie.
    pub layout: KernargLayout,
    /// Its map in the metadata, under the keys of v3 and later.
    pub metadata: Value,
}

impl KernelOutput {
    /// Where the entry values and the preloaded arguments of its kernel arrive. An argument without a name is
    /// called by its index.
    pub fn entry_registers(&self, kernel: &Kernel) -> Vec<EntryRegister> {
        let name = |(index, argument): (usize, &Argument)| argument.name.clone().unwrap_or_else(|| index.to_string());
        let names: Vec<_> = kernel.arguments.iter().enumerate().map(name).collect();
        let sizes = kernel.arguments.iter().map(|argument| argument.kind.size_and_alignment().0);
        let places = names.iter().zip(&self.layout.offsets).zip(sizes);
        self.descriptor.entry_registers(places.map(|((name, &offset), size)| (&name[..], offset.into(), size.into())))
    }
}

impl Kernel {
    /// A kernel with no arguments that uses nothing.
    pub fn new(name: impl Into<String>) -> Self {
        Self { name: name.into(), ..Self::default() }
    }

    pub(super) fn emit(&self, target: &TargetId, version: u8) -> Result<KernelOutput, Error> {
        self.check(version)?;
        let layout = KernargLayout::new(self, version)?;
        let mut program = self.program.clone();
        (program.kernarg_size, program.kernarg_alignment) = (layout.size, layout.alignment);
        ensure!(layout.size > 0 || program.kernarg_preload.is_empty(), "there are no arguments to preload");
        let descriptor = program.descriptor(target, version)?;
        let symbol = if version == 2 { self.name.clone() } else { format!("{}.kd", self.name) };
        Ok(KernelOutput { symbol, descriptor, layout, metadata: Value::Nil })
    }

    pub(super) fn blame(&self, error: Error) -> Error {
        error.at(format_args!("kernel {:?}", self.name))
    }

    /// Refuses what no launch could honour.
    fn check(&self, version: u8) -> Result<(), Error> {
        ensure!(!self.name.is_empty() && !self.name.contains('\0'), "a symbol's name cannot be empty or hold a NUL");
        ensure!(self.kind == KernelKind::Normal || version >= 3, "init and fini kernels need code object v3 or later");
        ensure!(self.cluster_dims.is_none() || version >= 6, "cluster_dims needs code object v6");
        ensure!(
            !self.program.uses_dynamic_stack || self.program.private_segment_size > 0 || version >= 5,
            "before code object v5 a dynamic stack must be counted in private_segment_size"
        );
        ensure!(!self.max_num_workgroups.contains(&Some(0)), "max_num_workgroups cannot be 0");
        for (name, size) in [("reqd_workgroup_size", self.reqd_workgroup_size), ("cluster_dims", self.cluster_dims)] {
            ensure!(size.is_none_or(|size| !size.contains(&0)), "{name} cannot be 0 in any dimension");
        }
        let most = self.max_flat_workgroup_size.unwrap_or(LARGEST_WORKGROUP);
        ensure!(
            (1..=LARGEST_WORKGROUP).contains(&most),
            "max_flat_workgroup_size cannot be {most}: it takes 1 to {LARGEST_WORKGROUP}"
        );
        let required = self.required_work_items().unwrap_or(0);
        ensure!(required <= most, "reqd_workgroup_size asks for {required} work-items, but the most is {most}");
        Ok(())
    }

    fn required_work_items(&self) -> Option<u32> {
        self.reqd_workgroup_size.map(|size| size.into_iter().fold(1, u32::saturating_mul))
    }

    pub(super) fn most_work_items(&self) -> u32 {
        self.max_flat_workgroup_size.or(self.required_work_items()).unwrap_or(LARGEST_WORKGROUP)
    }
}

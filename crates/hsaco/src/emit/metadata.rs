//! The document. It is built under the keys of v3 and later, and the key table decides what each version keeps.

use hsaco_note::{Scope, Value, v2};
use hsaco_target::TargetId;

use super::hidden::{FIRST_POINTER_SLOT, PlacedHidden, SLOT};
use super::{Access, AddressSpace, Argument, ArgumentKind, Hidden, Kernel, KernelKind, KernelOutput, Printf};
use crate::Error;

pub(super) const TRIPLE: &str = "amdgcn-amd-amdhsa-";

/// Writes for one target and code object version.
pub(super) struct Writer<'a> {
    pub(super) target: &'a TargetId,
    pub(super) version: u8,
}

/// A flag that is written only when it is set.
fn if_set(flag: bool) -> Value {
    flag.then_some(true).into()
}

fn text(text: &Option<String>) -> Value {
    text.as_deref().filter(|text| !text.is_empty()).into()
}

fn numbers<const N: usize>(numbers: Option<[u32; N]>) -> Value {
    numbers.map(Value::from_iter).into()
}

fn access(access: Access) -> &'static str {
    match access {
        Access::ReadOnly => "read_only",
        Access::WriteOnly => "write_only",
        Access::ReadWrite => "read_write",
    }
}

impl Writer<'_> {
    /// A map of the entries that are not nil and that this version has, sorted as LLVM sorts them.
    fn map(&self, scope: Scope, entries: impl IntoIterator<Item = (&'static str, Value)>) -> Value {
        let exists = |name| {
            let key = scope.key(name).expect("every key that is emitted is in the table");
            if self.version == 2 { !key.v2_path().is_empty() } else { key.versions().contains(&self.version) }
        };
        let mut kept: Vec<_> =
            entries.into_iter().filter(|(name, value)| exists(name) && *value != Value::Nil).collect();
        kept.sort_by_key(|&(name, _)| name);
        Value::map(kept)
    }

    /// A value that v2 leaves out when it is 0, false or empty, and that later versions always write.
    fn optional_in_v2(&self, value: impl Into<Value>) -> Value {
        match value.into() {
            Value::Int(0) | Value::Bool(false) if self.version == 2 => Value::Nil,
            Value::Array(items) if items.is_empty() && self.version == 2 => Value::Nil,
            value => value,
        }
    }

    /// The whole document, in this version's spelling.
    pub(super) fn document(&self, printf: &[Printf], kernels: Vec<Value>) -> Value {
        let minor = u32::from(self.version.clamp(3, 5) - 3);
        let printf = (!printf.is_empty()).then(|| printf.iter().map(Printf::to_string).collect::<Value>());
        let entries = [
            ("amdhsa.version", numbers(Some([1, minor]))),
            ("amdhsa.target", format!("{TRIPLE}-{}", self.target).into()),
            ("amdhsa.printf", printf.into()),
            ("amdhsa.kernels", self.optional_in_v2(Value::Array(kernels))),
        ];
        let document = self.map(Scope::Root, entries);
        if self.version == 2 { v2::from_v3(&document) } else { document }
    }

    pub(super) fn kernel(&self, kernel: &Kernel, output: &KernelOutput) -> Result<Value, Error> {
        let is_opencl = kernel.language.as_deref().is_some_and(|language| language.starts_with("OpenCL"));
        let explicit = kernel.arguments.iter().zip(&output.layout.offsets);
        let explicit = explicit.map(|(argument, &offset)| self.argument(argument, offset, is_opencl));
        let hidden = output.layout.hidden_entries().map(|(offset, entry)| self.hidden(entry, offset));
        let kind = match kernel.kind {
            KernelKind::Normal => None,
            KernelKind::Init => Some("init"),
            KernelKind::Fini => Some("fini"),
        };
        let symbol = if self.version == 2 { format!("{}@kd", kernel.name) } else { output.symbol.clone() };
        let [most_x, most_y, most_z] = kernel.max_num_workgroups;
        let entries = [
            (".name", kernel.name.as_str().into()),
            (".symbol", symbol.into()),
            (".kind", kind.into()),
            (".language", text(&kernel.language)),
            (".language_version", numbers(kernel.language_version)),
            (".reqd_workgroup_size", numbers(kernel.reqd_workgroup_size)),
            (".workgroup_size_hint", numbers(kernel.workgroup_size_hint)),
            (".vec_type_hint", text(&kernel.vec_type_hint)),
            (".device_enqueue_symbol", text(&kernel.device_enqueue_symbol)),
            (".max_flat_workgroup_size", kernel.most_work_items().into()),
            (".max_num_workgroups_x", most_x.into()),
            (".max_num_workgroups_y", most_y.into()),
            (".max_num_workgroups_z", most_z.into()),
            (".uniform_work_group_size", kernel.uniform_work_group_size.then_some(1u32).into()),
            (".cluster_dims", numbers(kernel.cluster_dims)),
            (".args", self.optional_in_v2(explicit.chain(hidden).collect::<Value>())),
        ];
        let resources = self.resources(kernel, output)?;
        Ok(self.map(Scope::Kernel, entries.into_iter().chain(resources)))
    }

    /// What the descriptor also says is taken from it, so that the two cannot disagree.
    fn resources(
        &self,
        Kernel { program, .. }: &Kernel,
        KernelOutput { descriptor, layout, .. }: &KernelOutput,
    ) -> Result<Vec<(&'static str, Value)>, Error> {
        let processor = self.target.processor();
        // LLVM began to write this key after it had moved on from v3.
        let counts_agprs = self.version >= 4 && processor.is_some_and(|processor| processor.max_agprs() > 0);
        let has_wgp_mode = processor.is_some_and(|processor| processor.facts().wgp_mode_in_metadata);
        let mut entries = vec![
            (".kernarg_segment_size", descriptor.kernarg_size().into()),
            (".kernarg_segment_align", layout.alignment.into()),
            (".group_segment_fixed_size", descriptor.group_segment_size().into()),
            (".private_segment_fixed_size", descriptor.private_segment_size().into()),
            (".uses_dynamic_stack", self.optional_in_v2(descriptor.uses_dynamic_stack())),
            (".wavefront_size", descriptor.wavefront_size().into()),
            (".workgroup_processor_mode", has_wgp_mode.then_some(u32::from(descriptor.wgp_mode())).into()),
            (".is_xnack_enabled", if_set(self.target.xnack().is_on_or_any())),
            (".sgpr_count", self.optional_in_v2(program.sgpr_count(self.target)?)),
            (".vgpr_count", self.optional_in_v2(program.vgpr_count(self.target)?)),
            (".agpr_count", counts_agprs.then_some(program.agprs).into()),
            (".sgpr_spill_count", self.optional_in_v2(program.sgpr_spills)),
            (".vgpr_spill_count", self.optional_in_v2(program.vgpr_spills)),
        ];
        if let Some(debugger) = &program.debugger {
            let number = |number: u16| Value::from(u32::from(number));
            let vgprs = Some(&debugger.vgprs).filter(|vgprs| !vgprs.is_empty());
            entries.extend([
                (".debugger_abi_version", numbers(Some([1, 0]))),
                (".reserved_first_vgpr", vgprs.map(|vgprs| number(vgprs.start)).into()),
                (".reserved_num_vgprs", vgprs.map(|vgprs| number(vgprs.end - vgprs.start)).into()),
                (".private_segment_buffer_sgpr", number(debugger.private_segment_buffer_sgpr)),
                (".wavefront_private_segment_offset_sgpr", number(debugger.wavefront_private_segment_offset_sgpr)),
            ]);
        }
        Ok(entries)
    }

    /// Up to v3 LLVM also gave the address space of handles and of hidden pointers.
    fn up_to_v3(&self, address_space: &'static str) -> Option<&'static str> {
        (self.version <= 3).then_some(address_space)
    }

    fn argument(&self, argument: &Argument, offset: u32, is_opencl: bool) -> Value {
        let (size, alignment) = argument.kind.size_and_alignment();
        let (value_kind, address_space) = match argument.kind {
            ArgumentKind::Value { .. } => ("by_value", None),
            ArgumentKind::Buffer(AddressSpace::Global) => ("global_buffer", Some("global")),
            ArgumentKind::Buffer(AddressSpace::Constant) => ("global_buffer", Some("constant")),
            ArgumentKind::Buffer(AddressSpace::Generic) => ("global_buffer", Some("generic")),
            ArgumentKind::DynamicShared { .. } => ("dynamic_shared_pointer", Some("local")),
            ArgumentKind::Image => ("image", self.up_to_v3("constant")),
            ArgumentKind::Sampler => ("sampler", self.up_to_v3("constant")),
            ArgumentKind::Pipe => ("pipe", self.up_to_v3("global")),
            ArgumentKind::Queue => ("queue", self.up_to_v3("global")),
        };
        // v2 has a word for an OpenCL argument that declares no access.
        let undeclared = (self.version == 2 && is_opencl).then_some("default");
        let entries = [
            (".name", text(&argument.name)),
            (".type_name", text(&argument.type_name)),
            (".offset", offset.into()),
            (".size", size.into()),
            (".align", alignment.into()),
            (".value_kind", value_kind.into()),
            (".address_space", address_space.into()),
            (".pointee_align", argument.kind.pointee_alignment().into()),
            (".access", argument.access.map(access).or(undeclared).into()),
            (".actual_access", argument.actual_access.map(access).into()),
            (".is_const", if_set(argument.is_const)),
            (".is_restrict", if_set(argument.is_restrict)),
            (".is_volatile", if_set(argument.is_volatile)),
            (".is_pipe", if_set(argument.kind == ArgumentKind::Pipe)),
        ];
        self.map(Scope::Argument, entries)
    }

    fn hidden(&self, entry: PlacedHidden, offset: u32) -> Value {
        let address_space = self.up_to_v3("global").filter(|_| entry.offset >= FIRST_POINTER_SLOT * SLOT);
        let entries = [
            (".offset", offset.into()),
            (".size", entry.size().into()),
            (".align", entry.size().into()),
            (".value_kind", entry.hidden.map_or("hidden_none", Hidden::name).into()),
            (".address_space", address_space.into()),
        ];
        self.map(Scope::Argument, entries)
    }
}

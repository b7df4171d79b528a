//! From what a compiler knows about a kernel to its descriptor.

use std::ops::Range;

use hsaco_target::{Feature, Generation, Processor, TargetId};

use crate::error::within;
use crate::fields::{kd, rsrc1, rsrc3};
use crate::{Descriptor, EntryValue, Error, Layout};

/// Registers that the code leaves to a debugger. `amd_kernel_code_t` records them; later versions only allocate them.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct DebuggerRegisters {
    /// The VGPRs that the debugger may use.
    pub vgprs: Range<u16>,
    /// The SGPRs that the debugger may use.
    pub sgprs: Range<u16>,
    /// The SGPR that holds the wavefront's scratch offset throughout.
    pub wavefront_private_segment_offset_sgpr: u16,
    /// The first of the four SGPRs that hold the scratch buffer throughout.
    pub private_segment_buffer_sgpr: u16,
}

/// What a kernel's code uses and expects. A mode left at `None` gets the assembler's default for the processor.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct ProgramInfo {
    /// The highest VGPR in use, plus one.
    pub vgprs: u32,
    /// The highest AGPR in use, plus one.
    pub agprs: u32,
    /// The highest numbered SGPR in use, plus one.
    pub sgprs: u32,
    /// Whether the code uses VCC.
    pub uses_vcc: bool,
    /// Whether the code uses the flat scratch register.
    pub uses_flat_scratch: bool,
    /// For the metadata only.
    pub vgpr_spills: u32,
    /// For the metadata only.
    pub sgpr_spills: u32,
    /// Bytes of LDS per workgroup.
    pub group_segment_size: u32,
    /// Bytes of scratch per work-item. Any scratch, or a dynamic stack, enables the private segment.
    pub private_segment_size: u32,
    /// Whether the stack size is not known. The descriptor of code object v3 does not record it.
    pub uses_dynamic_stack: bool,
    /// Bytes of arguments, hidden ones included.
    pub kernarg_size: u32,
    /// The alignment of the arguments in bytes. Only `amd_kernel_code_t` records it, as a power of two from 16 up.
    pub kernarg_alignment: u32,
    /// The dwords of the arguments to preload into user SGPRs.
    pub kernarg_preload: Range<u32>,
    /// What the code expects in its registers at entry, in any order.
    pub entry_values: Vec<EntryValue>,
    /// More user SGPRs than those values need: see [`Processor::pads_user_sgprs`].
    pub user_sgpr_count: Option<u32>,
    /// 32 or 64. The default is 32 where the processor has it.
    pub wavefront_size: Option<u32>,
    /// Two bits each, from the lowest: rounding of f32, of f16 and f64, then denormals of the same. The default, 0xc0,
    /// rounds to nearest and flushes f32 denormals. Compilers mostly choose 0xf0, which keeps them.
    pub float_mode: Option<u8>,
    /// On by default up to gfx115x, absent after it.
    pub ieee_mode: Option<bool>,
    /// On by default up to gfx115x, absent after it.
    pub dx10_clamp: Option<bool>,
    /// Whether f16 overflow gives the largest finite value. From gfx9 on.
    pub fp16_overflow: bool,
    /// Seven bits of exceptions to trap on, in the order of RSRC2.
    pub exceptions: u8,
    /// 0 to 3. The specification leaves it to the firmware and wants 0.
    pub priority: u8,
    /// Single-step mode. The specification leaves it to the firmware and wants it off.
    pub debug_mode: bool,
    /// On by default where the processor has it.
    pub wgp_mode: Option<bool>,
    /// On by default from gfx10 on.
    pub memory_ordered: Option<bool>,
    /// On by default from gfx10 on.
    pub forward_progress: Option<bool>,
    /// Whether a workgroup may be split between compute units, on gfx90a, gfx94x and gfx950.
    pub tg_split: bool,
    /// Bytes of code to prefetch. It is only a hint, so it is cut to what the processor can do.
    pub prefetch_size: u32,
    /// Set for code that supports a debugger.
    pub debugger: Option<DebuggerRegisters>,
}

/// How many SGPRs follow the numbered ones. They lie in a fixed order, so the last in use decides.
#[doc(hidden)]
pub fn special_sgprs(processor: &Processor, vcc: bool, flat_scratch: bool, xnack: Feature) -> u32 {
    let facts = processor.facts();
    let ends = [
        (vcc, 2),
        (xnack.is_on_or_any(), facts.sgprs_up_to_xnack_mask),
        (flat_scratch || processor.has_architected_flat_scratch(), facts.sgprs_up_to_flat_scratch),
    ];
    ends.into_iter().filter_map(|(is_used, end)| is_used.then_some(end)).max().unwrap_or(0)
}

fn known(target: &TargetId) -> Result<&'static Processor, Error> {
    target.processor().filter(|it| it.generation() != Generation::R600).ok_or(Error::UnknownProcessor)
}

impl ProgramInfo {
    /// The code's own registers, or up to the end of the debugger's.
    fn with_debugger(&self, own: u32, reserved: fn(&DebuggerRegisters) -> &Range<u16>) -> u32 {
        let reserved = self.debugger.as_ref().map(reserved).filter(|range| !range.is_empty());
        reserved.map_or(own, |range| own.max(range.end.into()))
    }

    fn ordinary_vgprs(&self) -> u32 {
        self.with_debugger(self.vgprs, |debugger| &debugger.vgprs)
    }

    /// The metadata's `.vgpr_count`, which covers the AGPRs.
    pub fn vgpr_count(&self, target: &TargetId) -> Result<u32, Error> {
        let processor = known(target)?;
        within("the number of VGPRs", self.ordinary_vgprs(), 0..=processor.max_vgprs())?;
        within("the number of AGPRs", self.agprs, 0..=processor.max_agprs())?;
        Ok(processor.total_vgprs(self.ordinary_vgprs(), self.agprs))
    }

    /// The metadata's `.sgpr_count`, which covers VCC, flat scratch and the XNACK mask.
    ///
    /// The mask is counted unless `xnack` is off. LLVM 14 counted it only for `xnack+`.
    pub fn sgpr_count(&self, target: &TargetId) -> Result<u32, Error> {
        let processor = known(target)?;
        let mut numbered = self.with_debugger(self.sgprs, |debugger| &debugger.sgprs);
        if !self.kernarg_preload.is_empty() {
            let mut entry = Descriptor::new(Layout::KernelDescriptor, Some(processor));
            self.write_entry_values(&mut entry, processor)?;
            numbered = numbered.max(entry.least_numbered_sgprs());
        }
        let special = special_sgprs(processor, self.uses_vcc, self.uses_flat_scratch, target.xnack());
        within("the number of SGPRs", numbered, 0..=processor.max_sgprs().min(processor.max_total_sgprs() - special))?;
        Ok(processor.fixed_sgprs().unwrap_or(numbered + special))
    }

    /// The descriptor, in the layout of this code object version. Fails if the processor cannot do what is asked.
    ///
    /// A kernel descriptor's entry offset is left at 0, for the caller or a relocation to fill in. An
    /// `amd_kernel_code_t` expects the code right behind it.
    pub fn descriptor(&self, target: &TargetId, code_object_version: u8) -> Result<Descriptor, Error> {
        let processor = known(target)?;
        target.to_e_flags(code_object_version)?;
        let mut descriptor = Descriptor::new(Layout::of_version(code_object_version), Some(processor));

        let default_size = if processor.supports_wave32() { 32 } else { 64 };
        descriptor.set_wavefront_size(self.wavefront_size.unwrap_or(default_size))?;
        descriptor.set_vgprs(self.vgpr_count(target)?)?;
        descriptor.set_sgprs(self.sgpr_count(target)?)?;
        if descriptor.accum_offset().is_some() {
            descriptor.set_accum_offset(self.ordinary_vgprs())?;
        }

        within("the LDS size", self.group_segment_size, 0..=processor.max_lds())?;
        descriptor.set_group_segment_size(self.group_segment_size);
        descriptor.set_private_segment_size(self.private_segment_size);
        // The specification has this bit from v5 on, but clang 22 also sets it in v4.
        descriptor.set_uses_dynamic_stack(self.uses_dynamic_stack && code_object_version != 3);
        descriptor.set_kernarg_size(self.kernarg_size.into())?;

        self.write_entry_values(&mut descriptor, processor)?;
        self.write_modes(&mut descriptor, processor)?;
        if descriptor.layout() == Layout::AmdKernelCode {
            descriptor.set_target(target)?;
            self.write_code_header(&mut descriptor)?;
        }
        Ok(descriptor)
    }

    fn write_entry_values(&self, descriptor: &mut Descriptor, processor: &Processor) -> Result<(), Error> {
        let scratch = self.private_segment_size > 0 || self.uses_dynamic_stack;
        for &value in self.entry_values.iter().chain(scratch.then_some(&EntryValue::PrivateSegmentWavefrontOffset)) {
            descriptor.enable(value)?;
        }
        if !self.kernarg_preload.is_empty() && self.kernarg_size != 0 {
            within("the end of the preloaded dwords", self.kernarg_preload.end, 0..=self.kernarg_size / 4)?;
        }
        descriptor.set_kernarg_preload(self.kernarg_preload.clone())?;

        let needed = descriptor.enabled_user_sgprs();
        within("the number of user SGPRs that are asked for", needed, 0..=processor.max_user_sgprs())?;
        let count = self.user_sgpr_count.unwrap_or(needed);
        within("the user SGPR count", count, needed..=processor.max_user_sgprs())?;
        descriptor.set_user_sgpr_count(count)
    }

    fn write_modes(&self, descriptor: &mut Descriptor, processor: &Processor) -> Result<(), Error> {
        descriptor.set_wgp_mode(self.wgp_mode.unwrap_or(processor.supports_wgp_mode()))?;
        for (id, mode) in [
            (rsrc1::ENABLE_IEEE_MODE, self.ieee_mode),
            (rsrc1::ENABLE_DX10_CLAMP, self.dx10_clamp),
            (rsrc1::MEM_ORDERED, self.memory_ordered),
            (rsrc1::FWD_PROGRESS, self.forward_progress),
            (rsrc1::FP16_OVFL, Some(self.fp16_overflow)),
            (rsrc1::DEBUG_MODE, Some(self.debug_mode)),
            (rsrc3::TG_SPLIT, Some(self.tg_split)),
        ] {
            let exists = descriptor.field(&id).is_ok_and(|field| !descriptor.is_obsolete(field));
            if exists {
                descriptor.set(&id, mode.unwrap_or(true).into())?;
            } else if mode == Some(true) {
                // The table knows best whether it is the layout or the processor that lacks the field.
                return Err(descriptor.field(&id).err().unwrap_or_else(|| Error::unavailable(id.key(), processor)));
            }
        }
        descriptor.set(&rsrc1::PRIORITY, self.priority.into())?;
        if let Ok(field) = descriptor.field(&rsrc3::INST_PREF_SIZE) {
            descriptor.write(field, i128::from(self.prefetch_size.div_ceil(128)).min(*field.range().end()));
        }

        within("the exception mask", self.exceptions, 0..=0x7f)?;
        // The older assembler names each of these runs of fields as a whole.
        for (name, bits) in [("float_mode", self.float_mode.unwrap_or(0xc0)), ("enable_exception", self.exceptions)] {
            let mut rest = i128::from(bits);
            for field in crate::Field::all().iter().filter(|field| field.code_directive == Some(name)) {
                descriptor.write(field, rest);
                rest >>= field.width;
            }
        }
        Ok(())
    }

    /// What only `amd_kernel_code_t` holds.
    fn write_code_header(&self, descriptor: &mut Descriptor) -> Result<(), Error> {
        let debugger = self.debugger.clone().unwrap_or_default();
        let kernarg_alignment = u64::from(self.kernarg_alignment).max(16).next_power_of_two();
        descriptor.set_entry_offset(Layout::AmdKernelCode.size() as i64);
        let fields: [(_, i128); _] = [
            (kd::AMD_KERNEL_CODE_VERSION_MAJOR, 1),
            (kd::AMD_KERNEL_CODE_VERSION_MINOR, 2),
            (kd::AMD_MACHINE_KIND, 1),
            (kd::PRIVATE_ELEMENT_SIZE, 1),
            (kd::IS_PTR64, 1),
            (kd::KERNARG_SEGMENT_ALIGNMENT, kernarg_alignment.ilog2().into()),
            (kd::GROUP_SEGMENT_ALIGNMENT, 4),
            (kd::PRIVATE_SEGMENT_ALIGNMENT, 4),
            (kd::CALL_CONVENTION, -1),
            (kd::IS_DEBUG_ENABLED, self.debugger.is_some().into()),
            (kd::RESERVED_VGPR_FIRST, debugger.vgprs.start.into()),
            (kd::RESERVED_VGPR_COUNT, debugger.vgprs.len() as i128),
            (kd::RESERVED_SGPR_FIRST, debugger.sgprs.start.into()),
            (kd::RESERVED_SGPR_COUNT, debugger.sgprs.len() as i128),
            (kd::DEBUG_WAVEFRONT_PRIVATE_SEGMENT_OFFSET_SGPR, debugger.wavefront_private_segment_offset_sgpr.into()),
            (kd::DEBUG_PRIVATE_SEGMENT_BUFFER_SGPR, debugger.private_segment_buffer_sgpr.into()),
        ];
        fields.into_iter().try_for_each(|(id, value)| descriptor.set(&id, value))
    }
}

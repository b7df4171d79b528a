//! The facts that both layouts hold, in plain units and without a search by key.

use std::ops::Range;

use hsaco_target::{Generation, Processor, TargetId};

use crate::error::within;
use crate::fields::{kd, rsrc1, rsrc2, rsrc3};
use crate::{Descriptor, Error, Field, FieldId, Layout};

/// A fact's field in the kernel descriptor, and in `amd_kernel_code_t`.
type Twins = [&'static Field; 2];

const fn twins(descriptor: FieldId, code: FieldId) -> Twins {
    [descriptor.first_form(), code.first_form()]
}

const GROUP_SIZE: Twins = twins(kd::GROUP_SEGMENT_FIXED_SIZE, kd::WORKGROUP_GROUP_SEGMENT_BYTE_SIZE);
const PRIVATE_SIZE: Twins = twins(kd::PRIVATE_SEGMENT_FIXED_SIZE, kd::WORKITEM_PRIVATE_SEGMENT_BYTE_SIZE);
const KERNARG_SIZE: Twins = twins(kd::KERNARG_SIZE, kd::KERNARG_SEGMENT_BYTE_SIZE);
const DYNAMIC_STACK: Twins = twins(kd::USES_DYNAMIC_STACK, kd::IS_DYNAMIC_CALLSTACK);
pub(crate) const ENTRY_OFFSET: &Field = kd::KERNEL_CODE_ENTRY_BYTE_OFFSET.first_form();
const WAVE32: &Field = kd::ENABLE_WAVEFRONT_SIZE32.first_form();
const LOG2_WAVEFRONT_SIZE: &Field = kd::WAVEFRONT_SIZE.first_form();
const PRELOAD_LENGTH: &Field = kd::KERNARG_PRELOAD_SPEC_LENGTH.first_form();
const PRELOAD_OFFSET: &Field = kd::KERNARG_PRELOAD_SPEC_OFFSET.first_form();
const VGPR_GRANULES: &Field = rsrc1::GRANULATED_WORKITEM_VGPR_COUNT.first_form();
const SGPR_GRANULES: &Field = rsrc1::GRANULATED_WAVEFRONT_SGPR_COUNT.first_form();
const WGP_MODE: &Field = rsrc1::WGP_MODE.first_form();
const ACCUM_OFFSET: &Field = rsrc3::ACCUM_OFFSET.first_form();

pub(crate) const SGPR_GRANULE: u32 = 8;
const ACCUM_GRANULE: u32 = 4;

/// The unit that RSRC1 counts VGPRs in. The hardware may allocate in larger ones.
pub(crate) fn vgpr_granule(generation: Generation, wavefront_size: u32) -> u32 {
    let facts = generation.facts();
    if facts.wave32 && wavefront_size <= 32 { 2 * facts.wave64_vgpr_granule } else { facts.wave64_vgpr_granule }
}

impl Descriptor {
    fn twin(&self, twins: Twins) -> &'static Field {
        twins[usize::from(self.layout() == Layout::AmdKernelCode)]
    }

    pub(crate) fn known_processor(&self) -> Result<&'static Processor, Error> {
        self.processor().ok_or(Error::UnknownProcessor)
    }

    /// Sets a field, unless the value is 0 and so needs no field.
    pub(crate) fn set_if_any(&mut self, key: &str, value: impl Into<i128>) -> Result<(), Error> {
        let value = value.into();
        if value == 0 && self.get(key).is_none() { Ok(()) } else { self.set(key, value) }
    }

    fn granules(&self, field: &Field, granule: u32) -> Option<u32> {
        self.has(field).then(|| (self.read(field) as u32 + 1) * granule)
    }

    fn set_granules(&mut self, field: &Field, granule: u32, count: u32) -> Result<(), Error> {
        self.set(field.key, count.div_ceil(granule).saturating_sub(1).into())
    }

    /// Bytes of LDS per workgroup.
    pub fn group_segment_size(&self) -> u32 {
        self.read(self.twin(GROUP_SIZE)) as u32
    }

    /// Changes [`group_segment_size`](Self::group_segment_size).
    pub fn set_group_segment_size(&mut self, bytes: u32) {
        self.write(self.twin(GROUP_SIZE), bytes.into());
    }

    /// Bytes of scratch per work-item.
    pub fn private_segment_size(&self) -> u32 {
        self.read(self.twin(PRIVATE_SIZE)) as u32
    }

    /// Changes [`private_segment_size`](Self::private_segment_size), but not whether scratch is set up.
    pub fn set_private_segment_size(&mut self, bytes: u32) {
        self.write(self.twin(PRIVATE_SIZE), bytes.into());
    }

    /// Bytes of kernel arguments. In a kernel descriptor, 0 may mean unspecified.
    pub fn kernarg_size(&self) -> u64 {
        self.read(self.twin(KERNARG_SIZE)) as u64
    }

    /// Changes [`kernarg_size`](Self::kernarg_size). A kernel descriptor has 32 bits for it.
    pub fn set_kernarg_size(&mut self, bytes: u64) -> Result<(), Error> {
        self.store(self.twin(KERNARG_SIZE), bytes)
    }

    /// The distance from the descriptor to the first instruction. In an unlinked object a relocation supplies it.
    pub fn entry_offset(&self) -> i64 {
        self.read(ENTRY_OFFSET) as i64
    }

    /// Changes [`entry_offset`](Self::entry_offset).
    pub fn set_entry_offset(&mut self, offset: i64) {
        self.write(ENTRY_OFFSET, offset.into());
    }

    /// 32 or 64. A processor that is not known is taken to be a recent one.
    pub fn wavefront_size(&self) -> u32 {
        if self.processor().is_none_or(Processor::supports_wave32) && self.read(WAVE32) == 1 { 32 } else { 64 }
    }

    /// Changes [`wavefront_size`](Self::wavefront_size). The VGPR granule depends on it, so set the VGPRs afterwards.
    pub fn set_wavefront_size(&mut self, lanes: u32) -> Result<(), Error> {
        let processor = self.known_processor()?;
        match lanes {
            32 if processor.supports_wave32() => {}
            64 if processor.supports_wave64() => {}
            32 => return Err(Error::unavailable("wavefront size 32", processor)),
            64 => return Err(Error::unavailable("wavefront size 64", processor)),
            _ => return Err(Error::unavailable("a wavefront size other than 32 or 64", processor)),
        }
        if self.has(LOG2_WAVEFRONT_SIZE) {
            self.write(LOG2_WAVEFRONT_SIZE, lanes.ilog2().into());
        }
        self.set_if_any(WAVE32.key, lanes == 32)
    }

    /// Whether the stack size is not known at compile time.
    pub fn uses_dynamic_stack(&self) -> bool {
        self.read(self.twin(DYNAMIC_STACK)) == 1
    }

    /// Changes [`uses_dynamic_stack`](Self::uses_dynamic_stack).
    pub fn set_uses_dynamic_stack(&mut self, dynamic: bool) {
        self.write(self.twin(DYNAMIC_STACK), dynamic.into());
    }

    /// Whether a workgroup spreads over the two compute units of a workgroup processor.
    pub fn wgp_mode(&self) -> bool {
        self.has(WGP_MODE) && self.read(WGP_MODE) == 1
    }

    /// Changes [`wgp_mode`](Self::wgp_mode).
    pub fn set_wgp_mode(&mut self, wgp_mode: bool) -> Result<(), Error> {
        match self.processor() {
            Some(processor) if wgp_mode && !processor.supports_wgp_mode() => {
                Err(Error::unavailable("WGP mode", processor))
            }
            _ => self.set_if_any(WGP_MODE.key, wgp_mode),
        }
    }

    /// How many user SGPRs are filled. It may exceed [`enabled_user_sgprs`](Self::enabled_user_sgprs).
    pub fn user_sgpr_count(&self) -> u32 {
        self.get(&rsrc2::USER_SGPR_COUNT).unwrap_or(0) as u32
    }

    /// Changes [`user_sgpr_count`](Self::user_sgpr_count), which moves the system SGPRs.
    pub(crate) fn set_user_sgpr_count(&mut self, count: u32) -> Result<(), Error> {
        self.set(&rsrc2::USER_SGPR_COUNT, count.into())
    }

    /// The dwords of the kernarg segment that are preloaded into SGPRs. Mostly empty.
    pub fn kernarg_preload(&self) -> Range<u32> {
        if self.layout() != Layout::KernelDescriptor || !self.processor().is_some_and(Processor::has_kernarg_preload) {
            return 0..0;
        }
        let first = self.read(PRELOAD_OFFSET) as u32;
        first..first + self.read(PRELOAD_LENGTH) as u32
    }

    /// Changes [`kernarg_preload`](Self::kernarg_preload), but not the user SGPR count.
    pub(crate) fn set_kernarg_preload(&mut self, dwords: Range<u32>) -> Result<(), Error> {
        let length = dwords.end.saturating_sub(dwords.start);
        PRELOAD_OFFSET.check(dwords.start.into())?;
        self.set_if_any(PRELOAD_LENGTH.key, length)?;
        self.set_if_any(PRELOAD_OFFSET.key, dwords.start)
    }

    /// How many VGPRs are allocated, AGPRs included where they share the file. `None` on an unknown processor.
    pub fn vgprs(&self) -> Option<u32> {
        self.granules(VGPR_GRANULES, vgpr_granule(self.generation()?, self.wavefront_size()))
    }

    /// Allocates at least `count` VGPRs, counted as `.vgpr_count` does. `amd_kernel_code_t` also records the count.
    pub fn set_vgprs(&mut self, count: u32) -> Result<(), Error> {
        let processor = self.known_processor()?;
        let granule = vgpr_granule(processor.generation(), self.wavefront_size());
        within("the VGPR count", count, 0..=processor.max_total_vgprs().min(granule << VGPR_GRANULES.width))?;
        self.set_granules(VGPR_GRANULES, granule, count)?;
        self.record_count(&kd::WORKITEM_VGPR_COUNT, count)
    }

    /// How many SGPRs are allocated, the special ones included. `None` from gfx10 on, where a wavefront gets all.
    pub fn sgprs(&self) -> Option<u32> {
        self.granules(SGPR_GRANULES, SGPR_GRANULE)
    }

    /// Allocates at least `count` SGPRs, counted as `.sgpr_count` does. `amd_kernel_code_t` also records the count.
    /// From gfx10 on RSRC1 stays as it is, and gfx802 and gfx805 always get their 96.
    pub fn set_sgprs(&mut self, count: u32) -> Result<(), Error> {
        let processor = self.known_processor()?;
        // What `sgprs` returns is rounded up, and must be accepted back.
        within("the SGPR count", count, 0..=processor.max_total_sgprs().next_multiple_of(SGPR_GRANULE))?;
        if self.has(SGPR_GRANULES) {
            self.set_granules(SGPR_GRANULES, SGPR_GRANULE, processor.fixed_sgprs().unwrap_or(count))?;
        }
        self.record_count(&kd::WAVEFRONT_SGPR_COUNT, count)
    }

    fn record_count(&mut self, key: &str, count: u32) -> Result<(), Error> {
        if self.layout() == Layout::AmdKernelCode { self.set(key, count.into()) } else { Ok(()) }
    }

    /// Where the AGPRs start in the file that they share with the VGPRs, on gfx90a, gfx94x and gfx950.
    pub fn accum_offset(&self) -> Option<u32> {
        self.granules(ACCUM_OFFSET, ACCUM_GRANULE)
    }

    /// Starts the AGPRs after `vgprs` ordinary VGPRs, rounded up to a multiple of 4.
    #[doc(hidden)]
    pub fn set_accum_offset(&mut self, vgprs: u32) -> Result<(), Error> {
        within("the offset of the AGPRs", vgprs, 0..=ACCUM_GRANULE << ACCUM_OFFSET.width)?;
        self.set_granules(ACCUM_OFFSET, ACCUM_GRANULE, vgprs)
    }

    /// Records the target's version and `xnack` setting in an `amd_kernel_code_t`. A kernel descriptor names no
    /// target, so its bytes stay.
    pub fn set_target(&mut self, target: &TargetId) -> Result<(), Error> {
        let mut changed = Self::unpack(self.pack(), self.layout(), target.processor())?;
        if self.layout() == Layout::AmdKernelCode {
            let (major, minor, stepping) = changed.known_processor()?.version();
            changed.set(&kd::AMD_MACHINE_VERSION_MAJOR, major.into())?;
            changed.set(&kd::AMD_MACHINE_VERSION_MINOR, minor.into())?;
            changed.set(&kd::AMD_MACHINE_VERSION_STEPPING, stepping.into())?;
            changed.set(&kd::IS_XNACK_ENABLED, target.xnack().is_on_or_any().into())?;
        }
        *self = changed;
        Ok(())
    }
}

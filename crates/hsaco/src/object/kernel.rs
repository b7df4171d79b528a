//! The one kernel model. Every format describes its kernels under the keys of HSA metadata.

use std::borrow::Cow;

use hsaco_descriptor::{Descriptor, EntryRegister, Field, Layout};
use hsaco_note::{Argument, Document, Printf, Root};
use hsaco_target::{Occupancy, OccupancyStep, Processor, Resources, WorkgroupSize};

use crate::Launch;
use crate::support::error::Result;

/// A kernel, or a hardware stage of a PAL pipeline.
///
/// Values are the metadata's own, as they stand. They come from the descriptor only for a kernel without metadata, and
/// where that of code object v2 leaves a figure out.
#[derive(Clone, Debug)]
pub struct Kernel<'a> {
    pub(crate) name: Cow<'a, str>,
    pub(crate) processor: Option<&'static Processor>,
    pub(crate) metadata: Option<hsaco_note::Kernel<'a>>,
    /// Of the document that the kernel stands in.
    pub(crate) root: Option<Root<'a>>,
    pub(crate) descriptor: Option<Placed<'a>>,
    /// The RSRC fields of a format that has no descriptor.
    pub(crate) fields: Vec<(&'static Field, i128)>,
    pub(crate) code_size: Option<u64>,
    pub(crate) code_start: CodeStart,
}

/// Where a kernel's first instruction lies.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct CodeStart {
    pub(crate) address: Option<u64>,
    /// In the bytes of the object.
    pub(crate) offset: Option<u64>,
}

/// A descriptor that still lies in its file.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Placed<'a> {
    pub(crate) symbol: &'a [u8],
    pub(crate) offset: u64,
    pub(crate) bytes: &'a [u8],
    pub(crate) layout: Layout,
}

macro_rules! facts {
    ($(#[doc = $doc:literal] $key:ident: $type:ty $(, $from_descriptor:expr)?;)*) => {$(
        #[doc = $doc]
        #[inline]
        pub fn $key(&self) -> Option<$type> {
            let stated = self.metadata.as_ref().and_then(|metadata| metadata.$key());
            stated$(.or_else(|| self.stand_in().as_ref().and_then($from_descriptor)))?
        }
    )*};
}

impl<'a> Kernel<'a> {
    /// One of which nothing else is known yet.
    pub(crate) fn new(name: Cow<'a, str>, processor: Option<&'static Processor>) -> Self {
        Self {
            name,
            processor,
            metadata: None,
            root: None,
            descriptor: None,
            fields: Vec::new(),
            code_size: None,
            code_start: CodeStart::default(),
        }
    }

    /// The kernels of a document that has the keys of HSA metadata. `earlier` is the object's kernel before them.
    pub(crate) fn all_of(
        document: &'a Document<'_>,
        earlier: Option<&Self>,
        processor: Option<&'static Processor>,
    ) -> Result<impl Iterator<Item = Self> + use<'a>> {
        let view = document.view_after(earlier.and_then(Self::metadata))?;
        Ok((0..view.kernels().len()).map(move |index| {
            let metadata = &view.kernels()[index];
            let name = metadata.name().or_else(|| metadata.symbol()).unwrap_or_default();
            Self { metadata: Some(*metadata), root: Some(*view.root()), ..Self::new(name, processor) }
        }))
    }

    /// The name that the runtime finds it by, which for C++ is the mangled one.
    pub fn name(&self) -> &str {
        &self.name
    }

    facts! {
    /// Vector registers of a work-item. It includes AGPRs where they share the register file.
    vgpr_count: u64, |descriptor| descriptor.vgprs().map(u64::from);
    /// Accumulation registers of a work-item.
    agpr_count: u64;
    /// Scalar registers of a wave.
    sgpr_count: u64, |descriptor| descriptor.sgprs().map(u64::from);
    /// Stores of vector registers to spill slots.
    vgpr_spill_count: u64;
    /// Stores of scalar registers to spill slots.
    sgpr_spill_count: u64;
    /// Bytes of LDS for each workgroup, without what a launch adds.
    group_segment_fixed_size: u64, |descriptor| Some(descriptor.group_segment_size().into());
    /// Bytes of scratch for each work-item, without a dynamic stack.
    private_segment_fixed_size: u64, |descriptor| Some(descriptor.private_segment_size().into());
    /// Bytes of the argument block.
    kernarg_segment_size: u64, |descriptor| Some(descriptor.kernarg_size()).filter(|&size| size != 0);
    /// The most work-items that a workgroup may have.
    max_flat_workgroup_size: u64;
    /// The workgroup size that every launch must have.
    reqd_workgroup_size: [u64; 3];
    /// Work-items in a wave.
    wavefront_size: u64, |descriptor| Some(descriptor.wavefront_size().into());
    }

    /// Whether the stack's size is known only at run time.
    #[inline]
    pub fn uses_dynamic_stack(&self) -> Option<bool> {
        match &self.metadata {
            Some(metadata) => metadata.uses_dynamic_stack(),
            None => Some(self.descriptor()?.uses_dynamic_stack()),
        }
    }

    /// Whether it declares the hostcall buffer, for which HIP needs PCIe atomics. `None` without metadata.
    pub fn uses_hostcall(&self) -> Option<bool> {
        let mut arguments = self.metadata.as_ref()?.args();
        Some(arguments.any(|argument| argument.value_kind().as_deref() == Some("hidden_hostcall_buffer")))
    }

    /// The `.value_kind` of each hidden argument, without the padding `hidden_none`. `None` without metadata.
    pub fn hidden_args(&self) -> Option<Vec<String>> {
        let kinds = self.metadata.as_ref()?.args().filter_map(|argument| argument.value_kind());
        Some(kinds.filter(|kind| kind.starts_with("hidden_") && kind != "hidden_none").map(String::from).collect())
    }

    /// The descriptor, if it speaks where the metadata is silent.
    fn stand_in(&self) -> Option<Descriptor> {
        if self.metadata.is_none() || self.is_v2() { self.descriptor() } else { None }
    }

    /// Whether it starts with an `amd_kernel_code_t`, as up to code object v2.
    pub(crate) fn is_v2(&self) -> bool {
        self.descriptor.is_some_and(|placed| placed.layout == Layout::AmdKernelCode)
    }

    /// Bytes of machine code. Where the symbol gives no size, the distance to the next function or the section's end.
    pub fn code_size(&self) -> Option<u64> {
        self.code_size
    }

    /// The address of the first instruction. In an unlinked object it counts from the start of its section.
    pub fn address(&self) -> Option<u64> {
        self.code_start.address
    }

    /// The machine code, within the bytes of the kernel's object.
    pub(crate) fn code_in<'b>(&self, object: &'b [u8]) -> Option<&'b [u8]> {
        object.get(usize::try_from(self.code_start.offset?).ok()?..)?.get(..usize::try_from(self.code_size?).ok()?)
    }

    /// The vector registers that the descriptor asks for. They limit the waves, whatever the metadata counts.
    pub fn allocated_vgprs(&self) -> Option<u64> {
        self.descriptor()?.vgprs().map(u64::from)
    }

    /// Whether registers beyond the descriptor's `accum_offset` may be in use. Compilers pad the allocation without
    /// using them, and say so in `.agpr_count`. Hand-written metadata often leaves them out.
    pub(crate) fn may_use_agprs(&self) -> bool {
        let Some((offset, allocated)) = self.descriptor().and_then(|it| it.accum_offset().zip(it.vgprs())) else {
            return false;
        };
        let has_room = allocated > offset.next_multiple_of(8);
        self.vgpr_count().is_none_or(|count| count > offset.into()) || self.agpr_count().map_or(has_room, |it| it > 0)
    }

    /// Every key of the kernel. Other formats than HSA from v3 on are translated, and add keys of their own.
    pub fn metadata(&self) -> Option<&hsaco_note::Kernel<'a>> {
        self.metadata.as_ref()
    }

    /// The arguments, explicit and hidden.
    pub fn args(&self) -> impl Iterator<Item = Argument<'a>> + use<'a> {
        self.metadata.into_iter().flat_map(|metadata| metadata.args())
    }

    /// The printf calls of the module that the kernel was compiled in.
    pub fn printf(&self) -> impl Iterator<Item = Printf> + use<'a> {
        self.root.into_iter().flat_map(|root| root.printf_formats())
    }

    /// The kernel descriptor or `amd_kernel_code_t`.
    #[inline]
    pub fn descriptor(&self) -> Option<Descriptor> {
        self.descriptor.and_then(|placed| Descriptor::unpack(placed.bytes, placed.layout, self.processor).ok())
    }

    /// The fields of the descriptor, or of the RSRC registers in a format that has only those.
    pub fn descriptor_fields(&self) -> Vec<(&'static Field, i128)> {
        self.descriptor().map_or_else(|| self.fields.clone(), |descriptor| descriptor.fields().collect())
    }

    /// Each field that has another value in `other`, with its value here, and there if `other` has the field.
    pub(crate) fn changed_fields(&self, other: &Self) -> Vec<(&'static Field, i128, Option<i128>)> {
        if let Some((ours, theirs)) = self.descriptor().zip(other.descriptor())
            && let Some(changed) = ours.changed_fields(&theirs)
        {
            return changed.into_iter().map(|(field, ours, theirs)| (field, ours, Some(theirs))).collect();
        }
        let theirs: foldhash::HashMap<_, _> =
            other.descriptor_fields().into_iter().map(|(field, value)| (field.id(), value)).collect();
        let pair = |(field, value): (&'static Field, _)| (field, value, theirs.get(&field.id()).copied());
        self.descriptor_fields().into_iter().map(pair).filter(|&(_, ours, theirs)| Some(ours) != theirs).collect()
    }

    /// The list of arguments as the metadata has it, in MessagePack.
    pub(crate) fn stored_args(&self) -> Option<&'a [u8]> {
        self.metadata.as_ref()?.args_msgpack()
    }

    /// What the registers hold when the kernel starts.
    pub fn entry_registers(&self) -> Vec<EntryRegister> {
        let Some(descriptor) = self.descriptor() else { return Vec::new() };
        let place = |(index, argument): (usize, Argument<'a>)| {
            let name = argument.name().unwrap_or_else(|| format!("args[{index}]").into());
            Some((name, argument.offset()?, argument.size()?))
        };
        let preloaded = (!descriptor.kernarg_preload().is_empty()).then(|| self.args());
        let arguments: Vec<_> = preloaded.into_iter().flatten().enumerate().filter_map(place).collect();
        descriptor.entry_registers(arguments.iter().map(|(name, offset, size)| (&**name, *offset, *size)))
    }

    /// How many waves fit on a SIMD, and what limits them. `None` on a processor that is not known.
    ///
    /// This is the compiler's figure. A [`KernelRow`](crate::rows::KernelRow) also counts what the launch adds.
    pub fn occupancy(&self) -> Option<Occupancy> {
        self.occupancy_at(&Launch::new())
    }

    pub(crate) fn occupancy_at(&self, launch: &Launch) -> Option<Occupancy> {
        self.processor?.occupancy(&self.resources(launch)?)
    }

    /// The least to give up for more waves. `None` if fewer registers and less LDS would not help.
    pub fn next_occupancy_step(&self) -> Option<OccupancyStep> {
        self.next_occupancy_step_at(&Launch::new())
    }

    pub(crate) fn next_occupancy_step_at(&self, launch: &Launch) -> Option<OccupancyStep> {
        let (processor, allocated) = (self.processor?, self.resources(launch)?);
        // The descriptor rounds up, and compilers pad it as far as the occupancy allows. What the code uses is less.
        let mut used = allocated;
        used.vgprs = self.vgpr_count().map_or(allocated.vgprs, narrow);
        let waves = |resources| processor.occupancy(resources).map(|occupancy| occupancy.waves);
        processor.next_occupancy_step(if waves(&used) == waves(&allocated) { &used } else { &allocated })
    }

    /// The work-items that every workgroup must have.
    pub(crate) fn required_work_items(&self) -> Option<u64> {
        self.reqd_workgroup_size().map(|size| size.into_iter().fold(1, u64::saturating_mul)).filter(|&size| size > 0)
    }

    /// Each figure from the copy that counts at launch.
    fn resources(&self, launch: &Launch) -> Option<Resources> {
        let descriptor = self.descriptor();
        let descriptor = descriptor.as_ref();
        let mut resources = Resources::default();
        resources.vgprs = descriptor.and_then(Descriptor::vgprs).or_else(|| self.vgpr_count().map(narrow))?;
        // The count is the more exact, unless the descriptor allocates whole granules of 8 beyond it.
        let counted = self.sgpr_count().map_or(0, narrow);
        let padded = descriptor.and_then(Descriptor::sgprs).filter(|allocated| allocated.saturating_sub(counted) >= 8);
        resources.sgprs = padded.unwrap_or(counted);
        let dynamic_lds = launch.dynamic_lds.map_or(0, |given| given.amount);
        resources.lds = self.group_segment_fixed_size().map_or(0, narrow).saturating_add(dynamic_lds);
        if let Some(size) = descriptor.map(Descriptor::wavefront_size).or_else(|| self.wavefront_size().map(narrow)) {
            resources.wavefront_size = size;
        }
        let stated_wgp_mode = || self.metadata.and_then(|metadata| metadata.workgroup_processor_mode()) == Some(true);
        resources.wgp_mode = descriptor.map_or_else(stated_wgp_mode, Descriptor::wgp_mode);
        let fixed = launch.workgroup_size.map(|given| given.amount.into()).or_else(|| self.required_work_items());
        match (fixed, self.max_flat_workgroup_size()) {
            (Some(size @ 1..), _) => resources.workgroup_size = WorkgroupSize::Fixed(narrow(size)),
            (_, Some(size @ 1..)) => resources.workgroup_size = WorkgroupSize::AtMost(narrow(size)),
            _ => {}
        }
        Some(resources)
    }
}

fn narrow(number: u64) -> u32 {
    number.try_into().unwrap_or(u32::MAX)
}

//! Whether a kernel spills because its launch bounds leave it no more registers.

use hsaco_target::{Resources, WorkgroupSize};

use crate::Kernel;

impl Kernel<'_> {
    /// The largest `vgpr_count` with which its largest workgroup can still run. A compiler spills to stay within it.
    pub fn vgpr_limit(&self) -> Option<u64> {
        self.vgpr_limit_at(self.launch_bound()?)
    }

    /// If it spills VGPRs and has all that its launch bounds allow, a sentence that says so, and what would allow more.
    pub fn spill_cause(&self) -> Option<String> {
        self.vgpr_spill_count().filter(|&count| count > 0)?;
        let bound = self.launch_bound()?;
        let limit = self.vgpr_limit_at(bound)?;
        if self.allocated_vgprs().or(self.vgpr_count())? < limit {
            return None;
        }
        let lanes = u32::try_from(self.wavefront_size()?).ok().filter(|&lanes| lanes > 0)?;
        let mut smaller = (1..bound.div_ceil(lanes)).rev().map(|waves| waves * lanes);
        let roomier = smaller.find_map(|size| Some((size, self.vgpr_limit_at(size).filter(|&more| more > limit)?)));
        Some(match roomier {
            Some((size, more)) => format!(
                "at {limit} VGPRs, the limit for a workgroup of {bound} work-items. Launch bounds of {size} would allow {more}"
            ),
            None => format!("at {limit} VGPRs, the most that a wave can have"),
        })
    }

    fn launch_bound(&self) -> Option<u32> {
        /// No processor has larger workgroups.
        const LARGEST: u64 = 2048;
        let size = self.required_work_items().or(self.max_flat_workgroup_size())?;
        (1..=LARGEST).contains(&size).then_some(size as u32)
    }

    fn vgpr_limit_at(&self, work_items: u32) -> Option<u64> {
        let descriptor = self.descriptor()?;
        let mut resources = Resources::default();
        resources.workgroup_size = WorkgroupSize::Fixed(work_items);
        resources.wavefront_size = descriptor.wavefront_size();
        resources.wgp_mode = descriptor.wgp_mode();
        self.processor?.most_vgprs(&resources).map(u64::from)
    }
}

//! How many wavefronts of a kernel fit on a SIMD at once, as LLVM counts them. See `docs/occupancy.md`.

use std::fmt;

use crate::{Generation, Processor, table};

/// What a kernel takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Resources {
    /// VGPRs and AGPRs together, as `.vgpr_count` counts them: see [`Processor::total_vgprs`].
    pub vgprs: u32,
    /// SGPRs with the special ones, as `.sgpr_count` counts them, or as the descriptor allocates them if that is more.
    pub sgprs: u32,
    /// Bytes of LDS per workgroup.
    pub lds: u32,
    /// Work-items per workgroup. The default is any size up to 1024.
    pub workgroup_size: WorkgroupSize,
    /// 32 or 64 (the default).
    pub wavefront_size: u32,
    /// Whether a workgroup spreads over two compute units. Ignored where there is no such mode.
    pub wgp_mode: bool,
}

impl Default for Resources {
    fn default() -> Self {
        let workgroup_size = WorkgroupSize::AtMost(1024);
        Self { vgprs: 0, sgprs: 0, lds: 0, workgroup_size, wavefront_size: 64, wgp_mode: false }
    }
}

/// What is known about the number of work-items in a workgroup.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum WorkgroupSize {
    /// The product of `.reqd_workgroup_size`.
    Fixed(u32),
    /// `.max_flat_workgroup_size`. A launch is assumed to pick a favourable size.
    AtMost(u32),
}

/// What keeps more wavefronts from fitting. Where several do, the first in this list is named.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Limit {
    /// Every wave slot is in use.
    Hardware,
    /// Workgroups of this size leave slots over, or run out of barriers.
    Workgroup,
    /// Local data share.
    Lds,
    /// Vector registers.
    Vgpr,
    /// Scalar registers.
    Sgpr,
}

impl Limit {
    /// The name in lower case.
    pub fn name(self) -> &'static str {
        match self {
            Self::Hardware => "hardware",
            Self::Workgroup => "workgroup",
            Self::Lds => "lds",
            Self::Vgpr => "vgpr",
            Self::Sgpr => "sgpr",
        }
    }
}

impl fmt::Display for Limit {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(self.name())
    }
}

/// How full a kernel can make a SIMD.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Occupancy {
    /// Wavefronts per SIMD; 0 if the kernel takes more than there is.
    pub waves: u32,
    /// What keeps it from being more.
    pub limit: Limit,
}

impl Occupancy {
    /// Not even one workgroup fits.
    #[doc(hidden)]
    pub fn none(limit: Limit) -> Self {
        Self { waves: 0, limit }
    }
}

/// The least to give up for a higher occupancy. All three amounts are needed together; most are 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct OccupancyStep {
    /// Wavefronts per SIMD afterwards.
    pub waves: u32,
    /// VGPRs to give up.
    pub vgprs: u32,
    /// SGPRs to give up.
    pub sgprs: u32,
    /// Bytes of LDS to give up.
    pub lds: u32,
}

/// `9 fewer VGPRs give 5 waves`.
impl fmt::Display for OccupancyStep {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let plural = |count: u32| if count == 1 { "" } else { "s" };
        let cuts = [(self.vgprs, "VGPR", ""), (self.sgprs, "SGPR", ""), (self.lds, "byte", " of LDS")];
        let cuts = cuts.iter().filter(|cut| cut.0 > 0);
        let cuts: Vec<_> =
            cuts.map(|&(count, unit, of)| format!("{count} fewer {unit}{}{of}", plural(count))).collect();
        let is_one = u64::from(self.vgprs) + u64::from(self.sgprs) + u64::from(self.lds) == 1;
        let verb = if is_one { "gives" } else { "give" };
        write!(f, "{} {verb} {} wave{}", cuts.join(" and "), self.waves, plural(self.waves))
    }
}

/// Under HSA every wavefront gets these SGPRs on top of its own.
const TRAP_HANDLER_SGPRS: u32 = 16;

/// The registers of one kind on a SIMD.
#[derive(Clone, Copy)]
struct RegisterFile {
    size: u32,
    /// A wavefront gets a multiple of this.
    granule: u32,
    /// What a wavefront gets without asking.
    reserved: u32,
}

impl RegisterFile {
    fn vector(size: u32, granule: u32) -> Self {
        Self { size, granule, reserved: 0 }
    }

    fn scalar(size: u32, granule: u32) -> Self {
        Self { size, granule, reserved: TRAP_HANDLER_SGPRS }
    }

    /// How many wavefronts fit that take `count` registers each.
    fn waves(self, count: u32) -> u32 {
        let allocated = count.div_ceil(self.granule).max(1).saturating_mul(self.granule);
        self.size / allocated.saturating_add(self.reserved)
    }

    /// The most registers that each of so many wavefronts can take.
    fn most_for(self, waves: u32) -> u32 {
        (self.size / waves).saturating_sub(self.reserved) / self.granule * self.granule
    }
}

/// A compute unit, or a workgroup processor, as one kernel sees it.
struct Unit {
    simds: u32,
    max_waves: u32,
    barriers: u32,
    lds: u32,
    lds_granule: u32,
    vgprs: RegisterFile,
    /// `None` where every wave slot has SGPRs of its own.
    sgprs: Option<RegisterFile>,
    /// Wavefronts in the smallest and in the largest workgroup.
    workgroup: (u32, u32),
}

impl Unit {
    fn new(processor: &Processor, resources: &Resources) -> Option<Self> {
        use Generation::*;
        let wave64 = match resources.wavefront_size {
            32 if processor.supports_wave32() => false,
            64 if processor.supports_wave64() => true,
            _ => return None,
        };
        let halves = if wave64 { 2 } else { 1 };
        let (vector, scalar) = (RegisterFile::vector, RegisterFile::scalar);
        let (max_waves, vgprs, sgprs) = match processor.generation() {
            R600 => return None,
            Gfx6 | Gfx7 => (10, vector(256, 4), Some(scalar(512, 8))),
            Gfx8 | Gfx9 => (10, vector(256, 4), Some(scalar(800, 16))),
            Gfx90a => (8, vector(512, 8), Some(scalar(800, 16))),
            Gfx10 if processor.has(table::RDNA1) => (20, vector(1024 / halves, 8 / halves), None),
            Gfx11 | Gfx12 if processor.has(table::LARGE_VGPR_FILE) => (16, vector(1536 / halves, 24 / halves), None),
            Gfx10 | Gfx11 | Gfx12 | Gfx125 | Gfx13 => (16, vector(1024 / halves, 16 / halves), None),
        };
        // From gfx10.3 on the hardware hands out LDS in larger units than the descriptor counts it in.
        let (lds, lds_granule) = match processor.generation() {
            Gfx10 if processor.has(table::RDNA1) => (processor.max_lds(), processor.lds_granule()),
            R600 | Gfx7 | Gfx8 | Gfx9 | Gfx90a | Gfx125 => (processor.max_lds(), processor.lds_granule()),
            // A workgroup can have only half of it.
            Gfx6 => (processor.max_lds() * 2, processor.lds_granule()),
            Gfx10 | Gfx11 | Gfx12 => (processor.max_lds(), 1024),
            // A workgroup can have the LDS of both compute units, but only in WGP mode.
            Gfx13 => (processor.max_lds() / 2, 1024),
        };
        let compute_units = if resources.wgp_mode && processor.supports_wgp_mode() { 2 } else { 1 };
        let waves = |size: u32| size.div_ceil(resources.wavefront_size).max(1);
        Some(Self {
            simds: if processor.supports_wgp_mode() { 2 * compute_units } else { 4 },
            max_waves,
            barriers: 16 * compute_units,
            lds: lds * compute_units,
            lds_granule,
            vgprs,
            sgprs,
            workgroup: match resources.workgroup_size {
                WorkgroupSize::Fixed(size) => (waves(size), waves(size)),
                WorkgroupSize::AtMost(size) => (1, waves(size)),
            },
        })
    }

    fn slots(&self) -> u32 {
        self.simds * self.max_waves
    }

    fn workgroups_by_lds(&self, lds: u32) -> u32 {
        (self.lds / self.lds_granule).checked_div(lds.div_ceil(self.lds_granule)).unwrap_or(u32::MAX)
    }

    fn most_lds_for(&self, workgroups: u32) -> u32 {
        self.lds / workgroups / self.lds_granule * self.lds_granule
    }

    /// Waves on the fullest SIMD when at most `most` workgroups fit.
    fn waves_by_workgroups(&self, most: u32) -> u32 {
        // A workgroup of one wave needs no barrier.
        let count = |waves: u32| most.min(self.slots() / waves).min(if waves > 1 { self.barriers } else { u32::MAX });
        let (small, large) = self.workgroup;
        let mut waves = count(large) * large;
        if waves < count(small) * small {
            // Keep the number of small workgroups, and let each grow into the free slots.
            waves = count(small) * large.min(self.slots() / count(small));
        }
        waves.div_ceil(self.simds)
    }

    fn occupancy(&self, resources: &Resources) -> Occupancy {
        let by_lds = self.waves_by_workgroups(self.workgroups_by_lds(resources.lds));
        let by_workgroups = if by_lds < self.waves_by_workgroups(u32::MAX) { Limit::Lds } else { Limit::Workgroup };
        let (waves, limit) = (self.max_waves, Limit::Hardware)
            .min((by_lds, by_workgroups))
            .min((self.vgprs.waves(resources.vgprs), Limit::Vgpr))
            .min((self.sgprs.map_or(u32::MAX, |file| file.waves(resources.sgprs)), Limit::Sgpr));
        Occupancy { waves, limit }
    }

    fn next_step(&self, resources: &Resources) -> Option<OccupancyStep> {
        let goal = self.occupancy(resources).waves + 1;
        if goal > self.max_waves {
            return None;
        }
        let fitting = self.workgroups_by_lds(resources.lds).min(self.slots());
        // Whole granules can make room for more workgroups than were asked for, which is not always better.
        let mut sizes = (fitting.max(1)..=self.slots()).map(|count| self.most_lds_for(count).min(resources.lds));
        let lds = sizes.find(|&lds| self.waves_by_workgroups(self.workgroups_by_lds(lds)) >= goal)?;
        let smaller = Resources {
            vgprs: resources.vgprs.min(self.vgprs.most_for(goal)),
            sgprs: resources.sgprs.min(self.sgprs.map_or(u32::MAX, |file| file.most_for(goal))),
            lds,
            ..*resources
        };
        let step = OccupancyStep {
            waves: self.occupancy(&smaller).waves,
            vgprs: resources.vgprs - smaller.vgprs,
            sgprs: resources.sgprs - smaller.sgprs,
            lds: resources.lds - smaller.lds,
        };
        (step.waves >= goal).then_some(step)
    }
}

impl Processor {
    /// The units in which the hardware hands out VGPRs and SGPRs. They can be larger than the descriptor's.
    #[doc(hidden)]
    pub fn register_granules(&self, wavefront_size: u32) -> Option<(u32, u32)> {
        let unit = Unit::new(self, &Resources { wavefront_size, ..Resources::default() })?;
        Some((unit.vgprs.granule, unit.sgprs.map_or(1, |file| file.granule)))
    }
    /// The occupancy that the compiler reports. `None` for R600, and for a wavefront size that the processor lacks.
    ///
    /// ```
    /// use hsaco_target::{Limit, Processor, Resources};
    ///
    /// let gfx90a = Processor::from_name("gfx90a").unwrap();
    /// let mut resources = Resources::default();
    /// resources.vgprs = gfx90a.total_vgprs(5, 128);
    ///
    /// let occupancy = gfx90a.occupancy(&resources).unwrap();
    /// assert_eq!((occupancy.waves, occupancy.limit), (3, Limit::Vgpr));
    /// let step = gfx90a.next_occupancy_step(&resources).unwrap();
    /// assert_eq!((step.waves, step.vgprs), (4, 8));
    /// ```
    pub fn occupancy(&self, resources: &Resources) -> Option<Occupancy> {
        Some(Unit::new(self, resources)?.occupancy(resources))
    }

    /// The most VGPRs, with AGPRs, that each wavefront can take while the largest workgroup still fits.
    pub fn most_vgprs(&self, resources: &Resources) -> Option<u32> {
        let unit = Unit::new(self, resources)?;
        Some(unit.vgprs.most_for(unit.workgroup.1.div_ceil(unit.simds)).min(self.max_total_vgprs()))
    }

    /// What to give up for more waves. `None` if fewer registers and less LDS would not help.
    pub fn next_occupancy_step(&self, resources: &Resources) -> Option<OccupancyStep> {
        Unit::new(self, resources)?.next_step(resources)
    }
}

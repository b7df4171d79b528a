//! What a processor can do.

use std::fmt;

use crate::table::{self, PROCESSORS};

/// Processors that share a descriptor layout, oldest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Generation {
    /// Everything before GCN. Only the names are known.
    R600,
    /// GCN 1.
    Gfx6,
    /// GCN 2.
    Gfx7,
    /// GCN 3 and 4.
    Gfx8,
    /// GCN 5 and CDNA 1 (gfx908).
    Gfx9,
    /// CDNA 2 to 4: gfx90a, gfx94x and gfx950, whose VGPRs and AGPRs share one file.
    Gfx90a,
    /// RDNA 1 and 2.
    Gfx10,
    /// RDNA 3 and 3.5.
    Gfx11,
    /// RDNA 4: gfx120x.
    Gfx12,
    /// gfx125x.
    Gfx125,
}

impl fmt::Display for Generation {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(&format!("{self:?}").to_lowercase())
    }
}

/// One GPU, or a generic target that stands for several.
#[derive(PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Processor {
    // The first three fields give the sort order.
    generation: Generation,
    version: (u32, u32, u32),
    name: &'static str,
    mach: u8,
    traits: u16,
    aliases: &'static [&'static str],
    generic: Option<&'static str>,
}

impl Processor {
    pub(crate) const fn new(
        name: &'static str,
        mach: u8,
        generation: Generation,
        version: (u32, u32, u32),
        traits: u16,
    ) -> Self {
        Self { generation, version, name, mach, traits, aliases: &[], generic: None }
    }

    pub(crate) const fn also(self, aliases: &'static [&'static str]) -> Self {
        Self { aliases, ..self }
    }

    pub(crate) const fn within(self, generic: &'static str) -> Self {
        Self { generic: Some(generic), ..self }
    }

    pub(crate) fn has(&self, traits: u16) -> bool {
        self.traits & traits != 0
    }

    /// Every known processor, by generation, from [`Generation::R600`] on.
    pub fn all() -> &'static [Self] {
        PROCESSORS
    }

    /// Looks up a name such as `gfx803`, or an alias such as `fiji`.
    pub fn from_name(name: &str) -> Option<&'static Self> {
        PROCESSORS.iter().find(|processor| processor.name == name || processor.aliases.contains(&name))
    }

    /// Looks up the low byte of e_flags.
    pub fn from_mach(mach: u8) -> Option<&'static Self> {
        PROCESSORS.iter().find(|processor| processor.mach == mach)
    }

    /// The name in a target id.
    pub fn name(&self) -> &'static str {
        self.name
    }

    /// The `EF_AMDGPU_MACH` value: the low byte of e_flags.
    pub fn mach(&self) -> u8 {
        self.mach
    }

    /// The generation.
    pub fn generation(&self) -> Generation {
        self.generation
    }

    /// Major, minor and stepping: (9, 0, 10) for gfx90a, and zeros for R600.
    pub fn version(&self) -> (u32, u32, u32) {
        self.version
    }

    /// The generic target whose code runs on this processor.
    pub fn generic(&self) -> Option<&'static Self> {
        self.generic.and_then(Self::from_name)
    }

    /// Whether this is a generic target such as `gfx11-generic`.
    pub fn is_generic(&self) -> bool {
        self.name.ends_with("-generic")
    }

    /// Whether the target id takes `:xnack+` and `:xnack-`.
    pub fn has_xnack(&self) -> bool {
        self.has(table::XNACK)
    }

    /// Whether the target id takes `:sramecc+` and `:sramecc-`.
    pub fn has_sramecc(&self) -> bool {
        self.has(table::SRAMECC)
    }

    /// Whether a wavefront can have 32 lanes. Where it can, that is the compiler's default.
    pub fn supports_wave32(&self) -> bool {
        self.generation >= Generation::Gfx10
    }

    /// Whether a wavefront can have 64 lanes.
    pub fn supports_wave64(&self) -> bool {
        self.generation < Generation::Gfx125
    }

    /// Whether a workgroup can spread over the two compute units of a workgroup processor.
    pub fn supports_wgp_mode(&self) -> bool {
        (Generation::Gfx10..Generation::Gfx125).contains(&self.generation)
    }

    /// The most LDS that one workgroup can have, in bytes.
    pub fn max_lds(&self) -> u32 {
        match self.generation {
            Generation::R600 | Generation::Gfx6 => 32 << 10,
            Generation::Gfx125 => 320 << 10,
            _ if self.has(table::LARGE_LDS) => 160 << 10,
            _ => 64 << 10,
        }
    }

    /// The bytes of LDS that one unit of `COMPUTE_PGM_RSRC2.LDS_SIZE` stands for.
    pub fn lds_granule(&self) -> u32 {
        match self.generation {
            Generation::R600 | Generation::Gfx6 => 256,
            Generation::Gfx125 => 2048,
            _ if self.has(table::LARGE_LDS) => 1280,
            _ => 512,
        }
    }

    /// How many VGPRs the code can name, without AGPRs.
    pub fn max_vgprs(&self) -> u32 {
        if self.generation == Generation::Gfx125 { 1024 } else { 256 }
    }

    /// How many AGPRs the code can name; 0 where there are none.
    pub fn max_agprs(&self) -> u32 {
        if self.has(table::AGPRS) { 256 } else { 0 }
    }

    /// The largest `.vgpr_count`.
    pub fn max_total_vgprs(&self) -> u32 {
        self.total_vgprs(self.max_vgprs(), self.max_agprs())
    }

    /// The `.vgpr_count` of code that uses these registers: their sum where both share a file, else the larger.
    pub fn total_vgprs(&self, vgprs: u32, agprs: u32) -> u32 {
        if self.generation == Generation::Gfx90a && agprs > 0 {
            vgprs.div_ceil(4).saturating_mul(4).saturating_add(agprs)
        } else {
            vgprs.max(agprs)
        }
    }

    /// How many SGPRs the code can name by number.
    pub fn max_sgprs(&self) -> u32 {
        self.fixed_sgprs().unwrap_or(match self.generation {
            Generation::R600 | Generation::Gfx6 | Generation::Gfx7 => 104,
            Generation::Gfx8 | Generation::Gfx9 | Generation::Gfx90a => 102,
            _ => 106,
        })
    }

    /// The largest `.sgpr_count`, which includes VCC, flat scratch and the XNACK mask.
    pub fn max_total_sgprs(&self) -> u32 {
        self.fixed_sgprs().unwrap_or(if self.generation < Generation::Gfx8 { 104 } else { 108 })
    }

    /// The number of SGPRs that every kernel must allocate, on processors with that hardware bug.
    pub fn fixed_sgprs(&self) -> Option<u32> {
        self.has(table::SGPR_INIT_BUG).then_some(96)
    }

    /// How many user SGPRs the dispatcher can fill.
    pub fn max_user_sgprs(&self) -> u32 {
        if self.generation == Generation::Gfx125 { 32 } else { 16 }
    }

    /// Whether a wave32 kernel must have at least 16 SGPRs initialised, so that compilers pad its user SGPRs.
    pub fn pads_user_sgprs(&self) -> bool {
        self.has(table::USER_SGPR_INIT_BUG)
    }

    /// Whether the hardware sets up scratch, so that no SGPR carries its buffer, base or wave offset.
    pub fn has_architected_flat_scratch(&self) -> bool {
        self.generation >= Generation::Gfx11 || self.has(table::ARCHITECTED_SCRATCH)
    }

    /// Whether the three work-item ids arrive in v0, ten bits each.
    pub fn has_packed_workitem_ids(&self) -> bool {
        self.generation >= Generation::Gfx11 || self.generation == Generation::Gfx90a
    }

    /// Whether kernel arguments can be preloaded into user SGPRs.
    pub fn has_kernarg_preload(&self) -> bool {
        matches!(self.generation, Generation::Gfx90a | Generation::Gfx125)
    }

    /// The lowest code object version that can name this processor.
    pub fn min_code_object_version(&self) -> u8 {
        if self.is_generic() {
            6
        } else if crate::isa_version::names(self) {
            2
        } else {
            3
        }
    }

    /// The instruction `s_endpgm`, to be stored little-endian. R600 has none.
    pub fn s_endpgm(&self) -> Option<u32> {
        match self.generation {
            Generation::R600 => None,
            generation if generation < Generation::Gfx11 => Some(0xbf81_0000),
            _ => Some(0xbfb0_0000),
        }
    }
}

impl fmt::Display for Processor {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(self.name)
    }
}

impl fmt::Debug for Processor {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(self.name)
    }
}

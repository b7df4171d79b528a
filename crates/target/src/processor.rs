//! What a processor can do.

use std::fmt;
use std::hash::{Hash, Hasher};

use crate::generation::{Facts, Generation};
use crate::table::{self, PROCESSORS};

/// One GPU, or a generic target that stands for several.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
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
    pub const fn generation(&self) -> Generation {
        self.generation
    }

    /// What it has in common with its generation.
    #[doc(hidden)]
    pub fn facts(&self) -> &'static Facts {
        self.generation.facts()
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

    /// Whether `xnack` is on for good, so that the target id does not mention it.
    #[doc(hidden)]
    pub fn has_fixed_xnack(&self) -> bool {
        self.has(table::FIXED_XNACK)
    }

    /// Whether it lacks the IEEE mode and the DX10 clamp although its generation has them.
    #[doc(hidden)]
    pub fn drops_ieee_mode(&self) -> bool {
        self.has(table::NO_IEEE_MODE)
    }

    /// Whether the target id takes `:sramecc+` and `:sramecc-`.
    pub fn has_sramecc(&self) -> bool {
        self.has(table::SRAMECC)
    }

    /// Whether a wavefront can have 32 lanes. Where it can, that is the compiler's default.
    pub fn supports_wave32(&self) -> bool {
        self.facts().wave32
    }

    /// Whether a wavefront can have 64 lanes.
    pub fn supports_wave64(&self) -> bool {
        self.facts().wave64
    }

    /// Whether a workgroup can spread over the two compute units of a workgroup processor.
    pub fn supports_wgp_mode(&self) -> bool {
        self.facts().wgp_mode
    }

    /// The most LDS that one workgroup can have, in bytes.
    pub fn max_lds(&self) -> u32 {
        if self.has(table::LARGE_LDS) { 160 << 10 } else { self.facts().max_lds }
    }

    /// The bytes of LDS that one unit of `COMPUTE_PGM_RSRC2.LDS_SIZE` stands for.
    pub fn lds_granule(&self) -> u32 {
        if self.has(table::LARGE_LDS) { 1280 } else { self.facts().lds_granule }
    }

    /// How many VGPRs the code can name, without AGPRs.
    pub fn max_vgprs(&self) -> u32 {
        self.facts().max_vgprs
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
        if self.facts().unified_vgpr_file && agprs > 0 {
            vgprs.div_ceil(4).saturating_mul(4).saturating_add(agprs)
        } else {
            vgprs.max(agprs)
        }
    }

    /// How many SGPRs the code can name by number.
    pub fn max_sgprs(&self) -> u32 {
        self.fixed_sgprs().unwrap_or(self.facts().max_sgprs)
    }

    /// The largest `.sgpr_count`, which includes VCC, flat scratch and the XNACK mask.
    pub fn max_total_sgprs(&self) -> u32 {
        self.fixed_sgprs().unwrap_or(self.facts().max_total_sgprs)
    }

    /// The number of SGPRs that every kernel must allocate, on processors with that hardware bug.
    pub fn fixed_sgprs(&self) -> Option<u32> {
        self.has(table::SGPR_INIT_BUG).then_some(96)
    }

    /// How many user SGPRs the dispatcher can fill.
    pub fn max_user_sgprs(&self) -> u32 {
        self.facts().max_user_sgprs
    }

    /// Whether a wave32 kernel must have at least 16 SGPRs initialised, so that compilers pad its user SGPRs.
    pub fn pads_user_sgprs(&self) -> bool {
        self.has(table::USER_SGPR_INIT_BUG)
    }

    /// Whether the hardware sets up scratch, so that no SGPR carries its buffer, base or wave offset.
    pub fn has_architected_flat_scratch(&self) -> bool {
        self.facts().architected_flat_scratch || self.has(table::ARCHITECTED_SCRATCH)
    }

    /// Whether the three work-item ids arrive in v0, ten bits each.
    pub fn has_packed_workitem_ids(&self) -> bool {
        self.facts().packed_workitem_ids
    }

    /// Whether kernel arguments can be preloaded into user SGPRs.
    pub fn has_kernarg_preload(&self) -> bool {
        self.facts().kernarg_preload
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
        self.facts().s_endpgm
    }
}

impl Hash for Processor {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.name.hash(state);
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

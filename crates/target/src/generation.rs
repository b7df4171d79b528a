//! Generations, and what each changed.

use std::fmt;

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
    /// RDNA 3 and 3.5, and gfx117x.
    Gfx11,
    /// RDNA 4: gfx120x.
    Gfx12,
    /// gfx125x.
    Gfx125,
    /// gfx131x.
    Gfx13,
}

impl fmt::Display for Generation {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(&format!("{self:?}").to_lowercase())
    }
}

/// What the processors of a generation have in common. Those that are not public have a method on `Processor`.
///
/// Code asks for one of these and never compares generations: a later one need not keep what an earlier one brought.
#[derive(Clone, Copy, Debug)]
pub struct Facts {
    /// Whether a wavefront can have 32 lanes.
    pub wave32: bool,
    pub(crate) wave64: bool,
    pub(crate) wgp_mode: bool,
    pub(crate) max_lds: u32,
    pub(crate) lds_granule: u32,
    pub(crate) max_vgprs: u32,
    pub(crate) max_sgprs: u32,
    pub(crate) max_total_sgprs: u32,
    pub(crate) max_user_sgprs: u32,
    pub(crate) architected_flat_scratch: bool,
    pub(crate) packed_workitem_ids: bool,
    pub(crate) kernarg_preload: bool,
    /// Whether a kernel with preloaded arguments starts with 256 bytes for firmware that cannot preload them.
    pub preload_prologue: bool,
    pub(crate) s_endpgm: Option<u32>,
    /// Whether the AGPRs follow the VGPRs in one file.
    pub unified_vgpr_file: bool,
    /// The unit in which RSRC1 counts the VGPRs of a wave64. That of a wave32 is twice as large.
    pub wave64_vgpr_granule: u32,
    /// Whether the flat scratch register exists.
    pub flat_scratch: bool,
    /// How many SGPRs follow the numbered ones in code that uses flat scratch; 0 if it lies elsewhere.
    pub sgprs_up_to_flat_scratch: u32,
    /// The same for the XNACK mask.
    pub sgprs_up_to_xnack_mask: u32,
    /// Whether the workgroup ids arrive in trap temporaries, not in SGPRs.
    pub workgroup_ids_in_ttmps: bool,
    /// Whether workgroups can form clusters.
    pub clusters: bool,
    /// Whether the compiler repeats RSRC1's WGP mode in the metadata.
    pub wgp_mode_in_metadata: bool,
    /// The most bytes of scratch for one wavefront: what the size field of `COMPUTE_TMPRING_SIZE` can hold.
    pub max_wave_scratch: u32,
    /// How many low bits of RSRC1 and of RSRC2 mean the same in a graphics stage as in compute.
    pub graphics_rsrc_bits: (usize, usize),
    /// Whether a PAL pipeline holds `COMPUTE_PGM_RSRC3`.
    pub pal_rsrc3: bool,
    /// How far it fetches instructions ahead of a wave, if code must be padded for that.
    pub prefetch: Option<Prefetch>,
}

/// The padding that LLVM puts after the last instruction of an object.
#[derive(Clone, Copy, Debug)]
pub struct Prefetch {
    /// Bytes in a line of the instruction cache.
    pub line_size: u64,
    /// How many whole lines follow the code.
    pub lines: u64,
    /// The instruction that fills them.
    pub filler: u32,
}

const S_NOP: u32 = 0xbf80_0000;
const S_CODE_END: u32 = 0xbf9f_0000;

const R600: Facts = Facts { s_endpgm: None, ..GFX6 };

const GFX6: Facts = Facts {
    wave32: false,
    wave64: true,
    wgp_mode: false,
    max_lds: 32 << 10,
    lds_granule: 256,
    max_vgprs: 256,
    max_sgprs: 104,
    max_total_sgprs: 104,
    max_user_sgprs: 16,
    architected_flat_scratch: false,
    packed_workitem_ids: false,
    kernarg_preload: false,
    preload_prologue: false,
    s_endpgm: Some(0xbf81_0000),
    unified_vgpr_file: false,
    wave64_vgpr_granule: 4,
    flat_scratch: false,
    // There is no such register yet, but the assembler reserves room for it.
    sgprs_up_to_flat_scratch: 4,
    sgprs_up_to_xnack_mask: 0,
    workgroup_ids_in_ttmps: false,
    clusters: false,
    wgp_mode_in_metadata: false,
    max_wave_scratch: ((1 << 13) - 1) * 1024,
    graphics_rsrc_bits: (24, 7),
    pal_rsrc3: false,
    prefetch: None,
};

const GFX7: Facts = Facts { max_lds: 64 << 10, lds_granule: 512, flat_scratch: true, ..GFX6 };

const GFX8: Facts =
    Facts { max_sgprs: 102, max_total_sgprs: 108, sgprs_up_to_flat_scratch: 6, sgprs_up_to_xnack_mask: 4, ..GFX7 };

const GFX90A: Facts = Facts {
    packed_workitem_ids: true,
    kernarg_preload: true,
    preload_prologue: true,
    unified_vgpr_file: true,
    wave64_vgpr_granule: 8,
    prefetch: Some(Prefetch { line_size: 64, lines: 16, filler: S_NOP }),
    ..GFX8
};

const GFX10: Facts = Facts {
    wave32: true,
    wgp_mode: true,
    max_sgprs: 106,
    sgprs_up_to_flat_scratch: 0,
    sgprs_up_to_xnack_mask: 0,
    wgp_mode_in_metadata: true,
    pal_rsrc3: true,
    prefetch: Some(Prefetch { line_size: 64, lines: 3, filler: S_CODE_END }),
    ..GFX8
};

const GFX11: Facts = Facts {
    architected_flat_scratch: true,
    packed_workitem_ids: true,
    s_endpgm: Some(0xbfb0_0000),
    max_wave_scratch: ((1 << 15) - 1) * 256,
    prefetch: Some(Prefetch { line_size: 128, lines: 3, filler: S_CODE_END }),
    ..GFX10
};

const GFX12: Facts = Facts {
    workgroup_ids_in_ttmps: true,
    max_wave_scratch: ((1 << 18) - 1) * 256,
    graphics_rsrc_bits: (21, 6),
    ..GFX11
};

const GFX125: Facts = Facts {
    wave64: false,
    wgp_mode: false,
    max_lds: 320 << 10,
    lds_granule: 2048,
    max_vgprs: 1024,
    max_user_sgprs: 32,
    kernarg_preload: true,
    wave64_vgpr_granule: 8,
    clusters: true,
    wgp_mode_in_metadata: false,
    ..GFX12
};

const GFX13: Facts = Facts {
    max_lds: 192 << 10,
    max_user_sgprs: 32,
    s_endpgm: GFX10.s_endpgm,
    clusters: true,
    wgp_mode_in_metadata: false,
    ..GFX12
};

impl Generation {
    /// The generation of the last row in the table of processors.
    #[doc(hidden)]
    pub const NEWEST: Self = crate::table::PROCESSORS.last().expect("the table has rows").generation();

    /// What its processors have in common.
    #[doc(hidden)]
    pub const fn facts(self) -> &'static Facts {
        match self {
            Self::R600 => &R600,
            Self::Gfx6 => &GFX6,
            Self::Gfx7 => &GFX7,
            Self::Gfx8 | Self::Gfx9 => &GFX8,
            Self::Gfx90a => &GFX90A,
            Self::Gfx10 => &GFX10,
            Self::Gfx11 => &GFX11,
            Self::Gfx12 => &GFX12,
            Self::Gfx125 => &GFX125,
            Self::Gfx13 => &GFX13,
        }
    }
}

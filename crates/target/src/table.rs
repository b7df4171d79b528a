//! Every processor, one row each.

use crate::{Generation::*, Processor};

pub(crate) const XNACK: u16 = 1 << 0;
pub(crate) const SRAMECC: u16 = 1 << 1;
/// Has accumulation registers.
pub(crate) const AGPRS: u16 = 1 << 2;
/// The hardware sets up flat scratch, ahead of gfx11, where it always does.
pub(crate) const ARCHITECTED_SCRATCH: u16 = 1 << 3;
/// A register file half as large again as its generation's.
pub(crate) const LARGE_VGPR_FILE: u16 = 1 << 4;
/// Must allocate exactly 96 SGPRs.
pub(crate) const SGPR_INIT_BUG: u16 = 1 << 5;
/// Must initialise at least 16 SGPRs in wave32.
pub(crate) const USER_SGPR_INIT_BUG: u16 = 1 << 6;
/// 160 KiB of LDS.
pub(crate) const LARGE_LDS: u16 = 1 << 7;
/// `xnack` is always on.
pub(crate) const FIXED_XNACK: u16 = 1 << 8;
/// Has neither IEEE mode nor DX10 clamp, ahead of gfx12, which dropped them for all.
pub(crate) const NO_IEEE_MODE: u16 = 1 << 9;
/// RDNA 1, whose SIMDs have more wave slots, and smaller granules of VGPRs and LDS, than the rest of gfx10.
pub(crate) const RDNA1: u16 = 1 << 10;

const CDNA: u16 = XNACK | SRAMECC | AGPRS;
const CDNA3: u16 = CDNA | ARCHITECTED_SCRATCH;

use Processor as P;

/// Name, `EF_AMDGPU_MACH` value, generation, version and traits; then aliases, or the generic target.
pub(crate) static PROCESSORS: &[Processor] = &[
    P::new("r600", 0x01, R600, (0, 0, 0), 0).also(&["rv630", "rv635"]),
    P::new("r630", 0x02, R600, (0, 0, 0), 0),
    P::new("rs880", 0x03, R600, (0, 0, 0), 0).also(&["rs780", "rv610", "rv620"]),
    P::new("rv670", 0x04, R600, (0, 0, 0), 0),
    P::new("rv710", 0x05, R600, (0, 0, 0), 0),
    P::new("rv730", 0x06, R600, (0, 0, 0), 0),
    P::new("rv770", 0x07, R600, (0, 0, 0), 0).also(&["rv740"]),
    P::new("cedar", 0x08, R600, (0, 0, 0), 0).also(&["palm"]),
    P::new("cypress", 0x09, R600, (0, 0, 0), 0).also(&["hemlock"]),
    P::new("juniper", 0x0a, R600, (0, 0, 0), 0),
    P::new("redwood", 0x0b, R600, (0, 0, 0), 0),
    P::new("sumo", 0x0c, R600, (0, 0, 0), 0).also(&["sumo2"]),
    P::new("barts", 0x0d, R600, (0, 0, 0), 0),
    P::new("caicos", 0x0e, R600, (0, 0, 0), 0),
    P::new("cayman", 0x0f, R600, (0, 0, 0), 0).also(&["aruba"]),
    P::new("turks", 0x10, R600, (0, 0, 0), 0),
    P::new("gfx600", 0x20, Gfx6, (6, 0, 0), 0).also(&["tahiti"]),
    P::new("gfx601", 0x21, Gfx6, (6, 0, 1), 0).also(&["pitcairn", "verde"]),
    P::new("gfx602", 0x3a, Gfx6, (6, 0, 2), 0).also(&["hainan", "oland"]),
    P::new("gfx700", 0x22, Gfx7, (7, 0, 0), 0).also(&["kaveri"]),
    P::new("gfx701", 0x23, Gfx7, (7, 0, 1), 0).also(&["hawaii"]),
    P::new("gfx702", 0x24, Gfx7, (7, 0, 2), 0),
    P::new("gfx703", 0x25, Gfx7, (7, 0, 3), 0).also(&["kabini", "mullins"]),
    P::new("gfx704", 0x26, Gfx7, (7, 0, 4), 0).also(&["bonaire"]),
    P::new("gfx705", 0x3b, Gfx7, (7, 0, 5), 0),
    P::new("gfx801", 0x28, Gfx8, (8, 0, 1), XNACK).also(&["carrizo"]),
    P::new("gfx802", 0x29, Gfx8, (8, 0, 2), SGPR_INIT_BUG).also(&["iceland", "tonga"]),
    P::new("gfx803", 0x2a, Gfx8, (8, 0, 3), 0).also(&["fiji", "polaris10", "polaris11"]),
    P::new("gfx805", 0x3c, Gfx8, (8, 0, 5), SGPR_INIT_BUG).also(&["tongapro"]),
    P::new("gfx810", 0x2b, Gfx8, (8, 1, 0), XNACK).also(&["stoney"]),
    P::new("gfx900", 0x2c, Gfx9, (9, 0, 0), XNACK).within("gfx9-generic"),
    P::new("gfx902", 0x2d, Gfx9, (9, 0, 2), XNACK).within("gfx9-generic"),
    P::new("gfx904", 0x2e, Gfx9, (9, 0, 4), XNACK).within("gfx9-generic"),
    P::new("gfx906", 0x2f, Gfx9, (9, 0, 6), XNACK | SRAMECC).within("gfx9-generic"),
    P::new("gfx908", 0x30, Gfx9, (9, 0, 8), CDNA),
    P::new("gfx909", 0x31, Gfx9, (9, 0, 9), XNACK).within("gfx9-generic"),
    P::new("gfx90c", 0x32, Gfx9, (9, 0, 12), XNACK).within("gfx9-generic"),
    P::new("gfx9-generic", 0x51, Gfx9, (9, 0, 0), XNACK),
    P::new("gfx90a", 0x3f, Gfx90a, (9, 0, 10), CDNA),
    P::new("gfx940", 0x40, Gfx90a, (9, 4, 0), CDNA3),
    P::new("gfx941", 0x4b, Gfx90a, (9, 4, 1), CDNA3),
    P::new("gfx942", 0x4c, Gfx90a, (9, 4, 2), CDNA3).within("gfx9-4-generic"),
    P::new("gfx950", 0x4f, Gfx90a, (9, 5, 0), CDNA3 | LARGE_LDS).within("gfx9-4-generic"),
    P::new("gfx9-4-generic", 0x5f, Gfx90a, (9, 4, 0), CDNA3),
    P::new("gfx1010", 0x33, Gfx10, (10, 1, 0), XNACK | RDNA1).within("gfx10-1-generic"),
    P::new("gfx1011", 0x34, Gfx10, (10, 1, 1), XNACK | RDNA1).within("gfx10-1-generic"),
    P::new("gfx1012", 0x35, Gfx10, (10, 1, 2), XNACK | RDNA1).within("gfx10-1-generic"),
    P::new("gfx1013", 0x42, Gfx10, (10, 1, 3), XNACK | RDNA1).within("gfx10-1-generic"),
    P::new("gfx10-1-generic", 0x52, Gfx10, (10, 1, 0), XNACK | RDNA1),
    P::new("gfx1030", 0x36, Gfx10, (10, 3, 0), 0).within("gfx10-3-generic"),
    P::new("gfx1031", 0x37, Gfx10, (10, 3, 1), 0).within("gfx10-3-generic"),
    P::new("gfx1032", 0x38, Gfx10, (10, 3, 2), 0).within("gfx10-3-generic"),
    P::new("gfx1033", 0x39, Gfx10, (10, 3, 3), 0).within("gfx10-3-generic"),
    P::new("gfx1034", 0x3e, Gfx10, (10, 3, 4), 0).within("gfx10-3-generic"),
    P::new("gfx1035", 0x3d, Gfx10, (10, 3, 5), 0).within("gfx10-3-generic"),
    P::new("gfx1036", 0x45, Gfx10, (10, 3, 6), 0).within("gfx10-3-generic"),
    P::new("gfx10-3-generic", 0x53, Gfx10, (10, 3, 0), 0),
    P::new("gfx1100", 0x41, Gfx11, (11, 0, 0), LARGE_VGPR_FILE | USER_SGPR_INIT_BUG).within("gfx11-generic"),
    P::new("gfx1101", 0x46, Gfx11, (11, 0, 1), LARGE_VGPR_FILE).within("gfx11-generic"),
    P::new("gfx1102", 0x47, Gfx11, (11, 0, 2), USER_SGPR_INIT_BUG).within("gfx11-generic"),
    P::new("gfx1103", 0x44, Gfx11, (11, 0, 3), 0).within("gfx11-generic"),
    P::new("gfx1150", 0x43, Gfx11, (11, 5, 0), 0).within("gfx11-generic"),
    P::new("gfx1151", 0x4a, Gfx11, (11, 5, 1), LARGE_VGPR_FILE).within("gfx11-generic"),
    P::new("gfx1152", 0x55, Gfx11, (11, 5, 2), 0).within("gfx11-generic"),
    P::new("gfx1153", 0x58, Gfx11, (11, 5, 3), 0).within("gfx11-generic"),
    P::new("gfx1154", 0x57, Gfx11, (11, 5, 4), 0).within("gfx11-generic"),
    P::new("gfx11-generic", 0x54, Gfx11, (11, 0, 3), USER_SGPR_INIT_BUG),
    P::new("gfx1170", 0x5d, Gfx11, (11, 7, 0), NO_IEEE_MODE).within("gfx11-7-generic"),
    P::new("gfx1171", 0x5e, Gfx11, (11, 7, 1), NO_IEEE_MODE).within("gfx11-7-generic"),
    P::new("gfx1172", 0x5c, Gfx11, (11, 7, 2), NO_IEEE_MODE).within("gfx11-7-generic"),
    P::new("gfx11-7-generic", 0x62, Gfx11, (11, 7, 0), NO_IEEE_MODE),
    P::new("gfx1200", 0x48, Gfx12, (12, 0, 0), LARGE_VGPR_FILE).within("gfx12-generic"),
    P::new("gfx1201", 0x4e, Gfx12, (12, 0, 1), LARGE_VGPR_FILE).within("gfx12-generic"),
    P::new("gfx12-generic", 0x59, Gfx12, (12, 0, 0), LARGE_VGPR_FILE),
    P::new("gfx1250", 0x49, Gfx125, (12, 5, 0), XNACK | SRAMECC).within("gfx12-5-generic"),
    P::new("gfx1250-strict", 0xeb, Gfx125, (12, 5, 0), XNACK | SRAMECC),
    P::new("gfx1251", 0x5a, Gfx125, (12, 5, 1), XNACK | SRAMECC).within("gfx12-5-generic"),
    P::new("gfx12-5-generic", 0x5b, Gfx125, (12, 5, 0), FIXED_XNACK | SRAMECC),
    P::new("gfx1310", 0x50, Gfx13, (13, 1, 0), 0).within("gfx13-generic"),
    P::new("gfx13-generic", 0x63, Gfx13, (13, 1, 0), 0),
];

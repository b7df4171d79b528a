//! Devices that are not in the table of AMD's processors.

use crate::TargetId;

/// Intel's product families, under the names that `ocloc -device` takes.
#[rustfmt::skip]
const INTEL_PRODUCTS: [(u32, &str); 23] = [
    (16, "bdw"), (18, "skl"), (19, "kbl"), (20, "cfl"), (22, "apl"), (23, "glk"), (26, "icllp"), (27, "lkf"),
    (28, "ehl"), (29, "tgllp"), (30, "rkl"), (31, "adl-s"), (32, "adl-p"), (33, "adl-n"), (1210, "dg1"),
    (1250, "xe-hp"), (1270, "dg2"), (1271, "pvc"), (1272, "mtl"), (1273, "arl"), (1274, "bmg"), (1275, "lnl"),
    (1300, "ptl"),
];

impl TargetId {
    /// An Intel GPU such as `tgllp`, by the number of its product family.
    pub fn from_intel_product(family: u32) -> Option<Self> {
        INTEL_PRODUCTS.iter().find(|row| row.0 == family).map(|row| Self::other_device(row.1))
    }

    /// The number of the product family, if this is an Intel GPU that has a name.
    pub fn intel_product(&self) -> Option<u32> {
        INTEL_PRODUCTS.iter().find(|row| row.1 == self.name()).map(|row| row.0)
    }
}

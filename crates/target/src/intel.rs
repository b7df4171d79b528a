//! Intel's GPUs, as its compute-runtime has them. They are targets without a [`Processor`](crate::Processor).

use crate::TargetId;

/// Intel's product families, under the names that `ocloc -device` takes.
#[rustfmt::skip]
const FAMILIES: [(u32, &str); 26] = [
    (16, "bdw"), (18, "skl"), (19, "kbl"), (20, "cfl"), (22, "apl"), (23, "glk"), (26, "icllp"), (27, "lkf"),
    (28, "ehl"), (29, "tgllp"), (30, "rkl"), (31, "adl-s"), (32, "adl-p"), (33, "adl-n"), (1210, "dg1"),
    (1250, "xe-hp"), (1270, "dg2"), (1271, "pvc"), (1272, "mtl"), (1273, "arl"), (1274, "bmg"), (1275, "lnl"),
    (1300, "ptl"), (1340, "nvl-s"), (1360, "nvl-p"), (1380, "cri"),
];

/// A device's architecture, release and revision.
pub type Version = (u32, u32, u32);

/// One chip of a family, in the revision that ships.
#[derive(Debug)]
pub struct Device {
    /// What `ocloc -device` calls it.
    pub names: &'static [&'static str],
    /// The name of its family.
    pub family: &'static str,
    /// Its version.
    pub version: Version,
    /// Other versions whose code the driver loads on it.
    also_loads: &'static [Version],
}

const fn device(names: &'static [&'static str], family: &'static str, version: Version) -> Device {
    Device { names, family, version, also_loads: &[] }
}

const DG2_G10: &[Version] = &[(12, 55, 8)];
const MTL_U: &[Version] = &[(12, 70, 4)];
const BMG_G21: &[Version] = &[(20, 1, 0), (20, 1, 1), (20, 1, 4)];
const PTL_H: &[Version] = &[(30, 0, 4)];

static DEVICES: &[Device] = &[
    device(&["tgllp", "tgl"], "tgllp", (12, 0, 0)),
    device(&["rkl"], "rkl", (12, 1, 0)),
    device(&["adl-s", "rpl-s"], "adl-s", (12, 2, 0)),
    device(&["adl-p", "rpl-p"], "adl-p", (12, 3, 0)),
    device(&["adl-n"], "adl-n", (12, 4, 0)),
    device(&["dg1"], "dg1", (12, 10, 0)),
    device(&["acm-g10", "dg2-g10", "ats-m150"], "dg2", (12, 55, 8)),
    device(&["acm-g11", "dg2-g11", "ats-m75"], "dg2", (12, 56, 5)).also_loads(DG2_G10),
    device(&["acm-g12", "dg2-g12"], "dg2", (12, 57, 0)).also_loads(DG2_G10),
    device(&["pvc-sdv"], "pvc", (12, 60, 1)),
    device(&["pvc"], "pvc", (12, 60, 7)),
    device(&["pvc-vg"], "pvc", (12, 61, 7)),
    device(&["mtl-u", "mtl-s", "mtl-m", "arl-u", "arl-s"], "mtl", (12, 70, 4)),
    device(&["mtl-h", "mtl-p"], "mtl", (12, 71, 4)).also_loads(MTL_U),
    device(&["arl-h"], "arl", (12, 74, 4)),
    device(&["bmg-g21"], "bmg", (20, 1, 0)).also_loads(BMG_G21),
    device(&["bmg-g31"], "bmg", (20, 2, 0)).also_loads(BMG_G21),
    device(&["lnl-m"], "lnl", (20, 4, 4)).also_loads(BMG_G21),
    device(&["ptl-h"], "ptl", (30, 0, 4)),
    device(&["ptl-u"], "ptl", (30, 1, 0)).also_loads(PTL_H),
    device(&["wcl"], "ptl", (30, 3, 1)).also_loads(PTL_H),
    device(&["nvl-s", "nvl-hx", "nvl-ul"], "nvl-s", (30, 4, 4)).also_loads(PTL_H),
    device(&["nvl-u", "nvl-h"], "nvl-s", (30, 5, 4)).also_loads(PTL_H),
    device(&["nvl-p"], "nvl-p", (35, 10, 4)),
    device(&["cri"], "cri", (35, 11, 0)),
];

impl Device {
    const fn also_loads(self, also_loads: &'static [Version]) -> Self {
        Self { also_loads, ..self }
    }

    /// Every device from Tiger Lake on.
    pub fn all() -> &'static [Self] {
        DEVICES
    }

    /// The device with exactly this version.
    pub fn from_version(version: Version) -> Option<&'static Self> {
        DEVICES.iter().find(|device| device.version == version)
    }

    /// All the devices of a family, or else the one with this name.
    pub fn named(name: &str) -> impl Iterator<Item = &'static Self> {
        let is_family = is_family(name);
        DEVICES
            .iter()
            .filter(move |device| if is_family { device.family == name } else { device.names.contains(&name) })
    }

    /// The versions whose code the driver loads on it.
    pub fn loads(&self) -> impl Iterator<Item = Version> {
        self.also_loads.iter().copied().chain([self.version])
    }
}

/// Whether the name is that of a product family, such as `dg2`.
pub fn is_family(name: &str) -> bool {
    FAMILIES.iter().any(|row| row.1 == name)
}

impl TargetId {
    /// An Intel GPU such as `tgllp`, by the number of its product family.
    pub fn from_intel_product(family: u32) -> Option<Self> {
        FAMILIES.iter().find(|row| row.0 == family).map(|row| Self::other_device(row.1))
    }

    /// The number of the product family, if this names a family of Intel's GPUs or one of their devices.
    pub fn intel_product(&self) -> Option<u32> {
        let family = Device::named(self.name()).next().map_or(self.name(), |device| device.family);
        FAMILIES.iter().find(|row| row.1 == family).map(|row| row.0)
    }
}

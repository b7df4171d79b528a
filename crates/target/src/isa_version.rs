//! The target in the ISA note of code object v2.

use crate::{Error, Feature, Processor, TargetId};

/// Version, processor, and whether `xnack` is on. `sramecc` is always off. The first row that fits is written.
const ISA_VERSIONS: &[((u32, u32, u32), &str, bool)] = &[
    ((6, 0, 0), "gfx600", false),
    ((6, 0, 1), "gfx601", false),
    ((6, 0, 2), "gfx602", false),
    ((7, 0, 0), "gfx700", false),
    ((7, 0, 1), "gfx701", false),
    ((7, 0, 2), "gfx702", false),
    ((7, 0, 3), "gfx703", false),
    ((7, 0, 4), "gfx704", false),
    ((7, 0, 5), "gfx705", false),
    ((8, 0, 1), "gfx801", true),
    ((8, 0, 2), "gfx802", false),
    ((8, 0, 0), "gfx802", false),
    ((8, 0, 3), "gfx803", false),
    ((8, 0, 4), "gfx803", false),
    ((8, 0, 5), "gfx805", false),
    ((8, 1, 0), "gfx810", true),
    ((9, 0, 1), "gfx900", true),
    ((9, 0, 0), "gfx900", false),
    ((9, 0, 3), "gfx902", true),
    ((9, 0, 2), "gfx902", false),
    ((9, 0, 5), "gfx904", true),
    ((9, 0, 4), "gfx904", false),
    ((9, 0, 7), "gfx906", true),
    ((9, 0, 6), "gfx906", false),
    ((9, 0, 12), "gfx90c", false),
];

pub(crate) fn names(processor: &Processor) -> bool {
    ISA_VERSIONS.iter().any(|(_, name, _)| *name == processor.name())
}

impl TargetId {
    /// Reads the major, minor and stepping of a v2 ISA note, which fix the features too: 9:0:1 is `gfx900:xnack+`.
    /// A version that v2 does not define is spelt out as a name.
    pub fn from_isa_version(version: (u32, u32, u32)) -> Self {
        let (major, minor, stepping) = version;
        match ISA_VERSIONS.iter().find(|row| row.0 == version) {
            Some(&(_, name, xnack)) => Self::from_name(name).with_bits(false, xnack),
            None => Self::from_name(&format!("gfx{major}{minor}{stepping:x}")),
        }
    }

    /// The major, minor and stepping for a v2 ISA note. An open `xnack` is written as on where v2 has the choice.
    pub fn to_isa_version(&self) -> Result<(u32, u32, u32), Error> {
        self.validate()?;
        let fits = |xnack| !self.xnack().is_stated() || (self.xnack() == Feature::On) == xnack;
        let row = ISA_VERSIONS.iter().find(|&&(_, name, xnack)| name == self.name() && fits(xnack));
        row.filter(|_| self.sramecc() != Feature::On)
            .map(|row| row.0)
            .ok_or_else(|| Error::Version { target: self.clone(), version: 2 })
    }
}

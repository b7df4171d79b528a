//! The target in the ELF header.

use crate::{Error, Feature, Processor, TargetId};

const MACH: u32 = 0xff;
/// The HSAIL finalizer wrote no processor, only this bit and one for the trap handler.
const FINALIZER_XNACK: u32 = 0x1;
const FINALIZER_FLAGS: u32 = 0x3;
const XNACK_V3: u32 = 0x100;
const SRAMECC_V3: u32 = 0x200;
const XNACK_SHIFT_V4: u32 = 8;
const SRAMECC_SHIFT_V4: u32 = 10;
const FEATURES_V4: u32 = 0xf00;
const GENERIC_VERSION_SHIFT: u32 = 24;
/// Every generic target is still at its first version.
const CURRENT_GENERIC_VERSION: u32 = 1;

/// The version of the generic target in the e_flags of a v6 object: 0 for other targets.
pub fn generic_version(e_flags: u32) -> u8 {
    (e_flags >> GENERIC_VERSION_SHIFT) as u8
}

/// Whether e_flags of v4 or later say `xnack+`. The target id does not tell where `xnack` is always on.
pub fn states_xnack_on(e_flags: u32) -> bool {
    feature_v4(e_flags >> XNACK_SHIFT_V4) == Feature::On
}

fn feature_v4(bits: u32) -> Feature {
    [Feature::Unsupported, Feature::Any, Feature::Off, Feature::On][bits as usize & 3]
}

fn is_finalizer(e_flags: u32, version: u8) -> bool {
    version <= 2 && e_flags & MACH <= FINALIZER_FLAGS
}

impl TargetId {
    /// Reads the e_flags of a code object. Objects for PAL, Mesa or no OS use the flags of version 3.
    ///
    /// The loader takes the target of a v2 object from its ISA note: see [`from_isa_version`](Self::from_isa_version).
    /// Flags that the HSAIL finalizer wrote hold only `xnack`, and read as `unknown-0x00`.
    pub fn from_e_flags(e_flags: u32, code_object_version: u8) -> Self {
        if is_finalizer(e_flags, code_object_version) {
            return Self::from_mach(0).with_xnack(Feature::from_bit(e_flags & FINALIZER_XNACK != 0, true));
        }
        let id = Self::from_mach((e_flags & MACH) as u8);
        if code_object_version <= 3 {
            return id.with_bits(e_flags & SRAMECC_V3 != 0, e_flags & XNACK_V3 != 0);
        }
        id.with_sramecc(feature_v4(e_flags >> SRAMECC_SHIFT_V4)).with_xnack(feature_v4(e_flags >> XNACK_SHIFT_V4))
    }

    /// The e_flags that LLVM writes. Before v4 a feature that is left open is written as on.
    pub fn to_e_flags(&self, code_object_version: u8) -> Result<u32, Error> {
        self.validate()?;
        let mach = self.mach().ok_or_else(|| Error::UnknownProcessor(self.clone()))?;
        if code_object_version < self.processor().map_or(3, Processor::min_code_object_version) {
            return Err(Error::Version { target: self.clone(), version: code_object_version });
        }
        // A fixed `xnack` is left open, as LLVM 23 writes it. Runtimes differ on `On`.
        let xnack = if self.processor().is_some_and(Processor::has_fixed_xnack) { Feature::Any } else { self.xnack() };
        let features = if code_object_version <= 3 {
            // Nothing says that an unknown processor has a feature that its id leaves open.
            let on = |feature: Feature| feature == Feature::On || feature.is_on_or_any() && self.processor().is_some();
            (u32::from(on(xnack)) * XNACK_V3) | (u32::from(on(self.sramecc())) * SRAMECC_V3)
        } else {
            (xnack as u32) << XNACK_SHIFT_V4 | (self.sramecc() as u32) << SRAMECC_SHIFT_V4
        };
        let generic = u32::from(self.processor().is_some_and(Processor::is_generic)) * CURRENT_GENERIC_VERSION;
        Ok(u32::from(mach) | features | generic << GENERIC_VERSION_SHIFT)
    }

    /// Puts this target into existing e_flags. Bits that say nothing about the target stay, and so does the generic
    /// version while the processor is the same.
    pub fn replace_in_e_flags(&self, e_flags: u32, code_object_version: u8) -> Result<u32, Error> {
        if Self::from_e_flags(e_flags, code_object_version) == *self {
            return Ok(e_flags);
        }
        let new = self.to_e_flags(code_object_version)?;
        if is_finalizer(e_flags, code_object_version) {
            return Ok(e_flags & !FINALIZER_XNACK | u32::from(self.xnack().is_on_or_any()));
        }
        let mask = match code_object_version {
            ..=3 => MACH | XNACK_V3 | SRAMECC_V3,
            6.. if (new ^ e_flags) & MACH != 0 => MACH | FEATURES_V4 | u32::MAX << GENERIC_VERSION_SHIFT,
            _ => MACH | FEATURES_V4,
        };
        Ok(e_flags & !mask | new & mask)
    }
}

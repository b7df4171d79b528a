//! The binary notes of code object v2. Each `parse` answers `None` when the data is too short.

use crate::record::words;

/// The data of `NT_AMD_HSA_CODE_OBJECT_VERSION`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Version {
    /// 1 or 2.
    pub major: u32,
    /// LLVM writes 1.
    pub minor: u32,
}

impl Version {
    /// Reads the note's data.
    pub fn parse(data: &[u8]) -> Option<Self> {
        words(data).map(|[major, minor]| Self { major, minor })
    }

    /// The note's data.
    pub fn to_bytes(&self) -> Vec<u8> {
        [self.major, self.minor].map(u32::to_le_bytes).concat()
    }
}

/// The data of `NT_AMD_HSA_HSAIL`, which only the HSAIL finalizer wrote.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Hsail {
    /// Major version of HSAIL.
    pub major: u32,
    /// Minor version of HSAIL.
    pub minor: u32,
    /// 0 base, 1 full.
    pub profile: u8,
    /// 0 small, 1 large.
    pub machine_model: u8,
    /// The default rounding mode, as HSA numbers them.
    pub default_float_round: u8,
}

impl Hsail {
    /// Reads the note's data.
    pub fn parse(data: &[u8]) -> Option<Self> {
        let [major, minor] = words(data)?;
        let &[profile, machine_model, default_float_round] = data[8..].first_chunk()?;
        Some(Self { major, minor, profile, machine_model, default_float_round })
    }

    /// The note's data: a C struct, so a byte of padding ends it.
    pub fn to_bytes(&self) -> Vec<u8> {
        [
            self.major.to_le_bytes(),
            self.minor.to_le_bytes(),
            [self.profile, self.machine_model, self.default_float_round, 0],
        ]
        .concat()
    }
}

/// The data of `NT_AMD_HSA_ISA_VERSION`, from which the loader takes the target.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Isa {
    /// `AMD`.
    pub vendor: String,
    /// `AMDGPU`.
    pub architecture: String,
    /// The 9 of gfx906.
    pub major: u32,
    /// The 0 of gfx906.
    pub minor: u32,
    /// The 6 of gfx906. On gfx9 an odd stepping means the one before it with XNACK on.
    pub stepping: u32,
}

impl Isa {
    /// The note for a version of AMD's instruction set.
    pub fn new(major: u32, minor: u32, stepping: u32) -> Self {
        Self { vendor: "AMD".into(), architecture: "AMDGPU".into(), major, minor, stepping }
    }

    /// Reads the note's data.
    pub fn parse(data: &[u8]) -> Option<Self> {
        let [sizes, major, minor, stepping] = words(data)?;
        let (vendor, rest) = data[16..].split_at_checked(sizes as usize & 0xffff)?;
        // The finalizer left the last NUL out of the data.
        let architecture = &rest[..rest.len().min(sizes as usize >> 16)];
        let [vendor, architecture] =
            [vendor, architecture].map(|name| String::from_utf8_lossy(name).trim_end_matches('\0').into());
        Some(Self { vendor, architecture, major, minor, stepping })
    }

    /// The note's data.
    pub fn to_bytes(&self) -> Vec<u8> {
        let sizes = (self.vendor.len() as u32 + 1) | (self.architecture.len() as u32 + 1) << 16;
        let mut data = [sizes, self.major, self.minor, self.stepping].map(u32::to_le_bytes).concat();
        data.extend(format!("{}\0{}\0", self.vendor, self.architecture).bytes());
        data
    }
}

//! The kinds of GPU code, and what each must provide.

pub(crate) mod amdgpu;
mod amdil;
pub(crate) mod hsa;
mod pal;
mod translate;
pub(crate) mod zebin;

use std::fmt;

use hsaco_container::magic;
use hsaco_elf::abi::{ELFOSABI_AMDGPU_MESA3D, ELFOSABI_AMDGPU_PAL, EM_AMDGPU, EM_INTELGT};
use hsaco_elf::{Elf, Header};
use hsaco_note::{Argument, Document, Path, Type, Value};
use hsaco_target::{Effect, TargetId};

pub(crate) use self::translate::NameBudget;
use crate::object::alteration::Alteration;
use crate::object::draft::Draft;
use crate::object::findings::Findings;
use crate::object::rules::Rule;
use crate::support::error::{Result, error};
use crate::{Error, Kernel};

/// The `e_type` of the ELF file that wraps Intel's patch tokens.
const ET_OPENCL_EXECUTABLE: u16 = 0xff04;
const EM_AMD_OPENCL2: u16 = 0xaf5b;
const AMD_CPU_MACHINES: std::ops::RangeInclusive<u16> = 0x7d1..=0x7d4;

/// A kind of GPU code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Format {
    /// A code object for ROCm.
    Hsa,
    /// A shader for Mesa. It has no metadata.
    Mesa,
    /// LLVM bitcode, which has no kernels until it is compiled.
    Bitcode,
    /// SPIR-V, which has no kernels until it is compiled.
    SpirV,
    /// A pipeline for PAL. Its hardware stages are its kernels.
    Pal,
    /// Intel's zebin.
    Zebin,
    /// An OpenCL 1.2 binary of AMD's Catalyst driver.
    Amdil,
    /// What Intel's compiler wrote before zebin. It is recognised, but not read.
    PatchTokens,
    /// An OpenCL 2.0 binary of AMD's Catalyst driver. It is recognised, but not read.
    AmdOpenCl2,
    /// An OpenCL binary of AMD's Catalyst driver for the CPU. It is recognised, but not read.
    AmdCpu,
}

/// Some keys of a format's own metadata, and what a change of one does to existing code.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct NativeKeys {
    /// The keys that their maps stand under, with spaces between them. It is empty for the root.
    pub place: &'static str,
    /// The keys.
    pub names: Vec<String>,
    /// What a change does.
    pub effect: Effect,
}

impl Format {
    /// Recognises an object by its first bytes.
    pub fn of(bytes: &[u8]) -> Option<Self> {
        match bytes.first_chunk()? {
            magic::BITCODE | magic::WRAPPED_BITCODE => return Some(Self::Bitcode),
            magic::SPIRV | magic::BIG_ENDIAN_SPIRV => return Some(Self::SpirV),
            magic::PATCH_TOKENS => return Some(Self::PatchTokens),
            _ => {}
        }
        let header = Header::parse(bytes).ok()?;
        match (header.machine, header.os_abi) {
            (EM_AMDGPU, ELFOSABI_AMDGPU_MESA3D) => Some(Self::Mesa),
            (EM_AMDGPU, ELFOSABI_AMDGPU_PAL) => Some(Self::Pal),
            (EM_AMDGPU, _) => Some(Self::Hsa),
            (EM_INTELGT, _) => Some(Self::Zebin),
            (EM_AMD_OPENCL2, _) => Some(Self::AmdOpenCl2),
            _ if header.kind == ET_OPENCL_EXECUTABLE => Some(Self::PatchTokens),
            (machine, _) if amdil::MACHINES.contains(&machine) => Some(Self::Amdil),
            (machine, _) if AMD_CPU_MACHINES.contains(&machine) => Some(Self::AmdCpu),
            _ => None,
        }
    }

    /// The name in lower case, as `hsaco ls` prints it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Hsa => "hsa",
            Self::Mesa => "mesa",
            Self::Bitcode => "bitcode",
            Self::SpirV => "spirv",
            Self::Pal => "pal",
            Self::Zebin => "zebin",
            Self::Amdil => "amdil",
            Self::PatchTokens => "patch-tokens",
            Self::AmdOpenCl2 => "amd-opencl2",
            Self::AmdCpu => "amd-cpu",
        }
    }

    /// Whether the object holds machine code, and so can have kernels.
    pub fn is_compiled(self) -> bool {
        !matches!(self, Self::Bitcode | Self::SpirV)
    }

    /// The documented keys of PAL, zebin or AMDIL. Those of HSA are in [`Scope::keys`](hsaco_note::Scope::keys).
    pub fn native_keys(self) -> Vec<NativeKeys> {
        match self {
            Self::Pal => translate::listed(pal::KEYS),
            Self::Zebin => translate::listed(zebin::KEYS),
            Self::Amdil => amdil::listed(),
            Self::Hsa | Self::Mesa => Vec::new(),
            Self::Bitcode | Self::SpirV | Self::PatchTokens | Self::AmdOpenCl2 | Self::AmdCpu => Vec::new(),
        }
    }

    /// Whether a file of this format is GPU code without a label that says so. Bitcode may as well be the host's.
    pub(crate) fn stands_alone(self) -> bool {
        self != Self::Bitcode
    }

    pub(crate) fn open<'a>(self, bytes: &'a [u8]) -> Result<Box<dyn Backend + 'a>> {
        Ok(match self {
            Self::Hsa | Self::Mesa => Box::new(hsa::Hsa::parse(bytes)?),
            Self::Bitcode | Self::SpirV => Box::new(Opaque(self)),
            Self::Pal => Box::new(pal::Pal::parse(bytes)?),
            Self::Zebin => Box::new(zebin::Zebin::parse(bytes)?),
            Self::Amdil => Box::new(amdil::Amdil::parse(bytes)?),
            Self::PatchTokens => {
                Unread::boxed("an Intel patch-token binary", ": build it again with `ocloc --format zebin`")
            }
            Self::AmdOpenCl2 => {
                Unread::boxed("an OpenCL 2.0 binary of AMD's Catalyst driver", ", unlike its OpenCL 1.2 binaries")
            }
            Self::AmdCpu => {
                Unread::boxed("an OpenCL binary of AMD's Catalyst driver for the CPU", ": it has no GPU code")
            }
        })
    }

    pub(crate) fn elf(self, bytes: &[u8]) -> Result<Elf<'_>> {
        if !self.is_compiled() {
            return Err(error!(Unsupported, "{self} is not an ELF file, so it has no notes"));
        }
        Ok(Elf::parse(bytes)?)
    }
}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// One parsed object of some format.
///
/// *Native* paths lead into the format's own metadata, merged into one document. *Common* paths use the keys of HSA
/// metadata, under which every format also describes its kernels.
pub(crate) trait Backend: Send + Sync {
    fn target(&self) -> Option<&TargetId> {
        None
    }

    /// The HSA code object version.
    fn version(&self) -> Option<u8> {
        None
    }

    /// The native metadata: one document for each note that holds some.
    fn documents(&self) -> &[Document<'_>] {
        &[]
    }

    /// Why parts of the object are missing from `documents`.
    fn faults(&self) -> &[Error] {
        &[]
    }

    /// The kernels, and what else goes wrong in reading them. Kernels are numbered without the errors.
    fn kernels(&self) -> Vec<Result<Kernel<'_>>> {
        Vec::new()
    }

    /// The native path of each kernel's own map, in order. Kernels past the end have no metadata.
    fn homes(&self, _document: &Value) -> Vec<Path> {
        Vec::new()
    }

    /// Where a value goes natively, and in what form: one pair for each copy, none if the format has no counterpart.
    ///
    /// `path` is a common one. It starts at `home`, a kernel's map in `document`, or at the root if that is empty.
    /// `value` is nil when the key is being removed. A place that comes back with nil is removed, and any other is set.
    fn spell(&self, _document: &Value, _home: &Path, _path: &Path, _value: &Value) -> Result<Vec<(Path, Value)>> {
        Ok(Vec::new())
    }

    /// The type of the documented key that a native path ends in. Keys that the object already uses need none.
    fn schema(&self, _path: &Path) -> Option<Type> {
        None
    }

    /// Runs the format's own rules. `kernels` are those that can be read.
    fn check(&self, _kernels: &[Kernel], _findings: &mut Findings) {}

    /// Runs the format's own rules on one argument, so that arguments are decoded only once. Whether they find
    /// something may depend on nothing of the kernel but its arguments, since each sound list is looked at once.
    fn check_argument(&self, _kernel: &Kernel, _index: usize, _argument: &Argument, _findings: &mut Findings) {}

    /// The rules for any format whose reason does not hold in this one.
    fn exempt_rules(&self) -> &'static [&'static Rule] {
        &[]
    }

    /// What differs between this object's native document and a new one. Without a table, no change is allowed.
    ///
    /// A register that changes only in its descriptor fields is left out, since the kernels show those.
    fn alterations(&self, old: &Value, new: &Value) -> Vec<Alteration> {
        translate::alterations(&[], old, new)
    }

    /// Why `old`, a kernel of this object, would no longer run its own code as `new`.
    fn other_code(&self, old: &Kernel, new: &Kernel) -> Option<String> {
        let (before, after) = old.descriptor.zip(new.descriptor)?;
        let has_moved = before.symbol != after.symbol && old.address() != new.address();
        has_moved.then(|| format!("it would run the code of {}", after.symbol.escape_ascii()))
    }

    /// The object with the draft's changes, each carried to every other copy of the same fact.
    fn write(&self, draft: Draft<'_>) -> Result<Vec<u8>>;
}

/// Code that is only listed.
struct Opaque(Format);

impl Backend for Opaque {
    fn write(&self, _draft: Draft<'_>) -> Result<Vec<u8>> {
        Err(error!(Unsupported, "{} has no metadata to change: compile it first", self.0))
    }
}

/// Code whose kernels cannot be read, and why.
struct Unread([Error; 1]);

impl Unread {
    fn boxed(what: &str, advice: &str) -> Box<Self> {
        Box::new(Self([error!(Unsupported, "this is {what}, which is not read{advice}")]))
    }
}

impl Backend for Unread {
    fn faults(&self) -> &[Error] {
        &self.0
    }

    fn write(&self, _draft: Draft<'_>) -> Result<Vec<u8>> {
        Err(self.0[0].clone())
    }
}

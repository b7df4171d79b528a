//! Code objects for ROCm, from v2 on.

mod arguments;
mod check;
mod spelling;
mod symbols;
mod twins;
mod write;

use std::sync::OnceLock;

use hsaco_descriptor::Layout;
use hsaco_elf::abi::ELFOSABI_AMDGPU_HSA;
use hsaco_note::v2::{Isa, Version};
use hsaco_note::{Argument, Document, NoteKind, Path, Type, Value};
use hsaco_target::TargetId;

use self::spelling::Spelling;
use self::symbols::Symbols;
use super::Backend;
use super::amdgpu::{Amdgpu, OTHER_SYSTEMS_VERSION};
use crate::object::draft::Draft;
use crate::object::findings::Findings;
use crate::support::error::Result;
use crate::{Error, Kernel};

#[derive(Debug)]
pub(crate) struct Hsa<'a> {
    pub(crate) file: Amdgpu<'a>,
    pub(crate) target: TargetId,
    version: Option<u8>,
    symbols: OnceLock<Symbols<'a>>,
}

impl<'a> Hsa<'a> {
    pub(crate) fn parse(bytes: &'a [u8]) -> Result<Self> {
        let file = Amdgpu::parse(bytes)?;
        let header = file.elf.header();
        let stated = file.notes.data(NoteKind::CodeObjectVersion).and_then(Version::parse);
        let version = match (header.os_abi, header.abi_version, stated) {
            (_, 0, Some(Version { major: 1, .. })) => Some(1),
            (ELFOSABI_AMDGPU_HSA, 0, _) => Some(mislabelled_version(&file).unwrap_or(2)),
            (ELFOSABI_AMDGPU_HSA, abi_version, _) => Some(abi_version.saturating_add(2)),
            _ => None,
        };
        let isa = file.notes.data(NoteKind::IsaVersion).and_then(Isa::parse).filter(|_| matches!(version, Some(..=2)));
        let target = match isa {
            Some(isa) => TargetId::from_isa_version((isa.major, isa.minor, isa.stepping)),
            None => TargetId::from_e_flags(header.flags, version.unwrap_or(OTHER_SYSTEMS_VERSION)),
        };
        Ok(Self { file, target, version, symbols: OnceLock::new() })
    }

    pub(crate) fn layout(&self) -> Layout {
        self.version.map_or(Layout::AmdKernelCode, Layout::of_version)
    }

    fn symbols(&self) -> &Symbols<'a> {
        self.symbols.get_or_init(|| Symbols::read(&self.file.elf, self.layout()))
    }

    fn spelling(&self) -> Spelling {
        self.file.documents.first().and_then(Document::v2_dialect).map_or(Spelling::Common, Spelling::V2)
    }
}

/// The `amdhsa.version` that belongs to a code object version.
pub(crate) fn metadata_version(version: u8) -> Value {
    Value::Array(vec![1u64.into(), u64::from(version.clamp(3, 5) - 3).into()])
}

/// The version that an object is made for, if its header says v2 and nothing else in it does.
///
/// An emitter that forgets EI_ABIVERSION leaves it 0. Reading goes by the contents, and `check` reports the header.
fn mislabelled_version(file: &Amdgpu) -> Option<u8> {
    let document = file.documents.first().filter(|document| !document.is_yaml())?;
    let has_v2_kernels = Symbols::read(&file.elf, Layout::AmdKernelCode).len() > 0;
    (!has_v2_kernels).then(|| match document.view().ok().and_then(|view| view.root().version()) {
        Some([1, 0]) => 3,
        Some([1, 1]) => 4,
        _ => 5,
    })
}

impl Backend for Hsa<'_> {
    fn target(&self) -> Option<&TargetId> {
        Some(&self.target)
    }

    fn version(&self) -> Option<u8> {
        self.version
    }

    fn documents(&self) -> &[Document<'_>] {
        &self.file.documents
    }

    fn faults(&self) -> &[Error] {
        &self.file.faults
    }

    /// Those of the metadata, each joined to its descriptor, then the descriptors that are left.
    fn kernels(&self) -> Vec<Result<Kernel<'_>>> {
        let processor = self.target.processor();
        let symbols = self.symbols();
        let mut is_joined = vec![false; symbols.len()];
        let mut kernels = Vec::with_capacity(symbols.len());
        for document in &self.file.documents {
            let earlier = kernels.last().and_then(|kernel: &Result<Kernel>| kernel.as_ref().ok());
            match Kernel::all_of(document, earlier, processor) {
                Ok(described) => kernels.extend(described.map(|kernel| Ok(symbols.join(kernel, &mut is_joined)))),
                Err(fault) => kernels.push(Err(fault.at("metadata"))),
            }
        }
        kernels.extend(symbols.rest(processor, &is_joined));
        kernels
    }

    fn homes(&self, document: &Value) -> Vec<Path> {
        self.spelling().homes(document)
    }

    fn spell(&self, _document: &Value, home: &Path, path: &Path, value: &Value) -> Result<Vec<(Path, Value)>> {
        if self.spelling().is_v2() {
            spelling::expect_v2_keys(value)?;
        }
        Ok(self.spelling().spell(home, path, value)?.into_iter().collect())
    }

    fn schema(&self, path: &Path) -> Option<Type> {
        self.spelling().key_at(path).map(|key| key.value_type())
    }

    fn check(&self, kernels: &[Kernel], findings: &mut Findings) {
        check::check(self, kernels, findings);
    }

    fn check_argument(&self, kernel: &Kernel, index: usize, argument: &Argument, findings: &mut Findings) {
        check::argument(self, kernel, index, argument, findings);
    }

    fn write(&self, draft: Draft<'_>) -> Result<Vec<u8>> {
        write::write(self, draft)
    }
}

//! What one code object holds, and its note records.

use std::collections::HashSet;

use hsaco_note::{Note, NoteKind, Printf, Value, v2};
use hsaco_target::{Generation, Processor, TargetId};

use super::metadata::{TRIPLE, Writer};
use super::{Function, Kernel, KernelOutput, Variable, check_version, ensure};
use crate::Error;
use crate::support::error::error;

/// What goes into one code object.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Module {
    /// The processor and its features.
    pub target: TargetId,
    /// The code object version: 2 to 6, and for [`link`](Self::link) 4 to 6.
    pub version: u8,
    /// The kernels.
    pub kernels: Vec<Kernel>,
    /// The device functions.
    pub functions: Vec<Function>,
    /// The variables.
    pub variables: Vec<Variable>,
    /// The calls of printf. A kernel that makes one needs [`Hidden::PrintfBuffer`](super::Hidden::PrintfBuffer).
    pub printf: Vec<Printf>,
}

/// Everything that describes a module to the loader and the runtime.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Output {
    /// For the ELF header.
    pub e_flags: u32,
    /// Whole note records: the contents of `.note`, which is aligned to 4 bytes.
    pub notes: Vec<u8>,
    /// The document in those records, under the keys of its version.
    pub metadata: Value,
    /// One for each of [`Module::kernels`].
    pub kernels: Vec<KernelOutput>,
}

impl Module {
    /// A module with no kernels.
    pub fn new(target: TargetId, version: u8) -> Self {
        Self { target, version, kernels: Vec::new(), functions: Vec::new(), variables: Vec::new(), printf: Vec::new() }
    }

    /// Only the descriptors and the notes, for those who write the ELF file themselves. It looks at no code, function
    /// or variable. The notes are parsed back and compared before they are returned.
    ///
    /// Fails on whatever the processor or the code object version cannot do.
    pub fn emit(&self) -> Result<Output, Error> {
        check_version(self.version)?;
        self.check()?;
        let (target, mut notes) =
            if self.version == 2 { v2_preamble(&self.target)? } else { (self.target.clone(), Vec::new()) };
        let e_flags = target.to_e_flags(self.version)?;

        let writer = Writer { target: &target, version: self.version };
        let emit = |kernel: &Kernel| {
            let output = kernel.emit(&target, self.version)?;
            Ok(KernelOutput { metadata: writer.kernel(kernel, &output)?, ..output })
        };
        let emitted = self.kernels.iter().map(|it| emit(it).map_err(|error| it.blame(error)));
        let kernels: Vec<_> = emitted.collect::<Result<_, _>>()?;
        let maps = kernels.iter().map(|kernel| kernel.metadata.clone()).collect();

        let metadata = writer.document(&self.printf, maps);
        notes.extend(match self.version {
            2 => NoteKind::MetadataV2.record(&v2::to_yaml(&metadata)?),
            _ => NoteKind::Metadata.record(&metadata.to_msgpack()),
        });
        ensure!(parse(&notes).as_ref() == Some(&metadata), "the metadata does not read back as it was written");
        Ok(Output { e_flags, notes, metadata, kernels })
    }

    pub(super) fn processor(&self) -> Result<&'static Processor, Error> {
        let gcn = self.target.processor().filter(|processor| processor.generation() != Generation::R600);
        gcn.ok_or_else(|| error!(Invalid, "{} is not a known processor from gfx6 on", self.target.name()))
    }

    fn check(&self) -> Result<(), Error> {
        self.processor()?;
        let (mut names, mut ids) = (HashSet::new(), HashSet::new());
        for Kernel { name, .. } in &self.kernels {
            ensure!(names.insert(name.as_str()), "two kernels are named {name:?}");
        }
        for Kernel { name, .. } in self.kernels.iter().filter(|_| self.version >= 3) {
            let is_taken = name.strip_suffix(".kd").is_some_and(|other| names.contains(other));
            ensure!(!is_taken, "{name:?} names both a kernel and the descriptor of another");
        }
        // Id 0 is HIP's, whose records are told apart by a hash at the start of the format.
        for Printf { id, .. } in self.printf.iter().filter(|printf| printf.id != 0) {
            ensure!(ids.insert(id), "two printf records have the id {id}");
        }
        Ok(())
    }
}

/// The records that precede the metadata in v2, and the target that they name, in which `xnack` is never open.
fn v2_preamble(target: &TargetId) -> Result<(TargetId, Vec<u8>), Error> {
    let isa @ (major, minor, stepping) = target.to_isa_version()?;
    let records = [
        NoteKind::CodeObjectVersion.record(&v2::Version { major: 2, minor: 1 }.to_bytes()),
        NoteKind::IsaVersion.record(&v2::Isa::new(major, minor, stepping).to_bytes()),
        NoteKind::IsaName.record(format!("{TRIPLE}-gfx{major}{minor}{stepping:x}").as_bytes()),
    ];
    Ok((target.clone().with_xnack(TargetId::from_isa_version(isa).xnack()), records.concat()))
}

/// The document in the last record.
fn parse(notes: &[u8]) -> Option<Value> {
    Note::all(notes, 0).last()?.ok()?.document()?.ok()?.to_value().ok()
}

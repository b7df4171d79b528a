//! Pipelines for PAL, the layer under AMD's Vulkan and Direct3D drivers. Each hardware stage is a kernel.

mod compare;
mod keys;
mod stage;
mod target;
mod write;

use std::sync::OnceLock;

use foldhash::HashMap;
use hsaco_note::{Document, NoteKind, Path, Type, Value};
use hsaco_target::TargetId;

pub(super) use self::keys::KEYS;
use self::stage::{REGISTERS, Stage};
use super::Backend;
use super::amdgpu::Amdgpu;
use super::translate::{self, Described, Translation, items, path, present};
use crate::object::alteration::Alteration;
use crate::object::draft::Draft;
use crate::object::findings::{Findings, report};
use crate::object::merge;
use crate::object::rules::{self, Rule};
use crate::support::error::{Result, error};
use crate::support::limits::MAX_VALUES;
use crate::{Error, Kernel};

const PIPELINES: &str = "amdpal.pipelines";

#[derive(Debug)]
pub(crate) struct Pal<'a> {
    file: Amdgpu<'a>,
    target: TargetId,
    /// Whether the documents stand for the older notes of register pairs.
    is_pairs: bool,
    translation: OnceLock<Result<Translation>>,
}

/// The document that stands for a note of register pairs.
fn pairs_document(registers: Value) -> Value {
    Value::map([(PIPELINES, Value::Array(vec![Value::map([(REGISTERS, registers)])]))])
}

impl<'a> Pal<'a> {
    pub(crate) fn parse(bytes: &'a [u8]) -> Result<Self> {
        let mut file = Amdgpu::parse(bytes)?;
        let is_pairs = file.documents.is_empty();
        let mut values = 0;
        for number in file.notes.of_kind(NoteKind::PalRegisters).into_iter().filter(|_| is_pairs) {
            let note = file.notes.records[number].note;
            values += note.data().len() / size_of::<u32>();
            if values > MAX_VALUES {
                return Err(error!(Limit, "metadata: there are more than {MAX_VALUES} values, which is the limit"));
            }
            if !note.data().len().is_multiple_of(8) {
                file.faults.push(error!(Malformed, "the note at offset {:#x} ends within a register", note.offset()));
            }
            file.documents.push(Document::from_value(&pairs_document(translate::register_map(note.data()))));
            file.records.push(number);
        }
        let target = target::read(&file);
        Ok(Self { file, target, is_pairs, translation: OnceLock::new() })
    }

    /// In the order of the kernels: the number of a pipeline, its map, and one of its stages.
    fn stages<'v>(&self, document: &'v Value) -> Vec<(usize, &'v Value, Stage)> {
        let of_pipeline = |(number, pipeline)| {
            let stages = Stage::all_in(pipeline, self.target.processor(), self.is_pairs);
            stages.into_iter().map(move |stage| (number, pipeline, stage))
        };
        items(document, PIPELINES).iter().enumerate().flat_map(of_pipeline).collect()
    }

    fn document(&self) -> Result<Value> {
        let parts = self.file.documents.iter().map(Document::to_value).collect::<Result<Vec<_>, _>>();
        Ok(merge::merge(&parts.map_err(|fault| Error::from(fault).at("metadata"))?))
    }

    /// Empty if the symbol table is damaged, which must not hide the stages.
    fn code_sizes(&self) -> HashMap<&'a [u8], u64> {
        let symbols = translate::defined_symbols(&self.file.elf).unwrap_or_default();
        symbols.iter().map(|defined| (defined.name, defined.symbol.size)).collect()
    }

    fn translate(&self) -> Result<Translation> {
        let (document, symbols) = (self.document()?, translate::defined_symbols(&self.file.elf).unwrap_or_default());
        let symbols: HashMap<_, _> = symbols.iter().map(|defined| (defined.name, defined)).collect();
        let describe = |(number, pipeline, stage): (usize, &Value, Stage)| {
            let symbol = stage.symbol(pipeline);
            let mut keys = present(stage.facts(pipeline).iter().map(|fact| fact.entry(pipeline)));
            if stage.has_wide_waves_by_default(pipeline) && keys.get(".wavefront_size").is_none() {
                keys.insert(".wavefront_size", 64u32);
            }
            let labels = [
                (".name", symbol.as_str().into()),
                (".stage", stage.name().into()),
                (".pipeline", (number as u64).into()),
            ];
            labels.into_iter().for_each(|(key, value): (_, Value)| keys.insert(key, value));
            let own = pipeline.at(&stage.home()).map_or(&[][..], Value::entries);
            let own: Vec<_> =
                own.iter().filter(|(key, _)| key.as_str().and_then(|it| keys.get(it)).is_none()).collect();
            keys.as_map_mut().into_iter().for_each(|keys| keys.extend(own.iter().copied().cloned()));
            let fields = translate::read_fields(pipeline, &stage.fields(pipeline));
            let code = symbols.get(symbol.as_bytes());
            let code_size = code.map(|code| code.symbol.size).filter(|&size| size != 0);
            Described { keys, fields, code_size, code_start: code.map(|code| code.code_start()).unwrap_or_default() }
        };
        Ok(Translation::new(self.stages(&document).into_iter().map(describe).collect(), Vec::new()))
    }
}

impl Backend for Pal<'_> {
    fn target(&self) -> Option<&TargetId> {
        Some(&self.target)
    }

    fn documents(&self) -> &[Document<'_>] {
        &self.file.documents
    }

    fn faults(&self) -> &[Error] {
        &self.file.faults
    }

    fn kernels(&self) -> Vec<Result<Kernel<'_>>> {
        Translation::kernels(self.translation.get_or_init(|| self.translate()), self.target.processor())
    }

    /// A stage that has only registers has its home where its map would be.
    fn homes(&self, document: &Value) -> Vec<Path> {
        let home = |(number, _, stage): (usize, _, Stage)| {
            path([PIPELINES]).join(number).steps().iter().chain(stage.home().steps()).cloned().collect()
        };
        self.stages(document).into_iter().map(home).collect()
    }

    fn spell(&self, document: &Value, home: &Path, path: &Path, value: &Value) -> Result<Vec<(Path, Value)>> {
        let Some((pipeline, within)) = home.steps().split_at_checked(2) else { return Ok(Vec::new()) };
        translate::refuse_derived(path, &[(".name", ".entry_point_symbol")])?;
        let facts = |pipeline: &Value| {
            let mut stages = Stage::all_in(pipeline, self.target.processor(), self.is_pairs).into_iter();
            stages.find(|stage| stage.home().steps() == within).map_or(Vec::new(), |stage| stage.facts(pipeline))
        };
        translate::spell(document, &pipeline.iter().cloned().collect(), facts, path, value)
    }

    fn schema(&self, path: &Path) -> Option<Type> {
        translate::documented(KEYS, path).filter(|_| !self.is_pairs)
    }

    fn check(&self, kernels: &[Kernel], findings: &mut Findings) {
        let Ok(document) = self.document() else { return };
        if document.get(PIPELINES).is_none() && document.get("amdhsa.kernels").is_some() {
            report!(findings, ELF_HEADER, "the OS ABI is that of PAL, but the metadata is that of HSA");
        }
        let (symbols, max_lds) = (self.code_sizes(), self.target.processor().map(|it| it.max_lds().into()));
        for ((_, pipeline, stage), kernel) in self.stages(&document).into_iter().zip(kernels) {
            translate::check(&stage.facts(pipeline), pipeline, kernel, max_lds, findings);
            let has_code =
                [kernel.name(), &stage.default_symbol()].iter().any(|it| symbols.contains_key(it.as_bytes()));
            if stage.entry_point(pipeline).is_some() && !has_code {
                report!(findings, PAL_MISSING_ENTRY in kernel, "no symbol has the name of this entry point");
            }
        }
    }

    /// PAL finds a stage by its place in its pipeline.
    fn exempt_rules(&self) -> &'static [&'static Rule] {
        &[&rules::DUPLICATE_KERNEL]
    }

    fn alterations(&self, old: &Value, new: &Value) -> Vec<Alteration> {
        compare::alterations(self, old, new)
    }

    fn other_code(&self, old: &Kernel, new: &Kernel) -> Option<String> {
        let has_code = |kernel: &Kernel| self.code_sizes().contains_key(kernel.name().as_bytes());
        if old.name() == new.name() || !has_code(old) {
            None
        } else if has_code(new) {
            Some(format!("the stage would run the code of {}", new.name()))
        } else {
            Stage::is_default_symbol(old.name()).then(|| "PAL finds the stage's code by this name".into())
        }
    }

    fn write(&self, draft: Draft<'_>) -> Result<Vec<u8>> {
        write::write(self, draft)
    }
}

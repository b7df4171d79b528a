//! Intel's zebin: an ELF file with a section of code for each kernel, described by the YAML text in `.ze_info`.

mod check;
mod compatibility;
mod describe;
mod keys;
mod style;

use std::sync::OnceLock;

use foldhash::HashMap;
use hsaco_elf::abi::STT_FUNC;
use hsaco_elf::{Editor, Elf};
use hsaco_note::{Document, Path, Step, Type, Value};
use hsaco_target::TargetId;

pub(crate) use self::compatibility::Compatibility;
pub(super) use self::keys::KEYS;
use super::translate::{self, Described, Translation, items, path};
use super::{Backend, Format};
use crate::object::alteration::Alteration;
use crate::object::draft::Draft;
use crate::object::findings::Findings;
use crate::object::kernel::CodeStart;
use crate::support::error::{Result, error};
use crate::{Error, Kernel};

const SHT_ZEBIN_ZEINFO: u32 = 0xff00_0011;

const KERNELS: &str = "kernels";
const MISC_INFO: &str = "kernels_misc_info";
const ATTRIBUTES: &str = "user_attributes";
const ENVIRONMENT: &str = "execution_env";
const PAYLOAD: &str = "payload_arguments";

/// Not a kernel of the source: the compiler adds it to carry the program's symbols and external functions.
const CARRIER: &str = "Intel_Symbol_Table_Void_Program";

#[derive(Debug)]
pub(crate) struct Zebin<'a> {
    elf: Elf<'a>,
    target: Option<TargetId>,
    /// The index of `.ze_info`.
    section: usize,
    document: Option<Document<'a>>,
    /// The contents of `document`.
    root: Value,
    faults: Vec<Error>,
    translation: OnceLock<Result<Translation>>,
}

fn name_of(kernel: &Value) -> &str {
    kernel.get("name").and_then(Value::as_str).unwrap_or_default()
}

/// The kernels that are shown, with their places in the list. The carrier is one only where it has functions to show.
fn listed(root: &Value) -> impl Iterator<Item = (usize, &Value)> {
    let has_functions = !items(root, "functions").is_empty();
    let is_shown = move |kernel: &Value| !kernel.entries().is_empty() && (has_functions || name_of(kernel) != CARRIER);
    items(root, KERNELS).iter().enumerate().filter(move |(_, kernel)| is_shown(kernel))
}

impl<'a> Zebin<'a> {
    pub(crate) fn parse(bytes: &'a [u8]) -> Result<Self> {
        let elf = Elf::parse(bytes)?;
        let section = elf.sections().iter().find(|section| section.kind == SHT_ZEBIN_ZEINFO);
        let read = || {
            let section = section.ok_or_else(|| error!(Malformed, "the zebin has no .ze_info section"))?;
            let text = elf.section_data(section)?;
            let place = |fault| Error::from(fault).at(format_args!(".ze_info at offset {:#x}", section.offset));
            let document = Document::from_yaml(text).map_err(place)?;
            hsaco_note::Budget::new(text.len()).spend(&document).map_err(place)?;
            Ok::<_, Error>((document.to_value()?, document))
        };
        let (root, document, faults) = match read() {
            Ok((root, document)) => (root, Some(document), Vec::new()),
            Err(fault) => (Value::Nil, None, vec![fault]),
        };
        let (target, section) = (Compatibility::of(&elf).target(), section.map_or(0, |section| section.index));
        Ok(Self { elf, target, section, document, root, faults, translation: OnceLock::new() })
    }

    /// The size and the start of each kernel's code, by its name. Its symbol, where there is one, leaves out the padding.
    fn code(&self) -> Result<HashMap<&'a [u8], (u64, CodeStart)>> {
        let (mut sizes, mut budget) = (HashMap::default(), translate::NameBudget::of(&self.elf));
        for section in self.elf.sections() {
            if let Some(name) = section.name.strip_prefix(b".text.") {
                let offset = (section.file_size() == section.size).then_some(section.offset);
                sizes.insert(budget.spend(name)?, (section.size, CodeStart { address: Some(section.address), offset }));
            }
        }
        for defined in translate::defined_symbols(&self.elf).unwrap_or_default() {
            let is_kernel = defined.section.name.strip_prefix(b".text.") == Some(defined.name);
            if is_kernel && defined.symbol.kind == STT_FUNC && defined.symbol.size != 0 {
                sizes.insert(defined.name, (defined.symbol.size, defined.code_start()));
            }
        }
        Ok(sizes)
    }

    fn translate(&self) -> Result<Translation> {
        let code = self.code()?;
        // Each is taken once, so that many kernels of one name cannot multiply it.
        let mut infos: HashMap<_, _> = items(&self.root, MISC_INFO).iter().map(|it| (name_of(it), it)).collect();
        let mut functions = self.root.get("functions");
        let describe = |(_, kernel)| {
            let name = name_of(kernel);
            let mut keys = describe::kernel(name, kernel, infos.remove(name).map_or(&[], |it| items(it, "args_info")));
            if let Some(functions) = functions.take_if(|_| name == CARRIER) {
                keys.insert(".functions", functions.clone());
            }
            let (code_size, code_start) = code.get(name.as_bytes()).copied().unzip();
            Described { keys, fields: Vec::new(), code_size, code_start: code_start.unwrap_or_default() }
        };
        Ok(Translation::new(listed(&self.root).map(describe).collect(), Vec::new()))
    }
}

/// Where the name of an argument of the source stands.
fn argument_name(document: &Value, kernel: &Value, index: usize) -> Option<Path> {
    let (number, info) =
        items(document, MISC_INFO).iter().enumerate().find(|(_, it)| name_of(it) == name_of(kernel))?;
    let place = items(info, "args_info").iter().position(|it| it.get("index") == Some(&(index as u64).into()))?;
    Some(path([MISC_INFO]).join(number).join("args_info").join(place).join("name"))
}

impl Backend for Zebin<'_> {
    fn target(&self) -> Option<&TargetId> {
        self.target.as_ref()
    }

    fn documents(&self) -> &[Document<'_>] {
        self.document.as_slice()
    }

    fn faults(&self) -> &[Error] {
        &self.faults
    }

    fn kernels(&self) -> Vec<Result<Kernel<'_>>> {
        Translation::kernels(self.translation.get_or_init(|| self.translate()), None)
    }

    fn homes(&self, document: &Value) -> Vec<Path> {
        listed(document).map(|(index, _)| path([KERNELS]).join(index)).collect()
    }

    fn spell(&self, document: &Value, home: &Path, path: &Path, value: &Value) -> Result<Vec<(Path, Value)>> {
        if let ([args, Step::Index(index), name], Some(kernel)) = (path.steps(), document.at(home))
            && (args, name) == (&".args".into(), &".name".into())
            && let Some(native) = argument_name(document, kernel, *index)
        {
            return Ok(vec![(native, value.clone())]);
        }
        let sources = [
            (".args", "payload_arguments and kernels_misc_info"),
            (".kernarg_segment_size", PAYLOAD),
            (".private_segment_fixed_size", "per_thread_memory_buffers"),
        ];
        translate::refuse_derived(path, &sources)?;
        translate::spell(document, home, |_| describe::facts(), path, value)
    }

    fn schema(&self, path: &Path) -> Option<Type> {
        translate::documented(KEYS, path)
    }

    fn check(&self, kernels: &[Kernel], findings: &mut Findings) {
        check::check(self, kernels, findings);
    }

    fn alterations(&self, old: &Value, new: &Value) -> Vec<Alteration> {
        // The runtime finds a kernel by its name, so the order of the list means nothing.
        let places: HashMap<_, _> = items(old, KERNELS).iter().map(name_of).zip(0..).collect();
        let mut new = new.clone();
        if let Some(kernels) = new.get_mut(KERNELS).and_then(Value::as_array_mut) {
            let mut numbered: Vec<_> = kernels.drain(..).enumerate().collect();
            numbered.sort_by_key(|(index, kernel)| places.get(name_of(kernel)).copied().unwrap_or(*index));
            kernels.extend(numbered.into_iter().map(|(_, kernel)| kernel));
        }
        translate::alterations(KEYS, old, &new)
    }

    fn write(&self, mut draft: Draft<'_>) -> Result<Vec<u8>> {
        translate::refuse_labels(&draft, Format::Zebin)?;
        if let Some((key, _)) = draft.fields.values().flatten().next() {
            return Err(error!(Unsupported, "{key} is a field of AMD's kernel descriptor, and a zebin has none"));
        }
        let Some(document) = &self.document else { return Err(self.faults[0].clone()) };
        let (before, facts) = (items(&self.root, KERNELS), describe::facts());
        let by_name: HashMap<_, _> = before.iter().map(|kernel| (name_of(kernel), kernel)).collect();
        let kernels = draft.document.get_mut(KERNELS).and_then(Value::as_array_mut);
        for (index, new) in kernels.into_iter().flatten().enumerate() {
            let in_place = before.get(index).filter(|old| name_of(old) == name_of(new));
            let old = in_place.or_else(|| by_name.get(name_of(new)).copied());
            if old != Some(new) {
                old.map_or(Ok(()), |old| translate::reconcile(&facts, old, new).map_err(|it| it.at(name_of(old))))?;
                style::place_attributes(old, new);
            }
        }
        let mut editor = Editor::new(&self.elf);
        if draft.document != self.root {
            style::drop_empty(Some(&draft.old), &mut draft.document);
            editor.replace_section(self.section, style::quote_commas(&document.encode(&draft.document)?))?;
        }
        Ok(editor.finish()?.to_vec())
    }
}

//! The OpenCL 1.2 binaries of AMD's Catalyst driver. Three symbols hold each kernel: text, a header, and an ELF file.

mod cal;
mod compare;
mod describe;
mod facts;
mod lines;
mod write;

use std::ops::RangeInclusive;
use std::sync::OnceLock;

use foldhash::{HashMap, HashSet};
use hsaco_elf::Elf;
use hsaco_note::{Document, Path, Type, Value};
use hsaco_target::Effect::{Fixed, Intended};
use hsaco_target::{Processor, TargetId};

use self::cal::Encoding;
use self::compare::MEMORY;
pub(super) use self::compare::listed;
use self::lines::{Block, LINES};
use super::Backend;
use super::translate::{self, Defined, Keys, Translation, items, path, present};
use crate::object::alteration::Alteration;
use crate::object::draft::Draft;
use crate::object::findings::{Findings, report};
use crate::support::error::{Result, error};
use crate::support::limits::MAX_VALUES;
use crate::{Error, Kernel};

/// The values of `e_machine` that stand for GPUs.
pub(super) const MACHINES: RangeInclusive<u16> = 0x3e9..=0x420;

const KERNELS: &str = "kernels";
const FUNCTIONS: &str = "functions";
const HEADER: &str = "header";
const PROGINFO: &str = "proginfo";

/// The words of a kernel's header.
const HEADER_WORDS: [&str; 8] = [
    "emulated_private",
    "emulated_local",
    "hardware_private",
    "hardware_local",
    "flags",
    "version",
    "emulated_region",
    "hardware_region",
];

#[rustfmt::skip]
const KEYS: &[Keys] = &[
    ("kernels functions", &[
        (Type::Text, Fixed("the runtime finds the code by it"), &["name"]),
        (Type::Texts, Intended("each line counts by its record"), &[LINES]),
    ]),
    (HEADER, &[
        (Type::Integer, MEMORY, &[
            "emulated_private", "emulated_local", "emulated_region", "hardware_private", "hardware_local",
            "hardware_region",
        ]),
        (Type::Integer, Fixed("the runtime passes arguments and binds resources by it"), &["flags", "version"]),
    ]),
];

/// Translated keys after the native key that they come from. An emulated size can be set once it has its line.
#[rustfmt::skip]
const DERIVED: [(&str, &[&str]); 2] = [
    (LINES, &[
        ".args", ".kernarg_segment_size", "amdhsa.printf", ".device", ".version", ".unique_id", ".samplers",
        ".read_only_images", ".write_only_images", ".uav_id", ".private_id", ".constant_buffer_id", ".printf_id",
        ".functions", ".intrinsics", ".errors", ".warnings", ".emulated_private_size", ".emulated_local_size",
        ".emulated_region_size",
    ]),
    (PROGINFO, &[".scratch_size", ".float_mode", ".ieee_mode"]),
];

/// The processor of a chip from GCN on. Any other is known by its number.
fn device(machine: u16) -> TargetId {
    let name = match machine {
        0x3fd => "gfx600",
        0x3fe | 0x3ff => "gfx601",
        0x402 | 0x407 => "gfx602",
        0x403 => "gfx704",
        0x404 | 0x405 => "gfx700",
        0x406 | 0x40b => "gfx703",
        0x408 => "gfx701",
        0x409 | 0x40a => "gfx802",
        0x40d => "gfx801",
        0x40c | 0x40e | 0x40f | 0x412 => "gfx803",
        _ => "",
    };
    Processor::from_name(name).map_or_else(|| TargetId::other_device(&format!("amdil-{machine:#x}")), TargetId::from)
}

/// A symbol and its contents.
#[derive(Debug)]
struct SymbolData<'a> {
    defined: Defined<'a>,
    bytes: &'a [u8],
}

/// A kernel, or a function, which has only text.
#[derive(Debug)]
struct Unit<'a> {
    name: String,
    text: SymbolData<'a>,
    block: Block<'a>,
    header: Option<SymbolData<'a>>,
    program: Option<SymbolData<'a>>,
    encoding: Encoding<'a>,
}

impl Unit<'_> {
    fn to_value(&self) -> Value {
        let words = |part: &SymbolData| {
            Value::map(HEADER_WORDS.into_iter().zip(translate::words(part.bytes).into_iter().map(Value::from)))
        };
        let mut map = Value::map([("name", self.name.as_str().into()), (LINES, self.block.lines())]);
        let compiled = present([
            (HEADER, self.header.as_ref().map(words).into()),
            (PROGINFO, self.encoding.proginfo().map(|note| translate::register_map(note.data())).into()),
        ]);
        compiled.entries().iter().cloned().for_each(|(key, value)| map.insert(key, value));
        map
    }
}

/// Finds the parts of each unit.
struct Reader<'e, 'a> {
    elf: &'e Elf<'a>,
    by_name: HashMap<&'a [u8], &'e Defined<'a>>,
    /// The bytes that parts may still take. No two share any.
    budget: usize,
    faults: Vec<Error>,
}

impl<'a> Reader<'_, 'a> {
    fn data(&mut self, defined: &Defined<'a>) -> Result<SymbolData<'a>> {
        let (start, size) = (defined.symbol.value, defined.symbol.size);
        let section = self.elf.section_data(&defined.section)?;
        let bytes = || section.get(usize::try_from(start).ok()?..)?.get(..usize::try_from(size).ok()?);
        let outside = || error!(Malformed, "its {size} bytes from {start:#x} leave a section of {}", section.len());
        let bytes = bytes().ok_or_else(outside)?;
        self.budget =
            self.budget.checked_sub(bytes.len()).ok_or_else(|| error!(Malformed, "it overlaps other symbols"))?;
        Ok(SymbolData { defined: defined.clone(), bytes })
    }

    /// Reads a symbol. A fault is noted, and loses only this part.
    fn read<T>(&mut self, defined: &Defined<'a>, decode: fn(&'a [u8]) -> Result<T>) -> Option<(SymbolData<'a>, T)> {
        let result = self.data(defined).and_then(|part| decode(part.bytes).map(|decoded| (part, decoded)));
        let offset = defined.section.offset.saturating_add(defined.symbol.value);
        let place = |fault: Error| fault.at(format_args!("{} at offset {offset:#x}", defined.name.escape_ascii()));
        result.map_err(|fault| self.faults.push(place(fault))).ok()
    }

    fn unit(&mut self, defined: &Defined<'a>, suffix: &[u8]) -> Option<Unit<'a>> {
        let stem = defined.name.strip_suffix(suffix)?;
        let name = String::from_utf8_lossy(stem.strip_prefix(b"__OpenCL_")?).into_owned();
        let (text, block) = self.read(defined, Block::parse)?;
        let [header, program] =
            [b"_header", b"_kernel"].map(|suffix| self.by_name.remove(&[stem, suffix].concat()[..]));
        let header = header.and_then(|header| self.read(header, |_| Ok(()))).map(|(part, ())| part);
        let (program, encoding) = program.and_then(|program| self.read(program, Encoding::parse)).unzip();
        Some(Unit { name, text, block, header, program, encoding: encoding.unwrap_or_default() })
    }
}

#[derive(Debug)]
pub(crate) struct Amdil<'a> {
    elf: Elf<'a>,
    target: TargetId,
    symbols: Vec<Defined<'a>>,
    kernels: Vec<Unit<'a>>,
    functions: Vec<Unit<'a>>,
    root: Value,
    /// The same as `root`.
    document: [Document<'a>; 1],
    faults: Vec<Error>,
    translation: OnceLock<Result<Translation>>,
}

impl<'a> Amdil<'a> {
    pub(crate) fn parse(bytes: &'a [u8]) -> Result<Self> {
        let elf = Elf::parse(bytes)?;
        let symbols = translate::defined_symbols(&elf)?;
        let by_name = symbols.iter().map(|defined| (defined.name, defined)).collect();
        let mut reader = Reader { elf: &elf, by_name, budget: bytes.len(), faults: Vec::new() };
        let mut units = |suffix: &[u8]| symbols.iter().filter_map(|it| reader.unit(it, suffix)).collect::<Vec<_>>();
        let (kernels, functions) = (units(b"_metadata"), units(b"_fmetadata"));
        if kernels.iter().chain(&functions).map(|unit| unit.block.line_count()).sum::<usize>() > MAX_VALUES {
            return Err(error!(Limit, "metadata: there are more than {MAX_VALUES} values, which is the limit"));
        }
        let mut faults = reader.faults;
        if symbols.iter().any(|defined| defined.name.starts_with(b"__AMDIL_") || defined.name.starts_with(b"__ISA_")) {
            faults.push(error!(Unsupported, "the symbols __AMDIL_* and __ISA_* belong to BIF 3.0, which is not read"));
        }
        let mut root = Value::map([(KERNELS, kernels.iter().map(Unit::to_value).collect())]);
        if !functions.is_empty() {
            root.insert(FUNCTIONS, functions.iter().map(Unit::to_value).collect::<Value>());
        }
        let (target, document) = (device(elf.header().machine), [Document::from_value(&root)]);
        Ok(Self { elf, target, symbols, kernels, functions, root, document, faults, translation: OnceLock::new() })
    }

    fn translate(&self) -> Translation {
        let maps = items(&self.root, KERNELS);
        let describe = |(map, unit): (_, &Unit)| {
            let mut described = describe::kernel(map, &unit.encoding, self.target.processor());
            let inner_file = unit.program.as_ref().map(|it| it.defined.section.offset + it.defined.symbol.value);
            described.code_start.offset = inner_file.zip(unit.encoding.code_offset).map(|(file, code)| file + code);
            described
        };
        let formats = maps.iter().chain(items(&self.root, FUNCTIONS)).flat_map(|map| lines::named(map, "printf_fmt"));
        let mut seen = HashSet::default();
        let calls = formats.filter(|&fields| seen.insert(fields)).filter_map(describe::printf);
        Translation::new(
            maps.iter().zip(&self.kernels).map(describe).collect(),
            calls.map(|it| it.to_string()).collect(),
        )
    }
}

impl Backend for Amdil<'_> {
    fn target(&self) -> Option<&TargetId> {
        Some(&self.target)
    }

    fn documents(&self) -> &[Document<'_>] {
        &self.document
    }

    fn faults(&self) -> &[Error] {
        &self.faults
    }

    fn kernels(&self) -> Vec<Result<Kernel<'_>>> {
        Translation::kernels(self.translation.get_or_init(|| Ok(self.translate())), self.target.processor())
    }

    fn homes(&self, document: &Value) -> Vec<Path> {
        (0..items(document, KERNELS).len()).map(|index| path([KERNELS]).join(index)).collect()
    }

    fn spell(&self, document: &Value, home: &Path, path: &Path, value: &Value) -> Result<Vec<(Path, Value)>> {
        let places =
            translate::spell(document, home, |kernel| facts::facts(kernel, self.target.processor()), path, value)?;
        if places.is_empty() {
            let sources = DERIVED.iter().flat_map(|&(source, keys)| keys.iter().map(move |&key| (key, source)));
            translate::refuse_derived(path, &sources.collect::<Vec<_>>())?;
        }
        Ok(places)
    }

    fn schema(&self, path: &Path) -> Option<Type> {
        translate::documented(KEYS, path)
    }

    fn check(&self, kernels: &[Kernel], findings: &mut Findings) {
        let processor = self.target.processor();
        for (map, kernel) in items(&self.root, KERNELS).iter().zip(kernels) {
            let max_lds = processor.map(|processor| processor.max_lds().into());
            translate::check(&facts::facts(map, processor), map, kernel, max_lds, findings);
            for message in lines::named(map, "error") {
                report!(findings, AMDIL_COMPILER_ERROR in kernel, "the compiler reported {message:?}");
            }
            for record in lines::records(map).filter(|record| !lines::is_well_formed(record)) {
                report!(findings, AMDIL_BAD_RECORD in kernel, "the fields of the line \";{}\" are wrong", record.escape_debug());
            }
        }
    }

    fn alterations(&self, old: &Value, new: &Value) -> Vec<Alteration> {
        compare::alterations(old, new, self.target.processor())
    }

    fn write(&self, draft: Draft<'_>) -> Result<Vec<u8>> {
        write::write(self, draft)
    }
}

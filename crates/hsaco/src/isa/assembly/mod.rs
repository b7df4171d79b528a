//! A whole object as one assembly file, which can be edited and assembled again.
//!
//! Every address becomes a label, so the code may grow. Nothing is handed out unchecked: LLVM assembles the file, and
//! what does not come back the same is written as plain bytes, or refused.

mod anchors;
mod code;
mod data;
mod labels;
mod verify;

use std::collections::{BTreeMap, BTreeSet};

use hsaco_elf::Section;
use hsaco_elf::abi::*;
use hsaco_note::{Note, NoteKind};

use self::anchors::Anchors;
use self::code::Statement;
use self::labels::{Expression, Labels, is_plain};
use self::verify::Difference;
use super::image::{self, Image, Role};
use super::reader::{Code, Reader};
use crate::support::error::{Result, bail, ensure, error};
use crate::support::names::printable;
use crate::{Format, Kernel};

/// The first release of LLVM that no longer writes code object v3, and that has a directive for the version.
const LLVM_WITHOUT_V3: u32 = 18;
const SHT_INIT_ARRAY: u32 = 14;
const SHT_FINI_ARRAY: u32 = 15;

/// Everything that goes into the file.
struct Source<'a> {
    image: &'a Image<'a>,
    /// Code first, since a descriptor takes after the symbol of its kernel.
    sections: Vec<&'a Section<'a>>,
    labels: Labels<'a>,
    statements: BTreeMap<u64, Statement>,
    /// What each pointer in data points to, by its own address.
    pointers: BTreeMap<u64, String>,
    /// By the address of the descriptor.
    descriptors: BTreeMap<u64, Descriptor>,
    /// The entries of kernels, and whether each preloads arguments.
    entries: BTreeMap<u64, bool>,
    notes: Vec<Note<'a>>,
    heading: String,
}

struct Descriptor {
    entry: u64,
    /// An `.amdhsa_kernel` block, unless the descriptor must be written as numbers.
    block: Option<String>,
}

/// `title` says where the object comes from.
pub(crate) fn assembly(input: &Code, title: &str) -> Result<String> {
    let code = input.object;
    let reader = Reader::new(input)?;
    let (image, tools) = (&reader.image, &reader.tools);
    ensure!(
        code.format() == Format::Hsa,
        Unsupported,
        "only HSA objects can be written as assembly, and this is {}",
        code.format()
    );
    ensure!(image.is_linked(), Unsupported, "it is not linked: `ld.lld -shared` does that");
    let version = code.version().unwrap_or(0);
    let oldest = if tools.major_version() < LLVM_WITHOUT_V3 { 3 } else { 4 };
    let advice = if version == 3 { format!(". Set HSACO_LLVM to one before {LLVM_WITHOUT_V3}") } else { String::new() };
    ensure!(
        version >= oldest,
        Unsupported,
        "code object v{version} cannot be written for LLVM {}{advice}",
        tools.major_version()
    );

    let kernels = code.kernels().collect::<Result<Vec<_>>>()?;
    // The assembler takes one wave size for a whole file.
    let is_wave32 = image.parts.values().filter(|part| part.piece.is_wave32).count() * 2 > image.parts.len();
    let mut source = Source::new(&reader, title, &kernels, version, is_wave32)?;
    let mut has_plain_notes = false;
    loop {
        let text = source.write(has_plain_notes)?;
        let has_blocks = source.descriptors.values().any(|descriptor| descriptor.block.is_some());
        let plain: BTreeSet<_> = match tools.assemble(&text, is_wave32, version)?.map(|it| source.compare(&it)) {
            Ok(differences) => match differences? {
                None => return Ok(text),
                Some(Difference::Descriptors(addresses)) => addresses,
                Some(Difference::Notes) if !has_plain_notes => {
                    has_plain_notes = true;
                    continue;
                }
                Some(other) => bail!(Unsupported, "it cannot be written as assembly: {other}"),
            },
            Err(objection) if objection.contains("metadata") && !has_plain_notes => {
                has_plain_notes = true;
                continue;
            }
            Err(objection) if objection.contains("amdhsa_") && has_blocks => {
                source.descriptors.keys().copied().collect()
            }
            Err(objection) => bail!(Unsupported, "it cannot be written as assembly: llvm-mc says {objection}"),
        };
        source.descriptors.iter_mut().filter(|it| plain.contains(it.0)).for_each(|(_, it)| it.block = None);
    }
}

impl<'a> Source<'a> {
    fn new(reader: &'a Reader<'a>, title: &str, kernels: &[Kernel], version: u8, is_wave32: bool) -> Result<Self> {
        let (image, target) = (&reader.image, &reader.tools.target);
        let sections = sections(image)?;
        let descriptor_addresses = kernels.iter().filter_map(|kernel| image.descriptor_address(kernel)).collect();
        let anchors = Anchors::new(image, &sections, descriptor_addresses);
        let mut labels = Labels::new(image, &sections, anchors)?;
        let parts: Vec<_> = image.parts.iter().filter(|(_, part)| part.role != Role::Data).map(|it| *it.0).collect();
        let functions = reader.decode(&parts, |function| function)?;
        let statements = code::statements(reader, &functions, is_wave32, &mut labels)?;

        let (mut descriptors, mut entries) = (BTreeMap::new(), BTreeMap::new());
        for kernel in kernels {
            let Some((address, descriptor)) = image.descriptor_address(kernel).zip(kernel.descriptor()) else {
                continue;
            };
            let entry = image.entry(kernel).filter(|&entry| labels.can_mark(entry));
            let entry = entry.ok_or_else(|| error!(Unsupported, "{} starts outside every section", kernel.name()))?;
            let block =
                labels.kernel_name(kernel, address, entry).map(|name| descriptor.to_assembly(&name, target, version));
            let is_alone = image.symbols_in(address..address + 64).len() == 1;
            let block = block.filter(|block| is_alone && !block.contains("\n  ; "));
            descriptors.insert(address, Descriptor { entry, block });
            entries.insert(entry, !descriptor.kernarg_preload().is_empty());
            for place in [address, entry] {
                labels.mark(place)?;
            }
        }
        let mut pointers = BTreeMap::new();
        for (&address, relocation) in &image.relocations {
            let is_word = matches!(relocation.kind, R_AMDGPU_ABS64 | R_AMDGPU_RELATIVE64);
            let is_in_data = labels.can_mark(address) && image.part_at(address).is_none_or(|it| it.role == Role::Data);
            ensure!(
                is_word && is_in_data,
                Unsupported,
                "its relocation of type {} at {address:#x} cannot be expressed",
                relocation.kind
            );
            ensure!(
                labels::can_quote(relocation.symbol),
                Unsupported,
                "the name of the symbol for {address:#x} cannot be expressed"
            );
            let target = if relocation.symbol.is_empty() {
                let Expression { label, offset } = labels.mark_near(relocation.addend.cast_unsigned())?;
                label + &offset
            } else {
                format!("{}{:+}", labels::quoted(relocation.symbol), relocation.addend)
            };
            pointers.insert(address, target);
        }
        let notes = reader.code.object.notes()?.into_iter().collect::<Result<_>>()?;
        let heading = heading(reader, title, version, is_wave32) + &code::macros(&functions);
        Ok(Self { image, sections, labels, statements, pointers, descriptors, entries, notes, heading })
    }

    fn write(&self, has_plain_notes: bool) -> Result<String> {
        let mut out = self.heading.clone();
        for section in &self.sections {
            self.write_section(&mut out, section)?;
        }
        self.labels.write_unplaced(&mut out);
        for note in &self.notes {
            match as_yaml(note).filter(|_| !has_plain_notes) {
                Some(yaml) => out += &format!("\n.amdgpu_metadata\n{yaml}.end_amdgpu_metadata\n"),
                None => {
                    out += "\n.section .note,\"a\",@note\n.p2align 2\n";
                    data::write_bytes(
                        &mut out,
                        &Note::record(&String::from_utf8_lossy(note.owner()), note.note_type(), note.data()),
                    );
                }
            }
        }
        Ok(out)
    }

    fn write_section(&self, out: &mut String, section: &Section) -> Result<()> {
        let flags = [(SHF_ALLOC, 'a'), (SHF_WRITE, 'w'), (SHF_EXECINSTR, 'x')];
        let flags: String = flags.into_iter().filter(|flag| section.flags & flag.0 != 0).map(|flag| flag.1).collect();
        let kind = match section.kind {
            SHT_NOBITS => "nobits",
            SHT_INIT_ARRAY => "init_array",
            SHT_FINI_ARRAY => "fini_array",
            _ => "progbits",
        };
        *out += &format!(
            "\n.section {},\"{flags}\",@{kind}\n.p2align {}\n",
            name_of(section),
            self.labels.anchors.alignment(section).ilog2()
        );
        let lead = self.labels.anchors.lead(section);
        if lead > 0 {
            *out += &format!("  .zero {lead} ; keeps the distance to the next section\n");
        }
        let (bytes, end) = (self.image.elf.section_data(section)?, section.address + section.size);
        let mut address = section.address;
        loop {
            self.labels.write_ends(out, section, address);
            self.write_alignment(out, address, end);
            let block = self.descriptors.get(&address).and_then(|it| it.block.as_deref()).filter(|_| address < end);
            self.labels.write_starts(out, section, address, block.is_some());
            if address == end {
                return Ok(());
            }
            let next_label = self.labels.next_after(address).min(end);
            let rest = bytes.get((address - section.address) as usize..).unwrap_or_default();
            let size = match (block, self.statements.get(&address)) {
                (Some(block), _) => {
                    *out += block;
                    64
                }
                (_, Some(_)) => code::write(out, self.statements.range(address..next_label).map(|it| it.1)),
                _ => self.write_data(out, address, next_label, rest),
            };
            ensure!(
                address + size <= next_label,
                Unsupported,
                "a symbol or a reference points into what starts at {address:#x}"
            );
            address += size;
        }
    }

    /// Keeps in place what the hardware finds by its alignment, when the code before it grows.
    fn write_alignment(&self, out: &mut String, address: u64, section_end: u64) {
        let prologue = address.wrapping_sub(super::function::PRELOAD_PROLOGUE);
        *out += &match address {
            _ if address == section_end => return,
            _ if self.entries.contains_key(&address) && address.is_multiple_of(256) => "\n.p2align 8\n".into(),
            _ if self.descriptors.contains_key(&address) && address.is_multiple_of(64) => "\n.p2align 6\n".into(),
            _ if self.entries.get(&prologue) == Some(&true) => {
                format!("; Firmware that preloads arguments starts here.\n.org {}+256\n", self.labels.name(prologue))
            }
            _ => return,
        };
    }

    /// Writes something from `address` on, and returns its size.
    fn write_data(&self, out: &mut String, address: u64, limit: u64, rest: &[u8]) -> u64 {
        if let Some((descriptor, bytes)) = self.descriptors.get(&address).zip(rest.first_chunk()) {
            let distance = format!("{}-{}", self.labels.name(descriptor.entry), self.labels.name(address));
            data::write_descriptor(out, bytes, &distance);
            return 64;
        }
        if let Some(target) = self.pointers.get(&address) {
            *out += &format!("  .quad {target}\n");
            return 8;
        }
        let relocation = self.image.relocations.range(address..limit).next().map(|it| *it.0);
        let statement = self.statements.range(address..limit).next().map(|it| *it.0);
        let size = relocation.into_iter().chain(statement).min().unwrap_or(limit) - address;
        match rest.get(..size as usize) {
            Some(bytes) => data::write_bytes(out, bytes),
            None => *out += &format!("  .zero {size}\n"),
        }
        size
    }
}

/// Those that hold the program. The linker makes the others anew, and debug information would go stale.
fn sections<'a>(image: &'a Image<'a>) -> Result<Vec<&'a Section<'a>>> {
    let is_kept = |section: &&Section| {
        matches!(section.kind, SHT_PROGBITS | SHT_NOBITS | SHT_INIT_ARRAY | SHT_FINI_ARRAY)
            && !matches!(section.name, b".eh_frame" | b".eh_frame_hdr" | b".relro_padding")
    };
    let mut sections: Vec<_> = image::loaded(&image.elf).filter(is_kept).collect();
    sections.sort_by_key(|section| (section.address, section.size));
    let (mut names, mut end, mut size) = (BTreeSet::new(), 0, 0u64);
    for section in &sections {
        let name = name_of(section);
        ensure!(
            is_plain(&name) && names.insert(name.clone()),
            Unsupported,
            "the section name {name:?} cannot be expressed"
        );
        size = size.saturating_add(image.elf.section_data(section)?.len() as u64);
        let is_apart = section.address >= end && size <= image.elf.bytes().len() as u64;
        ensure!(
            is_apart && section.align <= 1 << 20,
            Unsupported,
            "section {name} overlaps another, or is aligned to over 1 MiB"
        );
        end = (section.address.checked_add(section.size).filter(|&end| end < 1 << 40))
            .ok_or_else(|| error!(Malformed, "section {name} lies beyond all memory"))?;
    }
    ensure!(!sections.is_empty(), Unsupported, "it has no sections of code or data");
    sections.sort_by_key(|section| section.flags & SHF_EXECINSTR == 0);
    Ok(sections)
}

fn name_of(section: &Section) -> String {
    // The linker owns this name. As plain data, the table of addresses works the same.
    if section.name == b".got" { ".data.rel.ro.got".into() } else { String::from_utf8_lossy(section.name).into() }
}

fn as_yaml(note: &Note) -> Option<String> {
    let mut yaml = Vec::new();
    note.document().filter(|_| note.kind() == Some(NoteKind::Metadata))?.ok()?.write_yaml(&mut yaml).ok()?;
    let yaml = String::from_utf8(yaml).ok().filter(|yaml| !yaml.contains(".end_amdgpu_metadata"))?;
    Some(yaml.lines().map(|line| with_tag(line).unwrap_or_else(|| line.into()) + "\n").collect())
}

/// LLVM takes a name such as `n`, `12` or `inf` for a flag or a number, even in quotes, unless it is tagged as text.
fn with_tag(line: &str) -> Option<String> {
    let (key, value) = line.rsplit_once(' ').filter(|(key, _)| key.trim_end().ends_with("name:"))?;
    let word = value.trim_matches('\'');
    let is_quoted_word = word != value && word.chars().all(|c| c.is_ascii_alphanumeric());
    (is_quoted_word || word.parse::<f64>().is_ok()).then(|| format!("{key} !str {value}"))
}

fn heading(reader: &Reader, title: &str, version: u8, is_wave32: bool) -> String {
    let target = &reader.tools.target;
    let has_both_sizes = target.processor().is_none_or(|it| it.supports_wave32() && it.supports_wave64());
    let waves = if has_both_sizes && !is_wave32 { " -mwavefrontsize64" } else { "" };
    let halves = if reader.tools.names_halves() { " -Xclangas -target-feature -Xclangas +real-true16" } else { "" };
    let mut lines = vec![
        format!("; {}", printable(title)),
        "; Debug information is left out. To assemble:".into(),
        format!(
            ";   clang --target=amdgcn-amd-amdhsa -mcpu={target} -mcode-object-version={version}{waves}{halves} FILE.s -o FILE.hsaco"
        ),
    ];
    if version > 3 {
        lines.push(format!(".amdgcn_target \"amdgcn-amd-amdhsa--{target}\""));
    }
    if reader.tools.major_version() >= LLVM_WITHOUT_V3 {
        lines.push(format!(".amdhsa_code_object_version {version}"));
    }
    lines.join("\n") + "\n"
}

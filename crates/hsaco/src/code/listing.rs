//! Instructions as people and scripts read them.

use std::collections::BTreeMap;

use foldhash::HashMap;
use hsaco_elf::abi::STT_NOTYPE;

use super::function::Function;
use super::image::{Image, Role};
use super::instruction::Flow;
use super::reader::Reader;
use crate::message::counted;
use crate::rows::{Row, row};
use crate::{Files, Object, Result, names};

/// The instructions of a kernel, or of a function that one calls.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Listing {
    /// The file, as it was named.
    pub file: String,
    /// The member of an archive or a wheel.
    pub member: Option<String>,
    /// The object's number in the file.
    pub object: usize,
    /// The target id.
    pub target: String,
    /// The name in the file.
    pub name: String,
    /// Whether it is a kernel.
    pub is_kernel: bool,
    /// The instructions, without the padding after them.
    pub lines: Vec<Line>,
}

/// An instruction, or a word that LLVM cannot decode.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Line {
    /// In an unlinked object it counts from the start of the section.
    pub address: u64,
    /// The encoding.
    pub bytes: Vec<u8>,
    /// The name by which branches lead here.
    pub label: Option<String>,
    /// As LLVM prints it, with labels for the targets of branches. What it cannot decode is `.long` or `.byte`.
    pub text: String,
    /// Whether LLVM could decode it.
    pub is_decoded: bool,
    /// The symbol whose address it works out or calls, such as `table+0x10`.
    pub refers_to: Option<String>,
    /// The file and line that it was compiled from, if they were asked for and the object has them.
    pub source: Option<(String, u32)>,
}

impl Listing {
    /// The fields of [`rows`](Self::rows), in order.
    pub const FIELDS: &[&str] = &[
        "file",
        "object",
        "target",
        "name",
        "address",
        "offset",
        "bytes",
        "label",
        "text",
        "decoded",
        "refers_to",
        "source_file",
        "source_line",
        "member",
    ];

    /// The rows of `hsaco disasm`: one for each line.
    pub fn rows(&self) -> impl Iterator<Item = Row> {
        self.lines.iter().map(|line| {
            row! {
                file: self.file.as_str(),
                object: self.object,
                target: self.target.as_str(),
                name: self.name.as_str(),
                address: line.address,
                offset: line.address.wrapping_sub(self.lines[0].address),
                bytes: line.bytes.iter().map(|byte| format!("{byte:02x}")).collect::<String>(),
                label: line.label.as_deref(),
                text: line.text.as_str(),
                decoded: line.is_decoded,
                refers_to: line.refers_to.as_deref(),
                source_file: line.source.as_ref().map(|source| source.0.as_str()),
                source_line: line.source.as_ref().map(|source| source.1),
                member: self.member.as_deref(),
            }
        })
    }
}

impl Files {
    /// A row for each instruction of the selected kernels, and of the functions that they call. It needs LLVM.
    pub fn disassemble(&self, with_source: bool) -> Result<Vec<Row>> {
        let mut all = Vec::new();
        let take = |rows: Vec<Row>| {
            all.extend(rows);
            Ok(())
        };
        self.walk_listings(with_source, |listing| listing.rows().collect(), take).map(|()| all)
    }

    /// As [`walk`](Self::walk), for each selected kernel of an object and then each function that those call.
    ///
    /// It remarks on words that cannot be decoded, and on objects without AMD's machine code.
    #[doc(hidden)]
    pub fn walk_listings<T: Send>(
        &self,
        with_source: bool,
        work: impl Fn(Listing) -> T + Sync,
        mut take: impl FnMut(T) -> Result<()>,
    ) -> Result<()> {
        let of_object = |object: &Object| {
            if !object.reads_code() {
                return Ok(Err(Reader::new(object).err().map(|reason| object.locate(reason))));
            }
            let listings = listings(object, with_source)?;
            let lines = || listings.iter().flat_map(|listing| &listing.lines);
            let (undecoded, has_source) =
                (lines().filter(|it| !it.is_decoded).count(), lines().any(|it| it.source.is_some()));
            Ok(Ok((listings.into_iter().map(&work).collect::<Vec<_>>(), undecoded, has_source)))
        };
        let (mut listed, mut undecoded, mut without_source, mut passed_over) = (0, 0, 0, Vec::new());
        self.with_code()?.walk(of_object, |outcome| match outcome {
            Ok((results, words, has_source)) => {
                (listed, undecoded) = (listed + 1, undecoded + words);
                without_source += usize::from(with_source && !has_source && !results.is_empty());
                results.into_iter().try_for_each(&mut take)
            }
            Err(reason) => {
                passed_over.extend(reason);
                Ok(())
            }
        })?;
        if listed == 0 && !passed_over.is_empty() {
            return Err(passed_over.swap_remove(0));
        }
        let remarks = [
            (passed_over.len(), "Left out, for want of AMD's machine code", "object"),
            (without_source, "Without lines of source, which `-g` gives", "object"),
            (undecoded, "Shown as data, since LLVM cannot decode them", "word"),
        ];
        for (count, remark, noun) in remarks.into_iter().filter(|remark| remark.0 > 0) {
            self.observer().remark(&format!("{remark}: {}.", counted(count, noun)));
        }
        Ok(())
    }
}

fn listings(object: &Object, with_source: bool) -> Result<Vec<Listing>> {
    let kernels = object.kernels_without_code()?;
    if kernels.is_empty() {
        return Ok(Vec::new());
    }
    let reader = Reader::new(object)?;
    let image = &reader.image;
    let mut explored = reader.explore(&kernels, |function| lines(image, function))?;
    let mut names = HashMap::default();
    for kernel in &kernels {
        match reader.entry(kernel) {
            Some(entry) => _ = names.entry(entry).or_insert(kernel.name()),
            None if kernel.code_size == Some(0) => {}
            None => object.fault(crate::error::error!(
                Malformed,
                "{}: its first instruction cannot be found",
                kernel.name()
            )),
        }
    }
    let mut listings = Vec::new();
    for address in explored.reached_from(kernels.iter().filter_map(|kernel| reader.entry(kernel))) {
        let Some(lines) = explored.remove(address).filter(|it| !it.is_empty() || names.contains_key(&address)) else {
            continue;
        };
        listings.push(Listing {
            file: object.file().into(),
            member: object.member().map(String::from),
            object: object.number(),
            target: reader.tools.target.to_string(),
            name: names.get(&address).map_or_else(|| name_at(image, address), |name| (*name).into()),
            is_kernel: image.parts[&address].role == Role::Kernel,
            lines,
        });
    }
    let mut lines: Vec<_> = listings.iter_mut().flat_map(|listing| &mut listing.lines).collect();
    if with_source {
        let addresses: Vec<_> = lines.iter().map(|line| line.address).collect();
        let limit = object.options.container(object.source).limits.decompressed_size;
        for (line, frames) in lines.iter_mut().zip(crate::symbols::frames::find(&image.elf, &addresses, limit)?) {
            // Line 0 is how a compiler says that an instruction belongs to none.
            line.source = frames.into_iter().next().and_then(|it| it.file.zip(it.line.filter(|&line| line > 0)));
        }
    }
    lines.iter_mut().for_each(|line| line.address = image.shown(line.address));
    Ok(listings)
}

fn lines(image: &Image, function: &Function) -> Vec<Line> {
    let (start, body) = (function.part.piece.address, function.body());
    let mut labels = BTreeMap::new();
    let in_body = |address: &u64| function.position(*address).is_some_and(|position| position < body.len());
    labels.extend(
        function.steps[..body.len()].iter().filter_map(|step| step.target).filter(in_body).map(|it| (it, None)),
    );
    for symbol in image.symbols_in(start + 1..function.part.end()).iter().filter(|it| it.entry.kind == STT_NOTYPE) {
        labels.extend(
            symbol.address.filter(in_body).map(|it| (it, Some(String::from_utf8_lossy(symbol.name).into_owned()))),
        );
    }
    // Numbered within the function, so that two builds of it can be compared as text.
    let mut numbers = 0..;
    let mut numbered = || format!(".L{}", numbers.next().unwrap_or(0));
    let labels: BTreeMap<_, _> =
        labels.into_iter().map(|(it, name)| (it, name.unwrap_or_else(&mut numbered))).collect();
    let place = |address| labels.get(&address).cloned().unwrap_or_else(|| name_at(image, address));
    let references: HashMap<_, _> = function.references.iter().map(|it| (it.low, it.target)).collect();
    let line = |(index, instruction): (usize, &super::instruction::Instruction)| {
        let is_direct = instruction.bytes.len() == 4;
        let (text, target) = match instruction.flow() {
            Flow::Unknown => (as_data(instruction.bytes), None),
            Flow::Branch(target) | Flow::Jump(target) | Flow::Call(target) if is_direct => {
                (instruction.with_last_operand(&place(target)), None)
            }
            _ => (instruction.text.clone(), references.get(&index).copied().flatten().or(function.steps[index].target)),
        };
        // An unlinked object names what the linker will put in, and so does a slot that the loader fills.
        let relocations = image.relocations.range(instruction.address..instruction.end()).next().map(|it| it.1);
        let relocation = relocations.or(target
            .and_then(|it| image.relocations.get(&it))
            .filter(|_| target.is_some_and(|it| image.owner(it).is_none())));
        let symbol =
            relocation.filter(|it| !it.symbol.is_empty()).map(|it| String::from_utf8_lossy(it.symbol).into_owned());
        Line {
            address: instruction.address,
            bytes: instruction.bytes.into(),
            label: labels.get(&instruction.address).cloned(),
            text,
            is_decoded: instruction.is_decoded(),
            refers_to: symbol.or_else(|| target.map(place)),
            source: None,
        }
    };
    body.iter().enumerate().map(line).collect()
}

/// `table`, `table+0x10`, or the bare address.
fn name_at(image: &Image, address: u64) -> String {
    let exact =
        image.symbols_in(address..address.saturating_add(1)).iter().max_by_key(|it| it.entry.kind != STT_NOTYPE);
    let Some(symbol) = exact.or_else(|| image.owner(address)) else { return format!("{:#x}", image.shown(address)) };
    let name = names::printable(&String::from_utf8_lossy(symbol.name)).into_owned();
    match address - symbol.address.unwrap_or(address) {
        0 => name,
        offset => format!("{name}+{offset:#x}"),
    }
}

/// The directive that gives these bytes.
pub(super) fn as_data(bytes: &[u8]) -> String {
    match bytes.as_chunks() {
        (words, []) => format!(
            ".long {}",
            crate::message::list(words.iter().map(|&it| format!("{:#010x}", u32::from_le_bytes(it))))
        ),
        _ => format!(".byte {}", crate::message::list(bytes.iter().map(|byte| format!("{byte:#04x}")))),
    }
}

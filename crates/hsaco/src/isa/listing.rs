//! Instructions as people and scripts read them.

use std::collections::BTreeMap;

use foldhash::HashMap;
use hsaco_elf::abi::STT_NOTYPE;

use super::function::Function;
use super::image::{Image, Role};
use super::instruction::Flow;
use super::reader::{Code, Reader};
use crate::support::names;
use crate::{Kernel, Result};

/// A kernel, or a function that one calls.
pub(crate) struct Routine {
    pub(crate) name: String,
    pub(crate) is_kernel: bool,
    pub(crate) lines: Vec<Line>,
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

/// The kernels, and then the functions that they call. With a limit for decompressing debug information, each line
/// gets its source. `lost` is told the name of a kernel whose first instruction cannot be found.
pub(crate) fn routines(
    code: &Code,
    kernels: &[Kernel],
    source_limit: Option<u64>,
    lost: impl Fn(&str),
) -> Result<Vec<Routine>> {
    let reader = Reader::new(code)?;
    let image = &reader.image;
    let mut explored = reader.explore(kernels, |function| lines(image, function))?;
    let mut names = HashMap::default();
    for kernel in kernels {
        match reader.entry(kernel) {
            Some(entry) => _ = names.entry(entry).or_insert(kernel.name()),
            None if kernel.code_size == Some(0) => {}
            None => lost(kernel.name()),
        }
    }
    let mut listings = Vec::new();
    for address in explored.reached_from(kernels.iter().filter_map(|kernel| reader.entry(kernel))) {
        let Some(lines) = explored.remove(address).filter(|it| !it.is_empty() || names.contains_key(&address)) else {
            continue;
        };
        listings.push(Routine {
            name: names.get(&address).map_or_else(|| name_at(image, address), |name| (*name).into()),
            is_kernel: image.parts[&address].role == Role::Kernel,
            lines,
        });
    }
    let mut lines: Vec<_> = listings.iter_mut().flat_map(|listing| &mut listing.lines).collect();
    if let Some(limit) = source_limit {
        let addresses: Vec<_> = lines.iter().map(|line| line.address).collect();
        for (line, frames) in lines.iter_mut().zip(crate::object::symbols::frames::find(&image.elf, &addresses, limit)?)
        {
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
            crate::support::message::list(words.iter().map(|&it| format!("{:#010x}", u32::from_le_bytes(it))))
        ),
        _ => format!(".byte {}", crate::support::message::list(bytes.iter().map(|byte| format!("{byte:#04x}")))),
    }
}

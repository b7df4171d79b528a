//! Instructions as people and scripts read them.

use std::borrow::Cow;
use std::collections::BTreeMap;

use foldhash::HashMap;
use hsaco_elf::abi::STT_NOTYPE;

use super::arguments::Arguments;
use super::blocks::Loops;
use super::calls::{CallGraph, Outline};
use super::entry;
use super::function::Function;
use super::image::{Image, Role};
use super::instruction::{Flow, Instruction};
use super::pressure::Pressure;
use super::reader::{Code, Reader};
use super::scratch::{ScratchResource, ScratchRoute};
use super::vector_set::Live;
use crate::support::error::error;
use crate::support::names;
use crate::{CodeObject, Error, Kernel, Result};

/// What to list, and what to say of each instruction.
pub(crate) struct Request<'a> {
    /// With a limit for decompressing debug information, each line gets its source.
    pub(crate) source_limit: Option<u64>,
    pub(crate) counts_live: bool,
    /// It chooses functions by their names, which are then listed in place of the kernels.
    pub(crate) selects_function: Option<&'a dyn Fn(&str) -> bool>,
}

/// A kernel, or a function that one calls.
pub(crate) struct Routine {
    pub(crate) name: String,
    pub(crate) is_kernel: bool,
    pub(crate) is_called_in_loop: bool,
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
    /// How many loops of its function lie around it.
    pub loop_depth: u32,
    /// The label at the header of the innermost of them.
    pub loop_label: Option<String>,
    /// Whether it lies in a loop, or in a function that a loop of the listed code calls.
    pub is_in_loop: bool,
    /// The arguments that it loads, such as `data, count`. One without a name is `arg2`.
    pub arguments: Option<String>,
    /// The registers that are live at it, if they were asked for and some path leads to it.
    pub live: Option<Live>,
    /// Whether it is a matrix instruction.
    pub is_matrix: bool,
    /// Whether it uses LDS.
    pub uses_lds: bool,
    /// Whether it uses scratch. `None` for a buffer instruction, where a graphics driver hides which do.
    pub uses_scratch: Option<bool>,
}

/// What the metadata and the descriptor say of the code at one entry.
struct Context {
    arguments: Option<Arguments>,
    scratch: ScratchRoute,
}

pub(super) fn lost_kernel(kernel: &Kernel) -> Error {
    error!(Malformed, "{}: its first instruction cannot be found", kernel.name())
}

/// Those of an object's device functions.
pub(crate) fn function_names(object: &CodeObject) -> Result<Vec<String>> {
    let image = Image::read(object)?;
    Ok(functions(&image).map(|(_, name)| name.into_owned()).collect())
}

/// Each name of a device function, after its address.
fn functions<'i>(image: &'i Image) -> impl Iterator<Item = (u64, Cow<'i, str>)> {
    let addresses = image.parts.values().filter(|part| part.role == Role::Function).map(|part| part.piece.address);
    addresses.flat_map(|address| {
        image.symbols_in(address..address + 1).iter().map(move |symbol| (address, String::from_utf8_lossy(symbol.name)))
    })
}

/// The kernels or the chosen functions, and then what they call. `lost` hears of a kernel that cannot be found.
pub(crate) fn routines(
    code: &Code,
    kernels: &[Kernel],
    request: &Request,
    lost: impl Fn(Error),
) -> Result<Vec<Routine>> {
    let reader = Reader::new(code)?;
    let image = &reader.image;
    let mut roots = Vec::new();
    let mut names = HashMap::default();
    let mut contexts = HashMap::default();
    if let Some(selects) = request.selects_function {
        roots.extend(functions(image).filter(|(_, name)| selects(name)).map(|(address, _)| address));
    } else {
        for kernel in kernels {
            match reader.entry(kernel) {
                Some(entry) if names.contains_key(&entry) => {}
                Some(entry) => {
                    roots.push(entry);
                    names.insert(entry, kernel.name());
                    contexts
                        .insert(entry, Context { arguments: Arguments::of(kernel), scratch: ScratchRoute::of(kernel) });
                }
                None if kernel.code_size == Some(0) => {}
                None => lost(lost_kernel(kernel)),
            }
        }
    }
    let scratch = kernels.iter().map(ScratchRoute::of).max().unwrap_or(ScratchRoute::Buffer);
    let of_functions = Context { arguments: None, scratch };
    let counts_live = request.counts_live;
    let mut explored = reader.explore_from(roots.iter().copied().collect(), |function| {
        let context = contexts.get(&function.part.piece.address).unwrap_or(&of_functions);
        let loops = Loops::of(function);
        let mut lines = lines(image, function, context, &loops);
        if counts_live {
            lines.iter_mut().zip(Pressure::of(function).counts).for_each(|(line, live)| line.live = live);
        }
        (lines, Outline::of(image, function, &loops, None))
    })?;
    let addresses = explored.reached_from(roots);
    let repeated = CallGraph::new(addresses.iter().filter_map(|&it| Some((it, &explored.get(it)?.1)))).repeated();
    let mut listings = Vec::new();
    for (address, is_called_in_loop) in addresses.into_iter().zip(repeated) {
        let Some((mut lines, _)) = explored.remove(address) else { continue };
        if lines.is_empty() && !names.contains_key(&address) {
            continue;
        }
        lines.iter_mut().for_each(|line| line.is_in_loop |= is_called_in_loop);
        listings.push(Routine {
            name: names.get(&address).map_or_else(|| name_at(image, address), |name| (*name).into()),
            is_kernel: image.parts[&address].role == Role::Kernel,
            is_called_in_loop,
            lines,
        });
    }
    let mut lines: Vec<_> = listings.iter_mut().flat_map(|listing| &mut listing.lines).collect();
    if let Some(limit) = request.source_limit {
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

/// By their addresses.
fn labels(image: &Image, function: &Function) -> BTreeMap<u64, String> {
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
    labels.into_iter().map(|(it, name)| (it, name.unwrap_or_else(&mut numbered))).collect()
}

fn lines(image: &Image, function: &Function, context: &Context, loops: &Loops) -> Vec<Line> {
    let body = function.body();
    let labels = labels(image, function);
    let mut resource = ScratchResource::at_entry();
    let place = |address| labels.get(&address).cloned().unwrap_or_else(|| name_at(image, address));
    let references: HashMap<_, _> = function.references.iter().map(|it| (it.low, it.target)).collect();
    let line = |(index, instruction): (usize, &Instruction)| {
        let is_direct = instruction.bytes.len() == 4;
        let (text, target) = match instruction.flow() {
            Flow::Unknown => (as_data(instruction.bytes), None),
            Flow::Branch(target) | Flow::Jump(target) | Flow::Call(target) if is_direct => {
                (instruction.with_last_operand(&place(target)), None)
            }
            _ => (instruction.text.clone(), references.get(&index).copied().flatten().or(function.steps[index].target)),
        };
        let nesting = loops.nesting[index];
        let uses_resource = resource.is_used_by(instruction);
        let uses_scratch = match context.scratch {
            ScratchRoute::Hidden if instruction.is_any(&["buffer_"]) => None,
            route => Some(instruction.is_flat_scratch() || route == ScratchRoute::Buffer && uses_resource),
        };
        Line {
            address: instruction.address,
            bytes: instruction.bytes.into(),
            label: labels.get(&instruction.address).cloned(),
            text,
            is_decoded: instruction.is_decoded(),
            refers_to: relocated_symbol(image, instruction, target).or_else(|| target.map(place)),
            source: None,
            loop_depth: nesting.depth,
            loop_label: nesting.header.map(|header| place(body[header].address)),
            is_in_loop: loops.is_repeated[index],
            arguments: None,
            live: None,
            is_matrix: instruction.is_matrix(),
            uses_lds: instruction.accesses_lds(),
            uses_scratch,
        }
    };
    let mut lines: Vec<_> = body.iter().enumerate().map(line).collect();
    if let Some(arguments) = &context.arguments {
        for load in entry::loads(function) {
            lines[load.index].arguments = arguments.read_by(&load);
        }
    }
    lines
}

/// An unlinked object names what the linker will put into an instruction, and so does a slot that the loader fills.
fn relocated_symbol(image: &Image, instruction: &Instruction, target: Option<u64>) -> Option<String> {
    let own = image.relocations.range(instruction.address..instruction.end()).next().map(|(_, it)| it);
    let of_slot = || image.relocations.get(&target.filter(|&slot| image.owner(slot).is_none())?);
    let relocation = own.or_else(of_slot).filter(|relocation| !relocation.symbol.is_empty())?;
    Some(String::from_utf8_lossy(relocation.symbol).into_owned())
}

/// `table` or `table+0x10`.
pub(super) fn symbol_at(image: &Image, address: u64) -> Option<String> {
    let exact =
        image.symbols_in(address..address.saturating_add(1)).iter().max_by_key(|it| it.entry.kind != STT_NOTYPE);
    let symbol = exact.or_else(|| image.owner(address))?;
    let name = names::printable(&String::from_utf8_lossy(symbol.name)).into_owned();
    Some(match address - symbol.address.unwrap_or(address) {
        0 => name,
        offset => format!("{name}+{offset:#x}"),
    })
}

/// That, or the bare address.
fn name_at(image: &Image, address: u64) -> String {
    symbol_at(image, address).unwrap_or_else(|| format!("{:#x}", image.shown(address)))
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

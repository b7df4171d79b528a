//! Instructions without what depends on their place, so that two builds can be compared.

use std::sync::Arc;

use foldhash::HashMap;

use super::function::Function;
use super::image::Role;
use super::instruction::{Bank, Flow, Instruction, Registers};
use super::listing::{as_data, lost_kernel, symbol_at};
use super::places::{Places, symbol_and_addend};
use super::reader::{Code, Reader};
use crate::Kernel;
use crate::support::error::Result;
use crate::support::names;

/// A kernel or a function.
pub(crate) struct Comparable {
    pub(crate) name: String,
    pub(crate) address: u64,
    pub(crate) statements: Vec<Statement>,
    is_kernel: bool,
    /// Whether it calls or jumps to code that we cannot tell.
    is_lost: bool,
}

pub(crate) struct Statement {
    /// The instruction, up to an operand that is an address.
    pub(crate) text: String,
    /// What that address stands for, if it lies in another function or in data. Else empty.
    pub(crate) symbol: String,
    /// The position of the instruction that the address stands for, if it lies in this function.
    pub(crate) target: Option<usize>,
    pub(crate) bytes: Vec<u8>,
}

impl Statement {
    pub(crate) fn holds_address(&self) -> bool {
        self.target.is_some() || !self.symbol.is_empty()
    }

    /// Whether the two texts are the same, apart from the numbers of their registers.
    pub(crate) fn has_shape_of(&self, other: &Self) -> bool {
        self.symbol == other.symbol && shape(&self.text).eq(shape(&other.text))
    }
}

/// A word of an instruction.
#[derive(PartialEq)]
enum Word<'t> {
    /// What stands before and after the registers, such as a sign, and their kind and count.
    Registers {
        before: &'t str,
        bank: Bank,
        count: u16,
        after: &'t str,
    },
    Other(&'t str),
}

fn shape(text: &str) -> impl Iterator<Item = Word<'_>> {
    // `v44 /*v300*/` is one register.
    let words = text.split([' ', ',']).filter(|word| !word.is_empty() && !word.starts_with("/*"));
    words.map(|word| {
        let start = word.find('(').map_or(0, |at| at + 1);
        let (before, rest) = word.split_at(word.len() - word[start..].trim_start_matches(['-', '|', '[']).len());
        let Some(Registers { bank, first, last }) = Registers::parse(rest) else { return Word::Other(word) };
        let after = rest[1..].trim_start_matches(|c: char| c.is_ascii_digit() || "[:].lh".contains(c));
        Word::Registers { before, bank, count: last - first + 1, after }
    })
}

/// For each kernel: itself, and then every function that it may run. After a call through a pointer, those are all.
pub(crate) fn comparables(code: &Code, kernels: &[Kernel]) -> Result<Vec<Vec<Arc<Comparable>>>> {
    let reader = Reader::new(code)?;
    let image = &reader.image;
    let places = Places::new(&reader)?;
    let work = |function: &Function| Arc::new(Comparable::of(&places, function));
    let explored = reader.explore(kernels, work)?;
    let mut all_functions = None;
    let mut all = Vec::new();
    for kernel in kernels {
        let Some(entry) = reader.entry(kernel) else {
            let name = kernel.name();
            if kernel.code_size != Some(0) {
                return Err(lost_kernel(kernel));
            }
            all.push(vec![
                Comparable { name: name.into(), address: 0, statements: Vec::new(), is_kernel: true, is_lost: false }
                    .into(),
            ]);
            continue;
        };
        let mut reached: Vec<_> =
            explored.reached_from([entry]).into_iter().filter_map(|it| explored.get(it).cloned()).collect();
        if reached.iter().any(|function| function.is_lost) {
            if all_functions.is_none() {
                // In a stripped object no symbol claims them.
                let parts = image.parts.values().filter(|part| matches!(part.role, Role::Function | Role::Gap));
                let addresses: Vec<_> = parts.map(|part| part.piece.address).collect();
                all_functions = Some(reader.decode(&addresses, |function| work(&function))?);
            }
            reached.retain(|function| function.is_kernel);
            reached.extend(all_functions.iter().flatten().filter(|it| !it.statements.is_empty()).cloned());
        }
        all.push(reached);
    }
    Ok(all)
}

impl Comparable {
    fn of(places: &Places, function: &Function) -> Self {
        let image = places.image;
        let links = function.links(image);
        let nameless: Vec<_> = links.into_iter().filter(|&link| symbol_at(image, link).is_none()).collect();
        let mut addresses = HashMap::default();
        for reference in &function.references {
            addresses.insert(reference.low, (reference, if reference.high.is_some() { "@lo" } else { "" }));
            addresses.extend(reference.high.map(|high| (high, (reference, "@hi"))));
        }
        let inside = |address| function.position(address).filter(|&position| position < function.length);
        let mut statements = Vec::with_capacity(function.length);
        for (index, instruction) in function.body().iter().enumerate() {
            let reference = addresses.get(&index);
            let address = match instruction.flow() {
                Flow::Branch(target) | Flow::Jump(target) | Flow::Call(target) => Some(target),
                _ => reference.and_then(|(reference, _)| reference.target),
            };
            let target = address.and_then(inside);
            let symbol = address.filter(|_| target.is_none()).map(|it| place(places, function, &nameless, it));
            let relocations = relocations(places, instruction, reference.and(address));
            let text = if !instruction.is_decoded() {
                as_data(instruction.bytes)
            } else if address.is_some() || reference.is_some() {
                instruction.with_last_operand("")
            } else {
                instruction.text.clone()
            };
            let half = reference.map_or("", |(_, half)| half);
            let symbol = symbol.map_or(String::new(), |name| format!("{name}{half}"));
            let symbol = names::printable(&(symbol + &relocations)).into_owned();
            statements.push(Statement { text, symbol, target, bytes: instruction.bytes.into() });
        }
        let address = function.part.piece.address;
        let is_lost = function.steps.iter().zip(&function.is_reached).any(|(step, &runs)| runs && step.is_lost);
        let name = symbol_at(image, address).unwrap_or_else(|| UNNAMED.into());
        Self { name, address: image.shown(address), statements, is_kernel: function.part.role == Role::Kernel, is_lost }
    }
}

const UNNAMED: &str = "(unnamed)";

/// What the linker will put into an instruction. `named` is the address that the statement already names.
fn relocations(places: &Places, instruction: &Instruction, named: Option<u64>) -> String {
    let mut text = String::new();
    for (_, relocation) in places.image.relocations.range(instruction.address..instruction.end()) {
        // An addend from a section's start changes when things move.
        let symbol = if relocation.symbol.is_empty() { String::new() } else { symbol_and_addend(relocation) };
        let target = match (relocation.target, named) {
            (Some(target), Some(named)) => format!("{:+}", target.wrapping_sub(named) as i64),
            (Some(target), None) => places.data(target),
            (None, _) => String::new(),
        };
        text += format!(" ; relocation {} {symbol} {target}", relocation.kind).trim_end();
    }
    text
}

/// A name for an address outside the function. `nameless` has the functions without a symbol that it leads to.
fn place(places: &Places, function: &Function, nameless: &[u64], address: u64) -> String {
    let image = places.image;
    let mut steps = function.steps.iter().filter(|step| step.target == Some(address));
    // A branch that is never taken may lead here, whatever comes next.
    if address == function.part.end() && steps.clone().any(|step| !step.is_call) {
        return "(end)".into();
    }
    let Some(part) = image.part_at(address).filter(|_| steps.next().is_some()) else { return places.data(address) };
    symbol_at(image, address).unwrap_or_else(|| {
        // They are paired in this order, and then compared themselves.
        let number = nameless.partition_point(|&start| start < part.piece.address);
        format!("{UNNAMED}#{number}+{:#x}", address - part.piece.address)
    })
}

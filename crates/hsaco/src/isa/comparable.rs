//! Instructions without what depends on their place, so that two builds can be compared.

use std::sync::Arc;

use foldhash::HashMap;

use super::function::Function;
use super::image::{Image, Role, loaded, start};
use super::instruction::{Bank, Flow, Registers};
use super::listing::{as_data, lost_kernel, relocated_symbol, symbol_at};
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
    let work = |function: &Function| Arc::new(Comparable::of(image, function));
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
    fn of(image: &Image, function: &Function) -> Self {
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
            let mut symbol = relocated_symbol(image, instruction, address);
            let target = address.and_then(inside).filter(|_| symbol.is_none());
            if target.is_none() {
                symbol = symbol.or_else(|| Some(place(image, function, address?)));
            }
            let text = if !instruction.is_decoded() {
                as_data(instruction.bytes)
            } else if address.is_some() || reference.is_some() {
                instruction.with_last_operand("")
            } else if symbol.is_some() {
                format!("{} ; ", instruction.text)
            } else {
                instruction.text.clone()
            };
            let half = reference.map_or("", |(_, half)| half);
            let symbol = symbol.map_or(String::new(), |name| format!("{}{half}", names::printable(&name)));
            statements.push(Statement { text, symbol, target, bytes: instruction.bytes.into() });
        }
        let address = function.part.piece.address;
        let is_lost = function.steps.iter().zip(&function.is_reached).any(|(step, &runs)| runs && step.is_lost);
        let name = symbol_at(image, address).unwrap_or_else(|| UNNAMED.into());
        Self { name, address: image.shown(address), statements, is_kernel: function.part.role == Role::Kernel, is_lost }
    }
}

const UNNAMED: &str = "(unnamed)";

/// A name for an address that stays when things move. Data without a symbol goes by its section and its first bytes.
fn place(image: &Image, function: &Function, address: u64) -> String {
    const SHOWN_BYTES: usize = 4;
    // A branch that is never taken may lead here, whatever comes next.
    if address == function.part.end() && function.steps.iter().any(|it| it.target == Some(address) && !it.is_call) {
        return "(end)".into();
    }
    if let Some(name) = symbol_at(image, address) {
        return name;
    }
    if let Some(part) = image.part_at(address) {
        return format!("{UNNAMED}+{:#x}", address - part.piece.address);
    }
    let in_section = loaded(&image.elf).find_map(|section| {
        let offset = address.checked_sub(start(&image.elf, section)).filter(|&offset| offset < section.size)?;
        let bytes = image.elf.section_data(section).unwrap_or_default().iter().skip(offset as usize).take(SHOWN_BYTES);
        let bytes: String = bytes.map(|byte| format!("{byte:02x}")).collect();
        Some(format!("{}({bytes})", String::from_utf8_lossy(section.name)))
    });
    in_section.unwrap_or_else(|| format!("{:#x}", image.shown(address)))
}

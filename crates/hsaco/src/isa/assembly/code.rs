//! Instructions as statements, with labels in the place of distances.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use foldhash::{HashMap, HashSet};

use super::labels::{Expression, Labels};
use crate::isa::function::{Function, PRELOAD_PROLOGUE};
use crate::isa::image::{Image, Role};
use crate::isa::instruction::{Flow, Instruction};
use crate::isa::listing::as_data;
use crate::isa::reader::Reader;
use crate::isa::reference::{self, Reference};
use crate::isa::summary::Witness;
use crate::support::error::{Error, Result, error};

/// So many equal words of padding become one `.fill`.
const SHORTEST_FILL: usize = 4;

pub(super) struct Statement {
    text: String,
    size: u64,
    /// Its one word, if gaps are filled with it.
    filler: Option<u32>,
}

pub(super) fn statements(
    reader: &Reader,
    functions: &[Function],
    is_wave32: bool,
    labels: &mut Labels,
) -> Result<BTreeMap<u64, Statement>> {
    let all = || functions.iter().flat_map(|function| &function.instructions);
    let distinct: HashSet<_> = all().filter(|it| it.is_decoded()).map(|it| it.text.as_str()).collect();
    let distinct = Vec::from_iter(distinct);
    let encodings: HashMap<_, _> = distinct.iter().copied().zip(reader.tools.encode(&distinct, is_wave32)?).collect();
    let mut statements = BTreeMap::new();
    for function in functions {
        let mut relative = relative_texts(&reader.image, function, labels)?;
        for (index, instruction) in function.instructions.iter().enumerate() {
            let Instruction { address, bytes, text } = instruction;
            let label = reference::reads_pc(instruction).then(|| getpc_label(instruction));
            let text = relative.remove(&index).unwrap_or_else(|| match (encodings.get(text.as_str()), label) {
                (Some(Some(encoding)), None) if encoding == bytes => text.clone(),
                (Some(Some(encoding)), Some(label)) if encoding == bytes => {
                    format!("{}, {label}", text.replacen(' ', "_at ", 1))
                }
                (Some(_), None) => format!("{} ; {text}", as_data(bytes)),
                (Some(_), Some(label)) => format!("{label}: {} ; {text}", as_data(bytes)),
                (None, _) => as_data(bytes),
            });
            let filler = (*bytes).try_into().ok().filter(|_| instruction.is_filler()).map(u32::from_le_bytes);
            statements.insert(*address, Statement { text, size: bytes.len() as u64, filler });
        }
        let second_entry = function.part.piece.address + PRELOAD_PROLOGUE;
        if function.part.role == Role::Kernel && function.position(second_entry).is_some() {
            labels.stop_at(second_entry);
        }
    }
    Ok(statements)
}

/// `s_getpc_b64_at` and its kin. A label on a line of its own would part from the instruction once a line comes between.
pub(super) fn macros(functions: &[Function]) -> String {
    let instructions = functions.iter().flat_map(|function| &function.instructions);
    let names: BTreeSet<_> = instructions.filter(|it| reference::reads_pc(it)).map(Instruction::name).collect();
    let define = |name| {
        format!(
            "\n; Labels the instruction, so that addresses can be counted from it.\n\
             .macro {name}_at pair, label\n\\label: {name} \\pair\n.endm\n"
        )
    };
    names.into_iter().map(define).collect()
}

fn getpc_label(getpc: &Instruction) -> String {
    format!(".Lgetpc{:x}", getpc.address)
}

/// Writes the first of these statements, or a run of equal padding. Returns how many bytes that gives.
pub(super) fn write<'s>(out: &mut String, mut statements: impl Iterator<Item = &'s Statement>) -> u64 {
    let Some(first) = statements.next() else { return 0 };
    let count = 1 + statements.take_while(|next| first.filler.is_some() && next.filler == first.filler).count();
    match first.filler.filter(|_| count >= SHORTEST_FILL) {
        Some(word) => {
            _ = writeln!(out, "  .fill {count}, 4, {word:#010x} ; {}", if word == 0 { "padding" } else { &first.text });
            count as u64 * first.size
        }
        None => {
            _ = writeln!(out, "  {}", first.text);
            first.size
        }
    }
}

/// The texts of the instructions that hold a distance, by their position.
fn relative_texts(image: &Image, function: &Function, labels: &mut Labels) -> Result<HashMap<usize, String>> {
    let (mut texts, instructions) = (HashMap::default(), &function.instructions);
    let refusal = |index: usize, reason: &str| -> Error {
        let instruction = Witness::new(image, &instructions[index], false);
        error!(Unsupported, "it cannot be written as assembly: {instruction} {reason}")
    };
    let understood: HashSet<_> = function.references.iter().map(|reference| reference.getpc).collect();
    let is_lost =
        |index: usize| function.steps[index].is_lost && matches!(instructions[index].flow(), Flow::JumpThrough(_));
    let has_lost_jump = (0..instructions.len()).any(is_lost);
    for (index, instruction) in instructions.iter().enumerate() {
        if reference::reads_pc(instruction) && !understood.contains(&index) {
            return Err(refusal(
                index,
                "starts an address in a way that we cannot follow, and that would go wrong once the code moves",
            ));
        }
        let (Flow::Branch(target) | Flow::Jump(target) | Flow::Call(target)) = instruction.flow() else { continue };
        let is_own = image.part_at(target).is_some_and(|part| part.piece.address == function.part.piece.address);
        if !labels.can_mark(target) || is_own && function.position(target).is_none() {
            // What nothing leads to is data that happens to read as a branch.
            if function.is_reached[index] || has_lost_jump {
                return Err(refusal(index, "does not lead to the start of an instruction"));
            }
            continue;
        }
        let mut operand = labels.mark(target)?;
        if instruction.bytes.len() > 4 {
            operand = format!("{operand}-(.+{})", instruction.bytes.len());
        }
        texts.insert(index, instruction.with_last_operand(&operand));
    }
    for reference in &function.references {
        let target = reference.target.filter(|&target| labels.anchors.find(target).is_some());
        let target = target.ok_or_else(|| refusal(reference.low, "points outside every section of code or data"))?;
        let is_inside = function.part.piece.address < target && target < function.part.end();
        if is_inside && has_lost_jump {
            return Err(refusal(reference.low, "may start a table of jumps, whose distances we cannot find"));
        }
        let is_near = image.part_at(target).is_some();
        let operands = distances(reference, &getpc_label(&instructions[reference.getpc]), &labels.mark_near(target)?);
        for (index, operand) in [Some(reference.low), reference.high].into_iter().flatten().zip(operands) {
            match instructions[index].literal() {
                Some(_) => _ = texts.insert(index, instructions[index].with_last_operand(&operand)),
                // A constant 0 or -1 for the high half stays right, since code keeps its order.
                None if is_near => {}
                None => return Err(refusal(index, "has no room for the high half of a distance to data")),
            }
        }
    }
    Ok(texts)
}

/// The operands for the low and the high half.
fn distances(reference: &Reference, getpc: &str, target: &Expression) -> [String; 2] {
    let Expression { label, offset } = target;
    // The linker measures from the constant and the code from the end of `getpc`: each 4 bytes into its instruction.
    let by_linker = |kind| format!("{label}@{kind}{offset}+(.-{getpc})");
    match reference {
        Reference { high: None, .. } => [by_linker("rel64"), String::new()],
        Reference { subtracts: true, .. } => {
            let distance = format!("({getpc}+4-({label}{offset}))");
            [format!("{distance}&0xffffffff"), format!("{distance}>>32")]
        }
        _ => ["rel32@lo", "rel32@hi"].map(by_linker),
    }
}

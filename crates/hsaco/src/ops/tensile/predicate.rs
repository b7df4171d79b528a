//! The tests by which a catalogue chooses for a GPU.

use hsaco_note::Node;

use super::catalogue::{get, kind};
use crate::support::error::{Result, ensure};
use crate::support::limits::MAX_NESTING;

/// Whether a test may hold on some GPU with this processor.
pub(super) fn may_hold(test: Node, processor: &str) -> Result<bool> {
    Ok(decide(test, processor, 0)? != Some(false))
}

/// `None` if it depends on more than the name, such as the number of compute units.
fn decide(test: Node, processor: &str, depth: usize) -> Result<Option<bool>> {
    let decisions = operands(test, depth)?.into_iter().map(|operand| decide(operand, processor, depth + 1));
    let decisions = decisions.collect::<Result<Vec<_>>>()?;
    // One operand with this value decides, and else it takes all of them.
    let decided_by = |value: bool| match decisions.contains(&Some(value)) {
        true => Some(value),
        false => (!decisions.contains(&None)).then_some(!value),
    };
    Ok(match &*kind(test) {
        "TruePred" => Some(true),
        "FalsePred" => Some(false),
        // It may fail even for the right name, if the host does not recognise the GPU.
        "Processor" => (!names(test, processor)).then_some(false),
        "AMDGPU" | "And" => decided_by(false),
        "Or" => decided_by(true),
        "Not" => decided_by(false).map(|holds| !holds),
        _ => None,
    })
}

/// The parts of a test that ask for this processor.
pub(super) fn asking_for<'a>(test: Node<'a>, processor: &str, depth: usize) -> Result<Vec<Node<'a>>> {
    if matches!(&*kind(test), "Processor" | "TargetProcessor") && names(test, processor) {
        return Ok(vec![test]);
    }
    let mut found = Vec::new();
    for operand in operands(test, depth)? {
        found.extend(asking_for(operand, processor, depth + 1)?);
    }
    Ok(found)
}

fn names(test: Node, processor: &str) -> bool {
    get(test, "value").and_then(Node::as_text_bytes) == Some(processor.as_bytes())
}

fn operands(test: Node<'_>, depth: usize) -> Result<Vec<Node<'_>>> {
    ensure!(depth < MAX_NESTING, Unsupported, "its predicates lie more than {MAX_NESTING} deep");
    Ok(match get(test, "value") {
        Some(value) if value.is_map() => vec![value],
        Some(value) => value.items().filter(|item| item.is_map()).collect(),
        None => Vec::new(),
    })
}

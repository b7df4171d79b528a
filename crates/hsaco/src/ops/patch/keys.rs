//! Setting and removing keys.

use std::cmp::Reverse;

use hsaco_note::Value;

use crate::support::message::parse_number;
use crate::{Edit, Kernels, Object, Result};

/// A change to one key.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Assignment {
    /// The key gets this value.
    Set(String, Value),
    /// The key gets this text, read as its type: `4096`, `0x1000`, `true`, `[64,1,1]`.
    Text(String, String),
    /// The key, or the item of a list, is removed.
    Unset(String),
}

/// Puts the removals last: keys before items, and items from the back, so that none renumbers a later one.
pub(super) fn in_order(mut assignments: Vec<Assignment>) -> Vec<Assignment> {
    assignments.sort_by_cached_key(removal_order);
    assignments.dedup_by(|a, b| removal_order(a).is_some() && removal_order(a) == removal_order(b));
    assignments
}

/// Two spellings of a key are equal.
fn removal_order(assignment: &Assignment) -> Option<(bool, Reverse<Vec<u64>>, Vec<String>)> {
    let Assignment::Unset(key) = assignment else { return None };
    let parts = || key.split(['.', '[', ']']).map(str::trim).filter(|part| !part.is_empty());
    let indices = parts().filter_map(|part| parse_number(part).ok());
    let names = parts().map(|part| if parse_number(part).is_ok() { String::new() } else { part.into() });
    Some((key.ends_with(']'), Reverse(indices.collect()), names.collect()))
}

/// Has the edit judged by the instructions of the selected kernels, if they are read.
pub(super) fn judge_by_code(object: &Object, edit: &mut Edit) -> Result<()> {
    if object.reads_code() {
        let kernels = object.kernels()?;
        for (kernel, usage) in kernels.iter().zip(object.usages(&kernels, crate::isa::Analyses::default())?) {
            usage.into_iter().for_each(|usage| edit.judge_by_code(kernel, usage));
        }
    }
    Ok(())
}

/// Returns whether the object has any of the selected kernels.
pub(super) fn assign(object: &Object, assignments: &[Assignment], edit: &mut Edit) -> Result<bool> {
    let mut kernels = Kernels::All;
    judge_by_code(object, edit)?;
    if object.selector().names_kernels() {
        let names: Vec<_> = object.kernels()?.iter().map(|kernel| kernel.name().to_owned()).collect();
        if names.is_empty() {
            // The kernel may be in a part that cannot be read.
            return object.code()?.kernels().try_for_each(|kernel| kernel.map(drop)).map(|()| false);
        }
        kernels = Kernels::Named(names);
    }
    for assignment in assignments {
        match assignment {
            Assignment::Set(key, value) => edit.set(kernels.clone(), key, value.clone()),
            Assignment::Text(key, text) => edit.set_text(kernels.clone(), key, text),
            Assignment::Unset(key) => edit.unset(kernels.clone(), key),
        };
    }
    Ok(true)
}

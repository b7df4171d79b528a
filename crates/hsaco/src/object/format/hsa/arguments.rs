//! Making room for arguments that an edit adds.

use hsaco_note::{Path, Scope, Value};

use super::spelling::Spelling;
use crate::object::draft::Draft;
use crate::support::error::Result;

/// A type's size does not tell its alignment, but a larger one than this is rare and must be spelt out.
const MAX_NATURAL_ALIGNMENT: u64 = 16;

/// How many arguments name no place.
pub(super) fn unplaced(spelling: Spelling, arguments: &[Value]) -> usize {
    let key = if spelling.is_v2() { ".align" } else { ".offset" };
    let path = spelling.path(&Path::default(), Scope::Argument, key).unwrap_or_default();
    arguments.iter().filter(|argument| argument.at(&path).is_none()).count()
}

/// Puts each argument that names no place after those before it, and grows the segment to hold them all.
pub(super) fn place(draft: &mut Draft, spelling: Spelling, home: &Path) -> Result<()> {
    let Some(list) = spelling.path(home, Scope::Kernel, ".args") else { return Ok(()) };
    let mut end = 0u64;
    for index in 0..draft.get(&list).map_or(0, |list| list.items().len()) {
        let path = |key| spelling.path(&list.join(index), Scope::Argument, key);
        let number = |key| draft.get(&path(key)?)?.as_u64();
        let Some(size) = number(".size") else { continue };
        let natural = 1 << size.trailing_zeros().min(MAX_NATURAL_ALIGNMENT.ilog2());
        let alignment = number(".align").unwrap_or(natural);
        let offset = number(".offset").or(end.checked_next_multiple_of(alignment)).unwrap_or(end);
        end = end.max(offset.saturating_add(size));
        let (key, value) = if spelling.is_v2() { (".align", alignment) } else { (".offset", offset) };
        if let Some(path) = path(key).filter(|path| draft.get(path).is_none()) {
            draft.put(&path, value.into())?;
        }
    }
    let Some(size) = spelling.path(home, Scope::Kernel, ".kernarg_segment_size") else { return Ok(()) };
    if !draft.is_named(&size) && draft.get(&size).and_then(Value::as_u64).is_some_and(|size| size < end) {
        draft.put(&size, end.into())?;
    }
    Ok(())
}

//! Replacing strings in a string table, and using their space again.
//!
//! A new string takes the place of the old one if it fits and nothing else uses those bytes: linkers let one string end
//! another. Otherwise it takes the smallest gap that earlier names have left, or is appended. Space that is freed at
//! the end is dropped.

use std::collections::{BTreeMap, BTreeSet, HashMap};

/// The length of the string at each offset, and the string that is to replace it.
pub(crate) type Replacements<'s> = BTreeMap<u32, (usize, &'s [u8])>;

/// Replaces strings, and returns the new offset of each by its old one. `None` if the table outgrows 32 bits.
///
/// `uses` are the offsets whose strings must stay as they are. A new string takes the old one's place if it fits, else
/// the smallest run of free zeros that holds it, else the end. Space that is freed at the end is dropped.
pub(crate) fn replace(table: &mut Vec<u8>, uses: &BTreeSet<u32>, new: &Replacements) -> Option<HashMap<u32, u32>> {
    let span = |offset: u32| offset..offset.saturating_add(new[&offset].0 as u32);
    // Linkers let one string be the end of another, and then neither can be cleared.
    let is_private = |&offset: &u32| {
        offset > 0
            && table[offset as usize - 1] == 0
            && uses.range(span(offset)).next().is_none()
            && new.range(span(offset)).count() == 1
    };
    let private: Vec<u32> = new.keys().copied().filter(is_private).collect();
    private.iter().for_each(|offset| table[*offset as usize..][..new[offset].0].fill(0));

    let after_last_string = table.iter().rposition(|&byte| byte != 0).map_or(1, |last| last + 2);
    let after_last_use = uses.range(..u32::try_from(table.len()).ok()?).next_back().map_or(0, |&at| at as usize + 1);
    table.truncate(after_last_string.max(after_last_use));

    let mut offsets = HashMap::new();
    for offset in private {
        let (length, string) = new[&offset];
        if string.len() <= length && offset as usize + length < table.len() {
            table[offset as usize..][..string.len()].copy_from_slice(string);
            offsets.insert(offset, offset);
        }
    }
    let mut free = free_runs(table, uses);
    for (&offset, &(_, string)) in new {
        if offsets.contains_key(&offset) {
            continue;
        }
        let size = string.len() + 1;
        let start = match free.range((size, 0)..).next().copied() {
            Some((length, start)) => {
                free.remove(&(length, start));
                free.insert((length - size, start + size));
                start
            }
            None => table.len(),
        };
        table.resize(table.len().max(start + size), 0);
        table[start..][..string.len()].copy_from_slice(string);
        offsets.insert(offset, u32::try_from(start).ok()?);
    }
    Some(offsets)
}

/// The length and start of each run of zeros that neither end a string nor are in use as an empty one.
fn free_runs(table: &[u8], uses: &BTreeSet<u32>) -> BTreeSet<(usize, usize)> {
    let is_free = |at: usize| at > 0 && table[at - 1..=at] == [0, 0] && !uses.contains(&(at as u32));
    let (mut runs, mut start) = (BTreeSet::new(), 0);
    for at in (0..=table.len()).filter(|&at| at == table.len() || !is_free(at)) {
        runs.extend((start < at).then(|| (at - start, start)));
        start = at + 1;
    }
    runs
}

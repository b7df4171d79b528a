//! Turns a draft into bytes: text, header and PROGINFO together.

use std::collections::BTreeMap;

use hsaco_elf::Editor;
use hsaco_note::Value;

use super::lines::LINES;
use super::{Amdil, FUNCTIONS, HEADER, HEADER_WORDS, KERNELS, PROGINFO, SymbolData, Unit, facts};
use crate::Format;
use crate::object::draft::Draft;
use crate::object::format::translate::{self, Bits, Defined, items, path};
use crate::support::error::{Result, error};

/// A symbol's new contents.
type Replacement<'u, 'a> = (&'u SymbolData<'a>, Vec<u8>);

pub(super) fn write(amdil: &Amdil, mut draft: Draft) -> Result<Vec<u8>> {
    translate::refuse_labels(&draft, Format::Amdil)?;
    expect_same_shape(&amdil.root, &draft.document)?;
    let (processor, mut replacements) = (amdil.target.processor(), Vec::new());
    for (list, units) in [(KERNELS, &amdil.kernels), (FUNCTIONS, &amdil.functions)] {
        let maps = draft.document.get_mut(list).and_then(Value::as_array_mut).into_iter().flatten();
        for (number, ((unit, old), new)) in units.iter().zip(items(&amdil.root, list)).zip(maps).enumerate() {
            // Only kernels have fields, and they come first.
            let fields = draft.fields.remove(&number).unwrap_or_default();
            let update = || {
                translate::set_fields(new, &facts::fields(new, processor), fields)?;
                translate::reconcile(&facts::facts(old, processor), old, new)?;
                encode(unit, new)
            };
            replacements.extend(update().map_err(|error| error.at(&unit.name))?);
        }
    }
    let mut by_section = BTreeMap::<_, Vec<_>>::new();
    for (part, bytes) in replacements.into_iter().filter(|(part, bytes)| part.bytes != bytes) {
        by_section.entry(part.defined.section.index).or_default().push((part, bytes));
    }
    let mut editor = Editor::new(&amdil.elf);
    by_section.into_iter().try_for_each(|(section, parts)| lay_out(amdil, &mut editor, section, parts))?;
    Ok(editor.finish()?.to_vec())
}

/// Lines may come and go. Everything else has a fixed place in the file, and can only take another number.
fn expect_same_shape(old: &Value, new: &Value) -> Result<()> {
    for difference in old.differences(new) {
        let is_in = |key: &str| difference.path.steps().get(2) == Some(&key.into());
        let problem = match (difference.old, difference.new) {
            (Some(_), Some(Value::Array(_))) if is_in(LINES) => continue,
            _ if is_in(LINES) && difference.path.steps().len() > 3 => continue,
            (Some(Value::Int(_)), Some(new)) if new.as_u64().is_some_and(|new| u32::try_from(new).is_ok()) => continue,
            (Some(Value::Int(_)), Some(new)) => error!(Invalid, "expected a number of 32 bits, not {new}"),
            _ if is_in("name") => error!(Unsupported, "amdil kernels cannot be renamed or reordered"),
            _ => error!(Unsupported, "in an amdil object only {LINES} can be added or removed"),
        };
        return Err(problem.at_path(&difference.path));
    }
    Ok(())
}

fn encode<'u, 'a>(unit: &'u Unit<'a>, map: &Value) -> Result<Vec<Replacement<'u, 'a>>> {
    let overwrite = |old: &[u8], start: usize, new: &[u8]| [&old[..start], new, &old[start + new.len()..]].concat();
    let mut replacements = vec![(&unit.text, unit.block.encode(items(map, LINES))?)];
    if let Some(header) = &unit.header {
        let words = HEADER_WORDS.iter().map_while(|&key| Bits(path([HEADER, key]), 0..32).get(map));
        let bytes: Vec<_> = words.flat_map(|word| (word as u32).to_le_bytes()).collect();
        replacements.push((header, overwrite(header.bytes, 0, &bytes)));
    }
    if let (Some(program), Some(note), Some(registers)) = (&unit.program, unit.encoding.proginfo(), map.get(PROGINFO)) {
        let words = translate::register_pairs(registers)?.into_flattened();
        let bytes: Vec<_> = words.into_iter().flat_map(u32::to_le_bytes).collect();
        let record = note.with_data(&overwrite(note.data(), 0, &bytes));
        replacements.push((program, overwrite(program.bytes, note.offset() as usize, &record)));
    }
    Ok(replacements)
}

/// Puts the new contents of some symbols into their section, and moves the symbols after them.
fn lay_out<'a>(amdil: &Amdil<'a>, editor: &mut Editor<'a>, index: usize, mut parts: Vec<Replacement>) -> Result<()> {
    let old = amdil.elf.section_data(amdil.elf.section(index)?)?;
    parts.sort_by_key(|(part, _)| part.defined.symbol.value);
    // For each replaced symbol, where it ended and where it ends now.
    let (mut new, mut ends, mut sizes) = (Vec::new(), vec![(0, 0)], BTreeMap::new());
    for (part, bytes) in &parts {
        let (read, start) = (ends[ends.len() - 1].0 as usize, part.defined.symbol.value as usize);
        let overlap = || error!(Malformed, "{} overlaps the symbol before it", part.defined.name.escape_ascii());
        new.extend([old.get(read..start).ok_or_else(overlap)?, bytes].concat());
        ends.push(((start + part.bytes.len()) as u64, new.len() as u64));
        sizes.insert(part.defined.symbol.index, bytes.len() as u64);
    }
    new.extend(&old[ends[ends.len() - 1].0 as usize..]);
    for defined in amdil.symbols.iter().filter(|defined| defined.section.index == index) {
        let symbol = &defined.symbol;
        expect_apart(defined, &parts)?;
        let (old_end, new_end) = ends[ends.partition_point(|&(end, _)| end <= symbol.value) - 1];
        let place =
            ((symbol.value - old_end).saturating_add(new_end), *sizes.get(&symbol.index).unwrap_or(&symbol.size));
        if place != (symbol.value, symbol.size) {
            editor.set_symbol(defined.table, symbol.index, place.0, place.1)?;
        }
    }
    editor.replace_section(index, new)?;
    Ok(())
}

/// New contents must not reach into another symbol. The replacements are sorted, and share no bytes.
fn expect_apart(other: &Defined, parts: &[Replacement]) -> Result<()> {
    let end = |defined: &Defined| defined.symbol.value.saturating_add(defined.symbol.size);
    let later = &parts[parts.partition_point(|(part, _)| end(&part.defined) <= other.symbol.value)..];
    let mut touched = later.iter().map(|(part, _)| &part.defined).take_while(|part| part.symbol.value < end(other));
    match touched.find(|part| part.symbol.index != other.symbol.index) {
        Some(part) => Err(error!(Malformed, "{} overlaps {}", part.name.escape_ascii(), other.name.escape_ascii())),
        None => Ok(()),
    }
}

//! Renaming symbols, in the symbol tables and in everything that depends on their names or their order.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use byteorder::{ByteOrder, LE};

use crate::abi::*;
use crate::layout::Layout;
use crate::read::string_finder;
use crate::table::relocations;
use crate::{Result, Section, Symbol, Symbols, hash};

/// New names by old name.
pub(crate) type Names = HashMap<Vec<u8>, Vec<u8>>;

/// How many times over the names of a table may use its strings. More would make hashing them quadratic.
const MAX_SHARING: usize = 256;

pub(crate) fn apply(layout: &mut Layout, names: &Names) -> Result<()> {
    if names.iter().all(|(old, new)| old == new) {
        return Ok(());
    }
    layout.check()?;
    let tables = layout.symbol_tables();
    if tables.is_empty() {
        return Err(crate::Error::new("the file has no symbol table section, so its symbols cannot be renamed"));
    }
    tables.iter().try_for_each(|table| rename_in(layout, table, names))
}

fn rename_in(layout: &mut Layout, table: &Section, renames: &Names) -> Result<()> {
    let class = layout.class();
    let link = layout.sections().nth(table.link as usize).filter(|link| link.kind == SHT_STRTAB);
    let link = link.ok_or_else(|| table.error(format!("has sh_link {}, which is no string table", table.link)))?.index;
    let (entries, strings) = (layout.read(table.index).to_vec(), layout.read(link).to_vec());
    let symbols: Vec<Symbol> = Symbols::unnamed(class, table.offset, &entries, &[]).iter().collect();

    let string_at = string_finder(&strings);
    let name_of = |symbol: &Symbol| string_at(symbol.name_offset).ok_or_else(|| symbol.bad_name());
    let mut names = symbols.iter().map(name_of).collect::<Result<Vec<_>>>()?;
    if names.iter().map(|name| name.len()).sum::<usize>() / MAX_SHARING > strings.len() + entries.len() {
        return Err(table.error("has names that overlap beyond reason"));
    }
    let mut changes = BTreeMap::new();
    for (symbol, name) in symbols.iter().zip(&mut names) {
        if let Some(new) =
            renames.get(*name).filter(|new| new != name && !matches!(symbol.kind, STT_SECTION | STT_FILE))
        {
            changes.insert(symbol.index, (symbol.name_offset, name.len(), &new[..]));
            *name = new;
        }
    }
    if changes.is_empty() {
        return Ok(());
    }
    check_distinct(&symbols, &names, |symbol| changes.contains_key(&symbol.index), string_at)?;

    let kept = symbols.iter().filter(|symbol| !changes.contains_key(&symbol.index)).map(|symbol| symbol.name_offset);
    let mut uses = other_uses(layout, table, link);
    uses.extend(kept);
    let replacements = changes.values().map(|&(offset, length, new)| (offset, (length, new))).collect();
    let mut new_strings = strings.clone();
    let offsets = crate::strings::replace(&mut new_strings, &uses, &replacements);
    let offsets = offsets.ok_or_else(|| table.error("has too many names"))?;
    for (&index, (offset, ..)) in &changes {
        layout.write(table.index, index as u64 * class.symbol_size(), offsets[offset].to_le_bytes().to_vec());
    }
    layout.replace(link, new_strings.into())?;
    rehash(layout, table, names)
}

/// Fails if two global symbols that had different names now have the same.
fn check_distinct<'s>(
    symbols: &[Symbol],
    names: &[&[u8]],
    is_renamed: impl Fn(&Symbol) -> bool,
    string_at: impl Fn(u32) -> Option<&'s [u8]>,
) -> Result<()> {
    let globals = || symbols.iter().filter(|symbol| symbol.binding != STB_LOCAL);
    let new: HashSet<&[u8]> = globals().filter(|symbol| is_renamed(symbol)).map(|symbol| names[symbol.index]).collect();
    let mut origins = HashMap::new();
    for symbol in globals().filter(|symbol| new.contains(names[symbol.index])) {
        let (name, old) = (names[symbol.index], string_at(symbol.name_offset));
        if *origins.entry(name).or_insert(old) != old {
            return Err(symbol.error(format!("and another would both be named \"{}\"", name.escape_ascii())));
        }
    }
    Ok(())
}

/// Every offset into a string table that something other than this symbol table may hold. Any word of a section
/// that links to the strings counts, which covers version records without decoding them. Dynamic entries are decoded,
/// since the addresses in them would pin strings at random.
fn other_uses(layout: &Layout, table: &Section, strings: usize) -> BTreeSet<u32> {
    let mut uses = BTreeSet::new();
    for section in layout.sections() {
        if strings == layout.names_index() {
            uses.insert(section.name_offset);
        }
        if section.link as usize != strings || section.index == table.index {
            continue;
        }
        if section.kind == SHT_DYNAMIC {
            let entries = layout.dynamic_entries(&section).into_iter();
            uses.extend(entries.filter(|&(tag, _)| may_name_a_string(tag)).map(|(_, value)| value as u32));
        } else {
            uses.extend(layout.read(section.index).to_vec().chunks_exact(4).map(LE::read_u32));
        }
    }
    uses
}

fn may_name_a_string(dynamic_tag: u64) -> bool {
    match dynamic_tag {
        DT_NEEDED | DT_SONAME | DT_RPATH | DT_RUNPATH => true,
        ..=DT_RELRENT | DT_GNU_HASH | DT_VERSYM..=DT_VERNEEDNUM => false,
        _ => true,
    }
}

fn rehash(layout: &mut Layout, table: &Section, mut names: Vec<&[u8]>) -> Result<()> {
    let users: Vec<Section> = layout.sections().filter(|user| user.link as usize == table.index).collect();
    let first = |kind| users.iter().find(|user| user.kind == kind);
    let damaged = |hash: &Section| hash.error("is not a hash table for its symbols");
    if let Some(section) = first(SHT_GNU_HASH) {
        let rebuilt = hash::gnu(&layout.read(section.index).to_vec(), &names, layout.class());
        let (bytes, order) = rebuilt.ok_or_else(|| damaged(section))?;
        layout.write(section.index, 0, bytes);
        if !order.is_sorted() {
            names = order.iter().map(|&old| names[old]).collect();
            reorder(layout, table, &users, &order)?;
        }
    }
    if let Some(section) = first(SHT_HASH) {
        let bytes = hash::sysv(&layout.read(section.index).to_vec(), &names).ok_or_else(|| damaged(section))?;
        layout.write(section.index, 0, bytes);
    }
    Ok(())
}

/// Puts the symbols in a new order, given as their old indices.
fn reorder(layout: &mut Layout, table: &Section, users: &[Section], order: &[usize]) -> Result<()> {
    let class = layout.class();
    let mut new_index = vec![0; order.len()];
    (0..).zip(order).for_each(|(new, &old)| new_index[old] = new);
    permute(layout, table, class.symbol_size() as usize, order)?;
    for user in users {
        match (user.kind, class.relocation_size(user.kind)) {
            (SHT_HASH | SHT_GNU_HASH, _) => {}
            (SHT_GNU_VERSYM, _) => permute(layout, user, 2, order)?,
            (SHT_SYMTAB_SHNDX, _) => permute(layout, user, 4, order)?,
            (_, Some(size)) => {
                let bytes = layout.read(user.index).to_vec();
                for relocation in relocations(&bytes, class, size, 0).filter(|relocation| relocation.symbol != 0) {
                    let missing =
                        || user.error(format!("refers to symbol {}, which does not exist", relocation.symbol));
                    let symbol: u64 = *new_index.get(relocation.symbol).ok_or_else(missing)?;
                    let info = symbol << if class.is_64 { 32 } else { 8 } | u64::from(relocation.kind);
                    layout.write(user.index, relocation.entry_offset + class.word_size(), class.words(&[info])?);
                }
            }
            _ => return Err(user.error("refers to symbols in an unknown way, so they cannot be reordered")),
        }
    }
    Ok(())
}

/// Reorders a section that has `size` bytes for each symbol.
fn permute(layout: &mut Layout, section: &Section, size: usize, order: &[usize]) -> Result<()> {
    let bytes = layout.read(section.index).to_vec();
    if bytes.len() / size != order.len() {
        return Err(section.error("does not have one entry for each symbol"));
    }
    let reordered: Vec<u8> = order.iter().flat_map(|&old| &bytes[old * size..][..size]).copied().collect();
    layout.write(section.index, 0, reordered);
    Ok(())
}

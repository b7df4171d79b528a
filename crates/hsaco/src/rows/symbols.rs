//! What an object defines and needs, as rows.

use crate::object::symbols::table::{self, Kind, Symbol};
use crate::rows::{Row, row};
use crate::{Files, Object, Result};

pub(crate) fn symbol_rows(object: &Object) -> Result<Vec<Row>> {
    let Some(elf) = elf(object)? else { return Ok(Vec::new()) };
    let target = object.target().map(ToString::to_string);
    let is_selected = |symbol: &&Symbol| {
        !object.selector().names_kernels()
            || symbol.kernel.as_ref().is_some_and(|kernel| object.selector().selects_kernel(kernel))
    };
    let row = |symbol: &Symbol| {
        row! {
            file: object.file(),
            object: object.number(),
            target: target.as_deref(),
            name: String::from_utf8_lossy(symbol.name),
            kind: symbol.kind.name(),
            address: symbol.section.map(|_| symbol.address),
            size: (symbol.kind != Kind::Undefined).then_some(symbol.size).filter(|&size| size > 0),
            section: symbol.section.map(|section| String::from_utf8_lossy(section.name)),
            member: object.member(),
        }
    };
    Ok(table::read(&elf, object.code()?)?.iter().filter(is_selected).map(row).collect())
}

/// The tools that have signed the `.comment` section, such as the compiler and then the linker.
pub(crate) fn producer(object: &Object) -> Option<String> {
    let elf = elf(object).ok()??;
    let comment = elf.section_data(elf.section_by_name(".comment")?).ok()?;
    let comment = String::from_utf8_lossy(comment);
    let mut tools: Vec<_> = comment.split('\0').filter(|tool| !tool.is_empty()).collect();
    // lld puts its own name first, last or in between, as its hash table has it.
    tools.sort_by_key(|&tool| (tool.starts_with("Linker:"), tool));
    tools.dedup();
    Some(tools.join("; ")).filter(|text| !text.is_empty())
}

/// `None` for code that has no addresses yet, such as bitcode, and for another maker's.
pub(super) fn elf<'a>(object: &Object<'a>) -> Result<Option<hsaco_elf::Elf<'a>>> {
    object.format().filter(|format| format.is_compiled()).map(|format| format.elf(object.bytes())).transpose()
}

pub(crate) fn symbols(files: &Files) -> Result<Vec<Row>> {
    Ok(files.gather(|object| symbol_rows(object))?.0)
}

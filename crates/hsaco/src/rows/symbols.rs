//! What an object defines and needs, as rows.

use crate::object::symbols::table::{self, Kind, Symbol};
use crate::rows::Row;
use crate::{Files, Object, Result, schema};

schema! {
    /// Something that an object defines or needs.
    pub const SYMBOL = Symbol, "symbols", mangled name;
    fn symbol_row(object: &Object, target: Option<&str>, symbol: &Symbol) {
        /// The file, as it was named
        file "FILE": Path = object.file();
        /// The number of the object in it
        object "OBJ": Number = object.number();
        /// The object's target ID
        target "TARGET": Word or null = target;
        /// The symbol's name
        name "NAME": Name = String::from_utf8_lossy(symbol.name);
        /// `kernel`, `descriptor`, `function`, `variable` or `undefined`
        kind "KIND": Word = symbol.kind.name();
        /// Its address in the object. In an unlinked one it counts from the start of the section
        address "ADDRESS": Number or null = symbol.section.map(|_| symbol.address);
        /// Its bytes. Null where the symbol states none
        size "SIZE": Number or null = (symbol.kind != Kind::Undefined && symbol.size > 0).then_some(symbol.size);
        /// The section that holds it
        section "SECTION": Name or null = symbol.section.map(|section| String::from_utf8_lossy(section.name));
        /// The member of the archive or wheel that holds the object
        member "MEMBER": Path or null = object.member();
        /// Whether a runtime can find it by name, as `hipModuleGetGlobal` does. A hidden, local or undefined one is not
        is_exported "EXPORTED": Flag = symbol.is_exported;
    }
}

pub(crate) fn symbol_rows(object: &Object) -> Result<Vec<Row>> {
    let Some(elf) = elf(object)? else { return Ok(Vec::new()) };
    let target = object.target().map(ToString::to_string);
    let is_selected = |symbol: &&Symbol| {
        !object.selector().names_kernels() || symbol.kernel.as_ref().is_some_and(|kernel| object.selects_kernel(kernel))
    };
    let row = |symbol| symbol_row(object, target.as_deref(), symbol);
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
    Ok(files.gather(symbol_rows)?.0)
}

//! What an object defines and needs, and what lies at an address of it.

mod address;
mod debug_sections;
pub(crate) mod frames;
mod locate;
mod table;

pub use self::address::{Address, Base};
use self::table::{Kind, Symbol};
use crate::rows::{Row, row};
use crate::{Files, Object, Result};

impl Object<'_> {
    /// The rows of `hsaco symbols`, in the order of their addresses. Where kernels are selected, only theirs.
    pub fn symbol_rows(&self) -> Result<Vec<Row>> {
        let Some(elf) = self.elf()? else { return Ok(Vec::new()) };
        let target = self.target().map(ToString::to_string);
        let is_selected = |symbol: &&Symbol| {
            !self.selector.names_kernels()
                || symbol.kernel.as_ref().is_some_and(|kernel| self.selector.selects_kernel(kernel))
        };
        let row = |symbol: &Symbol| {
            row! {
                file: self.file(),
                object: self.number(),
                target: target.as_deref(),
                name: String::from_utf8_lossy(symbol.name),
                kind: symbol.kind.name(),
                address: symbol.section.map(|_| symbol.address),
                size: (symbol.kind != Kind::Undefined).then_some(symbol.size).filter(|&size| size > 0),
                section: symbol.section.map(|section| String::from_utf8_lossy(section.name)),
                member: self.member(),
            }
        };
        Ok(table::read(&elf, self.code()?)?.iter().filter(is_selected).map(row).collect())
    }

    /// The tools that have signed the `.comment` section, such as the compiler and then the linker.
    pub(crate) fn producer(&self) -> Option<String> {
        let elf = self.elf().ok()??;
        let comment = elf.section_data(elf.section_by_name(".comment")?).ok()?;
        let comment = String::from_utf8_lossy(comment);
        let mut tools: Vec<_> = comment.split('\0').filter(|tool| !tool.is_empty()).collect();
        // lld puts its own name first, last or in between, as its hash table has it.
        tools.sort_by_key(|&tool| (tool.starts_with("Linker:"), tool));
        tools.dedup();
        Some(tools.join("; ")).filter(|text| !text.is_empty())
    }

    /// `None` for code that has no addresses yet, such as bitcode, and for another maker's.
    fn elf(&self) -> Result<Option<hsaco_elf::Elf<'_>>> {
        self.format().filter(|format| format.is_compiled()).map(|format| format.elf(self.bytes())).transpose()
    }
}

impl Files {
    /// The [rows](Object::symbol_rows) of all selected objects.
    pub fn symbols(&self) -> Result<Vec<Row>> {
        Ok(self.gather(|object| object.symbol_rows())?.0)
    }
}

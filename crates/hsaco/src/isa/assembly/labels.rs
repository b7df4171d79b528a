//! The object's symbols, and the labels that stand for its addresses.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use foldhash::HashSet;
use hsaco_elf::Section;
use hsaco_elf::abi::*;

use super::anchors::{Anchor, Anchors};
use crate::Kernel;
use crate::isa::image::{Image, Symbol};
use crate::support::error::{Result, ensure, error};
use crate::support::names;

const SHN_ABS: u16 = 0xfff1;

/// A symbol, with a name that no other has.
struct Named<'a> {
    symbol: &'a Symbol<'a>,
    name: String,
}

/// An address as the assembler is to work it out.
pub(super) struct Expression {
    pub(super) label: String,
    /// Empty, or a number with its sign.
    pub(super) offset: String,
}

pub(super) struct Labels<'a> {
    pub(super) anchors: Anchors<'a>,
    /// The end of each section, by its start.
    extents: BTreeMap<u64, u64>,
    symbols: BTreeMap<u64, Vec<Named<'a>>>,
    /// Undefined and absolute symbols.
    unplaced: Vec<Named<'a>>,
    /// The functions that end at an address, each with its section.
    ends: BTreeMap<u64, Vec<(u16, String)>>,
    /// The addresses that something refers to.
    marked: BTreeSet<u64>,
    /// Those at which something must be written between two instructions or bytes.
    stops: BTreeSet<u64>,
}

impl<'a> Labels<'a> {
    pub(super) fn new(image: &'a Image<'a>, sections: &[&Section], anchors: Anchors<'a>) -> Result<Self> {
        let mut extents = BTreeMap::new();
        for section in sections {
            let end = extents.entry(section.address).or_insert(0);
            *end = (section.address + section.size).max(*end);
        }
        let mut labels = Self {
            anchors,
            extents,
            symbols: BTreeMap::new(),
            unplaced: Vec::new(),
            ends: BTreeMap::new(),
            marked: BTreeSet::new(),
            stops: BTreeSet::new(),
        };
        let homes: BTreeMap<_, _> = sections.iter().map(|it| (it.index, it.address..=it.address + it.size)).collect();
        // Local symbols of several source files can share a name. Global ones must keep theirs.
        let is_local = |symbol: &Symbol| symbol.entry.binding == STB_LOCAL;
        let mut taken: HashSet<_> = image.symbols.iter().filter(|it| !is_local(it)).map(|it| it.name).collect();
        for (number, symbol) in image.symbols.iter().enumerate() {
            // The assembler makes these itself.
            let is_own =
                [".L", ".amdgcn.", ".kernel.", ".option."].iter().any(|it| symbol.name.starts_with(it.as_bytes()));
            let home = homes.get(&symbol.entry.section.into()).filter(|it| it.contains(&symbol.entry.value));
            if is_own && is_local(symbol) || home.is_none() && !matches!(symbol.entry.section, SHN_UNDEF | SHN_ABS) {
                continue;
            }
            let mut name = String::from_utf8_lossy(symbol.name).into_owned();
            ensure!(can_quote(symbol.name), Unsupported, "the symbol name {name:?} cannot be expressed");
            if is_local(symbol) && !taken.insert(symbol.name) {
                name += &format!(".{number}");
            }
            let (named, address) = (Named { symbol, name: quoted(name.as_bytes()) }, symbol.entry.value);
            let Some(home) = home else {
                labels.unplaced.push(named);
                continue;
            };
            if let Some(end) = code_end(symbol).filter(|end| home.contains(end)) {
                labels.ends.entry(end).or_default().push((symbol.entry.section, named.name.clone()));
                labels.stops.insert(end);
            }
            labels.symbols.entry(address).or_default().push(named);
            labels.stops.insert(address);
        }
        Ok(labels)
    }

    /// Whether an address lies in a section, or at its end.
    pub(super) fn can_mark(&self, address: u64) -> bool {
        self.extents.range(..=address).next_back().is_some_and(|(_, &end)| address <= end)
    }

    /// Gives an address a label, and returns its name.
    pub(super) fn mark(&mut self, address: u64) -> Result<String> {
        ensure!(
            self.can_mark(address),
            Unsupported,
            "it refers to {address:#x}, which lies in no section of code or data"
        );
        self.marked.insert(address);
        self.stop_at(address);
        Ok(self.name(address))
    }

    /// As [`mark`](Self::mark), for an address that may lie where no label can stand.
    pub(super) fn mark_near(&mut self, target: u64) -> Result<Expression> {
        let Anchor { address, offset } = self
            .anchors
            .find(target)
            .ok_or_else(|| error!(Unsupported, "it refers to {target:#x}, which lies in no section of code or data"))?;
        let offset = if offset == 0 { String::new() } else { format!("{offset:+}") };
        Ok(Expression { label: self.mark(address)?, offset })
    }

    pub(super) fn stop_at(&mut self, address: u64) {
        self.stops.insert(address);
    }

    pub(super) fn next_after(&self, address: u64) -> u64 {
        self.stops.range(address + 1..).next().copied().unwrap_or(u64::MAX)
    }

    /// It is always a label of our own: a symbol could be taken for a register, or be overridden by the linker.
    pub(super) fn name(&self, address: u64) -> String {
        const LONGEST: usize = 40;
        let mut names = self.symbols.get(&address).into_iter().flatten().map(|it| &it.name);
        names
            .find(|name| is_plain(name) && name.len() <= LONGEST)
            .map_or(format!(".L{address:x}"), |it| format!(".L.{it}"))
    }

    /// The name for `.amdhsa_kernel`, which defines `NAME.kd` in the likeness of the symbol `NAME`.
    pub(super) fn kernel_name(&self, kernel: &Kernel, descriptor: u64, entry: u64) -> Option<String> {
        let full = kernel.descriptor?.symbol;
        let stem = full.strip_suffix(b".kd")?;
        let find = |address, name| self.symbols.get(&address)?.iter().find(|it| it.name == quoted(name));
        let (code, own) = (find(entry, stem)?.symbol.entry, find(descriptor, full)?.symbol.entry);
        let is_alike = code.binding == own.binding && own.size == 64 && code.visibility != 0;
        is_alike.then(|| String::from_utf8_lossy(stem).into())
    }

    pub(super) fn write_ends(&self, out: &mut String, section: &Section, address: u64) {
        for (_, name) in self.ends.get(&address).into_iter().flatten().filter(|it| usize::from(it.0) == section.index) {
            _ = writeln!(out, ".size {name}, .-{name}");
        }
    }

    /// `is_block`: an `.amdhsa_kernel` follows, which defines its own symbol.
    pub(super) fn write_starts(&self, out: &mut String, section: &Section, address: u64, is_block: bool) {
        let symbols = self.symbols.get(&address).into_iter().flatten();
        for named in symbols.filter(|it| usize::from(it.symbol.entry.section) == section.index && !is_block) {
            let Named { symbol, name } = named;
            if symbol.name.starts_with(b"_Z") {
                _ = writeln!(out, "; {}", names::printable(&names::demangled(name)));
            }
            named.write_attributes(out);
            let has_end = code_end(symbol).is_some_and(|end| end <= section.address + section.size);
            if symbol.entry.size > 0 && !has_end {
                _ = writeln!(out, ".size {name}, {}", symbol.entry.size);
            }
            _ = writeln!(out, "{name}:");
        }
        // Where one section ends and the next starts, the label belongs to the next.
        let (start, end) = (section.address, section.address + section.size);
        let is_own = address < end || self.extents.range(..=address).next_back() == Some((&start, &end));
        if is_own && self.marked.contains(&address) {
            _ = writeln!(out, "{}:", self.name(address));
        }
    }

    pub(super) fn write_unplaced(&self, out: &mut String) {
        out.extend((!self.unplaced.is_empty()).then_some('\n'));
        for named in &self.unplaced {
            named.write_attributes(out);
            if named.symbol.entry.section == SHN_ABS {
                _ = writeln!(out, ".set {}, {:#x}", named.name, named.symbol.entry.value);
            }
        }
    }
}

impl Named<'_> {
    fn write_attributes(&self, out: &mut String) {
        let (entry, name) = (&self.symbol.entry, &self.name);
        let binding = ["", ".globl", ".weak"].get(usize::from(entry.binding)).unwrap_or(&".globl");
        let visibility = ["", ".internal", ".hidden", ".protected"].get(usize::from(entry.visibility)).unwrap_or(&"");
        for directive in [binding, visibility].into_iter().filter(|directive| !directive.is_empty()) {
            _ = writeln!(out, "{directive} {name}");
        }
        if let STT_FUNC | STT_OBJECT = entry.kind {
            _ = writeln!(out, ".type {name},@{}", if entry.kind == STT_FUNC { "function" } else { "object" });
        }
    }
}

/// The end of a function, whose size must follow its code.
fn code_end(symbol: &Symbol) -> Option<u64> {
    symbol.entry.value.checked_add(symbol.entry.size).filter(|_| symbol.entry.kind == STT_FUNC && symbol.entry.size > 0)
}

pub(super) fn is_plain(name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_alphabetic() || matches!(c, '_' | '.'))
        && name.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '_' | '.' | '$'))
}

/// Releases of LLVM disagree on what an escape in a name means, so we write none.
pub(super) fn can_quote(name: &[u8]) -> bool {
    str::from_utf8(name).is_ok_and(|name| !name.contains(['"', '\\']) && names::printable(name) == name)
}

pub(super) fn quoted(name: &[u8]) -> String {
    let name = String::from_utf8_lossy(name);
    if is_plain(&name) { name.into() } else { format!("\"{name}\"") }
}

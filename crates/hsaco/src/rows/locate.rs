//! What lies at an address.

use hsaco_elf::abi::*;
use hsaco_elf::{Elf, Section};
use hsaco_note::Value;

use crate::object::symbols::address::{Address, Base, Spelling};
use crate::object::symbols::debug_sections::debug_address;
use crate::object::symbols::frames::{self, Frame};
use crate::object::symbols::table::{self, Kind, Symbol};
use crate::rows::Row;
use crate::support::error::{Error, Result, error};
use crate::support::names;
use crate::{Files, Object, schema};

/// An address that has turned out to lie in an object.
struct Hit<'s, 'a> {
    /// Which of the addresses that were asked for.
    asked: usize,
    section: &'s Section<'a>,
    /// As the object itself counts.
    address: u64,
    symbol: Option<&'s Symbol<'a>>,
}

impl Hit<'_, '_> {
    fn is_code(&self) -> bool {
        self.section.flags & SHF_EXECINSTR != 0
    }
}

/// A hit that has outlived its object, to wait until all others are counted.
struct Location {
    address: u64,
    name: Option<String>,
    offset: Option<u64>,
    frames: Option<Value>,
    kind: Option<Kind>,
    section: String,
    file: String,
    object: usize,
    target: Option<String>,
    member: Option<String>,
}

schema! {
    /// A place that an address fits.
    pub const LOCATION = Location, "locate", mangled name;
    fn location_row(place: Location, fit_count: usize) {
        /// The [address](addresses.md), with `--base` in it
        address: Number = place.address;
        /// The symbol around it. Null between symbols
        name: Name or null = place.name;
        /// The bytes from the symbol's start
        offset: Number or null = place.offset;
        /// `[{"function": …, "file": …, "line": …}]`, innermost first, with mangled names. Empty without debug
        /// information, and null if that cannot be read
        frames: List or null = place.frames;
        /// As in `symbols`
        kind: Word or null = place.kind.map(Kind::name);
        /// The section that holds it
        section: Name = place.section;
        /// The file, as it was named
        file "FILE": Path = place.file;
        /// The number of the object in it
        object "OBJ": Number = place.object;
        /// The object's target ID
        target "TARGET": Word or null = place.target;
        /// The member of the archive or wheel that holds the object
        member "MEMBER": Path or null = place.member;
        /// How many places the address fits. Above 1, this row may not be the one that ran
        fit_count: Number = fit_count;
    }
}

pub(crate) fn locate(files: &Files, addresses: &[Address], base: impl Into<Option<Base>>) -> Result<Vec<Row>> {
    let base = base.into();
    let mut found: Vec<_> = addresses.iter().map(|_| Vec::new()).collect();
    let (mut loaded_objects, mut rows) = (0, Vec::new());
    let take = |hits: Option<Vec<(usize, Location)>>| {
        loaded_objects += usize::from(hits.is_some());
        hits.into_iter().flatten().for_each(|(asked, place)| found[asked].push(place));
        Ok(())
    };
    files.walk(|object| find(object, addresses, base.unwrap_or_default()), take)?;
    if let Some(size) = base.and_then(|base| base.size).filter(|_| loaded_objects == 0) {
        return Err(error!(
            Invalid,
            "no selected object takes {size:#x} bytes in memory, as the range does: is this the build that ran?"
        ));
    }
    for (address, places) in addresses.iter().zip(found) {
        let count = places.len();
        if count == 0 {
            files.observer().fault(fits_nothing(address, base))?;
        } else if count > 1 {
            let advice =
                "give the object's URI or the range that it was loaded at, or select a target, kernel or object";
            files.observer().remark(&format!("{address} fits {count} places. To choose one, {advice}."));
        }
        rows.extend(places.into_iter().map(|place| location_row(place, count)));
    }
    Ok(rows)
}

fn fits_nothing(address: &Address, base: Option<Base>) -> Error {
    const NOWHERE: &str = "lies in the code or data of no selected object";
    let advice = match (&address.0, base) {
        (Spelling::Symbol { name, .. }, _) => format!(": none has a symbol {name} that reaches so far"),
        (Spelling::Accessed(_), _) => {
            ": a memory access fault names the memory that was accessed, not the instruction. \
            Take the pc from rocgdb or the ROCr Debug Agent"
                .into()
        }
        (&Spelling::Number(address), Some(base)) if address < base.start => {
            format!(": it is below the base {:#x}", base.start)
        }
        (&Spelling::Number(address), None) if address > u32::MAX.into() => {
            return error!(Invalid + GiveBase, "{address} {NOWHERE}");
        }
        _ => String::new(),
    };
    error!(Invalid, "{address} {NOWHERE}{advice}")
}

/// Each hit, with the position of its address. `None` if this cannot be the object that was loaded.
fn find(object: &Object, addresses: &[Address], base: Base) -> Result<Option<Vec<(usize, Location)>>> {
    let elf = super::symbols::elf(object)?.filter(|elf| base.size.is_none_or(|size| size == size_in_memory(elf)));
    let Some(elf) = elf else { return Ok(None) };
    let symbols = table::read(&elf, object.code()?)?;
    let hits: Vec<_> =
        addresses.iter().enumerate().flat_map(|(asked, it)| hits(&elf, &symbols, asked, it, base.start)).collect();

    let in_code = hits.iter().filter(|hit| hit.is_code());
    let probes: Vec<_> = in_code.map(|hit| debug_address(&elf, hit.section, hit.address)).collect();
    let frames =
        if probes.is_empty() { Ok(Vec::new()) } else { frames::find(&elf, &probes, object.decompressed_limit()) };
    // The symbol is still worth having where the lines cannot be read.
    let mut frames = frames.map_err(|fault| object.fault(fault)).unwrap_or_default().into_iter();
    let located = |hit: &Hit| {
        (hit.asked, location(object, hit, base, if hit.is_code() { frames.next() } else { Some(Vec::new()) }))
    };
    Ok(Some(hits.iter().map(located).collect()))
}

fn location(object: &Object, hit: &Hit, base: Base, mut frames: Option<Vec<Frame>>) -> Location {
    let name = hit.symbol.map(|symbol| String::from_utf8_lossy(symbol.name));
    // With line tables alone, DWARF has only the bare name of a function, and for assembly it has none.
    if let Some((outermost, name)) = frames.as_mut().and_then(|frames| frames.last_mut()).zip(name.as_ref()) {
        outermost.function = Some(name.to_string());
    }
    Location {
        address: hit.address.wrapping_add(base.start),
        name: name.map(String::from),
        offset: hit.symbol.map(|symbol| hit.address - symbol.address),
        frames: frames.map(Value::from_iter),
        kind: hit.symbol.map(|symbol| symbol.kind),
        section: String::from_utf8_lossy(hit.section.name).into(),
        file: object.file().into(),
        object: object.number(),
        target: object.target().map(ToString::to_string),
        member: object.member().map(String::from),
    }
}

/// From the load address to the end of the last segment, which is how the ROCr Debug Agent measures an object.
fn size_in_memory(elf: &Elf) -> u64 {
    let loads = elf.segments().iter().filter(|segment| segment.kind == PT_LOAD);
    loads.map(|load| load.address.saturating_add(load.memory_size)).max().unwrap_or(0)
}

fn hits<'s, 'a>(
    elf: &'s Elf<'a>,
    symbols: &'s [Symbol<'a>],
    asked: usize,
    address: &Address,
    base: u64,
) -> Vec<Hit<'s, 'a>> {
    match &address.0 {
        Spelling::Number(address) | Spelling::Accessed(address) => {
            let Some(address) = address.checked_sub(base) else { return Vec::new() };
            // Until it is linked, an object's data has the same addresses as its code.
            let needed = if elf.header().kind == ET_REL { SHF_EXECINSTR } else { SHF_ALLOC };
            let is_meant = |it: &&Section| it.flags & needed != 0 && matches!(it.kind, SHT_PROGBITS | SHT_NOBITS);
            let sections = elf.sections().iter().filter(is_meant).filter(|section| holds(section, address));
            sections
                .map(|section| Hit { asked, section, address, symbol: symbol_at(symbols, section, address) })
                .collect()
        }
        Spelling::Symbol { name, offset } => {
            let hit = |symbol: &'s Symbol<'a>| {
                let (section, address) = (symbol.section.as_ref()?, symbol.address.checked_add(*offset)?);
                let is_within = match symbol.size {
                    0 => symbol_at(symbols, section, address).is_some_and(|found| found.address == symbol.address),
                    size => *offset < size,
                };
                (is_within && holds(section, address)).then_some(Hit { asked, section, address, symbol: Some(symbol) })
            };
            let query = names::Query::new(name);
            symbols.iter().filter(|symbol| is_named(symbol, &query)).filter_map(hit).collect()
        }
    }
}

fn holds(section: &Section, address: u64) -> bool {
    address.checked_sub(section.address).is_some_and(|offset| offset < section.size)
}

/// The symbol around an address: a kernel, or else the innermost. One without a size reaches to the next.
fn symbol_at<'s, 'a>(symbols: &'s [Symbol<'a>], section: &Section, address: u64) -> Option<&'s Symbol<'a>> {
    let before = symbols.iter().filter(|symbol| symbol.is_in(section) && symbol.address <= address);
    let nearest = before.clone().next_back()?.address;
    let reaches = |symbol: &&Symbol| match symbol.size {
        0 => symbol.address == nearest,
        size => address - symbol.address < size,
    };
    before.filter(reaches).max_by_key(|symbol| (symbol.kind == Kind::Kernel, symbol.address, symbol.size))
}

fn is_named(symbol: &Symbol, query: &names::Query) -> bool {
    let typed = query.text();
    let name = String::from_utf8_lossy(symbol.name);
    name == typed
        || symbol.kind != Kind::Descriptor
            && (symbol.kernel.as_deref() == Some(typed) || query.reaches(&name, names::Closeness::Respelt))
}

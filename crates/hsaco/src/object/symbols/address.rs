//! Addresses, as people paste them from rocgdb, the ROCr Debug Agent and the runtime's fault reports.

use std::fmt;
use std::str::FromStr;

use crate::support::error::{Error, Result, bail, error};
use crate::support::message::parse_number;

/// A place in a code object, for [`Files::locate`](crate::Files::locate).
///
/// It parses from a number, from `NAME+OFFSET`, or from a whole line of a debugger or a fault report.
///
/// ```
/// use hsaco::rows::Address;
///
/// let line = "wave_1: pc=0x7fd4f100d0e8 (stopped, reason: ASSERT_TRAP)";
/// assert_eq!(line.parse::<Address>()?, Address::from(0x7fd4_f100_d0e8));
/// # Ok::<(), hsaco::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Address(pub(crate) Spelling);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Spelling {
    Number(u64),
    /// What a memory access fault names: the memory that was accessed, and not the instruction that did it.
    Accessed(u64),
    Symbol {
        name: String,
        offset: u64,
    },
}

impl From<u64> for Address {
    fn from(address: u64) -> Self {
        Self(Spelling::Number(address))
    }
}

impl FromStr for Address {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let text = text.trim();
        // The runtime's line has the handle of the GPU ahead of the address.
        if let Some((_, rest)) = text.split_once(" on address ") {
            // C prints a null pointer so.
            let address = if rest.starts_with("(nil)") { Some(0) } else { numbers(rest).next().transpose()? };
            return address.map(|it| Self(Spelling::Accessed(it))).ok_or_else(|| no_address(text));
        }
        if let Some(symbol) = symbol_and_offset(text) {
            return Ok(Self(symbol));
        }
        first_number(text).map(Self::from)
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Spelling::Number(address) | Spelling::Accessed(address) => write!(f, "{address:#x}"),
            Spelling::Symbol { name, offset } => write!(f, "{name}+{offset}"),
        }
    }
}

/// Where a code object was loaded.
///
/// It parses from an address, or from a range as the ROCr Debug Agent prints it: `[0x7fd4f100c000-0x7fd4f100e070]`.
/// Only an object of that size in memory fits a range.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Base {
    pub(crate) start: u64,
    pub(crate) size: Option<u64>,
}

impl From<u64> for Base {
    fn from(start: u64) -> Self {
        Self { start, size: None }
    }
}

impl FromStr for Base {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let start = first_number(text.trim())?;
        match numbers(text).nth(1).transpose()? {
            Some(end) if end <= start => bail!(Invalid, "the range {text:?} does not end after its start"),
            end => Ok(Self { start, size: end.map(|end| end - start) }),
        }
    }
}

/// `name+12`, `<name(int*)+0xc>` or `0x1f00+12`.
fn symbol_and_offset(text: &str) -> Option<Spelling> {
    let inner = text.strip_prefix('<').and_then(|rest| rest.trim_end_matches(':').strip_suffix('>')).unwrap_or(text);
    let (name, offset) = inner.rsplit_once('+')?;
    let (name, offset) = (name.trim(), parse_number(offset.trim()).ok()?);
    match parse_number(name) {
        Ok(start) => start.checked_add(offset).map(Spelling::Number),
        Err(_) => (!name.is_empty()).then(|| Spelling::Symbol { name: name.into(), offset }),
    }
}

fn first_number(text: &str) -> Result<u64> {
    if let Some(number) = numbers(text).next() {
        return number;
    }
    // On its own, a number needs no prefix: it is decimal, as our JSON has it, unless it cannot be.
    text.parse().or_else(|_| u64::from_str_radix(text, 16)).map_err(|_| no_address(text))
}

/// The words that are plainly hexadecimal: those with `0x`, and the 16 digits of a register dump.
fn numbers(text: &str) -> impl Iterator<Item = Result<u64>> {
    text.split(|character: char| !character.is_ascii_alphanumeric() && character != '_').filter_map(|word| {
        let is_register = word.len() == 16 && word.bytes().all(|digit| digit.is_ascii_hexdigit());
        let digits = word.strip_prefix("0x").or(word.strip_prefix("0X")).or(is_register.then_some(word))?;
        Some(u64::from_str_radix(digits, 16).map_err(|_| error!(Invalid, "{word} is not an address of 64 bits")))
    })
}

fn no_address(text: &str) -> Error {
    error!(Invalid, "{text:?} holds no address: give a number such as 0x1f40, or NAME+OFFSET")
}

//! What a field is, and how its bits are read and written.

use std::fmt;
use std::ops::{Range, RangeInclusive};

use byteorder::{ByteOrder, LE};
use hsaco_target::{Effect, Generation};

use crate::error::within;
use crate::table::FIELDS;
use crate::{Error, FieldId, Layout};

/// The first part of a field's key.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Group {
    /// Everything outside the three registers.
    Kd,
    /// `COMPUTE_PGM_RSRC1`.
    Rsrc1,
    /// `COMPUTE_PGM_RSRC2`.
    Rsrc2,
    /// `COMPUTE_PGM_RSRC3`.
    Rsrc3,
}

impl Group {
    /// `kd`, `rsrc1`, `rsrc2` or `rsrc3`.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Kd => "kd",
            Self::Rsrc1 => "rsrc1",
            Self::Rsrc2 => "rsrc2",
            Self::Rsrc3 => "rsrc3",
        }
    }

    /// The byte that the group's bits count from. Both layouts agree.
    pub(crate) const fn offset(self) -> usize {
        match self {
            Self::Kd => 0,
            Self::Rsrc1 => 48,
            Self::Rsrc2 => 52,
            Self::Rsrc3 => 44,
        }
    }
}

impl fmt::Display for Group {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(self.name())
    }
}

/// A run of bits with a name. A key whose bits or rules change between generations has one `Field` for each form.
#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Field {
    pub(crate) key: &'static str,
    pub(crate) group: Group,
    pub(crate) low: usize,
    pub(crate) width: usize,
    pub(crate) signed: bool,
    pub(crate) since: Generation,
    pub(crate) until: Option<Generation>,
    /// Whether it is read on a processor that is not known.
    pub(crate) shared: bool,
    pub(crate) only_in: Option<Layout>,
    pub(crate) must_be_zero: bool,
    pub(crate) directive: Option<&'static str>,
    pub(crate) code_directive: Option<&'static str>,
    pub(crate) description: &'static str,
    pub(crate) effect: Effect,
}

impl Field {
    /// Every field of every generation and both layouts, group by group.
    pub fn all() -> &'static [Self] {
        FIELDS
    }

    /// The constant that names the field.
    #[doc(hidden)]
    pub fn id(&self) -> FieldId {
        FieldId(self.key)
    }

    /// The group and the name, such as `rsrc1.enable_ieee_mode`.
    pub fn key(&self) -> &'static str {
        self.key
    }

    /// The register that holds the field.
    pub fn group(&self) -> Group {
        self.group
    }

    /// The specification's name in lower case.
    pub fn name(&self) -> &'static str {
        &self.key[self.group.name().len() + 1..]
    }

    /// The bits within the register; for [`Group::Kd`], within the whole descriptor.
    pub fn bits(&self) -> Range<usize> {
        self.low..self.low + self.width
    }

    /// The values that fit.
    pub fn range(&self) -> RangeInclusive<i128> {
        let lowest = if self.signed { -(1 << (self.width - 1)) } else { 0 };
        lowest..=lowest + self.mask()
    }

    /// The first generation that has the field.
    pub fn since(&self) -> Generation {
        self.since
    }

    /// The last generation that has the field, if a later one dropped it.
    pub fn until(&self) -> Option<Generation> {
        self.until
    }

    /// Whether the field is part of this layout.
    pub fn is_in(&self, layout: Layout) -> bool {
        self.only_in.is_none_or(|only| only == layout)
    }

    /// Whether this generation has the field. With none given: whether every generation does.
    pub fn is_on(&self, generation: Option<Generation>) -> bool {
        generation.map_or(self.shared, |it| self.since <= it && self.until.is_none_or(|until| it <= until))
    }

    /// Whether the specification says that a file must hold 0 here, mostly because the firmware fills it in.
    pub fn must_be_zero(&self) -> bool {
        self.must_be_zero
    }

    /// The line of this layout's assembler block that sets the field. Some lines set several fields, and the register
    /// counts are given in registers, not granules.
    pub fn directive(&self, layout: Layout) -> Option<&'static str> {
        match layout {
            Layout::KernelDescriptor => self.directive,
            Layout::AmdKernelCode => self.code_directive.map(|name| if name.is_empty() { self.name() } else { name }),
        }
    }

    /// One sentence on what the field does.
    pub fn description(&self) -> &'static str {
        self.description
    }

    /// What a change does to code that is already compiled.
    pub fn effect(&self) -> Effect {
        self.effect
    }

    fn mask(&self) -> i128 {
        (1 << self.width) - 1
    }

    /// The bytes that the field touches, from the start of its group.
    fn bytes(&self) -> Range<usize> {
        self.low / 8..self.bits().end.div_ceil(8)
    }

    fn load(&self, group: &[u8]) -> i128 {
        let Range { start, end } = self.bytes();
        match group[start..].first_chunk() {
            // One load, where a copy of any length would be a call.
            Some(&word) => u64::from_le_bytes(word) & u64::MAX >> (64 - 8 * (end - start)),
            None => LE::read_uint(&group[start..end], end - start),
        }
        .into()
    }

    /// Reads from bytes that start with the field's group.
    pub(crate) fn read(&self, group: &[u8]) -> i128 {
        // The field's highest bit becomes that of the word, so that shifting back extends its sign.
        let (spare, word) = (64 - self.width, self.load(group) as u64);
        let top = word >> (self.low % 8) << spare;
        if self.signed { (top.cast_signed() >> spare).into() } else { (top >> spare).into() }
    }

    /// Writes the low bits of `value`.
    pub(crate) fn write(&self, group: &mut [u8], value: i128) {
        let shift = self.low % 8;
        let word = self.load(group) & !(self.mask() << shift) | (value & self.mask()) << shift;
        group[self.bytes()].copy_from_slice(&word.to_le_bytes()[..self.bytes().len()]);
    }

    pub(crate) fn check(&self, value: i128) -> Result<(), Error> {
        within(self.key, value, self.range())
    }

    /// Finds the form of `key` that `present` accepts. `place` names what lacks it, given another form.
    pub(crate) fn find(
        key: &str,
        present: impl Fn(&Self) -> bool,
        place: impl Fn(&Self) -> String,
    ) -> Result<&'static Self, Error> {
        let mut forms = FIELDS.iter().filter(|field| field.key == key);
        forms.clone().find(|field| present(field)).ok_or_else(|| match forms.next() {
            Some(other) => Error::unavailable(other.key, place(other)),
            None => Error::UnknownField(key.into()),
        })
    }
}

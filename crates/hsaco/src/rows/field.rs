//! What can be asked of a kernel by name: a field of the table, or a key of its metadata.

use std::borrow::Cow;
use std::fmt;
use std::str::FromStr;

use super::kernel::{Definition, FIELDS, Role};
use super::key::MetadataKey;
use super::{Doubt, Kind, SchemaField};
use crate::support::error::{Error, Result, ensure, error};
use crate::support::message;
use crate::{Files, Format};

/// A field of a kernel's row.
///
/// It parses from its name such as `vgpr_count`, from its heading such as `lds`, or from a key of the metadata such as
/// `.uniform_work_group_size`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Field(pub(super) Origin);

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Origin {
    /// By its position in [`FIELDS`].
    Table(usize),
    Metadata(MetadataKey),
}

impl Field {
    /// Every field that is no mere key of the metadata, in the order of a row.
    pub fn all() -> impl Iterator<Item = Self> + Clone {
        (0..FIELDS.len()).map(|position| Self(Origin::Table(position)))
    }

    /// Those that a row has unless others are asked for.
    pub fn usual() -> impl Iterator<Item = Self> + Clone {
        Self::all().filter(|field| matches!(field.role(), Role::Context | Role::Metric))
    }

    /// The field of the table that has this name. As a constant, it does not compile once its row is renamed.
    pub(crate) const fn named(name: &str) -> Self {
        let mut position = 0;
        while !FIELDS[position].name.eq_ignore_ascii_case(name) {
            position += 1;
        }
        Self(Origin::Table(position))
    }

    pub(super) fn definition(self) -> Option<&'static Definition> {
        match self.0 {
            Origin::Table(position) => Some(&FIELDS[position]),
            Origin::Metadata(_) => None,
        }
    }

    /// The key that it reads, if the table has no row for it.
    pub(crate) fn key(self) -> Option<MetadataKey> {
        match self.0 {
            Origin::Table(_) => None,
            Origin::Metadata(key) => Some(key),
        }
    }

    fn role(self) -> Role {
        self.definition().map_or(Role::Extra, |definition| definition.role)
    }

    /// Whether it comes from the instructions. Asking for such a field implies [`with_code`](crate::Files::with_code).
    pub fn needs_code(self) -> bool {
        self.role() == Role::Code
    }

    /// Whether it takes finding the loops and the live registers.
    pub(crate) fn needs_loops_or_live(self) -> bool {
        const FIELDS: [Field; 4] = [
            Field::named("peak_live_vgprs"),
            Field::named("peak_live_agprs"),
            Field::named("loop_scratch_count"),
            Field::named("is_loop_lower_bound"),
        ];
        FIELDS.contains(&self)
    }

    /// Whether its value can be another once the instructions have been read.
    pub(super) fn changes_with_code(self) -> bool {
        self.needs_code() || self == Self::named("uses_dynamic_lds")
    }

    /// Whether it comes from a profile, and so needs [`with_profile`](crate::Files::with_profile).
    pub fn needs_profile(self) -> bool {
        self.role() == Role::Profile
    }

    pub(super) fn reads_code_bytes(self) -> bool {
        self.role() == Role::Hash
    }

    /// The hashes, which a baseline needs for a comparison of the code.
    pub fn hashes() -> impl Iterator<Item = Self> + Clone {
        Self::all().filter(|field| field.reads_code_bytes())
    }

    /// What can leave its value open.
    pub(crate) fn open_if(self) -> Option<Doubt> {
        self.definition()?.open_if
    }

    /// Why a kernel of this format has no value for it.
    pub(crate) fn absence_in(self, format: Option<Format>) -> Doubt {
        let not_in = match self.definition() {
            Some(_) if self.needs_code() => &[Format::Zebin, Format::Amdil],
            Some(definition) => definition.not_in,
            None => &[],
        };
        if format.is_some_and(|format| not_in.contains(&format)) { Doubt::NotInFormat } else { Doubt::Missing }
    }

    /// Those that two builds are compared by.
    pub(crate) fn figures() -> impl Iterator<Item = Self> + Clone {
        Self::all().filter(|field| matches!(field.role(), Role::Metric | Role::Code))
    }

    /// The name in JSON and in conditions. That of a key has no dot in front.
    pub fn name(self) -> &'static str {
        match self.0 {
            Origin::Table(position) => FIELDS[position].name,
            Origin::Metadata(key) => key.name_without_dot(),
        }
    }

    /// The name, which for a key has its dot.
    pub(crate) fn as_written(self) -> &'static str {
        self.key().map_or(self.name(), MetadataKey::name)
    }

    /// The heading in a table, which a release may change.
    pub fn heading(self) -> &'static str {
        match self.0 {
            Origin::Table(position) => FIELDS[position].heading,
            Origin::Metadata(key) => key.name(),
        }
    }

    /// What it means, in a few words.
    pub fn meaning(self) -> &'static str {
        match self.0 {
            Origin::Table(position) => FIELDS[position].meaning,
            Origin::Metadata(key) => key.meaning(),
        }
    }

    /// What it holds.
    pub fn kind(self) -> Kind {
        match self.0 {
            Origin::Table(position) => FIELDS[position].kind,
            Origin::Metadata(key) => key.kind(),
        }
    }

    pub(super) fn choices(self) -> &'static [u64] {
        match self.definition() {
            Some(definition) => definition.choices,
            None if self.kind() == Kind::Flag => &[0, 1],
            None => &[],
        }
    }

    /// The heading as people type it, such as `used_vgpr`.
    fn typed_heading(self) -> String {
        as_typed(self.heading())
    }
}

fn as_typed(text: &str) -> String {
    text.to_ascii_lowercase().replace(' ', "_")
}

impl From<Field> for SchemaField {
    fn from(field: Field) -> Self {
        Self {
            name: field.name(),
            heading: field.heading(),
            meaning: field.meaning(),
            kind: field.kind(),
            is_optional: true,
        }
    }
}

impl FromStr for Field {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let text = text.trim();
        let bare = text.trim_start_matches('.');
        if let Some(field) = Self::all().find(|field| field.name() == bare) {
            return Ok(field);
        }
        let typed = as_typed(text);
        if let Some(field) = Self::all().find(|field| field.name() == typed || field.typed_heading() == typed) {
            return Ok(field);
        }
        if let Some(key) = MetadataKey::find(text) {
            return Ok(Self(Origin::Metadata(key)));
        }
        let headings: Vec<_> = Self::all().map(Self::typed_heading).collect();
        let names = Self::all().map(|field| -> &str { field.name() });
        let keys = MetadataKey::documented().map(|key| -> &str { key.name_without_dot() });
        // Of two that are as near, the later one is offered.
        let candidates = headings.iter().map(String::as_str).chain(keys).chain(names);
        Err(error!(Invalid + ListFields, "there is no field {text}{}", message::suggestion(&typed, candidates)))
    }
}

impl fmt::Display for Field {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_written())
    }
}

impl fmt::Debug for Field {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// An item of a list of columns. It parses from a field, which may have a `+` in front.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ColumnChoice {
    /// What the column shows.
    pub field: Field,
    /// Whether it has the `+`.
    pub is_added: bool,
}

impl ColumnChoice {
    /// Whether a list keeps the default columns: it is empty, or starts with `+`.
    pub fn keeps_defaults(list: &[Self]) -> bool {
        list.first().is_none_or(|first| first.is_added)
    }

    /// The fields that a list stands for, each once.
    pub fn fields(list: &[Self], defaults: Vec<Field>) -> Vec<Field> {
        let mut fields = if Self::keeps_defaults(list) { defaults } else { Vec::new() };
        for choice in list {
            if !fields.contains(&choice.field) {
                fields.push(choice.field);
            }
        }
        fields
    }
}

impl FromStr for ColumnChoice {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let added = text.trim().strip_prefix('+');
        Ok(Self { field: added.unwrap_or(text).parse()?, is_added: added.is_some() })
    }
}

/// What rows are made from, beside the objects.
#[derive(Clone, Copy)]
pub(super) struct Sources {
    pub(super) has_code: bool,
    pub(super) has_profile: bool,
}

impl Sources {
    /// The fields that such a row has unless others are asked for.
    pub(super) fn fields(self) -> Vec<Field> {
        let of_code = Field::all().filter(|field| self.has_code && field.needs_code());
        let of_profile = Field::all().filter(|field| self.has_profile && field.needs_profile());
        Field::usual().chain(of_code).chain(of_profile).collect()
    }
}

/// The fields that a kernel's row has unless others are asked for.
pub(crate) fn default_fields(files: &Files) -> Vec<Field> {
    Sources { has_code: files.llvm().is_some(), has_profile: files.profiled().is_some() }.fields()
}

/// The files, with their code if one of the fields needs it. It fails on a field that no kernel of theirs can have.
pub(crate) fn ready_for(files: &Files, fields: impl Iterator<Item = Field>) -> Result<Cow<'_, Files>> {
    let mut needs_code = false;
    for field in fields {
        ensure!(!field.needs_profile() || files.profiled().is_some(), Invalid + GiveProfile, "{field} needs a profile");
        if let Some(key) = field.key() {
            key.expect_in(files)?;
        }
        needs_code |= field.needs_code();
    }
    Ok(if needs_code { Cow::Owned(files.with_llvm()?) } else { Cow::Borrowed(files) })
}

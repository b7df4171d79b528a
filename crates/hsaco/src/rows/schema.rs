//! The one declaration of a kind of row. Its rows, the command's columns, Python's class and the manual come from it.

use super::{Cell, Row};

/// What a field holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Kind {
    /// A count or a size.
    Number,
    /// A number from 0 to 1.
    Fraction,
    /// True or false.
    Flag,
    /// Short text.
    Word,
    /// Text of any length.
    Text,
    /// The path of a file or a member.
    Path,
    /// A kernel's name, which can be very long.
    Name,
    /// A [`Cell::Size`].
    Size,
    /// A [`Cell::Step`].
    Step,
    /// A list of maps.
    List,
    /// Any value of the metadata.
    Any,
}

/// A kind of row, as [`schema!`](crate::schema) declares it. [`schemas`](crate::schemas) has those of this crate.
#[derive(Debug)]
pub struct Schema {
    /// What one row is called, which is also its class in Python.
    pub name: &'static str,
    /// The words after `hsaco` that print such rows. Empty if none do.
    pub command: &'static str,
    /// What a row stands for.
    pub meaning: &'static str,
    /// The fields of the command's JSON, in order.
    pub fields: &'static [SchemaField],
    /// Those that only Rust and Python give. A row has one only if it is not null.
    pub extra_fields: &'static [SchemaField],
    /// The field that holds a mangled name. A front end offers `demangled` beside it.
    pub mangled: Option<&'static str>,
}

/// A field of a [`Schema`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SchemaField {
    /// The name in JSON.
    pub name: &'static str,
    /// The heading in a table, which a release may change.
    pub heading: &'static str,
    /// What it means, in Markdown.
    pub meaning: &'static str,
    /// What it holds.
    pub kind: Kind,
    /// Whether it can be null.
    pub is_optional: bool,
}

impl Schema {
    /// The field of this name.
    pub fn field(&self, name: &str) -> Option<SchemaField> {
        self.fields.iter().find(|field| field.name == name).copied()
    }

    /// A row from a cell for each field, and then one for each extra field.
    pub fn row<const N: usize>(&self, cells: [Cell<'_>; N]) -> Row {
        let mut cells = cells.into_iter();
        let mut row = Vec::with_capacity(N);
        for (field, cell) in self.fields.iter().zip(&mut cells) {
            debug_assert!(field.is_optional || cell != Cell::Null, "{} of {} is null", field.name, self.name);
            row.push((field.name, cell.into_owned()));
        }
        let extras = self.extra_fields.iter().zip(cells).filter(|(_, cell)| *cell != Cell::Null);
        row.extend(extras.map(|(field, cell)| (field.name, cell.into_owned())));
        Row(row)
    }
}

/// Declares a [`Schema`](crate::rows::Schema), and the function that makes its rows.
///
/// A field is its meaning, its name, a heading if a table shows it, its [`Kind`](crate::rows::Kind), and its value.
///
/// ```
/// hsaco::schema! {
///     /// A word of a text.
///     const WORD = Word, "";
///     fn word_row(word: &str) {
///         /// Its bytes
///         size "SIZE": Number = word.len();
///         /// Where its first `x` is
///         first_x: Number or null = word.find('x');
///     }
/// }
/// assert_eq!(word_row("kernel")["size"].as_u64(), Some(6));
/// assert_eq!(WORD.fields[1].meaning, "Where its first `x` is");
/// ```
#[macro_export]
macro_rules! schema {
    (
        $(#[doc = $about:literal])+
        $visibility:vis const $schema:ident = $row:ident, $command:literal $(, mangled $mangled:ident)?;
        $function_visibility:vis fn $function:ident($($parameters:tt)*) { $($fields:tt)* } $(extra { $($extras:tt)* })?
    ) => {
        $(#[doc = $about])+
        $visibility const $schema: $crate::rows::Schema = $crate::rows::Schema {
            name: stringify!($row),
            command: $command,
            meaning: concat!($($about),+).trim_ascii(),
            fields: $crate::schema!(@fields $($fields)*),
            extra_fields: $crate::schema!(@fields $($($extras)*)?),
            mangled: $crate::schema!(@first $(Some(stringify!($mangled)),)? None,),
        };

        $function_visibility fn $function($($parameters)*) -> $crate::rows::Row {
            $schema.row($crate::schema!(@cells $($fields)* $($($extras)*)?))
        }
    };
    (@fields $(
        $(#[doc = $meaning:literal])+ $name:ident $($heading:literal)?: $kind:ident $(or $null:ident)? = $value:expr;
    )*) => {
        &[$($crate::rows::SchemaField {
            name: stringify!($name),
            heading: $crate::schema!(@first $($heading,)? stringify!($name),),
            meaning: concat!($($meaning),+).trim_ascii(),
            kind: $crate::rows::Kind::$kind,
            is_optional: !stringify!($($null)?).is_empty(),
        }),*]
    };
    (@cells $($(#[$doc:meta])+ $name:ident $($heading:literal)?: $kind:ident $(or $null:ident)? = $value:expr;)*) => {
        [$($crate::rows::Cell::from($value)),*]
    };
    (@first $first:expr, $($rest:tt)*) => { $first };
}

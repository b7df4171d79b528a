//! Kernels, objects and notes as rows of named values. The names are the fields of the command's JSON.
//!
//! ```
//! use hsaco::rows::Query;
//!
//! # let path = hsaco_test_support::testdata("v5-gfx90a.hsaco");
//! let query = Query::new().conditions(["private_segment_fixed_size>0".parse()?]);
//! let rows = hsaco::open(path)?.kernels(&query)?;
//! assert_eq!(rows[0]["name"].as_str(), Some("gather"));
//! # Ok::<(), hsaco::Error>(())
//! ```

mod cell;
mod condition;
pub(crate) mod details;
mod doubt;
mod field;
pub(crate) mod instructions;
mod kernel;
mod key;
mod launched;
pub(crate) mod locate;
pub(crate) mod notes;
pub(crate) mod objects;
pub(crate) mod owned;
pub(crate) mod query;
pub(crate) mod rules;
mod schema;
pub(crate) mod sizes;
pub(crate) mod steps;
pub(crate) mod symbols;

use std::ops::Index;

pub use self::cell::Cell;
pub use self::condition::Condition;
pub(crate) use self::details::without_dots;
pub use self::doubt::Bound;
pub(crate) use self::doubt::{Doubt, possible};
pub use self::field::{ColumnChoice, Field};
pub(crate) use self::field::{default_fields, ready_for};
pub use self::instructions::regions::RegionBy;
pub use self::instructions::{Listing, ListingOptions};
pub use self::kernel::KernelRow;
pub(crate) use self::kernel::with_rows;
pub(crate) use self::launched::{fault_impossible_launches, of_selected};
pub use self::notes::NoteChoice;
pub use self::objects::DumpFormat;
pub use self::owned::OwnedKernel;
pub use self::query::Query;
pub use self::schema::{Kind, Schema, SchemaField};
pub use self::sizes::SizeBy;
pub(crate) use self::sizes::{Parts, SizeSums};
pub use crate::isa::{Line, Live};
pub use crate::object::symbols::address::{Address, Base};

/// Values by their names, in order. `row["name"]` is null for a name that the row lacks.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Row(Vec<(&'static str, Cell<'static>)>);

impl Row {
    /// Each name with its value.
    pub fn iter(&self) -> impl Iterator<Item = (&'static str, &Cell<'static>)> {
        self.0.iter().map(|(name, cell)| (*name, cell))
    }
}

impl<'a> FromIterator<(&'static str, Cell<'a>)> for Row {
    fn from_iter<Cells: IntoIterator<Item = (&'static str, Cell<'a>)>>(cells: Cells) -> Self {
        Self(cells.into_iter().map(|(name, cell)| (name, cell.into_owned())).collect())
    }
}

impl IntoIterator for Row {
    type Item = (&'static str, Cell<'static>);
    type IntoIter = std::vec::IntoIter<Self::Item>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.into_iter()
    }
}

impl Index<&str> for Row {
    type Output = Cell<'static>;

    fn index(&self, name: &str) -> &Self::Output {
        self.iter().find(|cell| cell.0 == name).map_or(&Cell::Null, |cell| cell.1)
    }
}

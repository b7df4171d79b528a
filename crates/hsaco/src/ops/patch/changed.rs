//! What a patch did.

use hsaco_note::Value;

use crate::rows::Row;
use crate::support::names;
use crate::{Change, Object, schema};

/// The changes to one object, or for pruning to one file.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Changed {
    /// The file, as it was named.
    pub file: String,
    /// The object's number in the old file.
    pub object: Option<usize>,
    /// The place, as people read it.
    pub title: String,
    /// What differs, as read back from the result.
    pub changes: Vec<Change>,
    /// For each change that does not read well as `key: old → new`, its position and its own words.
    wordings: Vec<(usize, String)>,
}

impl Changed {
    pub(super) fn in_file(file: &str) -> Self {
        Self { file: file.into(), object: None, title: file.into(), changes: Vec::new(), wordings: Vec::new() }
    }

    pub(super) fn in_object(object: &Object, changes: Vec<Change>) -> Self {
        Self { object: Some(object.number()), title: object.title(), changes, ..Self::in_file(object.file()) }
    }

    pub(super) fn add(&mut self, key: &str, old: impl Into<Value>, new: impl Into<Value>, wording: Option<String>) {
        let [old, new] = [old.into(), new.into()].map(|value| Some(value).filter(|value| *value != Value::Nil));
        self.wordings.extend(wording.map(|wording| (self.changes.len(), wording)));
        self.changes.push(Change { kernel: None, key: key.into(), old, new });
    }

    /// A row for each change.
    pub fn rows(&self) -> impl Iterator<Item = Row> {
        self.changes.iter().zip(self.lines()).map(|(change, line)| change_row(self, change, line))
    }

    /// A line for each change, for people: with the kernel's name demangled.
    pub fn lines(&self) -> impl Iterator<Item = String> {
        let mut wordings = self.wordings.iter().peekable();
        let line = move |(index, change): (usize, &Change)| {
            if let Some((_, wording)) = wordings.next_if(|wording| wording.0 == index) {
                return wording.clone();
            }
            let kernel = change.kernel.as_deref().map(names::short);
            let mut line = String::with_capacity(kernel.as_deref().map_or(0, str::len) + 80);
            line.extend(kernel.iter().flat_map(|kernel| [&**kernel, ": "]));
            change.describe(&mut line).expect("a String takes any write");
            line
        };
        self.changes.iter().enumerate().map(line)
    }
}

schema! {
    /// A value that an edit has changed.
    pub const CHANGE = Change, "";
    fn change_row(changed: &Changed, change: &Change, line: String) {
        /// The file, as it was named
        file "FILE": Path = changed.file.as_str();
        /// The number of the object in the old file
        object: Number or null = changed.object;
        /// The kernel's name
        kernel: Name or null = change.kernel.as_deref();
        /// What has changed
        key: Word = change.key.as_str();
        /// Null if the value is new
        old: Any or null = change.old.clone();
        /// Null if it is gone
        new: Any or null = change.new.clone();
        /// The change, for people
        message: Text = line;
    }
}

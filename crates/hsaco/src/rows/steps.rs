//! The steps of a plan as rows.

use super::Row;
use crate::save::Step;
use crate::schema;

schema! {
    /// What saving does to one path.
    pub const STEP = Step, "";
    fn step_row(step: &Step) {
        /// `folder`, `write`, `copy`, `link`, `hard-link` or `delete`
        action: Word = step.action.name();
        /// The path that changes
        path: Path = step.path.to_string_lossy();
        /// What is copied, or linked to
        source: Path or null = step.source.as_ref().map(|source| source.to_string_lossy());
        /// The bytes of the file
        size: Number or null = step.size;
        /// Whether it takes the place of a file or a link
        replaces: Flag = step.replaces;
    }
}

impl Step {
    /// Its fields by their names.
    pub fn row(&self) -> Row {
        step_row(self)
    }
}

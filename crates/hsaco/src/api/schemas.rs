//! Each kind of row, with its fields. Those of a kernel are [`Field`](crate::rows::Field)s.

pub use crate::ops::check::found::FINDING;
pub use crate::ops::check::verdicts::VERDICT;
pub use crate::ops::diff::code::CODE_DIFFERENCE;
pub use crate::ops::diff::comparison::{DIFFERENCE, TOTALS};
pub use crate::ops::diff::summary::FIELD_TOTALS;
pub use crate::ops::extract::EXTRACTED;
pub use crate::ops::patch::changed::CHANGE;
use crate::rows::Schema;
pub use crate::rows::details::DETAILS;
pub use crate::rows::instructions::INSTRUCTION;
pub use crate::rows::instructions::regions::REGION;
pub use crate::rows::locate::LOCATION;
pub use crate::rows::notes::NOTE;
pub use crate::rows::objects::{OBJECT, TARGET};
pub use crate::rows::rules::RULE;
pub use crate::rows::sizes::SIZE;
pub use crate::rows::steps::STEP;
pub use crate::rows::symbols::SYMBOL;

/// All of them, in the order of the manual.
pub const ALL: &[Schema] = &[
    OBJECT,
    TARGET,
    DETAILS,
    INSTRUCTION,
    REGION,
    SIZE,
    NOTE,
    SYMBOL,
    LOCATION,
    FINDING,
    VERDICT,
    RULE,
    DIFFERENCE,
    FIELD_TOTALS,
    CODE_DIFFERENCE,
    TOTALS,
    EXTRACTED,
    CHANGE,
    STEP,
];

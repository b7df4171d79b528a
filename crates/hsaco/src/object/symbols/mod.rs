//! What an object defines and needs, and the lines of source at its addresses.

pub(crate) mod address;
pub(crate) mod debug_sections;
pub(crate) mod frames;
pub(crate) mod table;

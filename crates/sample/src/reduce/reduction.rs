//! What comes of reducing, and why it goes no further.

use std::cmp::Reverse;
use std::fmt;

use hsaco_elf::Elf;

use crate::layers;

/// A file made small.
#[derive(Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Reduction {
    /// The file.
    pub bytes: Vec<u8>,
    /// How many files were tried.
    pub runs: u64,
    /// Why it is no smaller, and what remains in it.
    pub reason: String,
    /// How the program ends on it, if a [`Program`](crate::Program) was the judge.
    pub ending: Option<String>,
}

impl fmt::Debug for Reduction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Reduction").field("runs", &self.runs).field("reason", &self.reason).finish_non_exhaustive()
    }
}

impl Reduction {
    /// Does the same as [`reduce`](crate::reduce()), and tells more.
    pub fn of<E>(file: &[u8], mut is_interesting: impl FnMut(&[u8]) -> Result<bool, E>) -> Result<Self, E> {
        let mut runs = 0;
        let bytes = crate::reduce(file, |candidate| {
            runs += 1;
            is_interesting(candidate)
        })?;
        Ok(Self { reason: format!("nothing more can go. {}", remains(&bytes)), bytes, runs, ending: None })
    }
}

/// A sentence on the largest parts of a file.
pub(crate) fn remains(file: &[u8]) -> String {
    const MOST_NAMED: usize = 3;
    let mut parts: Vec<_> = layers::entries(file).iter().map(|it| (format!("object {}", it.index), it.size)).collect();
    if let Some(elf) = Elf::parse(file).ok().filter(|_| parts.is_empty()) {
        let name = |section: &hsaco_elf::Section| match section.name {
            b"" => format!("section {}", section.index),
            name => name.escape_ascii().to_string(),
        };
        let sections = elf.sections().iter().filter_map(|it| Some((name(it), elf.section_data(it).ok()?.len() as u64)));
        parts.extend(sections.filter(|part| part.1 > 0));
    }
    if parts.is_empty() {
        return format!("What remains is {} bytes of headers, or of what cannot be read.", file.len());
    }
    parts.sort_by_key(|part| Reverse(part.1));
    parts.truncate(MOST_NAMED);
    let rest = (file.len() as u64).saturating_sub(parts.iter().map(|part| part.1).sum());
    let named: String = parts.iter().map(|(name, size)| format!("{size} bytes of {name}, ")).collect();
    let frame =
        if super::is_bare_frame(file) { "the frame of a well-formed object" } else { "headers and smaller parts" };
    format!("What remains is {named}and {rest} of {frame}.")
}

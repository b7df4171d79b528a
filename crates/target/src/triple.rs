//! The triple before a target id: `amdgcn-amd-amdhsa--`, or from LLVM 23 on also `amdgpu9.42-amd-amdhsa--`, whose
//! subarchitecture `9.42` repeats the processor or names its family.

use crate::{Error, Generation, Processor, TargetId};

const ARCHITECTURE: &str = "amdgpu";

/// The subarchitecture of one processor: `9.0a` for gfx90a, `10.3` for gfx10-3-generic.
fn subarchitecture(name: &str) -> Option<String> {
    let number = name.strip_prefix("gfx")?;
    if let Some(family) = number.strip_suffix("-generic") {
        return Some(family.replace('-', "."));
    }
    let (number, suffix) = number.strip_suffix("-strict").map_or((number, ""), |number| (number, "s"));
    // The minor version and the stepping have one digit each.
    let (major, rest) = number.split_at_checked(number.len().checked_sub(2)?)?;
    major.parse::<u32>().is_ok().then(|| format!("{major}.{rest}{suffix}"))
}

/// The subarchitecture that a processor shares with its relatives.
fn family(processor: &Processor) -> Option<String> {
    match (processor.generation(), processor.version()) {
        // These have no generic target to name them.
        (Generation::Gfx6 | Generation::Gfx7 | Generation::Gfx8, (major, 0, _)) => Some(major.to_string()),
        _ => subarchitecture(processor.generic()?.name()),
    }
}

fn named_by(wanted: &str) -> Option<&'static Processor> {
    Processor::all().iter().find(|processor| subarchitecture(processor.name()).as_deref() == Some(wanted))
}

/// Whether LLVM refuses the two together. A subarchitecture that is not known may be a family yet to come.
fn contradicts(stated: &str, processor: &Processor) -> bool {
    let is_stated = |subarchitecture: Option<String>| subarchitecture.as_deref() == Some(stated);
    if stated.is_empty() || is_stated(subarchitecture(processor.name())) || is_stated(family(processor)) {
        return false;
    }
    match named_by(stated) {
        Some(other) => other.generic() != Some(processor),
        None => Processor::all().iter().any(|other| is_stated(family(other))),
    }
}

/// A target id, with whatever stands before it.
pub(crate) struct Spelling<'a> {
    /// With its last dash. It is empty before a bare target id.
    triple: &'a str,
    pub(crate) name: &'a str,
    /// Such as `:xnack-`.
    pub(crate) features: &'a str,
}

impl<'a> Spelling<'a> {
    pub(crate) fn of(text: &'a str) -> Self {
        let id = without_triple(text).unwrap_or(text);
        let (name, features) = id.split_at(id.find([':', '+']).unwrap_or(id.len()));
        let mut spelling = Self { triple: &text[..text.len() - id.len()], name, features };
        if name.is_empty() {
            // A subarchitecture may stand in for the processor.
            spelling.name = spelling.subarchitecture().and_then(named_by).map_or("", Processor::name);
        }
        spelling
    }

    fn subarchitecture(&self) -> Option<&'a str> {
        self.triple.strip_prefix(ARCHITECTURE)?.split('-').next()
    }

    /// Fails if the triple is for another processor.
    pub(crate) fn agree_with(&self, id: &TargetId) -> Result<(), Error> {
        match self.subarchitecture().zip(id.processor()) {
            Some((stated, processor)) if contradicts(stated, processor) => {
                Err(Error::Subarchitecture { subarchitecture: stated.into(), processor: processor.name() })
            }
            _ => Ok(()),
        }
    }
}

/// The environment, the triple's fourth part, may be named, empty or left out.
fn without_triple(text: &str) -> Option<&str> {
    let (architecture, rest) = text.split_once('-')?;
    if !matches!(architecture, "amdgcn" | "r600") && !architecture.starts_with(ARCHITECTURE) {
        return None;
    }
    let rest = rest.splitn(3, '-').nth(2)?;
    if rest.starts_with("gfx") { Some(rest) } else { Some(rest.split_once('-')?.1) }
}

/// The triple, with the subarchitecture of the processor `name` if it has one at all.
pub fn retarget_triple(triple: &str, name: &str) -> String {
    match triple.strip_prefix(ARCHITECTURE).and_then(|rest| rest.split_once('-')) {
        Some((old, rest)) if !old.is_empty() => match subarchitecture(name) {
            Some(new) => format!("{ARCHITECTURE}{new}-{rest}"),
            None => format!("amdgcn-{rest}"),
        },
        _ => triple.into(),
    }
}

/// A triple and a target id, with another target id. `None` if `old` does not start with an AMD GPU's triple.
pub fn replace_target_id(old: &str, new_id: &str) -> Option<String> {
    let (triple, name) = (Spelling::of(old).triple, Spelling::of(new_id).name);
    if triple.is_empty() {
        return None;
    }
    let is_same_processor = old.parse::<TargetId>().is_ok_and(|old| old.name() == name);
    Some(if is_same_processor { triple.into() } else { retarget_triple(triple, name) } + new_id)
}

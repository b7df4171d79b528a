//! Instructions counted by loop, line of source, opcode or function.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::{Listing, ListingOptions, walk_listings};
use crate::isa::{Line, Live};
use crate::rows::Row;
use crate::{Files, Result, schema};

/// What [`Files::regions`] makes a row for. Each instruction counts in one row.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum RegionBy {
    /// Each loop, without the loops within it, and what lies in no loop.
    #[default]
    Loop,
    /// Each line of source, and what has none.
    Line,
    /// Each name of an instruction, the most frequent first.
    Opcode,
    /// Each kernel and function as a whole.
    Function,
}

/// Instructions that belong together.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Key<'l> {
    /// By the label of its header.
    Loop(Option<&'l str>),
    Line(Option<&'l (String, u32)>),
    Opcode(&'l str),
    Function,
}

impl<'l> Key<'l> {
    fn of(line: &'l Line, by: RegionBy) -> Self {
        match by {
            RegionBy::Loop => Self::Loop(line.loop_label.as_deref()),
            RegionBy::Line => Self::Line(line.source.as_ref()),
            RegionBy::Opcode => Self::Opcode(line.text.split_once(' ').map_or(&line.text, |(name, _)| name)),
            RegionBy::Function => Self::Function,
        }
    }

    fn name(self) -> String {
        match self {
            Self::Loop(label) => label.unwrap_or("(no loop)").into(),
            Self::Line(Some((file, number))) => format!("{file}:{number}"),
            Self::Line(None) => "(no line)".into(),
            Self::Opcode(name) => name.into(),
            Self::Function => "(all)".into(),
        }
    }
}

struct Region<'l> {
    key: Key<'l>,
    /// Never empty.
    lines: Vec<&'l Line>,
}

impl Region<'_> {
    fn count(&self, counts: impl Fn(&Line) -> bool) -> usize {
        self.lines.iter().filter(|line| counts(line)).count()
    }

    fn scratch_count(&self, counts: impl Fn(&Line) -> bool) -> Option<usize> {
        self.lines.iter().map(|line| Some(usize::from(line.uses_scratch? && counts(line)))).sum()
    }

    fn peak(&self) -> Option<Live> {
        self.lines.iter().filter_map(|line| line.live).reduce(Live::max)
    }
}

schema! {
    /// A loop, a line of source, an opcode or a whole function. Each instruction counts in one row.
    pub const REGION = Region, "disasm --summary", mangled name;
    fn region_row(listing: &Listing, region: &Region) {
        /// The file, as it was named
        file "FILE": Path = listing.file.as_str();
        /// The number of the object in it
        object "OBJ": Number = listing.object;
        /// The object's target ID
        target "TARGET": Word = listing.target.as_str();
        /// The kernel, or the function that one calls
        name "NAME": Name = listing.name.as_str();
        /// The label of the loop's header, `FILE:LINE`, or the opcode. Else `(no loop)`, `(no line)` or `(all)`
        region "REGION": Path = region.key.name();
        /// How many loops of its function lie around its deepest instruction
        depth "DEPTH": Number = region.lines.iter().map(|line| line.loop_depth).max().unwrap_or_default();
        /// Its instructions. Those of an inner loop count in that loop's row
        instruction_count "INSTR": Number = region.count(|line| line.is_decoded);
        /// The matrix instructions among them
        matrix_count "MATRIX": Number = region.count(|line| line.is_matrix);
        /// Those that use scratch. Null where a graphics driver hides which do
        scratch_count "SCRATCH": Number or null = region.scratch_count(|_| true);
        /// Those that use scratch in a loop, or in a function that a loop calls
        loop_scratch_count "IN LOOP": Number or null = region.scratch_count(|line| line.is_in_loop);
        /// Those that use LDS
        lds_count "LDS": Number = region.count(|line| line.uses_lds);
        /// The most VGPRs that are [live](instructions.md#live-registers) at one of them. Null if no path leads to any
        peak_live_vgprs "LIVE VGPR": Number or null = region.peak().map(|live| live.vgprs);
        /// The same for AGPRs
        peak_live_agprs "LIVE AGPR": Number or null = region.peak().map(|live| live.agprs);
        /// Of its first instruction
        address "ADDRESS": Number = region.lines[0].address;
        /// The member of the archive or wheel that holds the object
        member "MEMBER": Path or null = listing.member.as_deref();
    }
}

fn rows_of(listing: &Listing, by: RegionBy) -> Vec<Row> {
    let mut lines = BTreeMap::<_, Vec<_>>::new();
    for line in &listing.lines {
        lines.entry(Key::of(line, by)).or_default().push(line);
    }
    let mut regions: Vec<_> = lines.into_iter().map(|(key, lines)| Region { key, lines }).collect();
    match by {
        RegionBy::Loop => regions.sort_by_key(|region| (region.key != Key::Loop(None), region.lines[0].address)),
        RegionBy::Opcode => regions.sort_by_key(|region| Reverse(region.lines.len())),
        RegionBy::Line | RegionBy::Function => {}
    }
    regions.iter().map(|region| region_row(listing, region)).collect()
}

pub(crate) fn walk_regions(
    files: &Files,
    by: RegionBy,
    options: &ListingOptions,
    take: impl FnMut(Vec<Row>) -> Result<()>,
) -> Result<()> {
    let options = options.clone().live(true).source(by == RegionBy::Line);
    walk_listings(files, &options, |listing| rows_of(&listing, by), take)
}

pub(crate) fn regions(files: &Files, by: RegionBy, options: &ListingOptions) -> Result<Vec<Row>> {
    let mut all = Vec::new();
    walk_regions(files, by, options, |rows| {
        all.extend(rows);
        Ok(())
    })?;
    Ok(all)
}

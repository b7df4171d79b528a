//! What host binaries have in common, ELF or Windows: the sections that hold GPU code.

use std::fmt;
use std::ops::Range;

use hsaco_elf::Rope;

use super::bundle::{self, MAX_TABLE_SIZE};
use super::embedded::{self, Embedded};
use super::fatbin::{self, Fatbin, NewBundle};
use super::offload::Offload;
use super::{kpack, zip};
use crate::batch::Batch;
use crate::container::{Container, Items, batches};
use crate::edits::Edit;
use crate::error::{Error, Result, bail};
use crate::fields::disjoint;
use crate::options::Search;
use crate::rewriter::Rewriter;
use crate::source::Source;

/// What a section is for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Role {
    Bundles,
    /// The records that point HIP at the bundles.
    Wrappers,
    Offload,
    /// One target's relocatable device code. The rest of the name is a bundle id.
    Target,
    KpackReference,
}

impl Role {
    /// Linked Windows binaries cut names to eight characters.
    pub(crate) fn of(name: &[u8]) -> Option<Self> {
        match name {
            b".hip_fatbin" | b".hip_fat" => Some(Self::Bundles),
            b".hipFatBinSegment" | b".hipFatB" => Some(Self::Wrappers),
            b".llvm.offloading" | b".llvm.offloading.relocatable" | b".llvm.of" => Some(Self::Offload),
            b".rocm_kpack_ref" | b".kpackrf" => Some(Self::KpackReference),
            _ => name.starts_with(bundle::MAGIC).then_some(Self::Target),
        }
    }
}

pub(super) struct Section<'a> {
    pub(super) index: usize,
    pub(super) name: &'a [u8],
    pub(super) role: Role,
    /// `None` if the section has a size but no contents.
    pub(super) range: Option<Range<usize>>,
}

/// The GPU code of a host binary, in file order.
pub(super) struct Host<'a> {
    source: Source<'a>,
    places: Vec<Place<'a>>,
}

/// With the index of its section, and where that lies.
enum Place<'a> {
    Bundles(usize, Range<usize>),
    Offload(usize, Range<usize>),
    /// All sections of [`Role::Target`], which are one program. An entry's slot is its section.
    Targets(Box<Batch<'a>>),
    /// What lies between those, if it is to be searched.
    Data(Range<usize>),
}

impl<'a> Host<'a> {
    /// Fails if no section holds code. `otherwise` says what the file is then.
    pub(super) fn new(source: &Source<'a>, mut sections: Vec<Section<'_>>, otherwise: fmt::Arguments) -> Result<Self> {
        let mut source = source.clone();
        source.in_host = true;
        disjoint(sections.iter().filter_map(|section| section.range.clone()), "GPU sections")?;
        let contents = |role| {
            let mut ranges =
                sections.iter().filter(|section| section.role == role).flat_map(|section| section.range.clone());
            ranges.next().map(|range| &source.bytes()[range])
        };
        kpack::expect_whole(contents(Role::Wrappers), contents(Role::KpackReference))?;
        let is_debug_file = sections.iter().any(|section| section.role == Role::Bundles && section.range.is_none());

        sections.sort_by_key(|section| section.range.as_ref().map(|range| range.start));
        let (mut places, mut targets_position) = (Vec::new(), None);
        let mut targets = Batch::new(source.clone(), None);
        let (is_searched, mut end) = (source.options.search == Search::Always, 0);
        for Section { index, name, role, range } in sections {
            let Some(range) = range.filter(|range| !range.is_empty()) else { continue };
            places.extend(is_searched.then_some(Place::Data(end..range.start)));
            end = range.end;
            match role {
                Role::Bundles => places.push(Place::Bundles(index, range)),
                Role::Offload => places.push(Place::Offload(index, range)),
                Role::Target if name.len() as u64 > MAX_TABLE_SIZE => bail!("section {index} has too long a bundle id"),
                Role::Target => {
                    targets.push_labelled(index, range, &name[bundle::MAGIC.len()..]);
                    targets_position.get_or_insert(places.len());
                }
                Role::Wrappers | Role::KpackReference => {}
            }
        }
        if let Some(position) = targets_position.filter(|_| !targets.entries.is_empty()) {
            places.insert(position, Place::Targets(targets.into()));
        }
        places.extend(is_searched.then_some(Place::Data(end..source.range.len())));
        match (places.is_empty(), is_debug_file) {
            (true, true) => Err(Error::no_gpu_code(
                "its .hip_fatbin section has no contents (NOBITS), as in a debug file: open the binary that it belongs to",
            )),
            (true, false) => Err(Error::no_gpu_code(otherwise)),
            (false, _) => Ok(Self { source, places }),
        }
    }

    pub(super) fn read(self) -> Items<'a> {
        let Self { source, places } = self;
        let read = move |place| match place {
            Place::Bundles(_, range) => Fatbin.read(source.slice(range)),
            Place::Offload(_, range) => Offload.read(source.slice(range)),
            Place::Targets(batch) => Ok(batches([Ok(*batch)])),
            Place::Data(range) => Embedded.read(source.slice(range)),
        };
        Box::new(places.into_iter().map(read).flat_map(|items| items.unwrap_or_else(|error| batches([Err(error)]))))
    }

    /// What becomes of the sections, in file order. Where they then go is up to the host's format.
    pub(super) fn rewrite<'b>(self, old: &'b [u8], rewriter: &mut Rewriter) -> Result<Vec<SectionChange<'b>>> {
        let mut changes = Vec::new();
        let mut add = |range, contents| changes.push(SectionChange { range, contents });
        for place in self.places {
            match place {
                Place::Data(range) => {
                    let start = range.start;
                    for (within, new) in embedded::rewrite(&old[range.clone()], self.source.slice(range), rewriter)? {
                        add(start + within.start..start + within.end, NewContents::Data(new));
                    }
                }
                Place::Bundles(index, range) => {
                    let bundles = fatbin::rewrite(&old[range.clone()], self.source.slice(range.clone()), rewriter)?;
                    add(range, NewContents::Bundles(index, bundles));
                }
                Place::Offload(index, range) => {
                    if let Some(new) = Offload.write(&old[range.clone()], self.source.slice(range.clone()), rewriter)? {
                        add(range, NewContents::Whole(index, new));
                    }
                }
                Place::Targets(mut batch) => {
                    let mut edits = rewriter.edit(&mut batch, old)?;
                    for entry in &batch.entries {
                        let Some(edit) = edits.remove(&entry.slot) else { continue };
                        add(
                            entry.range.clone(),
                            NewContents::Whole(entry.slot, rewriter.set_aside(device_code(edit)?)),
                        );
                    }
                }
            }
        }
        let plain_data = changes.iter().filter(|change| matches!(change.contents, NewContents::Data(_)));
        let ranges: Vec<_> = plain_data.map(|change| change.range.clone()).collect();
        zip::expect_outside_members(&ranges, &self.source)?;
        changes.retain(|change| change.is_changed() || change.shrinks());
        changes.sort_by_key(|change| change.range.start);
        Ok(changes)
    }
}

/// A removed section is emptied, which clang-offload-bundler takes as a target without code.
fn device_code(edit: Edit<'_>) -> Result<Rope<'_>> {
    match edit {
        Edit::Remove => Ok(Rope::new()),
        Edit::Replace(payload, None) => Ok(payload),
        _ => bail!("relocatable device code cannot get another target: link it, and change the result"),
    }
}

/// What becomes of one section, or of code that lies in one as plain data.
pub(super) struct SectionChange<'a> {
    /// Where its old contents lie.
    pub(super) range: Range<usize>,
    pub(super) contents: NewContents<'a>,
}

/// With the index of the section.
pub(super) enum NewContents<'a> {
    /// Every bundle, changed or not. Host code points to each, so they cannot simply be joined.
    Bundles(usize, Vec<NewBundle<'a>>),
    Whole(usize, Rope<'a>),
    /// As many bytes as before.
    Data(Rope<'a>),
}

impl SectionChange<'_> {
    pub(super) fn is_changed(&self) -> bool {
        match &self.contents {
            NewContents::Bundles(_, bundles) => bundles.iter().any(|bundle| bundle.new.is_some()),
            NewContents::Whole(..) | NewContents::Data(_) => true,
        }
    }

    /// Whether the point of the change is a smaller file.
    pub(super) fn shrinks(&self) -> bool {
        match &self.contents {
            NewContents::Bundles(_, bundles) => bundles.iter().any(|bundle| bundle.shrinks),
            NewContents::Whole(_, new) | NewContents::Data(new) => new.is_empty(),
        }
    }
}

//! What host binaries have in common, ELF or Windows: the sections that hold GPU code.

use std::fmt;
use std::ops::Range;

use hsaco_elf::Rope;

use super::bundle::{self, MAX_TABLE_SIZE};
use super::fatbin::{self, Fatbin, NewBundle};
use super::offload::Offload;
use super::{embedded, kpack, sycl, zip};
use crate::batch::Batch;
use crate::container::{Container, Item, Items, batches, items_or_error};
use crate::edits::Edit;
use crate::error::{Error, Result, bail};
use crate::fields::disjoint;
use crate::id;
use crate::options::Search;
use crate::rank::Rank;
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
    /// The images of SYCL for one target. The rest of the name is their id.
    Images,
    /// The images of SYCL for all targets, in a linked Windows binary.
    MergedImages,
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
            b"__CLANG_" => Some(Self::MergedImages),
            _ => match name.strip_prefix(bundle::MAGIC)? {
                id if id.starts_with(b"sycl-") && id::target(id).is_none() => Some(Self::Images),
                _ => Some(Self::Target),
            },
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
    /// Why no section holds code: there is none, or kpack has moved it.
    lack: Option<Error>,
}

/// With the index of its section, and where that lies.
enum Place<'a> {
    Bundles(usize, Range<usize>),
    Offload(usize, Range<usize>),
    /// All sections of [`Role::Target`], which are one program. An entry's slot is its section.
    Targets(Box<Batch<'a>>),
    /// With their id.
    Images(String, Source<'a>),
    /// What lies between those, if it is to be searched.
    Data(Range<usize>),
}

impl<'a> Host<'a> {
    /// `otherwise` says what the file is if no section holds code.
    pub(super) fn new(source: &Source<'a>, mut sections: Vec<Section<'_>>, otherwise: fmt::Arguments) -> Result<Self> {
        let mut source = source.clone();
        source.in_host = true;
        disjoint(sections.iter().filter_map(|section| section.range.clone()), "GPU sections")?;
        let contents = |role| {
            let mut ranges =
                sections.iter().filter(|section| section.role == role).flat_map(|section| section.range.clone());
            ranges.next().map(|range| &source.bytes()[range])
        };
        let moved = match kpack::expect_whole(contents(Role::Wrappers), contents(Role::KpackReference)) {
            Err(error) if !error.is_split_by_kpack() => return Err(error),
            outcome => outcome.err(),
        };
        let is_debug_file = sections.iter().any(|section| section.role == Role::Bundles && section.range.is_none());

        if moved.is_some() {
            sections.clear();
        }
        sections.sort_by_key(|section| section.range.as_ref().map(|range| range.start));
        let (mut places, mut targets_position) = (Vec::new(), None);
        let mut targets = Batch::new(source.clone(), None);
        let is_searched = source.options.search != Search::Never;
        let mut end = 0;
        for Section { index, name, role, range } in sections {
            let Some(range) = range.filter(|range| !range.is_empty()) else { continue };
            places.extend((is_searched && end < range.start).then_some(Place::Data(end..range.start)));
            end = range.end;
            match role {
                Role::Bundles => places.push(Place::Bundles(index, range)),
                Role::Offload => places.push(Place::Offload(index, range)),
                Role::Target | Role::Images if name.len() as u64 > MAX_TABLE_SIZE => {
                    bail!("section {index} has too long a bundle id")
                }
                Role::Images => {
                    let id = String::from_utf8_lossy(&name[bundle::MAGIC.len()..]).into();
                    places.push(Place::Images(id, source.slice(range)));
                }
                Role::MergedImages => {
                    places.push(Place::Images("sycl".into(), source.slice(range).ranked(Rank::Searched)));
                }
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
        let has_code = places.iter().any(|place| !matches!(place, Place::Data(_)));
        let lack = match (has_code, is_debug_file) {
            (false, true) => Some(Error::no_gpu_code(
                "its .hip_fatbin section has no contents (NOBITS), as in a debug file: open the binary that it belongs to",
            )),
            (false, false) => Some(Error::no_gpu_code(otherwise)),
            (true, _) => None,
        };
        Ok(Self { source, places, lack: moved.or(lack) })
    }

    pub(super) fn read(self) -> Items<'a> {
        let Self { source, places, lack } = self;
        let is_inner = source.member.is_some() || source.inflated().is_some();
        let mut host = is_inner.then(|| Box::new(source.clone()));
        let with_host = move |mut item| {
            if let Ok(Item::Batch(batch)) = &mut item
                && batch.bundle.is_some()
                && !batch.is_plain_data()
            {
                batch.host = host.take();
            }
            item
        };
        let read = move |place| match place {
            Place::Bundles(_, range) => Fatbin.read(source.slice(range)),
            Place::Offload(_, range) => Offload.read(source.slice(range)),
            Place::Targets(batch) => Ok(batches([Ok(*batch)])),
            Place::Images(id, section) => Ok(sycl::objects(section, id)),
            Place::Data(range) => Ok(embedded::search(source.slice(range))),
        };
        Box::new(lack.map(Err).into_iter().chain(places.into_iter().map(read).flat_map(items_or_error).map(with_host)))
    }

    /// What becomes of the sections, in file order. Where they then go is up to the host's format.
    pub(super) fn rewrite<'b>(self, old: &'b [u8], rewriter: &mut Rewriter) -> Result<Vec<SectionChange<'b>>> {
        let mut changes = Vec::new();
        let mut plain_data = Vec::new();
        let mut add = |range, contents| changes.push(SectionChange { range, contents });
        for place in self.places {
            match place {
                Place::Data(range) => {
                    let items = embedded::search(self.source.slice(range));
                    plain_data.extend(embedded::rewrite(old, &self.source, items, rewriter)?);
                }
                Place::Images(id, section) => {
                    plain_data.extend(embedded::rewrite(old, &self.source, sycl::objects(section, id), rewriter)?);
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
        let ranges: Vec<_> = plain_data.iter().map(|(range, _)| range.clone()).collect();
        zip::expect_outside_members(&ranges, &self.source)?;
        plain_data.into_iter().for_each(|(range, new)| add(range, NewContents::Data(new)));
        if let Some(moved) = self.lack.filter(Error::is_split_by_kpack) {
            if changes.is_empty() {
                return Err(moved);
            }
            rewriter.remark(&self.source, "only its plain data has changed, since its bundles lie in kpack archives");
        }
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

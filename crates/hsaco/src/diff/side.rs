//! The selected kernels of one build, from its files or from a baseline.

use std::collections::BTreeSet;
use std::sync::Arc;

use hsaco_container::Batch;

use super::pairing::Place;
use super::{Gates, Snapshot, baseline};
use crate::error::{Result, ensure};
use crate::files::Work;
use crate::launch::Origin;
use crate::message::list;
use crate::rows::KernelRow;
use crate::{Bytes, Files, Object};

type FileAndMember = (Arc<str>, Option<Arc<str>>);

#[derive(Debug, Default)]
pub(super) struct Side {
    pub(super) snapshots: Vec<Snapshot>,
    pub(super) places: Vec<Place>,
    /// The file that each kernel was read from, which may be a baseline, and the member of that.
    pub(super) files: Vec<FileAndMember>,
    /// How many kernels were taken without the LDS that Triton adds, to match an old baseline.
    pub(super) unlaunched: usize,
    /// How many objects have no kernels to compare, such as bitcode.
    pub(super) uncompiled: usize,
    pub(super) has_failed: bool,
}

impl Side {
    /// The old build and the new one.
    pub(super) fn both(builds: [&Files; 2], gates: &Gates) -> Result<[Self; 2]> {
        let [old, new] = builds.map(|files| {
            let bytes = files.bytes().ok().filter(|bytes| baseline::is_baseline(bytes));
            bytes
                .map(|bytes| Self::saved(files, &bytes, gates).map_err(|error| error.in_file(files.name())))
                .transpose()
        });
        let (old, new) = (old?, new?);
        let skips_triton = old.iter().chain(&new).flat_map(|side| &side.snapshots).any(Snapshot::predates_launches);
        let or_read = |saved: Option<Self>, files| saved.map_or_else(|| Self::read(files, gates, skips_triton), Ok);
        Ok([or_read(old, builds[0])?, or_read(new, builds[1])?])
    }

    fn read(files: &Files, gates: &Gates, skips_triton: bool) -> Result<Self> {
        let is_skipped = |row: &KernelRow| skips_triton && row.dynamic_lds().is_some_and(|it| it.by == Origin::Triton);
        let files = &*files.ready_for(gates.fields())?;
        let on_object = &|object: &Object, _: &Batch| {
            let snapshot = |row: &KernelRow| {
                let target = object.target();
                let mut it =
                    if is_skipped(row) { Snapshot::of(target, row.kernel()) } else { Snapshot::of_row(target, row) };
                it.code_hash = gates.compares_code.then(|| row.code_hash().into());
                (it, is_skipped(row))
            };
            let snapshots: Vec<_> = object.rows(|rows| rows.iter().map(snapshot).collect())?;
            let place = Place { path: object.file_and_member().into(), object: Some(object.number()) };
            let file: FileAndMember = (object.file().into(), object.member().map(Into::into));
            Ok((file, place, object.code()?.format().is_compiled(), snapshots))
        };
        let mut side = Self::default();
        let work = Work::on_objects(on_object);
        let walked = files.walk_batches(None, &work, &mut |(file, place, is_compiled, snapshots)| {
            side.uncompiled += usize::from(!is_compiled);
            for (snapshot, is_skipped) in snapshots {
                side.unlaunched += usize::from(is_skipped);
                side.push(file.clone(), place.clone(), snapshot);
            }
            Ok(())
        })?;
        // A selected kernel may well be on one side only.
        if files.selector.is_everything() {
            files.expect_selected(walked)?;
        }
        Ok(Self { has_failed: walked.has_failed, ..side })
    }

    fn saved(files: &Files, bytes: &Bytes, gates: &Gates) -> Result<Self> {
        let (mut side, selector, file) = (Self::default(), &files.selector, Arc::<str>::from(files.name()));
        for baseline::Row { place, mut snapshot } in baseline::read(bytes)? {
            snapshot.code_hash.take_if(|_| !gates.compares_code);
            ensure!(
                snapshot.code_hash.is_some() == gates.compares_code,
                Invalid,
                "the code cannot be compared: save the baseline with `hsaco kernels --code-hash`"
            );
            for field in gates.fields() {
                let name = snapshot.name();
                ensure!(
                    snapshot.has_figure(field.name()),
                    Invalid,
                    "{field} was not saved for {name}, so it cannot be compared"
                );
            }
            if selector.selects_number(place.object)
                && selector.selects_target(snapshot.target().and_then(|target| target.parse().ok()).as_ref())
                && selector.selects_kernel(snapshot.name())
            {
                side.push((file.clone(), None), place, snapshot);
            }
        }
        Ok(side)
    }

    fn push(&mut self, file: FileAndMember, place: Place, snapshot: Snapshot) {
        self.files.push(file);
        self.places.push(place);
        self.snapshots.push(snapshot);
    }

    /// `kernels for gfx90a, gfx1030`, or `none`.
    pub(super) fn contents(&self) -> String {
        let targets: BTreeSet<_> = self.snapshots.iter().map(|it| it.target().unwrap_or("no target")).collect();
        if targets.is_empty() { "none".into() } else { format!("kernels for {}", list(targets)) }
    }
}

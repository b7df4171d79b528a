//! The selected kernels of one build, from its files or from a baseline.

use std::collections::BTreeSet;
use std::sync::Arc;

use hsaco_container::Batch;

use super::pairing::Place;
use super::{Gates, Snapshot, baseline};
use crate::error::{Result, ensure};
use crate::files::Work;
use crate::message::list;
use crate::{Bytes, Files, Object};

#[derive(Debug, Default)]
pub(super) struct Side {
    pub(super) snapshots: Vec<Snapshot>,
    pub(super) places: Vec<Place>,
    /// The file that each kernel was read from, which may be a baseline.
    pub(super) files: Vec<Arc<str>>,
    /// How many objects have no kernels to compare, such as bitcode.
    pub(super) uncompiled: usize,
    pub(super) has_failed: bool,
}

impl Side {
    pub(super) fn read(files: &Files, gates: &Gates) -> Result<Self> {
        if let Some(bytes) = files.bytes().ok().filter(|bytes| baseline::is_baseline(bytes)) {
            return Self::saved(files, &bytes, gates).map_err(|error| error.in_file(files.name()));
        }
        let on_object = &|object: &Object, _: &Batch| {
            let snapshots: Vec<_> =
                object.rows(|rows| rows.iter().map(|it| Snapshot::of_row(object.target(), it)).collect())?;
            let place = Place { path: object.file_and_member().into(), object: Some(object.number()) };
            Ok((Arc::<str>::from(object.file()), place, object.code()?.format().is_compiled(), snapshots))
        };
        let mut side = Self::default();
        let work = Work { on_batch: &|_, _, _| None, on_object };
        let walked = files.walk_batches(None, &work, &mut |(file, place, is_compiled, snapshots)| {
            side.uncompiled += usize::from(!is_compiled);
            snapshots.into_iter().for_each(|snapshot| side.push(file.clone(), place.clone(), snapshot));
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
        for baseline::Row { place, snapshot } in baseline::read(bytes)? {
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
                side.push(file.clone(), place, snapshot);
            }
        }
        Ok(side)
    }

    fn push(&mut self, file: Arc<str>, place: Place, snapshot: Snapshot) {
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

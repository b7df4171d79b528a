//! The selected kernels of one build, from its files or from a baseline.

use std::collections::BTreeSet;
use std::sync::Arc;

use hsaco_container::Batch;

use super::figures::{self, CODE_HASH};
use super::pairing::Place;
use super::snapshot::{Pools, Taker};
use super::{Gates, Snapshot, baseline};
use crate::files::{Account, Work};
use crate::object::launch::Origin;
use crate::rows::instructions::held::Held;
use crate::rows::{self, KernelRow};
use crate::support::error::{Result, ensure};
use crate::support::message::list;
use crate::{Bytes, Files, Object};

#[derive(Debug, Default)]
pub(super) struct Side {
    pub(super) snapshots: Vec<Snapshot>,
    pub(super) places: Vec<Arc<Place>>,
    /// One for each kernel if the instructions are compared, and else none.
    pub(super) code: Vec<KernelCode>,
    /// How many kernels were taken without the LDS that Triton adds, to match an old baseline.
    pub(super) unlaunched: usize,
    /// How many objects have no kernels to compare, such as bitcode.
    pub(super) uncompiled: usize,
    /// The files with GPU code that is not read.
    pub(super) unread: Vec<Account>,
    pub(super) has_failed: bool,
}

/// Where to find a kernel's instructions again.
#[derive(Debug)]
pub(super) struct KernelCode {
    pub(super) object: Arc<Held>,
    pub(super) address: Option<u64>,
    pub(super) size: u64,
}

/// What is taken of the kernels, beside their snapshots.
#[derive(Clone, Copy, PartialEq)]
enum Taking {
    Usual,
    /// Without the LDS that Triton adds, to match an old baseline.
    Unlaunched,
    WithCode,
}

impl Side {
    /// As [`both`](Self::both), with the [`code`](Self::code).
    pub(super) fn both_with_code(builds: [&Files; 2]) -> Result<[Self; 2]> {
        let pools = &Pools::default();
        // The hashes tell namesakes apart.
        let gates = &Gates::new().code(true);
        let [old, new] = builds.map(|files| {
            let is_baseline = files.only_source().and_then(|it| it.with_part(|bytes| baseline::is_baseline(bytes)));
            ensure!(is_baseline.ok() != Some(true), Invalid, "{}: a baseline has no instructions", files.name());
            Self::read(files, gates, pools, Taking::WithCode)
        });
        Ok([old?, new?])
    }

    /// The old build and the new one.
    pub(super) fn both(builds: [&Files; 2], gates: &Gates) -> Result<[Self; 2]> {
        let pools = &Pools::default();
        let [old, new] = builds.map(|files| {
            let saved = |bytes: &Bytes| baseline::is_baseline(bytes).then(|| Self::saved(files, bytes, gates, pools));
            // What cannot be read is for the walk to report.
            let saved = files.only_source().and_then(|source| source.with_part(saved)).ok().flatten();
            saved.transpose().map_err(|error| error.in_file(files.name()))
        });
        let (old, new) = (old?, new?);
        let skips_triton = old.iter().chain(&new).any(Self::predates_launches);
        let taking = if skips_triton { Taking::Unlaunched } else { Taking::Usual };
        let or_read = |saved: Option<Self>, files| saved.map_or_else(|| Self::read(files, gates, pools, taking), Ok);
        Ok([or_read(old, builds[0])?, or_read(new, builds[1])?])
    }

    /// Whether it has a whole row from a release that worked out occupancy without reading Triton's files.
    fn predates_launches(&self) -> bool {
        let whole = figures::set(&["occupancy", "occupancy_limit", "code_size", "uses_dynamic_stack"]);
        let later = figures::set(&["allocated_vgprs", "dynamic_lds"]);
        self.snapshots.iter().any(|it| it.figures.recorded & (whole | later) == whole)
    }

    fn read(files: &Files, gates: &Gates, pools: &Pools, taking: Taking) -> Result<Self> {
        let skips_triton = taking == Taking::Unlaunched;
        let is_skipped = |row: &KernelRow| skips_triton && row.dynamic_lds().is_some_and(|it| it.by == Origin::Triton);
        let files = &*rows::ready_for(files, gates.fields())?;
        let on_object = &|object: &Object, _: &Batch| {
            let mut taker = Taker::new(pools, object.target(), gates.compares_code);
            let snapshot = |row: &KernelRow| {
                let unlaunched = is_skipped(row).then(|| row.without_launch());
                taker.take(unlaunched.as_ref().unwrap_or(row))
            };
            let place = Arc::new(Place {
                path: pools.texts.share(&object.file_and_member()),
                object: Some(object.number()),
                file: pools.texts.share(object.file()),
                member: object.member().map(Into::into),
            });
            let uncompiled = usize::from(!object.code()?.format().is_compiled());
            let held = (taking == Taking::WithCode).then(|| Arc::new(Held::of(object)));
            let code = |row: &KernelRow| {
                let kernel = row.kernel();
                Some(KernelCode {
                    object: held.clone()?,
                    address: kernel.address(),
                    size: kernel.code_size().unwrap_or(0),
                })
            };
            rows::of_selected(
                object,
                |_| true,
                |rows| Self {
                    snapshots: rows.iter().map(snapshot).collect(),
                    places: vec![place; rows.len()],
                    code: rows.iter().map_while(code).collect(),
                    unlaunched: rows.iter().filter(|row| is_skipped(row)).count(),
                    uncompiled,
                    ..Self::default()
                },
            )
        };
        let mut side = Self::default();
        let (walked, mut unread) = files.walk_accounted(&Work::on_objects(on_object), &mut |part: Self| {
            side.uncompiled += part.uncompiled;
            side.unlaunched += part.unlaunched;
            side.code.extend(part.code);
            part.places.into_iter().zip(part.snapshots).for_each(|(place, snapshot)| side.push(place, snapshot));
            Ok(())
        })?;
        // A selected kernel may well be on one side only.
        if files.selector().is_everything() {
            files.expect_selected(walked)?;
        }
        unread.retain(Account::has_unread_code);
        Ok(Self { has_failed: walked.has_failed, unread, ..side })
    }

    fn saved(files: &Files, bytes: &Bytes, gates: &Gates, pools: &Pools) -> Result<Self> {
        let (mut side, selector, file) = (Self::default(), files.selector(), Arc::<str>::from(files.name()));
        selector.settle_on(|see| baseline::read(bytes, pools, false, |row| see(row.snapshot.name())))?;
        let mut add = |baseline::Row { path, object, snapshot }| {
            ensure!(
                !gates.compares_code || snapshot.has_figure(CODE_HASH),
                Invalid + SaveCodeHashes,
                "the code cannot be compared: the baseline has no code_hash"
            );
            for field in gates.fields() {
                let name = snapshot.name();
                ensure!(
                    snapshot.has_figure(field.name()),
                    Invalid,
                    "{field} was not saved for {name}, so it cannot be compared"
                );
            }
            if selector.selects_number(object)
                && selector.selects_target(snapshot.target().and_then(|target| target.parse().ok()).as_ref())
                && selector.selects_kernel(snapshot.name())
            {
                let same = side.places.last().filter(|last| *last.path == path && last.object == object).cloned();
                let new =
                    || Arc::new(Place { path: pools.texts.share(&path), object, file: file.clone(), member: None });
                side.push(same.unwrap_or_else(new), snapshot);
            }
            Ok(())
        };
        // That a file is no baseline matters more than what an earlier row of it lacks.
        let mut outcome: Result<()> = Ok(());
        baseline::read(bytes, pools, gates.compares_code, |row| outcome = outcome.clone().and_then(|()| add(row)))?;
        outcome.map(|()| side)
    }

    fn push(&mut self, place: Arc<Place>, snapshot: Snapshot) {
        // Doubling would leave up to half of the largest allocation unused.
        if self.snapshots.len() == self.snapshots.capacity() {
            self.snapshots.reserve_exact(self.snapshots.len() / 8 + 16);
        }
        self.places.push(place);
        self.snapshots.push(snapshot);
    }

    /// `kernels for gfx90a, gfx1030`, or `none`.
    pub(super) fn contents(&self) -> String {
        let targets: BTreeSet<_> = self.snapshots.iter().map(|it| it.target().unwrap_or("no target")).collect();
        if targets.is_empty() { "none".into() } else { format!("kernels for {}", list(targets)) }
    }
}

//! Two builds side by side, and the verdict on them.

use foldhash::HashMap;

use super::corrected::correct;
use super::gaps::Gaps;
use super::pairing::{self, Group, Pairing, Place};
use super::side::Side;
use super::snapshot::TARGET;
use super::{Gates, Snapshot};
use crate::files::nothing_matches;
use crate::rows::{Bound, Field, Row, without_dots};
use crate::support::error::{Error, Result, ensure, error};
use crate::support::message::{counted, list};
use crate::support::ordered;
use crate::{Change, Files, Launch, schema};

/// So many kernels go to a thread at a time.
const KERNELS_IN_A_JOB: usize = 256;

/// How two builds differ.
#[derive(Debug)]
pub struct Comparison {
    pub(super) sides: [Side; 2],
    pub(super) gates: Gates,
    /// Their changes are worked out again when they are asked for, since all of them could take much memory.
    pub(super) differing: Vec<Differing>,
    failures: usize,
    not_judged: usize,
    /// For each new kernel, the old one.
    old_of: Vec<Option<usize>>,
    /// Why the gates cannot pass, if nothing fails them.
    doubt: Option<Error>,
    threads: usize,
}

/// A kernel that was added, removed or changed, by its position in each build.
#[derive(Clone, Copy, Debug)]
pub(super) struct Differing {
    pub(super) old: Option<usize>,
    pub(super) new: Option<usize>,
}

/// The counts of a [`Comparison`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Totals {
    /// Kernels that both builds have.
    pub compared: usize,
    /// Those among them that differ.
    pub changed: usize,
    /// Kernels that only the new build has.
    pub added: usize,
    /// Kernels that only the old build has.
    pub removed: usize,
    /// Rows that fail.
    pub failures: usize,
    /// Kernels of both builds that a gate could not judge.
    pub not_judged: usize,
}

impl Totals {
    /// Its fields by their names.
    pub fn row(&self) -> Row {
        totals_row(self)
    }
}

schema! {
    /// How many kernels two builds share and differ in.
    pub const TOTALS = Totals, "";
    fn totals_row(totals: &Totals) {
        /// Kernels that both builds have
        compared: Number = totals.compared;
        /// Those among them that differ
        changed: Number = totals.changed;
        /// Kernels that only the new build has
        added: Number = totals.added;
        /// Kernels that only the old build has
        removed: Number = totals.removed;
        /// Rows that fail
        failures: Number = totals.failures;
        /// Kernels of both builds that a gate could not judge
        not_judged: Number = totals.not_judged;
    }
}

schema! {
    /// A value that differs, or a kernel that only one build has.
    pub const DIFFERENCE = Difference, "diff", mangled name;
    fn difference_row(kind: &str, kernel: &Snapshot, place: &Place, change: Option<&Change>, fails: bool, bounds: [Option<Bound>; 2]) {
        /// `changed`, `added` or `removed`
        change "CHANGE": Word = kind;
        /// The kernel's target ID
        target "TARGET": Word or null = kernel.target();
        /// What differs: a field of `kernels`, a key of the metadata, a descriptor field, or `inline_namespace`. Null
        /// for a whole kernel
        field "FIELD": Text or null = change.map(|change| change.key.as_str());
        /// Its value in OLD
        old "OLD": Any or null = change.and_then(|change| change.old.clone()).map(without_dots);
        /// Its value in NEW
        new "NEW": Any or null = change.and_then(|change| change.new.clone()).map(without_dots);
        /// The kernel's name
        name "NAME": Name = kernel.name();
        /// The file that has the kernel in NEW, or if it was removed, in OLD
        file "FILE": Path = &*place.file;
        /// The number of the object in it
        object "OBJ": Number or null = place.object;
        /// Whether this row makes the exit status 1
        fails: Flag = fails;
        /// `at_least` or `at_most`, if the value in OLD is only a [bound](comparing.md#bounds)
        old_bound: Word or null = bounds[0].map(Bound::name);
        /// The same for NEW
        new_bound: Word or null = bounds[1].map(Bound::name);
    } extra {
        /// The member of the archive or wheel that holds the object
        member "MEMBER": Path or null = place.member.as_deref();
    }
}

pub(crate) fn diff(files: &Files, new: &Files, gates: &Gates) -> Result<Comparison> {
    gates.validate()?;
    let mut sides = Side::both([files, new], gates)?;
    let mut remarks = Vec::from_iter(expect_kernels(&sides, new)?);
    let Pairing { old_of, guesses, .. } =
        Pairing::new(sides.each_ref().map(|it| &it.snapshots[..]), sides.each_ref().map(|it| &it.places[..]));
    if let count @ 1.. = correct_occupancy(&mut sides, &old_of, new.stated_launch()) {
        remarks.push(format!(
            "Occupancy worked out again, since an earlier release saved it: {}",
            counted(count, "kernel")
        ));
    }
    let mut gaps = Gaps::of([files, new], &sides, &old_of, gates);
    remarks.append(&mut gaps.remarks);
    remarks.extend(remarks_on_unused([files, new]));
    if old_of.iter().all(Option::is_none) {
        let [old, new] = sides.each_ref().map(Side::contents);
        let reason = format!("No kernel has the same target and name in both builds: OLD has {old}; NEW has {new}");
        ensure!(gates.on_figures.is_empty(), Unsupported, "nothing can be compared. {reason}.");
        remarks.push(reason);
    }
    remarks.extend(remarks_on_guesses(&sides, &guesses));
    let guess = risky_guess(&sides, &guesses, gates);
    let threads = new.thread_count();
    let (differing, failures) = differences(&sides, &old_of, gates, threads)?;
    let refusal = gaps.not_judged.refusal().filter(|_| !gates.allows_gaps);
    let doubt = guess.or(gaps.idle_gate).or(refusal);
    remarks.extend(gaps.not_judged.remark().filter(|_| failures > 0 || gates.allows_gaps));
    remarks.iter().for_each(|remark| new.observer().remark(&format!("{remark}.")));
    let not_judged = gaps.kernels;
    Ok(Comparison { sides, gates: gates.clone(), differing, failures, not_judged, old_of, doubt, threads })
}

/// The removed kernels, then those that were added or have changed, in the new order. With them, how many rows fail.
fn differences(
    sides: &[Side; 2],
    old_of: &[Option<usize>],
    gates: &Gates,
    threads: usize,
) -> Result<(Vec<Differing>, usize)> {
    let removed = pairing::removed(old_of, sides[0].snapshots.len()).map(|old| Differing { old: Some(old), new: None });
    let rest = old_of.iter().enumerate().map(|(new, &old)| Differing { old, new: Some(new) });
    let judge = |kernel: Differing| {
        let changes = changes(sides, kernel);
        let is_same = changes.is_empty() && kernel.old.is_some() && kernel.new.is_some();
        let failing = shown(changes).filter(|change| fails(sides, gates, kernel, change.as_ref()));
        (!is_same).then(|| (kernel, failing.count()))
    };
    let mut differing = Vec::new();
    let mut failures = 0;
    let take = |judged: Vec<(Differing, usize)>| {
        for (kernel, count) in judged {
            differing.push(kernel);
            failures += count;
        }
        Ok(())
    };
    let jobs = ordered::chunks(removed.chain(rest), KERNELS_IN_A_JOB);
    ordered::run(|| threads, jobs, |job| job.into_iter().filter_map(judge).collect(), take)?;
    Ok((differing, failures))
}

/// None for a kernel that only one side has.
fn changes([old, new]: &[Side; 2], kernel: Differing) -> Vec<Change> {
    kernel.old.zip(kernel.new).map_or(Vec::new(), |pair| old.snapshots[pair.0].changes(&new.snapshots[pair.1]))
}

/// Fails unless there is something to compare. The result is a remark on what is left out.
pub(super) fn expect_kernels(sides: &[Side; 2], new: &Files) -> Result<Option<String>> {
    // Kernels that could not be read would pass for removed or added ones.
    if sides.iter().any(|side| side.has_failed) {
        return Err(Error::incomplete());
    }
    let uncompiled = sides[0].uncompiled + sides[1].uncompiled;
    let left_out = format!("Cannot compare {} without machine code", counted(uncompiled, "object"));
    if sides.iter().all(|side| side.snapshots.is_empty()) {
        ensure!(uncompiled == 0, Unsupported, "nothing can be compared. {left_out}");
        ensure!(!new.selector().is_everything(), Unsupported, "nothing can be compared: neither build has a kernel");
        return Err(nothing_matches(new));
    }
    Ok((uncompiled > 0).then_some(left_out))
}

/// On each item of a selection that has matched nothing in any build that it was meant for.
pub(super) fn remarks_on_unused(builds: [&Files; 2]) -> Vec<String> {
    let unused = builds.map(|files| files.selector().take_unused());
    let is_in = |side: usize, item| builds[side].selector().criteria().any(|it| it == item);
    let of_old = unused[0].iter().filter(|item| !is_in(1, **item));
    let of_new = unused[1].iter().filter(|item| !is_in(0, **item) || unused[0].contains(item));
    of_old.chain(of_new).map(|item| format!("Nothing matches {item}")).collect()
}

/// What each row of a kernel shows: a change, or `None` if only one side has the kernel.
fn shown(changes: Vec<Change>) -> impl Iterator<Item = Option<Change>> {
    changes.is_empty().then_some(None).into_iter().chain(changes.into_iter().map(Some))
}

fn fails(sides: &[Side; 2], gates: &Gates, kernel: Differing, change: Option<&Change>) -> bool {
    if gates.is_empty() {
        return true;
    }
    let Some(((old, new), change)) = kernel.old.zip(kernel.new).zip(change) else {
        return if kernel.old.is_none() { gates.on_added } else { gates.on_removed };
    };
    // The kernel is gone for one target, and new for another.
    if change.key == TARGET {
        return gates.on_added || gates.on_removed;
    }
    let (old, new) = (&sides[0].snapshots[old], &sides[1].snapshots[new]);
    let mut gates = gates.on_figures.iter().filter(|gate| gate.field.as_written() == change.key);
    gates.any(|gate| gate.judge(old, new) == Some(true))
}

/// Works out again the occupancy that an earlier release has saved. Returns for how many kernels that changes it.
fn correct_occupancy([old, new]: &mut [Side; 2], old_of: &[Option<usize>], launch: Launch) -> usize {
    let mut count = 0;
    for (index, new) in old_of.iter().zip(&mut new.snapshots) {
        if let Some(old) = index.map(|index| &mut old.snapshots[index]) {
            count += usize::from(correct(new, old, launch) | correct(old, new, launch));
        }
    }
    count
}

/// So many guesses are named, and so many places of each.
const MOST_NAMED: usize = 4;

fn describe(sides: &[Side; 2], group: &Group) -> String {
    let [old, new] = [0, 1].map(|side| {
        let place = |&member: &usize| match &sides[side].places[member] {
            place if place.object.is_none_or(|number| number == 0) => place.path.to_string(),
            place => format!("{} (object {})", place.path, place.object.unwrap_or_default()),
        };
        let more = (group[side].len() > MOST_NAMED).then(|| "…".into());
        list(group[side].iter().take(MOST_NAMED).map(place).chain(more))
    });
    let kernel = &sides[1].snapshots[group[1][0]];
    format!("{} for {}, in {old} and then in {new}", kernel.name(), kernel.target().unwrap_or("no target"))
}

/// On the namesakes that were paired by a guess.
pub(super) fn remarks_on_guesses(sides: &[Side; 2], guesses: &[Group]) -> Vec<String> {
    let named = guesses.iter().take(MOST_NAMED).map(|group| describe(sides, group));
    let more = (guesses.len() > MOST_NAMED).then(|| format!("{} more", guesses.len() - MOST_NAMED));
    named.chain(more).map(|what| format!("Paired by a guess: {what}")).collect()
}

/// The error for the namesakes that another guess would fail.
fn risky_guess(sides: &[Side; 2], guesses: &[Group], gates: &Gates) -> Option<Error> {
    let could_fail = |group: &&Group| {
        let [old, new]: [Vec<&Snapshot>; 2] =
            [0, 1].map(|side| group[side].iter().map(|&it| &sides[side].snapshots[it]).collect());
        gates.on_figures.iter().any(|gate| gate.could_fail(&old, &new))
    };
    let risky: Vec<_> = guesses.iter().filter(could_fail).map(|group| describe(sides, group)).collect();
    let advice = "give the files of both builds the same paths, or select fewer";
    (!risky.is_empty())
        .then(|| error!(Unsupported, "the gate would fail if these were paired otherwise: {advice}").listing(risky))
}

impl Comparison {
    /// Whether nothing fails. It is an error if that rests on a guess, or if something could not be judged and
    /// [`Gates::allow`] does not let it pass.
    pub fn passes(&self) -> Result<bool> {
        if self.totals().failures > 0 { Ok(false) } else { self.doubt.clone().map_or(Ok(true), Err) }
    }

    /// How many kernels were compared, and with what result.
    pub fn totals(&self) -> Totals {
        let added = self.differing.iter().filter(|it| it.old.is_none()).count();
        let removed = self.differing.iter().filter(|it| it.new.is_none()).count();
        let (compared, changed) = (self.sides[1].snapshots.len() - added, self.differing.len() - added - removed);
        Totals { compared, changed, added, removed, failures: self.failures, not_judged: self.not_judged }
    }

    /// The rows of `hsaco diff`: one for each value that differs, and one for each kernel that only one build has.
    ///
    /// The row of a kernel in an archive or a wheel also has its `member`.
    pub fn rows(&self) -> impl Iterator<Item = Row> {
        self.differing.iter().flat_map(|&kernel| self.rows_of(kernel))
    }

    /// Calls `work` on any thread for each of the [`rows`](Self::rows), and `take` with its results, in order.
    pub fn walk_rows<T: Send>(
        &self,
        work: impl Fn(Row) -> T + Sync,
        mut take: impl FnMut(T) -> Result<()>,
    ) -> Result<()> {
        let run = |job: &[Differing]| Vec::from_iter(job.iter().flat_map(|&kernel| self.rows_of(kernel)).map(&work));
        let jobs = self.differing.chunks(KERNELS_IN_A_JOB);
        ordered::run(|| self.threads, jobs, run, |results| results.into_iter().try_for_each(&mut take))
    }

    /// A row without a `field` for each differing kernel that has the target and the name of another such kernel.
    /// Only the file and the object tell their [`rows`](Self::rows) apart.
    pub fn namesakes(&self) -> impl Iterator<Item = Row> {
        let key = |kernel: Differing| {
            let (_, side, index) = self.home(kernel);
            (side.snapshots[index].name_id(), side.snapshots[index].target())
        };
        let mut counts = HashMap::<_, u32>::default();
        for &kernel in &self.differing {
            *counts.entry(key(kernel)).or_default() += 1;
        }
        self.differing.iter().filter(move |&&kernel| counts[&key(kernel)] > 1).map(|&kernel| self.row(kernel, None))
    }

    fn rows_of(&self, kernel: Differing) -> impl Iterator<Item = Row> {
        shown(self.changes(kernel)).map(move |change| self.row(kernel, change.as_ref()))
    }

    /// What has become of a kernel, the build that its rows describe, and its position there.
    fn home(&self, kernel: Differing) -> (&'static str, &Side, usize) {
        match (kernel.old, kernel.new) {
            (Some(_), Some(index)) => ("changed", &self.sides[1], index),
            (None, Some(index)) => ("added", &self.sides[1], index),
            (index, None) => ("removed", &self.sides[0], index.unwrap_or_default()),
        }
    }

    pub(super) fn row(&self, difference: Differing, change: Option<&Change>) -> Row {
        let (kind, side, index) = self.home(difference);
        let figure = change.and_then(|change| Field::figures().position(|field| field.name() == change.key));
        let bound = |side: usize, index: Option<usize>| self.sides[side].snapshots[index?].amount(figure?)?.bound;
        let bounds = [bound(0, difference.old), bound(1, difference.new)];
        difference_row(
            kind,
            &side.snapshots[index],
            &side.places[index],
            change,
            self.fails(difference, change),
            bounds,
        )
    }

    /// The kernels that both builds have.
    pub(super) fn pairs(&self) -> impl Iterator<Item = (&Snapshot, &Snapshot)> {
        let [old, new] = &self.sides;
        self.old_of.iter().zip(&new.snapshots).filter_map(|(index, new)| Some((&old.snapshots[(*index)?], new)))
    }

    pub(super) fn changes(&self, kernel: Differing) -> Vec<Change> {
        changes(&self.sides, kernel)
    }

    pub(super) fn fails(&self, kernel: Differing, change: Option<&Change>) -> bool {
        fails(&self.sides, &self.gates, kernel, change)
    }
}

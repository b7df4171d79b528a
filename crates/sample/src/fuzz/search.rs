//! The three stages of fuzzing: a trial on sound files, the search, and reducing.

use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::{Duration, Instant};

use crate::invalid;

use super::Progress;
use super::cases::{Case, Cases};
use super::compare::{Fields, compare};
use super::groups::{Group, Groups, Witness};
use super::narrow;
use super::workers::share_out;
use crate::program::{Cause, Halt, Outcome, Program, Run, Runner};
use crate::rng::Rng;

/// The seeds go in rounds of this many. Each starts with valid samples, and damages those that the program accepts,
/// since it would refuse the mutants of the others before it reads the damage.
const ROUND: u128 = 16;
/// So many samples of a round must be accepted. Twice as many if answers are compared, which takes valid files.
const ACCEPTED: usize = 2;
/// A parser may read only some versions or processors, so it gets this many sound files to accept one.
const PROBES: usize = 48;
/// The trial gives up after so many timeouts, which are slow to come.
const PROBE_TIMEOUTS: usize = 3;
/// Of so many mutants, a program that looks at its file refuses some.
const MUTANTS_TO_DOUBT: u64 = 100;
/// A slow finding must not keep the user from the others for more than a few timeouts.
const PATIENCE: u32 = 4;

type Watcher<'a> = &'a mut dyn FnMut(Progress) -> bool;

/// What a program makes of a file.
pub(super) struct Verdict {
    pub(super) run: Run,
    /// What went wrong: its way of ending, or else each wrong field.
    pub(super) causes: Vec<Cause>,
    fields: Fields,
}

impl Verdict {
    pub(super) fn on(runner: &mut Runner, case: &Case) -> Result<Self, Halt> {
        let run = runner.run(&case.bytes, case.extension)?;
        Ok(match (run.cause(), &case.truth) {
            (None, Some(truth)) => {
                let comparison = compare(&runner.whole_output()?, truth);
                Self { run, causes: comparison.causes, fields: comparison.fields }
            }
            (cause, _) => Self { run, causes: cause.into_iter().collect(), fields: Fields::default() },
        })
    }

    /// Whether it has read the file to its end, rightly or not.
    fn is_accepted(&self) -> bool {
        self.causes.iter().all(|cause| cause.outcome == Outcome::Wrong)
    }
}

/// The valid samples of one round so far.
#[derive(Default)]
struct Round<'a> {
    accepted: Vec<Case<'a>>,
    failures: u32,
}

impl Round<'_> {
    /// Where many fail, one accepted sample must do, or no seeds would be left for mutants.
    fn wants_sample(&self, compares: bool) -> bool {
        let wanted = if compares { 2 * ACCEPTED } else { ACCEPTED };
        self.accepted.is_empty()
            || self.accepted.len() < wanted && self.accepted.len() + (self.failures as usize) < wanted + 2
    }
}

/// Which files are tried, after the inputs as they are.
pub(super) struct Extent {
    pub(super) first_seed: u64,
    pub(super) count: u64,
    pub(super) time: Option<Duration>,
    /// If not, all are made from the inputs.
    pub(super) has_samples: bool,
}

pub(super) struct Search<'a> {
    program: &'a Program,
    cases: Cases<'a>,
    threads: usize,
    groups: Mutex<Groups<'a>>,
    fields: Mutex<Fields>,
    runs: AtomicU64,
    mutants: AtomicU64,
    accepted_mutants: AtomicU64,
    reduced: OnceLock<AtomicUsize>,
}

impl<'a> Search<'a> {
    pub(super) fn new(program: &'a Program, cases: Cases<'a>, threads: usize) -> Self {
        Self {
            program,
            cases,
            threads,
            groups: Mutex::default(),
            fields: Mutex::default(),
            runs: AtomicU64::new(0),
            mutants: AtomicU64::new(0),
            accepted_mutants: AtomicU64::new(0),
            reduced: OnceLock::new(),
        }
    }

    fn fields(&self) -> MutexGuard<'_, Fields> {
        self.fields.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn groups(&self) -> MutexGuard<'_, Groups<'a>> {
        self.groups.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn progress(&self) -> Progress {
        let reduced = self.reduced.get().map(|count| count.load(Relaxed));
        Progress { runs: self.runs.load(Relaxed), findings: self.groups().finding_count(), reduced }
    }

    /// Makes sure that the program accepts a sound file. Says whether that can be a sample, unless it is interrupted.
    pub(super) fn probe(&self, watch: Watcher) -> hsaco::Result<Option<bool>> {
        let mut goes_on = || watch(self.progress());
        let mut runner = Runner::new(self.program, &mut goes_on)?;
        // The same samples whatever the seed, so that a seed means the same file in every search.
        let samples = (0..PROBES as u64).map(|seed| self.cases.sample(seed));
        let inputs = self.cases.inputs.iter().take(PROBES).map(|input| Ok(self.cases.given(input)));
        let trial = || {
            let Some(on_samples) = failures_on_all(&mut runner, samples)? else { return Ok(true) };
            if let Some(on_inputs) = failures_on_all(&mut runner, inputs)? {
                let Witness { cause, run, .. } = on_inputs.first().unwrap_or(&on_samples[0]);
                let message =
                    format!("the command must accept a sound file with status 0, but fails on each: {}", cause.text);
                return Err(invalid(message, run.last_words()).into());
            }
            // The search will try no sample, and so would not come upon these faults again.
            let mut faults = on_samples.into_iter().filter(|it| it.cause.outcome != Outcome::Refusal);
            faults.try_for_each(|witness| self.confirm(&mut runner, vec![witness])).map(|()| false)
        };
        match trial() {
            Ok(reads_samples) => Ok(Some(reads_samples)),
            Err(Halt::Interrupted) => Ok(None),
            Err(Halt::Failed(error)) => Err(error),
        }
    }

    /// Returns whether it was left to finish.
    pub(super) fn try_all(&self, extent: &Extent, watch: Watcher) -> hsaco::Result<bool> {
        let start = Instant::now();
        // Then this thread leaves, and the others finish the runs that they have begun.
        let expect_time = || match extent.time {
            Some(time) if start.elapsed() >= time => Err(Halt::Interrupted),
            _ => Ok(()),
        };
        let given = self.cases.inputs.len() as u64;
        let first = u128::from(extent.first_seed);
        let seeds = first..first + u128::from(extent.count);
        let rounds = if seeds.is_empty() { 0 } else { seeds.end.div_ceil(ROUND) - first / ROUND };
        let work = |runner: &mut Runner, number: u64| {
            let Some(round) = number.checked_sub(given) else {
                expect_time()?;
                return self.try_one(runner, number, self.cases.given(&self.cases.inputs[number as usize])).map(drop);
            };
            let start = (first / ROUND + u128::from(round)) * ROUND;
            let mut round = Round::default();
            for seed in start..seeds.end.min(start + ROUND) {
                expect_time()?;
                let number = seed.checked_sub(first).map(|later| given.saturating_add(later as u64));
                self.try_seed(runner, extent, seed as u64, number, &mut round)?;
            }
            Ok(())
        };
        share_out(self.program, self.threads, given + rounds as u64, work, || watch(self.progress()))
    }

    /// A seed without a number lies before the first. It only shows which samples its round damages.
    fn try_seed(
        &self,
        runner: &mut Runner,
        extent: &Extent,
        seed: u64,
        number: Option<u64>,
        round: &mut Round<'a>,
    ) -> Result<(), Halt> {
        let turn_of_inputs = match extent.has_samples {
            true => (!self.cases.inputs.is_empty() && seed % 2 == 1).then_some(seed / 2),
            false => Some(seed),
        };
        if turn_of_inputs.is_none() && round.wants_sample(self.cases.compares) {
            let sample = self.cases.sample_after(round.failures, seed)?;
            let is_accepted = match number {
                Some(number) => self.try_one(runner, number, sample.clone())?,
                None => Verdict::on(runner, &sample)?.is_accepted(),
            };
            round.failures += u32::from(!is_accepted);
            round.accepted.extend(is_accepted.then_some(sample));
            return Ok(());
        }
        let Some(number) = number else { return Ok(()) };
        let case = match turn_of_inputs {
            Some(turn) => self.cases.of_inputs(turn, seed),
            None => {
                let position = Rng::Seeded(seed).up_to(round.accepted.len() as u64 - 1);
                self.cases.mutant_of(&round.accepted[position as usize], seed)
            }
        };
        self.try_one(runner, number, case).map(drop)
    }

    /// Returns whether the program accepts it.
    fn try_one(&self, runner: &mut Runner, number: u64, case: Case<'a>) -> Result<bool, Halt> {
        let verdict = Verdict::on(runner, &case)?;
        let is_accepted = verdict.is_accepted();
        let Verdict { run, causes, fields } = verdict;
        self.fields().add(fields);
        self.runs.fetch_add(1, Relaxed);
        self.mutants.fetch_add(case.is_mutant().into(), Relaxed);
        self.accepted_mutants.fetch_add((case.is_mutant() && is_accepted).into(), Relaxed);
        let causes = causes.into_iter().filter(|cause| cause.outcome != Outcome::Refusal || !case.is_mutant());
        let witness = |cause| Witness { number, case: case.clone(), run: run.clone(), cause, is_confirmed: false };
        self.confirm(runner, causes.map(witness).collect())?;
        Ok(is_accepted)
    }

    /// Adds the witnesses of one run to their groups, after a second run if that can matter.
    fn confirm(&self, runner: &mut Runner, witnesses: Vec<Witness<'a>>) -> Result<(), Halt> {
        let wanted = witnesses.iter().find(|witness| witness.counts() && self.groups().would_gain_by(witness));
        let again = wanted.map(|witness| Verdict::on(runner, &witness.case)).transpose();
        let causes = again.iter().flatten().flat_map(|verdict| &verdict.causes);
        for mut witness in witnesses {
            witness.is_confirmed = causes.clone().any(|cause| cause.identity() == witness.cause.identity());
            self.groups().add(witness);
        }
        again.map(drop)
    }

    pub(super) fn reduce_all(&self, watch: Watcher) -> hsaco::Result<bool> {
        let found: Vec<_> = self.groups().0.values().filter(|it| it.is_finding()).cloned().collect();
        let reduced = self.reduced.get_or_init(AtomicUsize::default);
        let work = |runner: &mut Runner, number: u64| {
            let group = &found[number as usize];
            if group.best.contradicts_truth() {
                let parts = narrow::split(runner, self.cases, group)?;
                reduced.fetch_add(parts.len(), Relaxed);
                let mut groups = self.groups();
                groups.0.remove(&group.best.cause.identity());
                groups.0.extend(parts.into_iter().map(|part| (part.best.cause.identity(), part)));
            } else {
                let small = shrink(runner, group.clone())?;
                reduced.fetch_add(1, Relaxed);
                self.groups().0.insert(group.best.cause.identity(), small);
            }
            Ok(())
        };
        share_out(self.program, self.threads, found.len() as u64, work, || watch(self.progress()))
    }

    /// Names the program's fields that were never compared.
    pub(super) fn uncompared(&self) -> Option<String> {
        self.fields().doubt().filter(|_| self.cases.compares)
    }

    /// Says so if finding nothing means nothing.
    pub(super) fn doubt(&self) -> Option<String> {
        let [runs, mutants, accepted] = [&self.runs, &self.mutants, &self.accepted_mutants].map(|it| it.load(Relaxed));
        if runs >= MUTANTS_TO_DOUBT && mutants == 0 {
            return Some("no file has a place for this kind of damage, so none was damaged".into());
        }
        (mutants >= MUTANTS_TO_DOUBT && accepted == mutants).then(|| {
            format!(
                "the command accepted all {mutants} mutants: does it read the file, which is {{}} or standard input?"
            )
        })
    }
}

/// The group with a file that is as small as its cause allows, valid or not.
fn shrink<'a>(runner: &mut Runner, mut group: Group<'a>) -> Result<Group<'a>, Halt> {
    let Witness { case, run, cause, .. } = &group.best;
    let is_same = |run: &Run| cause.is_that_of(run);
    let (small, run) = runner.reduce(&case.bytes, case.extension, run, &is_same, Some(PATIENCE))?;
    group.stop = (runner.goes_on)().then_some(small.reason);
    group.best.cause = run.cause().unwrap_or(group.best.cause);
    group.best.case.bytes = small.bytes.into();
    group.best.run = run;
    Ok(group)
}

/// `None` if the program accepts one of the files.
fn failures_on_all<'a>(
    runner: &mut Runner,
    cases: impl Iterator<Item = hsaco::Result<Case<'a>>>,
) -> Result<Option<Vec<Witness<'a>>>, Halt> {
    let (mut failures, mut timeouts) = (Vec::new(), 0);
    for (number, case) in (0..).zip(cases) {
        let case = case?;
        let run = runner.run(&case.bytes, case.extension)?;
        let Some(cause) = run.cause() else { return Ok(None) };
        timeouts += usize::from(cause.outcome == Outcome::Timeout);
        failures.push(Witness { number, case, run, cause, is_confirmed: false });
        if timeouts == PROBE_TIMEOUTS {
            break;
        }
    }
    Ok(Some(failures))
}

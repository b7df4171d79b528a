//! The three stages of fuzzing: a trial on sound files, the search, and reducing.

use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::{Duration, Instant};

use crate::invalid;

use super::Progress;
use super::cases::{Case, Cases, Input};
use super::groups::{Groups, Witness};
use super::workers::share_out;
use crate::Sampler;
use crate::program::{Halt, Outcome, Program, Run, Runner};

/// A parser may read only some versions or processors, so it gets this many sound files to accept one.
const PROBES: usize = 48;
/// The trial gives up after so many timeouts, which are slow to come.
const PROBE_TIMEOUTS: usize = 3;
/// Of so many mutants, a program that looks at its file refuses some.
const MUTANTS_TO_DOUBT: u64 = 100;
/// A slow finding must not keep the user from the others for more than a few timeouts.
const PATIENCE: u32 = 4;

type Watcher<'a> = &'a mut dyn FnMut(Progress) -> bool;

pub(super) struct Search<'a> {
    program: &'a Program,
    threads: usize,
    groups: Mutex<Groups<'a>>,
    runs: AtomicU64,
    mutants: AtomicU64,
    accepted_mutants: AtomicU64,
    reduced: OnceLock<AtomicUsize>,
}

impl<'a> Search<'a> {
    pub(super) fn new(program: &'a Program, threads: usize) -> Self {
        let (runs, mutants, accepted_mutants) = Default::default();
        Self { program, threads, groups: Mutex::default(), runs, mutants, accepted_mutants, reduced: OnceLock::new() }
    }

    pub(super) fn groups(&self) -> MutexGuard<'_, Groups<'a>> {
        self.groups.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn progress(&self) -> Progress {
        let reduced = self.reduced.get().map(|count| count.load(Relaxed));
        Progress { runs: self.runs.load(Relaxed), findings: self.groups().finding_count(), reduced }
    }

    /// Makes sure that the program accepts a sound file. Says whether that can be a sample, unless it is interrupted.
    pub(super) fn probe(&self, sampler: &Sampler, inputs: &[Input], watch: Watcher) -> hsaco::Result<Option<bool>> {
        let mut goes_on = || watch(self.progress());
        let mut runner = Runner::new(self.program, &mut goes_on)?;
        // The same samples whatever the seed, so that a seed means the same file in every search.
        let samples: Vec<_> = (0..PROBES as u64).map(|seed| Cases::sample(sampler, seed)).collect::<Result<_, _>>()?;
        let inputs: Vec<_> = inputs.iter().take(PROBES).map(Input::case).collect();
        let mut trial = || {
            let Some(on_samples) = failures_on_all(&mut runner, &samples)? else { return Ok(true) };
            if let Some(on_inputs) = failures_on_all(&mut runner, &inputs)? {
                let Witness { cause, run, .. } = on_inputs.first().unwrap_or(&on_samples[0]);
                let message =
                    format!("the command must accept a sound file with status 0, but fails on each: {}", cause.text);
                return Err(invalid(message, run.last_words()).into());
            }
            // The search will try no sample, and so would not come upon these faults again.
            let mut faults = on_samples.into_iter().filter(|it| it.cause.outcome != Outcome::Refusal);
            faults.try_for_each(|witness| self.confirm(&mut runner, witness)).map(|()| false)
        };
        match trial() {
            Ok(reads_samples) => Ok(Some(reads_samples)),
            Err(Halt::Interrupted) => Ok(None),
            Err(Halt::Failed(error)) => Err(error),
        }
    }

    /// Tries the inputs as they are, and then the cases of so many seeds. Returns whether it was left to finish.
    pub(super) fn try_all(
        &self,
        cases: &Cases<'a>,
        first_seed: u64,
        count: u64,
        time: Option<Duration>,
        watch: Watcher,
    ) -> hsaco::Result<bool> {
        let (start, given) = (Instant::now(), cases.inputs.len() as u64);
        let work = |runner: &mut Runner, number: u64| {
            if time.is_some_and(|time| start.elapsed() >= time) {
                // This thread leaves, and the others finish the runs that they have begun.
                return Err(Halt::Interrupted);
            }
            let case = match number.checked_sub(given) {
                None => cases.inputs[number as usize].case(),
                Some(later) => cases.of(first_seed.wrapping_add(later))?,
            };
            self.try_one(runner, number, case)
        };
        share_out(self.program, self.threads, count.saturating_add(given), work, || watch(self.progress()))
    }

    fn try_one(&self, runner: &mut Runner, number: u64, case: Case<'a>) -> Result<(), Halt> {
        let run = runner.run(&case.bytes, case.extension)?;
        let cause = run.cause();
        self.runs.fetch_add(1, Relaxed);
        self.mutants.fetch_add(case.is_mutant().into(), Relaxed);
        self.accepted_mutants.fetch_add((case.is_mutant() && cause.is_none()).into(), Relaxed);
        let Some(cause) = cause.filter(|cause| cause.outcome != Outcome::Refusal || !case.is_mutant()) else {
            return Ok(());
        };
        self.confirm(runner, Witness { number, case, run, cause, is_confirmed: false })
    }

    /// Adds it to its group, after a second run if that can matter.
    fn confirm(&self, runner: &mut Runner, mut witness: Witness<'a>) -> Result<(), Halt> {
        let is_wanted = witness.cause.outcome != Outcome::Refusal && self.groups().would_gain_by(&witness);
        let again = is_wanted.then(|| runner.run(&witness.case.bytes, witness.case.extension)).transpose();
        witness.is_confirmed = matches!(&again, Ok(Some(run)) if witness.cause.is_that_of(run));
        self.groups().add(witness);
        again.map(drop)
    }

    pub(super) fn reduce_all(&self, watch: Watcher) -> hsaco::Result<bool> {
        let found: Vec<_> = self.groups().0.values().filter(|it| it.is_finding()).map(|it| it.best.clone()).collect();
        let reduced = self.reduced.get_or_init(AtomicUsize::default);
        let work = |runner: &mut Runner, number: u64| {
            let Witness { case, run, cause, .. } = &found[number as usize];
            let is_same = |run: &Run| cause.is_that_of(run);
            let (small, run) = runner.reduce(&case.bytes, case.extension, run, &is_same, Some(PATIENCE))?;
            let stop = (runner.goes_on)().then_some(small.reason);
            if let Some(group) = self.groups().0.get_mut(&cause.identity()) {
                group.best.cause = run.cause().unwrap_or_else(|| cause.clone());
                (group.best.case.bytes, group.best.run, group.stop) = (small.bytes.into(), run, stop);
            }
            reduced.fetch_add(1, Relaxed);
            Ok(())
        };
        share_out(self.program, self.threads, found.len() as u64, work, || watch(self.progress()))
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

/// `None` if the program accepts one of the files.
fn failures_on_all<'a>(runner: &mut Runner, cases: &[Case<'a>]) -> Result<Option<Vec<Witness<'a>>>, Halt> {
    let (mut failures, mut timeouts) = (Vec::new(), 0);
    for (number, case) in (0..).zip(cases) {
        let run = runner.run(&case.bytes, case.extension)?;
        let Some(cause) = run.cause() else { return Ok(None) };
        timeouts += usize::from(cause.outcome == Outcome::Timeout);
        failures.push(Witness { number, case: case.clone(), run, cause, is_confirmed: false });
        if timeouts == PROBE_TIMEOUTS {
            break;
        }
    }
    Ok(Some(failures))
}

//! Shrinking a file while a program fails on it in the same way.

use std::time::{Duration, Instant};

use crate::invalid;
use hsaco::Files;

use super::run::{Ending, Halt, Run, Runner};
use super::{Program, extension_of};
use crate::reduce::{Reduction, remains};

/// A run that hangs or grows uses up its whole limit, so the search goes by limits that are this much lower.
const LIMIT_DIVISOR: u32 = 8;
/// Below these limits, a lowered one would catch runs that are sound.
const MIN_LIMITS_TO_DIVIDE: (Duration, u64) = (Duration::from_millis(800), 256 << 20);

impl Program {
    /// Shrinks a file as [`reduce`](crate::reduce()) does, while the program ends as it does on the whole: with the same
    /// status, signal or limit, with its text printed, and at the same place if it reports one.
    ///
    /// `goes_on` is asked many times a second. Once it says no, the result is the smallest file so far.
    pub fn reduce(&self, file: &Files, mut goes_on: impl FnMut() -> bool) -> hsaco::Result<Reduction> {
        let (bytes, name, extension) = (file.bytes()?, file.name(), extension_of(file.path()));
        if !self.names_file() {
            let hint = "for standard input, write: sh -c 'COMMAND < {}'".into();
            return Err(invalid("the command must say where the file goes, with {}", [hint]));
        }
        let mut runner = Runner::new(self, &mut goes_on)?;
        let first = match runner.run(&bytes, &extension) {
            Ok(run) => run,
            Err(Halt::Failed(error)) => return Err(error),
            Err(Halt::Interrupted) => return Err(std::io::Error::from(std::io::ErrorKind::Interrupted).into()),
        };
        let Some(cause) = first.cause() else {
            return Err(invalid(format!("{name}: the command does not fail on it, so there is nothing to keep"), []));
        };
        if first.text.is_none() && !self.texts.is_empty() {
            let message = format!("{name}: the command fails on it, but does not print the text to match");
            return Err(invalid(message, first.last_words()));
        }
        let is_same = |run: &Run| {
            (run.ending, &run.text) == (first.ending, &first.text) && (!cause.is_located || cause.is_that_of(run))
        };
        let (reduction, _) = runner.reduce(&bytes, &extension, &first, &is_same, None)?;
        Ok(Reduction { runs: reduction.runs + 1, ending: Some(first.ending.to_string()), ..reduction })
    }
}

/// What the runs on smaller files have given.
struct ReductionRuns {
    /// The smallest file that is known to show the fault, and the run on it.
    best: (Vec<u8>, Run),
    same: u64,
    passed: u64,
    other: u64,
}

/// How a search has ended.
enum End {
    AtRest,
    OutOfPatience,
    Halted(Halt),
}

impl Runner<'_> {
    /// The small file, and the run on it. `first` is the run on the whole.
    ///
    /// A search gives up once its slow runs may have taken `patience` times the timeout. They are counted, not timed,
    /// so that a hang gives the same file every time.
    pub(crate) fn reduce(
        &mut self,
        bytes: &[u8],
        extension: &str,
        first: &Run,
        is_same: &dyn Fn(&Run) -> bool,
        patience: Option<u32>,
    ) -> hsaco::Result<(Reduction, Run)> {
        let can_lower_limits = match first.ending {
            Ending::Timeout => self.program.timeout >= MIN_LIMITS_TO_DIVIDE.0,
            Ending::Memory => self.program.memory >= Some(MIN_LIMITS_TO_DIVIDE.1),
            Ending::Output | Ending::Status(_) => false,
        };
        let mut runs = ReductionRuns { best: (bytes.to_vec(), first.clone()), same: 0, passed: 0, other: 0 };
        // Its end, unless the result no longer shows the fault under the true limits.
        let mut attempt = |limit_divisor| {
            self.limit_divisor = limit_divisor;
            let (small, end) = self.search(bytes, extension, is_same, patience, &mut runs);
            self.limit_divisor = 1;
            if let End::Halted(_) = end {
                return Some(end);
            }
            match self.run(&small, extension) {
                Ok(last) if is_same(&last) => {
                    (runs.best, runs.same) = ((small, last), runs.same + 1);
                    Some(end)
                }
                Ok(_) => None,
                Err(halt) => Some(End::Halted(halt)),
            }
        };
        let end = can_lower_limits.then(|| attempt(LIMIT_DIVISOR)).flatten().or_else(|| attempt(1));

        let ReductionRuns { best: (bytes, run), same, passed, other } = runs;
        let reason = match end {
            Some(End::AtRest) => format!(
                "nothing more can go: of the smaller files, the command accepts {passed} and fails otherwise on {other}. {}",
                remains(&bytes)
            ),
            Some(End::OutOfPatience) => {
                format!("its runs are slow. `hsaco reduce` goes on from here. {}", remains(&bytes))
            }
            Some(End::Halted(Halt::Interrupted)) => "the work was interrupted.".into(),
            Some(End::Halted(Halt::Failed(error))) => return Err(error),
            None => "the command fails on the result only now and then, so smaller files may have been missed.".into(),
        };
        Ok((Reduction { bytes, runs: same + passed + other, reason, ending: None }, run))
    }

    /// The smallest file that shows the fault under the present limits.
    fn search(
        &mut self,
        bytes: &[u8],
        extension: &str,
        is_same: &dyn Fn(&Run) -> bool,
        patience: Option<u32>,
        runs: &mut ReductionRuns,
    ) -> (Vec<u8>, End) {
        let (mut smallest, mut slow_runs) = (bytes.to_vec(), 0);
        let result = crate::reduce(bytes, |candidate| {
            if patience.is_some_and(|patience| slow_runs == patience * self.limit_divisor) {
                return Err(End::OutOfPatience);
            }
            let start = Instant::now();
            let run = self.run(candidate, extension).map_err(End::Halted)?;
            slow_runs += u32::from(start.elapsed() > self.program.timeout / self.limit_divisor / 2);
            let is_same = is_same(&run);
            match run.cause() {
                _ if is_same => runs.same += 1,
                None => runs.passed += 1,
                Some(_) => runs.other += 1,
            }
            if is_same && candidate.len() <= smallest.len() {
                smallest = candidate.to_vec();
                // Under lowered limits, a step is not yet known to show the fault.
                if self.limit_divisor == 1 {
                    runs.best = (smallest.clone(), run);
                }
            }
            Ok(is_same)
        });
        result.map_or_else(|end| (smallest, end), |small| (small, End::AtRest))
    }
}

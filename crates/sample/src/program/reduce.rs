//! Shrinking a file while a program fails on it in the same way.

use std::time::{Duration, Instant};

use hsaco::Files;
use hsaco::internal::invalid;

use super::run::{Ending, Halt, Run, Runner};
use super::{Program, extension_of};
use crate::reduce::{Reduction, remains};

/// A run that hangs or grows uses up its whole limit, so the search goes by limits that are this much lower.
const HASTE: u32 = 8;
/// Below these limits, a lowered one would catch runs that are sound.
const LEAST_FOR_HASTE: (Duration, u64) = (Duration::from_millis(800), 256 << 20);

impl Program {
    /// Shrinks a file as [`reduce`](crate::reduce()) does, while the program ends as it does on the whole: with the same
    /// status, signal or limit, with its text printed, and at the same place if it reports one.
    ///
    /// `goes_on` is asked many times a second. Once it says no, the result is the smallest file so far.
    pub fn reduce(&self, file: &Files, mut goes_on: impl FnMut() -> bool) -> hsaco::Result<Reduction> {
        let (bytes, name, extension) = (file.bytes()?, file.name(), extension_of(file.path()));
        if !self.names_file() {
            return Err(invalid("the command must say where the file goes, with {}", []));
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
            let message = format!("{name}: the command fails on it, but does not print the text of --match");
            return Err(invalid(message, first.last_words()));
        }
        let is_same = |run: &Run| {
            (run.ending, &run.text) == (first.ending, &first.text) && (!cause.is_located || cause.is_that_of(run))
        };
        let (reduction, _) = runner.reduce(&bytes, &extension, &first, &is_same, u32::MAX)?;
        Ok(Reduction { runs: reduction.runs + 1, ending: Some(first.ending.to_string()), ..reduction })
    }
}

/// How the runs on smaller files have ended.
#[derive(Default)]
struct Tally {
    same: u64,
    passed: u64,
    other: u64,
    slow_runs_left: u32,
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
        patience: u32,
    ) -> hsaco::Result<(Reduction, Run)> {
        let can_hurry = match first.ending {
            Ending::Timeout => self.program.timeout >= LEAST_FOR_HASTE.0,
            Ending::Memory => self.program.memory >= Some(LEAST_FOR_HASTE.1),
            Ending::Output | Ending::Status(_) => false,
        };
        let (mut best, mut tally) = ((bytes.to_vec(), first.clone()), Tally::default());
        let mut attempt = |haste| -> Result<bool, Halt> {
            (self.haste, tally.slow_runs_left) = (haste, patience.saturating_mul(haste));
            let search = crate::reduce(bytes, |candidate| {
                if tally.slow_runs_left == 0 {
                    return Ok(false);
                }
                let start = Instant::now();
                let run = self.run(candidate, extension)?;
                tally.slow_runs_left -= u32::from(start.elapsed() > self.program.timeout / haste / 2);
                let is_same = is_same(&run);
                match run.cause() {
                    _ if is_same => tally.same += 1,
                    None => tally.passed += 1,
                    Some(_) => tally.other += 1,
                }
                // Under lowered limits, a step is not yet known to show the fault.
                if is_same && haste == 1 && candidate.len() <= best.0.len() {
                    best = (candidate.to_vec(), run);
                }
                Ok::<_, Halt>(is_same)
            });
            self.haste = 1;
            let small = search?;
            let last = self.run(&small, extension)?;
            let holds = is_same(&last);
            tally.same += u64::from(holds);
            if holds {
                best = (small, last);
            }
            Ok(holds)
        };
        let hurried = if can_hurry { attempt(HASTE) } else { Ok(false) };
        let outcome = hurried.and_then(|holds| if holds { Ok(true) } else { attempt(1) });

        let (Tally { same, passed, other, slow_runs_left }, (bytes, run)) = (tally, best);
        let reason = match outcome {
            Ok(_) if slow_runs_left == 0 => {
                format!("its runs are slow. `hsaco reduce` goes on from here. {}", remains(&bytes))
            }
            Ok(true) => format!(
                "nothing more can go: of the smaller files, the command accepts {passed} and fails otherwise on {other}. {}",
                remains(&bytes)
            ),
            Ok(false) => {
                "the command fails on the result only now and then, so smaller files may have been missed.".into()
            }
            Err(Halt::Interrupted) => "the work was interrupted.".into(),
            Err(Halt::Failed(error)) => return Err(error),
        };
        Ok((Reduction { bytes, runs: same + passed + other, reason, ending: None }, run))
    }
}

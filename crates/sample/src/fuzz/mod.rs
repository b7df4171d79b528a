//! The whole loop: from a program to the small files that it fails on.

mod cases;
mod compare;
mod folder;
mod groups;
mod narrow;
mod search;
mod workers;

use std::num::NonZero;
use std::path::Path;
use std::time::{Duration, Instant};

use crate::invalid;
use hsaco::Files;

use self::cases::{Cases, Input};
pub use self::folder::Finding;
use self::folder::Folder;
use self::search::{Extent, Search};
use crate::program::{NoCoreFiles, Program};
use crate::{Mutator, Sample, Sampler, Wrapping};

/// What one file in a thousand shows is then found many times over.
const DEFAULT_COUNT: u64 = 10_000;

/// How far the work has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Progress {
    /// The files that have been tried.
    pub runs: u64,
    /// The causes that have been confirmed.
    pub findings: usize,
    /// How many of those are reduced, once the search is over.
    pub reduced: Option<usize>,
}

/// What a [`Fuzzer`] has found.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Report {
    /// The faults, each confirmed by a second run.
    pub findings: Vec<Finding>,
    /// The ways in which the program has refused files that were not damaged.
    pub refused: Vec<Finding>,
    /// The faults that a second run did not show.
    pub unconfirmed: Vec<Finding>,
    /// The files that have been tried.
    pub runs: u64,
    /// How long that took, without reducing.
    pub time: Duration,
    /// What the lists do not show, such as that the program reads no sample.
    pub remarks: Vec<String>,
}

/// Runs a program on samples, on given files and on their mutants, and keeps one small file for each of its faults.
///
/// ```
/// # #[cfg(unix)] {
/// use hsaco_sample::{Fuzzer, Program};
///
/// // This parser crashes on a file that is cut short.
/// let parser = Program::new(["sh", "-c", "[ $(wc -c < {}) -gt 500 ] || kill -s SEGV $$"]);
/// # let scratch = hsaco_test_support::Scratch::default();
/// # let folder = scratch.path("found");
/// let report = Fuzzer::new(parser).count(200).run(folder, |_| true)?;
/// assert_eq!(report.findings[0].cause, "SIGSEGV");
/// # }
/// # Ok::<(), hsaco::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Fuzzer {
    program: Program,
    inputs: Option<Files>,
    sampler: Sampler,
    mutator: Mutator,
    compares: bool,
    seed: u64,
    count: Option<u64>,
    time: Option<Duration>,
    threads: Option<NonZero<usize>>,
}

impl Fuzzer {
    /// What lies around the samples of a new one. Half of them are bare.
    pub const WRAPPINGS: &[Wrapping] =
        &[Wrapping::Bare, Wrapping::Bare, Wrapping::Bare, Wrapping::Bundle, Wrapping::Compressed, Wrapping::Library];

    /// One that makes 10,000 files from seed 0, and uses every core.
    pub fn new(program: Program) -> Self {
        Self {
            program,
            inputs: None,
            sampler: Sampler::new().wrappings(Self::WRAPPINGS.iter().copied()),
            mutator: Mutator::new(),
            compares: false,
            seed: 0,
            count: None,
            time: None,
            threads: None,
        }
    }

    /// Whether the program's answers are held against the truth. It must print a line of JSON for each kernel, with
    /// `name` and any other fields of `kernels`. On a valid file a difference is then a finding, and so is a refusal.
    #[must_use]
    pub fn compare(self, compares: bool) -> Self {
        Self { compares, ..self }
    }

    /// Also these files and their mutants. If they have a selection, each selected object stands by itself.
    #[must_use]
    pub fn inputs(self, inputs: Files) -> Self {
        Self { inputs: Some(inputs), ..self }
    }

    /// Only the samples that this makes. The traits that it leaves out are not added to an input either.
    #[must_use]
    pub fn sampler(self, sampler: Sampler) -> Self {
        Self { sampler, ..self }
    }

    /// Only the damage that this does.
    #[must_use]
    pub fn mutator(self, mutator: Mutator) -> Self {
        Self { mutator, ..self }
    }

    /// The seed of the first file. Each later file has the next one.
    #[must_use]
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Makes so many files, beside the inputs as they are.
    #[must_use]
    pub fn count(self, count: u64) -> Self {
        Self { count: Some(count), ..self }
    }

    /// Starts no run after so long, however many files that makes. Reducing comes on top.
    #[must_use]
    pub fn time(self, time: Duration) -> Self {
        Self { time: Some(time), ..self }
    }

    /// So many runs at a time. The findings do not depend on it.
    #[must_use]
    pub fn threads(self, threads: NonZero<usize>) -> Self {
        Self { threads: Some(threads), ..self }
    }

    /// Searches, reduces, and writes the findings into a folder. Fails if the program accepts no sound file.
    ///
    /// It replaces what earlier searches wrote. If any other file has a name that it may use, it fails at once.
    ///
    /// `goes_on` is called on this thread many times a second. Once it says no, what has been found is written as it is.
    pub fn run(&self, folder: impl AsRef<Path>, mut goes_on: impl FnMut(Progress) -> bool) -> hsaco::Result<Report> {
        let readers = self.inputs.as_ref().map(|files| files.readers_in(&folder)).unwrap_or_default();
        let mut folder = Folder::new(folder.as_ref(), &self.program, readers);
        let inputs = self.read_inputs(&folder)?;
        let extensions: Vec<_> =
            inputs.iter().map(|input| input.extension.as_str()).chain(Sample::EXTENSIONS).collect();
        folder.expect_only_ours(&extensions)?;
        // One for all the threads, which come and go.
        let _no_core_files = NoCoreFiles::new();
        let threads = self.threads.or_else(|| std::thread::available_parallelism().ok()).map_or(1, NonZero::get);
        let Self { sampler, mutator, .. } = self;
        let preserver = &sampler.preserver();
        let cases = Cases { inputs: &inputs, sampler, preserver, mutator, compares: self.compares };
        let search = Search::new(&self.program, cases, threads);
        let mut remarks = Vec::new();

        let reads_samples = search.probe(&mut goes_on)?;
        if reads_samples == Some(false) {
            remarks.push("the command accepts no sample, so only the given files are mutated".into());
        }
        // A folder that cannot be written should not cost a whole search.
        folder.save(&search.groups())?;
        let count = self.count.unwrap_or(if self.time.is_some() { u64::MAX } else { DEFAULT_COUNT });
        let start = Instant::now();
        let mut saved = search.progress().findings;
        let mut watch = |now: Progress| {
            // So that a search that is killed leaves its findings. A lasting fault in writing shows at the end.
            if std::mem::replace(&mut saved, now.findings) != now.findings {
                _ = folder.save_findings(&search.groups());
            }
            goes_on(now)
        };
        let searched = match reads_samples {
            Some(has_samples) => {
                search.try_all(&Extent { first_seed: self.seed, count, time: self.time, has_samples }, &mut watch)
            }
            None => Ok(false),
        };
        let time = start.elapsed();
        let reduced = if searched == Ok(true) { search.reduce_all(&mut watch) } else { searched };
        // What has been found is kept even if the rest has failed.
        let [findings, refused, unconfirmed] = folder.save(&search.groups())?;
        reduced?;
        remarks.extend(search.doubt());
        remarks.extend(search.uncompared());
        Ok(Report { findings, refused, unconfirmed, runs: search.progress().runs, time, remarks })
    }

    fn read_inputs(&self, folder: &Folder) -> hsaco::Result<Vec<Input>> {
        if hsaco::save::is_stdout(folder.path) {
            return Err(invalid("this writes a folder of files, which cannot go to standard output", []));
        }
        let Some(files) = &self.inputs else { return Ok(Vec::new()) };
        // A finding would replace an earlier one that is an input.
        folder.contents().filter(|path| path.is_file()).try_for_each(|path| files.output(path).map(drop))?;
        let inputs = Input::all(files)?;
        if inputs.is_empty() {
            return Err(invalid(format!("{}: found no GPU code to start from", files.name()), []));
        }
        Ok(inputs)
    }
}

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::Result;
use hsaco_sample::{Finding, Fuzzer, Program, Progress, Report};

use super::Status;
use crate::corpus::{Damages, Samples};
use crate::input::{Selection, Settings, parse_number, parse_seconds, parse_size};
use crate::output::{Format, Rows, messages, progress};
use crate::signals::Interruption;

/// Find a parser's crashes and wrong answers, and reduce them
///
/// A finding is a signal, a timeout, a sanitizer's report, a panic, too much memory or output, or the text of --match. To
/// refuse a mutant is none. DIR gets a small file for each cause, with a .txt that says how to repeat it, and
/// findings.json. Ctrl-C keeps what was found. The exit status is 1 if there is a finding.
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  hsaco fuzz kernels.hsaco -o found --count 100 -- ./parser {}")]
pub(crate) struct Args {
    /// Files, folders or ROCm URIs to mutate beside the samples. With a selection, each object stands by itself
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// The folder for the findings, which is made if need be
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
    /// The seed of the first file. Each later file has the next one
    #[arg(long, value_name = "N", default_value_t = 0, value_parser = parse_number)]
    seed: u64,
    /// How many files to make [default: 10000, or with --time as many as fit]
    #[arg(long, value_name = "N", value_parser = parse_number)]
    count: Option<u64>,
    /// Search for so long, such as 90, 10m or 2h. Reducing comes on top
    #[arg(long, value_name = "SECONDS", value_parser = parse_seconds)]
    time: Option<Duration>,
    /// A run that takes longer is a finding
    #[arg(long, value_name = "SECONDS", default_value = "10", value_parser = parse_seconds)]
    timeout: Duration,
    /// A run that holds more memory is a finding. 0 sets no limit
    #[arg(long, value_name = "SIZE", default_value = "2G", value_parser = parse_size)]
    memory: u64,
    /// A run that prints this is a finding
    #[arg(long = "match", value_name = "TEXT")]
    texts: Vec<String>,
    /// COMMAND prints a JSON line for each kernel, with `name` and other fields of `kernels`. On a valid file, a wrong
    /// value or a refusal is a finding
    #[arg(long)]
    compare: bool,
    #[command(flatten)]
    damages: Damages,
    /// How to print the findings
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    /// The program and its arguments, run without a shell. `{}` is the file, which else goes to standard input
    #[arg(last = true, required = true, value_name = "COMMAND")]
    command: Vec<OsString>,
    #[command(flatten, next_help_heading = "Samples")]
    samples: Samples,
    #[command(flatten)]
    selection: Selection,
}

const TABLE: &[(&str, u8)] = &[("count", 0), ("size", 0), ("file", 0), ("cause", 0)];

impl Args {
    pub(crate) fn run(self, settings: &Settings) -> Result<Status> {
        let fuzzer = self.fuzzer(settings)?;
        let (interruption, start) = (Interruption::catch(), Instant::now());
        let report = fuzzer.run(&self.output, |now| {
            progress::show_line(|| live_line(now, start.elapsed()));
            !interruption.has_come()
        })?;
        progress::finish();

        let rows = Rows::of_schema(self.format, &Finding::SCHEMA, TABLE);
        let printing = rows.print_all(report.findings.iter().map(|finding| rows.of(&finding.row())));
        self.sum_up(&report);
        if interruption.has_come() {
            messages::remark("It was interrupted. `hsaco reduce` shrinks the files that are still unreduced.");
        }
        if report.findings.is_empty() {
            // A search that was cut short is no pass.
            interruption.obey();
        }
        Status::of_gate(!report.findings.is_empty(), printing)
    }

    fn fuzzer(&self, settings: &Settings) -> Result<Fuzzer> {
        let program = Program::new(&self.command).timeout(self.timeout).memory(self.memory).matching(&self.texts);
        let sampler = self.samples.sampler_wrapped(&self.selection.target, Fuzzer::WRAPPINGS)?;
        let mut fuzzer = Fuzzer::new(program).sampler(sampler).mutator(self.damages.mutator()).seed(self.seed);
        fuzzer = fuzzer.compare(self.compare);
        if self.paths.is_empty() {
            self.selection.expect_only_targets()?;
        } else {
            fuzzer = fuzzer.inputs(settings.open(&self.paths, &self.selection)?);
        }
        let fuzzer = self.count.into_iter().fold(fuzzer, Fuzzer::count);
        Ok(settings.jobs.into_iter().fold(self.time.into_iter().fold(fuzzer, Fuzzer::time), Fuzzer::threads))
    }

    fn sum_up(&self, report: &Report) {
        let (folder, seconds) = (self.output.display(), report.time.as_secs_f64());
        messages::remark(format_args!(
            "runs: {} in {seconds:.1} s; findings in {folder}: {}",
            report.runs,
            report.findings.len()
        ));
        let apart = |list: &[Finding], what: &str, part: &str| {
            if let Some(commonest) = list.iter().max_by_key(|it| it.count) {
                let (runs, folder): (u64, _) = (list.iter().map(|it| it.count).sum(), self.output.join(part));
                messages::remark(format_args!(
                    "{what}, in {}: {runs}, most often {}",
                    folder.display(),
                    commonest.cause
                ));
            }
        };
        apart(&report.refused, "sound files that were refused", "refused");
        apart(&report.unconfirmed, "failures that a second run did not show", "unconfirmed");
        report.remarks.iter().for_each(messages::remark);
    }
}

fn live_line(Progress { runs, findings, reduced, .. }: Progress, elapsed: Duration) -> String {
    match reduced {
        Some(reduced) => format!("runs: {runs}; findings: {findings}; reduced: {reduced}"),
        None => format!("runs: {runs}, {:.0} a second; findings: {findings}", runs as f64 / elapsed.as_secs_f64()),
    }
}

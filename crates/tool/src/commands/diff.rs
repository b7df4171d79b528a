use std::mem::ManuallyDrop;
use std::path::PathBuf;

use anyhow::{Result, bail};
use hsaco::check::Rule;
use hsaco::diff::Gates;
use hsaco::rows::Field;
use hsaco::{Files, schemas};

use super::Status;
use crate::input::{Launch, Selection, Settings, expect_one_pipe};
use crate::output::code_differences::CodeDifferences;
use crate::output::differences::Differences;
use crate::output::{Format, GateFormat, Rows, messages};

/// Compare two builds, kernel by kernel
///
/// Kernels are matched by target and name, and namesakes by their paths. A version in an inline namespace may differ,
/// and so may xnack and sramecc. Their resources, arguments and descriptors are compared, and the size of their code.
/// The exit status is 1 if anything differs; with a --fail-on option, only if that change occurs, and 2 if a kernel
/// cannot be judged. With --disasm it is 1 if a kernel has more than moved.
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  hsaco kernels librocrand.so --format json > baseline.json\n  \
    hsaco diff baseline.json librocrand.so --fail-on-increase vgpr_spill_count")]
pub(crate) struct Args {
    /// A file, a folder, `-`, a ROCm URI, or saved output of `hsaco kernels --format json` or `jsonl`
    old: PathBuf,
    /// The same, for the newer build
    new: PathBuf,
    /// Totals for each field, and what got worse most
    #[arg(long, conflicts_with = "demangle")]
    summary: bool,
    /// Compare the bytes of the kernels, functions and variables too
    #[arg(long)]
    code: bool,
    /// Print a unified diff of the instructions instead (needs LLVM)
    #[arg(long, conflicts_with_all = [
        "code", "fail_on_increase", "fail_on_decrease", "fail_on_added", "fail_on_removed", "allow", "dynamic_lds",
        "workgroup_size",
    ])]
    disasm: bool,
    /// With --disasm: these kernels of NEW, in place of --kernel
    #[arg(long, value_name = "GLOB", requires = "disasm")]
    new_kernel: Vec<String>,
    /// With --disasm: these targets of NEW, in place of --target
    #[arg(long, value_name = "GLOB", requires = "disasm")]
    new_target: Vec<String>,
    /// Fail only if one of these fields of `hsaco kernels` rises, or goes missing
    #[arg(long, value_name = "FIELD", value_delimiter = ',')]
    fail_on_increase: Vec<Field>,
    /// Fail only if one of these falls, such as occupancy
    #[arg(long, value_name = "FIELD", value_delimiter = ',')]
    fail_on_decrease: Vec<Field>,
    /// Fail on a kernel that only NEW has
    #[arg(long)]
    fail_on_added: bool,
    /// Fail on a kernel that only OLD has
    #[arg(long)]
    fail_on_removed: bool,
    /// With `not-judged`, what a gate cannot judge passes
    #[arg(long, value_name = "RULE", value_parser = Rule::find)]
    allow: Vec<&'static Rule>,
    /// Add the field `demangled`. Tables always demangle
    #[arg(short = 'C', long)]
    demangle: bool,
    /// How to print the rows; `github` gives annotations, and `markdown` a job's summary
    #[arg(long, value_enum, default_value_t)]
    format: GateFormat,
    #[command(flatten)]
    selection: Selection,
    #[command(flatten)]
    launch: Launch,
}

impl Args {
    pub(crate) fn run(self, settings: &Settings) -> Result<Status> {
        expect_one_pipe([&self.old, &self.new])?;
        let old = settings.open([&self.old], &self.selection);
        let new = settings.open([&self.new], &self.new_selection());
        if self.disasm {
            return self.compare_instructions(&old?, &new?);
        }
        let (old, new) = (self.launch.of(old?), self.launch.of(new?));
        let gates = Gates::new().increase(self.fail_on_increase.clone()).decrease(self.fail_on_decrease.clone());
        let gates =
            gates.added(self.fail_on_added).removed(self.fail_on_removed).code(self.code).allow(self.allow.clone());
        let (verdict, totals, printing) = messages::remarks_last(|| {
            // Freeing each of its kernels would take a twentieth of the time, just before the process ends.
            let comparison = &*ManuallyDrop::new(old.diff(&new, &gates)?);
            let (has_gates, has_many_files) = (!gates.is_empty(), old.are_many() || new.are_many());
            let differences = Differences { comparison, has_gates, has_many_files, is_summary: self.summary };
            anyhow::Ok((comparison.passes(), differences.totals(), self.print(&differences)))
        })?;
        if self.format.rows().is_none_or(|format| format == Format::Table) && printing.is_ok() {
            messages::remark(totals);
        }
        Status::of_gate(!verdict?, printing)
    }

    fn new_selection(&self) -> Selection {
        let mut selection = self.selection.clone();
        if !self.new_kernel.is_empty() {
            selection.kernel.clone_from(&self.new_kernel);
        }
        if !self.new_target.is_empty() {
            selection.target.clone_from(&self.new_target);
        }
        selection
    }

    fn compare_instructions(&self, old: &Files, new: &Files) -> Result<Status> {
        let Some(format) = self.format.rows() else { bail!("--disasm has the formats table, json, jsonl and csv") };
        let mut differences = CodeDifferences::new(old, new);
        let printing = messages::remarks_last(|| match format {
            Format::Table if self.summary => differences.print_table(),
            Format::Table => differences.print_diffs(),
            _ => differences.print_rows(format, self.demangle),
        });
        if format == Format::Table && printing.is_ok() {
            messages::remark(differences.totals());
        }
        Status::of_gate(differences.has_failures(), printing)
    }

    fn print(&self, differences: &Differences) -> Result<()> {
        match self.format.rows() {
            None if self.format == GateFormat::Github => differences.print_annotations(),
            None => differences.print_markdown(),
            Some(Format::Table) => differences.print_table(),
            Some(format) if self.summary => {
                let rows = Rows::of_fields(format, &schemas::FIELD_TOTALS, false);
                rows.print_all(differences.comparison.summary().iter().map(|row| rows.of(row)))
            }
            Some(format) => {
                let rows = Rows::of_fields(format, &schemas::DIFFERENCE, self.demangle);
                differences.print_rows(&rows, |row| rows.of(&row))
            }
        }
    }
}

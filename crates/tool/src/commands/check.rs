use anyhow::{Context, Result};
use clap::builder::styling::Style;
use hsaco::check::{self, Checks, Release, Rule, Severity};
use hsaco::rows::Condition;
use hsaco::target::TargetId;
use hsaco::{Files, schemas};

use super::Status;
use crate::input::{Launch, Profile, Selection, Settings};
use crate::output::findings;
use crate::output::findings::{Folded, SeverityCounts, counted, gaps, remark_on_files};
use crate::output::findings_ci::{Kept, is_failure, print_verdicts};
use crate::output::{self, Column, Format, GateFormat, Rows, messages, terminal_width, wrap};

/// Find what would keep code from loading or running
///
/// An error means that a real runtime refuses the file or misbehaves. The exit status is 1 if there is an error or a
/// denied kernel, and else 2 if a gate could not judge a kernel, or there was nothing to judge. Other warnings and
/// notes leave it 0.
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  hsaco check librocrand.so --gpu gfx90a:sramecc+:xnack- --rocm 6.2\n  \
    hsaco check librocrand.so --deny 'vgpr_spill_count>0'")]
pub(crate) struct Args {
    /// Files, folders, `-` or ROCm URIs
    #[arg(value_name = "PATH", required_unless_present_any = ["list_rules", "explain"])]
    paths: Vec<std::path::PathBuf>,
    /// Every bundle must load on this device: gfx1010, or the full name that rocminfo prints
    #[arg(long, value_name = "TARGET_ID", value_delimiter = ',', value_parser = check::gpu)]
    gpu: Vec<TargetId>,
    /// This release of ROCm, such as 6.2, must be able to read the code
    #[arg(long, value_name = "VERSION")]
    rocm: Option<Release>,
    /// Fail on each kernel for which this holds, with the fields of `hsaco kernels`
    #[arg(long, value_name = "EXPR")]
    deny: Vec<Condition>,
    #[command(flatten)]
    code: crate::input::Code,
    /// Leave out the findings of these rules. With `not-judged`, what cannot be judged passes
    #[arg(long, value_name = "RULE", value_delimiter = ',', value_parser = Rule::find)]
    allow: Vec<&'static Rule>,
    /// One verdict for each file: whether it is served, by which target, or why not
    #[arg(long, conflicts_with_all = ["all", "notes", "demangle", "list_rules", "explain"])]
    summary: bool,
    /// Show every finding in a table, instead of the first few of each rule
    #[arg(long)]
    all: bool,
    /// Show the notes to people, and not only their number
    #[arg(long)]
    notes: bool,
    /// List the rules
    #[arg(long, conflicts_with_all = ["paths", "explain"])]
    list_rules: bool,
    /// Say what goes wrong under a rule, and how to fix it
    #[arg(long, value_name = "RULE", value_parser = Rule::find, conflicts_with = "paths")]
    explain: Option<&'static Rule>,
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
    #[command(flatten)]
    profile: Profile,
}

impl Args {
    pub(crate) fn run(self, settings: &Settings) -> Result<Status> {
        let format = || self.format.rows().context("the rules come only as a table, JSON or CSV");
        match self.explain {
            Some(rule) if self.format == GateFormat::Table => explain(rule),
            Some(rule) => list_rules([rule].into_iter(), format()?),
            None if self.list_rules => list_rules(Rule::all(), format()?),
            None => {
                let files = self.launch.of(settings.open(&self.paths, &self.selection)?);
                return self.check(&self.profile.apply(files, settings)?);
            }
        }
        .map(|()| Status::Fine)
    }

    fn check(&self, files: &Files) -> Result<Status> {
        let files = &self.code.apply(files.clone())?;
        let checks =
            Checks::new().gpus(self.gpu.clone()).rocm(self.rocm).deny(self.deny.clone()).allow(self.allow.clone());
        if self.summary {
            return summarise(files, &checks, self.format);
        }
        let Some(format) = self.format.rows() else { return self.check_for_ci(files, &checks) };
        let mut counts = SeverityCounts::default();
        let printing = if format == Format::Table {
            let mut folded = Folded::new(self.all, self.notes || self.all);
            let checked = messages::remarks_last(|| {
                let checked = files.walk_findings(&checks, |found| {
                    counts.add(&found);
                    folded.add(found);
                    Ok(())
                });
                folded.print().map_err(hsaco::Error::from).and(checked)
            });
            checked.map(|checked| counts.remark(&checked, self.notes || self.all)).map_err(Into::into)
        } else {
            let rows = Rows::of_fields(format, &schemas::FINDING, self.demangle);
            let mut printer = rows.printer();
            let work = files.walk_findings(&checks, |found| {
                counts.add(&found);
                Ok(printer.print(&rows.of(&found.row()))?)
            });
            let checked = work.as_ref().ok().cloned();
            printer.finish(work.map(drop)).inspect(|()| checked.iter().for_each(remark_on_files))
        };
        Status::of_gate(counts.count(Severity::Error) > 0, printing)
    }

    fn check_for_ci(&self, files: &Files, checks: &Checks) -> Result<Status> {
        let (mut counts, mut kept, shows_notes) = (SeverityCounts::default(), Kept::default(), self.notes || self.all);
        let checked = messages::remarks_last(|| {
            let checked = files.walk_findings(checks, |found| {
                counts.add(&found);
                if shows_notes || found.finding.severity != Severity::Note {
                    kept.add(found);
                }
                Ok(())
            });
            let totals = match &checked {
                Ok(it) => {
                    let files = findings::files(it).map_or(String::new(), |line| format!(" {line}"));
                    format!("Checked {}: {}.{}{files}", counted(it.objects, "object"), counts.in_words(), gaps(it))
                }
                Err(_) => format!("Found {}.", counts.in_words()),
            };
            let verdict = checked.clone().map(|_| counts.count(Severity::Error) == 0);
            kept.print(self.format, &verdict, &totals)?;
            checked
        });
        let printing = checked.map(|checked| counts.remark(&checked, shows_notes)).map_err(Into::into);
        Status::of_gate(counts.count(Severity::Error) > 0, printing)
    }
}

fn summarise(files: &Files, checks: &Checks, format: GateFormat) -> Result<Status> {
    let ranks = [("file", 0), ("verdict", 0), ("target", 0), ("error_count", 1), ("warning_count", 2)];
    let mut columns = Column::ranked(&schemas::VERDICT, &ranks);
    columns.push(Column::of(&schemas::VERDICT, "reason").wrapped());
    let run = || {
        let verdicts = files.verdicts(checks)?;
        let printing = match format.rows().map(|format| Rows::new(format, columns.clone())) {
            Some(rows) => rows.print_all(verdicts.iter().map(|row| rows.of(row))),
            None => print_verdicts(format, &columns, &verdicts).map_err(Into::into),
        };
        Status::of_gate(verdicts.iter().any(is_failure), printing)
    };
    messages::remarks_last(run)
}

fn explain(rule: &Rule) -> Result<()> {
    let bold = output::style(Style::new().bold());
    let labelled = |label, text| format!("{bold}{label}:{bold:#} {text}");
    let evidence = rule.evidence().map(|evidence| labelled("Evidence", evidence));
    let repair = labelled("`hsaco fix`", rule.repair().unwrap_or("It has no repair for this."));
    let paragraphs = [rule.problem().into(), labelled("Fix", rule.fix()), repair].into_iter().chain(evidence);
    let text: String = paragraphs.map(|it| format!("\n{}", wrap(&it, terminal_width(), "", ""))).collect();
    Ok(output::print(format!("{bold}{}{bold:#} ({})\n{text}", rule.name(), rule.severity()).as_bytes())?)
}

fn list_rules(rules: impl Iterator<Item = &'static Rule>, format: Format) -> Result<()> {
    let rows = Rows::of_schema(format, &schemas::RULE, &[("rule", 0), ("severity", 0), ("problem", 0)]);
    rows.print_all(rules.map(|rule| rows.of(&rule.row())))
}

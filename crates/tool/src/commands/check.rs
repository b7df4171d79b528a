use anyhow::{Context, Result};
use clap::builder::styling::Style;
use hsaco::check::{Finding, Platform, Release, Rule, Severity};
use hsaco::target::TargetId;
use hsaco_container::Batch;

use super::Status;
use crate::expression::Expression;
use crate::input::{Input, Object, Selection, Settings, Source};
use crate::kernel_row::{FIELDS, KernelRow};
use crate::output::findings::{Folded, Found, Tally};
use crate::output::{self, Column, Format, Kind, Rows, messages};

/// Find what would keep code from loading or running
///
/// An error means that a real runtime refuses the file or misbehaves. The exit status is 1 if there is an error or a
/// denied kernel. Warnings and notes leave it 0.
#[derive(Debug, clap::Args)]
#[command(
    after_help = "Example:\n  hsaco check librocrand.so --gpu gfx90a:sramecc+:xnack- --rocm 6.2 --deny 'vgpr_spill_count>0'"
)]
pub(crate) struct Args {
    /// Files, folders, `-` or ROCm URIs
    #[arg(value_name = "PATH", required_unless_present_any = ["list_rules", "explain"])]
    paths: Vec<std::path::PathBuf>,
    /// Every bundle must load on this device: gfx1010, or the full name that rocminfo prints
    #[arg(long, value_name = "TARGET_ID", value_delimiter = ',', value_parser = parse_gpu)]
    gpu: Vec<TargetId>,
    /// This release of ROCm, such as 6.2, must be able to read the code
    #[arg(long, value_name = "VERSION")]
    rocm: Option<Release>,
    /// Fail on each kernel for which this holds, with the fields of `hsaco kernels`
    #[arg(long, value_name = "EXPR")]
    deny: Vec<Expression>,
    /// Leave out the findings of these rules
    #[arg(long, value_name = "RULE", value_delimiter = ',', value_parser = parse_rule)]
    allow: Vec<&'static Rule>,
    /// Show every finding in a table, instead of the first few of each rule
    #[arg(long)]
    all: bool,
    /// List the rules
    #[arg(long, conflicts_with_all = ["paths", "explain"])]
    list_rules: bool,
    /// Say what goes wrong under a rule, and how to fix it
    #[arg(long, value_name = "RULE", value_parser = parse_rule, conflicts_with = "paths")]
    explain: Option<&'static Rule>,
    /// Add the field `demangled`. Tables always demangle
    #[arg(short = 'C', long)]
    demangle: bool,
    /// How to print the rows
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    #[command(flatten)]
    selection: Selection,
}

fn parse_gpu(text: &str) -> Result<TargetId> {
    let lower = text.trim().to_ascii_lowercase();
    let target: TargetId = lower.trim_start_matches("name:").trim_start().parse()?;
    Ok(target.validate().map(|()| target)?)
}

fn parse_rule(name: &str) -> Result<&'static Rule> {
    let names: Vec<_> = Rule::all().map(Rule::name).collect();
    Rule::from_name(name.trim()).with_context(|| format!("there is no such rule{}", messages::nearest(name, &names)))
}

impl Args {
    pub(crate) fn run(self, settings: &Settings) -> Result<Status> {
        match self.explain {
            Some(rule) => explain(rule),
            None if self.list_rules => list_rules(self.format),
            None => return self.check(&Input::open(&self.paths, &self.selection, settings)?),
        }
        .map(|()| Status::Fine)
    }

    fn check(&self, input: &Input) -> Result<Status> {
        let mut platform = Platform::default();
        (platform.gpus, platform.rocm) = (self.gpu.clone(), self.rocm);
        let mut tally = Tally::default();
        let mut each = |take: &mut dyn FnMut(Found) -> Result<()>| {
            input.each_batch_and_object(
                |source, batch| self.of_batch(source, batch, &platform),
                |object, batch| Ok(self.of_object(input, object, batch, &platform)),
                |found| {
                    tally.add(&found);
                    take(found)
                },
            )
        };
        if self.format == Format::Table {
            let mut folded = Folded::new(self.all);
            let work = each(&mut |found| {
                folded.add(found);
                Ok(())
            });
            folded.print()?;
            work?;
            tally.remark();
        } else {
            let rows = Rows::new(self.format, Found::columns(self.demangle));
            let mut printer = rows.printer();
            let work = each(&mut |found| Ok(printer.print(&found.render(&rows, self.demangle))?));
            printer.finish(work)?;
        }
        Ok(if tally.count(Severity::Error) > 0 { Status::Found } else { Status::Fine })
    }

    fn is_wanted(&self, finding: &Finding) -> bool {
        self.allow.iter().all(|rule| rule.name() != finding.rule)
    }

    fn of_batch(&self, source: &Source, batch: &Batch, platform: &Platform) -> Option<Found> {
        let numbers = &self.selection.object;
        if !numbers.is_empty() && !batch.entries().iter().any(|entry| numbers.contains(&entry.index)) {
            return None;
        }
        let mut findings = hsaco::internal::check_batch(batch, platform);
        if batch.bundle().is_some_and(|bundle| bundle.ordinal == 0 && bundle.offset > 0)
            && let Ok(file) = source.read()
        {
            findings.extend(source.part(&file).into_iter().flat_map(hsaco::internal::check_host));
        }
        findings.retain(|finding| self.is_wanted(finding));
        (!findings.is_empty()).then(|| Found::in_batch(source, batch, findings))
    }

    fn of_object(&self, input: &Input, object: &Object, batch: &Batch, platform: &Platform) -> Found {
        let mut findings = hsaco::internal::check_entry(batch, object.entry, object.bytes, platform);
        findings.extend(self.denied(object));
        let is_selected =
            |finding: &Finding| finding.kernel.as_ref().is_none_or(|name| input.selector.selects_kernel(name));
        findings.retain(|finding| self.is_wanted(finding) && is_selected(finding));
        Found::in_object(object, findings)
    }

    /// What cannot be read has its own finding.
    fn denied(&self, object: &Object) -> Vec<Finding> {
        let Some(Ok(code)) = (!self.deny.is_empty()).then(|| object.code()) else { return Vec::new() };
        let target = object.target(&code).map(ToString::to_string);
        let mut findings = Vec::new();
        for kernel in code.kernels().flatten() {
            let row = KernelRow::new(object, target.as_deref(), &kernel);
            for condition in self.deny.iter().filter(|condition| condition.holds(&|field| row.get(field))) {
                let mut fields = condition.fields();
                fields.sort_unstable();
                fields.dedup();
                let value = |&field: &usize| format!("{} is {}", FIELDS[field].column.name, row.get(field));
                let values = fields.iter().map(value).collect::<Vec<_>>().join(", ");
                findings.push(hsaco::internal::denied(kernel.name(), format!("{condition}: {values}")));
            }
        }
        findings
    }
}

fn explain(rule: &Rule) -> Result<()> {
    let bold = output::style(Style::new().bold());
    let (name, severity, problem, fix) = (rule.name(), rule.severity(), rule.problem(), rule.fix());
    Ok(output::print(
        format!("{bold}{name}{bold:#} ({severity})\n\n{problem}\n\n{bold}Fix:{bold:#} {fix}\n").as_bytes(),
    )?)
}

fn list_rules(format: Format) -> Result<()> {
    let columns = [
        Column::new("rule", "RULE", Kind::Word),
        Column::new("severity", "SEVERITY", Kind::Word),
        Column::new("problem", "PROBLEM", Kind::Text),
        Column::new("fix", "FIX", Kind::Text),
        Column::new("group", "GROUP", Kind::Word),
    ];
    let count = if format == Format::Table { 3 } else { columns.len() };
    let rows = Rows::new(format, columns[..count].to_vec());
    let mut printer = rows.printer();
    let work = Rule::all().try_for_each(|rule| {
        let cells = [rule.name(), rule.severity().name(), rule.problem(), rule.fix(), rule.group()];
        printer.print(&rows.one(cells.into_iter().take(count).map(Into::into)))
    });
    printer.finish(work.map_err(Into::into))
}

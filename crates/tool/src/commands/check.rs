use anyhow::{Context, Result, anyhow, ensure};
use clap::builder::styling::Style;
use hsaco::ErrorKind;
use hsaco::check::{Finding, Platform, Release, Rule, Severity};
use hsaco::target::{Processor, TargetId};
use hsaco_container::{Batch, scan};

use super::Status;
use crate::expression::Expression;
use crate::input::{Input, Object, Selection, Settings, Source};
use crate::kernel_row::{FIELDS, KernelRow};
use crate::output::findings::{Folded, Found, Tally};
use crate::output::{self, Column, Format, Kind, Rows, messages, terminal_width, wrap};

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
    let name = lower.trim_start_matches("name:").trim_start();
    let target: TargetId = name.parse().map_err(|error| anyhow!("{error}. `rocminfo | grep amdgcn` names yours"))?;
    // rocminfo prints it below the GPU's own name. Code for that name would count as missing.
    ensure!(
        !target.processor().is_some_and(Processor::is_generic),
        "{target} is a family of GPUs: give one of them, such as the first name that `rocminfo | grep amdgcn` prints"
    );
    Ok(target.validate().map(|()| target)?)
}

fn parse_rule(name: &str) -> Result<&'static Rule> {
    Rule::from_name(name.trim()).with_context(|| {
        let names = Rule::all().map(Rule::name);
        format!("there is no such rule{}", messages::nearest(name, names, "`hsaco check --list-rules` lists them"))
    })
}

impl Args {
    pub(crate) fn run(self, settings: &Settings) -> Result<Status> {
        match self.explain {
            Some(rule) if self.format == Format::Table => explain(rule),
            Some(rule) => list_rules([rule].into_iter(), self.format),
            None if self.list_rules => list_rules(Rule::all(), self.format),
            None => return self.check(&Input::open(&self.paths, &self.selection, settings)?, settings),
        }
        .map(|()| Status::Fine)
    }

    fn check(&self, input: &Input, settings: &Settings) -> Result<Status> {
        let mut platform = Platform::default();
        (platform.gpus, platform.rocm) = (self.gpu.clone(), self.rocm);
        let mut tally = Tally::default();
        let mut each = |take: &mut dyn FnMut(Found) -> Result<()>| {
            input.each_batch_and_object(
                |source, batch| self.of_batch(source, batch, &platform, settings),
                |object, batch| self.of_object(input, object, batch, &platform),
                |found| {
                    tally.add(&found);
                    take(found)
                },
            )
        };
        let printing = if self.format == Format::Table {
            let mut folded = Folded::new(self.all);
            let work = each(&mut |found| {
                folded.add(found);
                Ok(())
            });
            folded.print().map_err(Into::into).and(work).map(|()| tally.remark())
        } else {
            let rows = Rows::new(self.format, Found::columns(self.demangle));
            let mut printer = rows.printer();
            let work = each(&mut |found| Ok(printer.print(&found.render(&rows, self.demangle))?));
            printer.finish(work)
        };
        Status::of_gate(tally.count(Severity::Error) > 0, printing)
    }

    fn is_wanted(&self, finding: &Finding) -> bool {
        self.allow.iter().all(|rule| rule.name() != finding.rule)
    }

    fn of_batch(&self, source: &Source, batch: &Batch, platform: &Platform, settings: &Settings) -> Option<Found> {
        let (numbers, mut findings) = (&self.selection.object, Vec::new());
        if numbers.is_empty() || batch.entries().iter().any(|entry| numbers.contains(&entry.index)) {
            findings = hsaco::internal::check_batch(batch, platform);
            if batch.bundle().is_some_and(|bundle| bundle.ordinal == 0 && bundle.offset > 0)
                && let Ok(file) = source.read()
            {
                findings.extend(
                    source
                        .part(&file)
                        .into_iter()
                        .flat_map(|file| hsaco::internal::check_host(file, scan(file, settings.options()), platform)),
                );
            }
        }
        if platform.gpus.iter().any(|gpu| gpu.intel_product().is_some())
            && batch.entries().first().is_some_and(|entry| entry.index == 0)
            && let Ok(file) = source.read()
            && let Ok(file) = source.part(&file)
        {
            findings.extend(hsaco::internal::check_archives(scan(file, settings.options()), platform));
        }
        findings.retain(|finding| self.is_wanted(finding));
        (!findings.is_empty()).then(|| Found::in_batch(source, batch, findings))
    }

    fn of_object(&self, input: &Input, object: &Object, batch: &Batch, platform: &Platform) -> Result<Found> {
        let mut findings = hsaco::internal::check_entry(batch, object.entry, object.bytes, platform);
        // A format that hsaco does not read may be sound: the check is then not done, and has not failed.
        if findings.iter().any(|finding| finding.rule == "unreadable")
            && let Ok(code) = object.code()
            && let Some(fault) = code.faults().iter().find(|fault| fault.kind() == ErrorKind::Unsupported)
        {
            return Err(fault.clone().into());
        }
        findings.extend(self.denied(object));
        let is_selected =
            |finding: &Finding| finding.kernel.as_ref().is_none_or(|name| input.selector.selects_kernel(name));
        findings.retain(|finding| self.is_wanted(finding) && is_selected(finding));
        Ok(Found::in_object(object, findings))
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
    let [problem, fix] = [problem, &format!("{bold}Fix:{bold:#} {fix}")].map(|it| wrap(it, terminal_width(), "", ""));
    Ok(output::print(format!("{bold}{name}{bold:#} ({severity})\n\n{problem}\n{fix}").as_bytes())?)
}

fn list_rules(mut rules: impl Iterator<Item = &'static Rule>, format: Format) -> Result<()> {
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
    let work = rules.try_for_each(|rule| {
        let cells = [rule.name(), rule.severity().name(), rule.problem(), rule.fix(), rule.group()];
        printer.print(&rows.one(cells.into_iter().take(count).map(Into::into)))
    });
    printer.finish(work.map_err(Into::into))
}

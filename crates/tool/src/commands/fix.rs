use std::path::PathBuf;

use anyhow::Result;
use hsaco::Patch;
use hsaco::check::{self, Checks, Release, Rule, Severity};
use hsaco::target::TargetId;

use super::Status;
use crate::input::Settings;
use crate::output::findings::{Folded, counted};
use crate::output::messages;
use crate::writing::Editing;

/// Repair what `check` finds, where one repair is right
///
/// No instruction changes. `hsaco check --explain RULE` says what a rule's repair is. The exit status is 1 if errors
/// remain, and the repairs are written all the same.
#[derive(Debug, clap::Args)]
#[command(
    after_help = "Example:\n  hsaco fix v3-gfx900.hsaco --rocm 7.2 -o fixed.hsaco",
    mut_arg("force", |force| force.hide(true))
)]
pub(crate) struct Args {
    /// Files, folders or `-`
    #[arg(value_name = "PATH", required = true)]
    paths: Vec<PathBuf>,
    /// Also convert what this release of ROCm would refuse
    #[arg(long, value_name = "VERSION")]
    rocm: Option<Release>,
    /// The result must load on this device. Only its code is converted for --rocm
    #[arg(long, value_name = "TARGET_ID", value_delimiter = ',', value_parser = check::gpu)]
    gpu: Vec<TargetId>,
    /// Also take register counts and the wave size from the instructions, which needs LLVM
    #[arg(long)]
    code: bool,
    /// Repair only the findings of these rules
    #[arg(long, value_name = "RULE", value_delimiter = ',', value_parser = Rule::find)]
    rule: Vec<&'static Rule>,
    #[command(flatten)]
    editing: Editing,
}

impl Args {
    pub(crate) fn run(self, settings: &Settings) -> Result<Status> {
        let Editing { selection, writing } = &self.editing;
        let files = settings.open(&self.paths, selection)?;
        let checks = Checks::new().gpus(self.gpu).rocm(self.rocm);
        let plan = writing.plan(&files, Patch::fix(checks, self.rule).code(self.code))?;
        let remaining = plan.remaining().to_vec();
        let written = writing.carry_out(plan);

        let errors = remaining.iter().filter(|found| found.finding.severity == Severity::Error).count();
        let mut folded = Folded::new(false, false);
        remaining.into_iter().for_each(|found| folded.add(found));
        folded.print_as_remarks();
        if errors > 0 {
            messages::remark(format_args!("Not repaired: {}.", counted(errors, "error")));
        }
        Status::of_gate(errors > 0, written)
    }
}

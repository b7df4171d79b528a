//! The options of the commands that change files, and what those print.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use hsaco::names::printable;
use hsaco::{Changed, Destination, Files, Patch, Plan};

use crate::commands::Status;
use crate::input::{Selection, Settings};
use crate::output::{Stdout, messages};

/// Where the result goes.
#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Writing")]
pub(crate) struct Writing {
    /// Write the result here: a file, `-`, or a folder if the input is one
    #[arg(short, long, value_name = "OUT", conflicts_with = "in_place")]
    output: Option<PathBuf>,
    /// Also copy the folder's other files and links to OUT, to make it a drop-in copy of the input
    #[arg(long, requires = "output")]
    copy_rest: bool,
    /// Replace the input
    #[arg(short, long)]
    in_place: bool,
    /// Only print what would change, and with -o or --in-place the paths too
    #[arg(short = 'n', long)]
    pub(crate) dry_run: bool,
    /// Make a change that would otherwise be refused
    #[arg(short, long)]
    force: bool,
}

impl Writing {
    pub(crate) fn destination(&self) -> Result<Destination> {
        Ok(match &self.output {
            Some(path) if self.copy_rest => Destination::StandIn(path.clone()),
            Some(path) => Destination::Path(path.clone()),
            None if self.in_place => Destination::InPlace,
            None if self.dry_run => Destination::Nowhere,
            None => bail!("say where the result goes: -o OUT, --in-place or --dry-run"),
        })
    }

    /// Makes a change, and prints what differs.
    pub(crate) fn run(&self, files: &Files, patch: Patch) -> Result<Status> {
        self.carry_out(self.plan(files, patch)?).map(|()| Status::Fine)
    }

    pub(crate) fn plan(&self, files: &Files, patch: Patch) -> Result<Plan> {
        Ok(files.plan(&patch.force(self.force), &self.destination()?)?)
    }

    pub(crate) fn carry_out(&self, plan: Plan) -> Result<()> {
        let is_stdout = self.output.as_deref().is_some_and(hsaco::save::is_stdout);
        let mut has_changed = false;
        let mut printed = Ok(());
        let mut done = |changes: &[Changed]| {
            has_changed |= !changes.is_empty();
            if is_stdout && !self.dry_run {
                lines(changes).for_each(messages::remark);
            } else if printed.is_ok() {
                // The files must all be written, even if nobody reads the list to its end.
                printed = print(lines(changes));
            }
        };
        if self.dry_run {
            let steps = plan.steps();
            messages::remarks_last(|| {
                let outcome = plan.dry_run(&mut done);
                let steps = print(steps.iter().map(ToString::to_string));
                outcome.and(steps.map_err(hsaco::Error::from))
            })?;
        } else {
            plan.carry_out(done)?;
        }
        if !has_changed {
            messages::remark("Nothing changes.");
        } else if self.dry_run {
            messages::remark("Nothing was written: this is a dry run.");
        }
        Ok(printed?)
    }
}

fn lines(changes: &[Changed]) -> impl Iterator<Item = String> {
    changes.iter().flat_map(|it| [it.title.clone()].into_iter().chain(it.lines().map(|line| ["  ", &line].concat())))
}

fn print(mut lines: impl Iterator<Item = String>) -> std::io::Result<()> {
    let mut stdout = Stdout::new();
    lines.try_for_each(|line| stdout.print(printable(&line).as_bytes()).and_then(|()| stdout.print(b"\n")))?;
    stdout.finish()
}

/// The options of a command that edits objects.
#[derive(Debug, clap::Args)]
pub(crate) struct Editing {
    #[command(flatten)]
    pub(crate) selection: Selection,
    #[command(flatten)]
    pub(crate) writing: Writing,
}

impl Editing {
    pub(crate) fn run(&self, path: &Path, settings: &Settings, patch: Patch) -> Result<Status> {
        self.writing.run(&settings.open([path], &self.selection)?, patch)
    }
}

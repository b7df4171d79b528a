//! Changing files: through their containers, and onto the disk without ever leaving half a file.

mod atomic;
mod corpus;
mod editing;
mod rewritten;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

pub(crate) use self::atomic::write_file;
pub(crate) use self::corpus::Corpus;
pub(crate) use self::editing::Editing;
pub(crate) use self::rewritten::{Opened, Rewritten};
use crate::input::{Input, Source};
use crate::output::{self, messages, names};

/// Where the result goes.
#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Writing")]
pub(crate) struct Destination {
    /// Write the result here: a file, `-`, or a folder if the input is one
    #[arg(short, long, value_name = "OUT", conflicts_with = "in_place")]
    output: Option<PathBuf>,
    /// Replace the input
    #[arg(short, long)]
    in_place: bool,
    /// Only print what would change
    #[arg(short = 'n', long)]
    pub(crate) dry_run: bool,
    /// Make a change that would otherwise be refused
    #[arg(short, long)]
    pub(crate) force: bool,
}

impl Destination {
    pub(crate) fn is_given(&self) -> bool {
        self.output.is_some() || self.in_place || self.dry_run
    }

    /// Fails before any work is done, if the result would have nowhere to go.
    pub(crate) fn validate(&self, input: &Input) -> Result<()> {
        ensure!(self.is_given(), "say where the result goes: -o OUT, --in-place or --dry-run");
        ensure!(
            !self.in_place || !input.sources.iter().any(Source::is_piped),
            "a pipe cannot be changed in place: use -o"
        );
        ensure!(!self.is_stdout() || !input.has_many_files(), "a folder cannot be written to standard output");
        Ok(())
    }

    fn is_stdout(&self) -> bool {
        self.output.as_deref() == Some(Path::new("-")) && !self.dry_run
    }

    /// Writes what `change` makes of each file, and prints what changed. It answers `None` for a file in which nothing
    /// is selected. A file that fails is reported, and the rest go on.
    pub(crate) fn each_file(
        &self,
        input: &Input,
        mut change: impl for<'a> FnMut(&'a Opened<'a>) -> Result<Option<Rewritten<'a>>>,
    ) -> Result<()> {
        self.validate(input)?;
        let (mut has_selected, mut has_changed, mut printed) = (false, false, Ok(()));
        for source in &input.sources {
            let mut run = || {
                let bytes = source.read()?;
                let file = Opened { source, bytes: &bytes, options: input.settings.options() };
                let Some(rewritten) = change(&file)? else { return Ok(None) };
                self.write(&file, &rewritten)?;
                anyhow::Ok(Some(rewritten.changes))
            };
            match run() {
                Ok(None) => {}
                Ok(Some(changes)) => {
                    (has_selected, has_changed) = (true, has_changed || !changes.is_empty());
                    // The files must all be written, even if nobody reads the list to its end.
                    printed = printed.and_then(|()| self.print(&changes));
                }
                Err(error) if error.downcast_ref().is_some_and(|error| source.passes_over(error)) => {}
                Err(error) if messages::is_closed_pipe(&error) => return Err(error),
                Err(error) => messages::report(&error),
            }
        }
        match (messages::has_failed(), has_selected, has_changed) {
            (true, ..) => bail!(messages::Reported),
            (_, false, _) => return Err(input.selector.nothing_matches()),
            (_, _, false) => messages::remark("Nothing changes."),
            _ if self.dry_run => messages::remark("Nothing was written: this is a dry run."),
            _ => {}
        }
        Ok(printed?)
    }

    fn print(&self, changes: &[String]) -> std::io::Result<()> {
        if self.is_stdout() {
            changes.iter().for_each(messages::remark);
            return Ok(());
        }
        let mut stdout = output::Stdout::new();
        changes.iter().try_for_each(|line| stdout.print(format!("{}\n", names::printable(line)).as_bytes()))?;
        stdout.finish()
    }

    fn write(&self, file: &Opened, rewritten: &Rewritten) -> Result<()> {
        let source = file.source;
        let path = match (&self.output, &source.in_folder) {
            _ if self.dry_run => return Ok(()),
            (None, _) if rewritten.is_unchanged => return Ok(()),
            (None, _) => source.path.clone(),
            (Some(folder), Some(relative)) => {
                let path = folder.join(relative);
                std::fs::create_dir_all(path.parent().unwrap_or(folder))
                    .with_context(|| folder.display().to_string())?;
                path
            }
            (Some(path), None) => path.clone(),
        };
        let model = (!source.is_piped()).then_some(&*source.path);
        write_file(&path, &rewritten.bytes, model, |written| rewritten.verify(written, file.options))
    }
}

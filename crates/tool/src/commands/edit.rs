use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use hsaco::Patch;
use hsaco::rows::DumpFormat;

use super::Status;
use crate::input::Settings;
use crate::output::messages;
use crate::writing::Editing;

/// Change the metadata of one object in $VISUAL or $EDITOR
///
/// If the edit cannot be saved, its text is kept in a file for `hsaco apply`.
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  hsaco edit librocrand.so -t gfx1030 -o patched.so")]
pub(crate) struct Args {
    /// A file or a ROCm URI
    path: PathBuf,
    /// Allow a key or a choice that is not known
    #[arg(long)]
    create: bool,
    #[command(flatten)]
    editing: Editing,
}

impl Args {
    pub(crate) fn run(self, settings: &Settings) -> Result<Status> {
        let (files, writing) = (settings.open([&self.path], &self.editing.selection)?, &self.editing.writing);
        writing.destination()?.expect_fit_for(&files)?;
        let original = files.walk_one(|object| object.dump(DumpFormat::Yaml))?;
        let mut file = tempfile::Builder::new().prefix("hsaco-").suffix(".yaml").tempfile()?;
        file.write_all(&original)?;
        // From here on the file outlives us, even if we are killed.
        let path = file.into_temp_path().keep()?;
        let apply = |()| writing.run(&files, Patch::apply(&hsaco::open(&path)?)?.create(self.create));
        let is_saved = loop {
            match run_editor(&path).and_then(apply) {
                Ok(_) => break !writing.dry_run,
                Err(error) => messages::report(&error),
            }
            if !wants_another_try() {
                break false;
            }
            messages::forget_failures();
        };
        if is_saved || fs::read(&path).is_ok_and(|text| text == original) {
            fs::remove_file(&path)?;
        } else {
            messages::remark(format_args!("Your text is kept in {}, which `hsaco apply` takes.", path.display()));
        }
        Ok(Status::Fine)
    }
}

fn run_editor(path: &Path) -> Result<()> {
    let chosen =
        ["VISUAL", "EDITOR"].into_iter().find_map(|name| env::var(name).ok().filter(|value| !value.is_empty()));
    let editor = chosen.unwrap_or_else(|| if cfg!(windows) { "notepad" } else { "vi" }.into());
    // The variable holds a command line, such as `code --wait`.
    let status = if cfg!(windows) {
        Command::new("cmd").args(["/C", &editor]).arg(path).status()
    } else {
        Command::new("sh").args(["-c", &format!("{editor} \"$1\""), "sh"]).arg(path).status()
    };
    let status = status.with_context(|| format!("cannot start {editor}"))?;
    ensure!(status.success(), "the editor {editor} failed ({status})");
    Ok(())
}

fn wants_another_try() -> bool {
    if !io::stdin().is_terminal() || !io::stderr().is_terminal() {
        return false;
    }
    messages::remark("Edit again? [Y/n]");
    io::stdin().lines().next().and_then(Result::ok).is_some_and(|answer| !answer.trim().starts_with(['n', 'N']))
}

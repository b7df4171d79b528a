use std::path::PathBuf;

use anyhow::{Result, ensure};

use super::Status;
use crate::input::Settings;
use crate::output::messages;
use crate::writing::Editing;

/// Rename a kernel in the metadata, the symbol tables and their hash tables
///
/// In a host binary this is refused, since the host code registers the kernel under its old name.
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  hsaco rename kernels.hsaco gather gather_v2 -o renamed.hsaco")]
#[command(mut_arg("kernel", |arg| arg.hide(true)))]
pub(crate) struct Args {
    /// A file, a folder, `-` or a ROCm URI
    path: PathBuf,
    /// The kernel's name, mangled or demangled
    old: String,
    /// Its new name, as the symbol table will have it
    new: String,
    #[command(flatten)]
    editing: Editing,
}

impl Args {
    pub(crate) fn run(mut self, settings: &Settings) -> Result<Status> {
        ensure!(!self.new.is_empty(), "the new name is empty");
        ensure!(self.editing.selection.kernel.is_empty(), "OLD names the kernel, so --kernel has no place here");
        self.editing.selection.kernel = vec![self.old.clone()];
        let input = self.editing.open(&self.path, settings)?;
        self.editing.run(&input, |object, code, edit| {
            let mut names: Vec<_> = object.kernels(code).iter().map(|kernel| kernel.name().to_owned()).collect();
            names.dedup();
            match &names[..] {
                [] => return Ok(false),
                [name] => edit.rename(name, &self.new),
                _ if names.contains(&self.old) => edit.rename(&self.old, &self.new),
                _ => return Err(messages::listing(format!("{} names several kernels", self.old), &names)),
            };
            Ok(true)
        })?;
        Ok(Status::Fine)
    }
}

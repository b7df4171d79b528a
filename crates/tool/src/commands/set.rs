use std::path::PathBuf;

use anyhow::{Context, Result};
use hsaco::{Assignment, Patch};

use super::Status;
use crate::input::Settings;
use crate::writing::Editing;

/// Change metadata keys and descriptor fields, in every copy
///
/// `.max_flat_workgroup_size` or `.args[2].name` is a key of each selected kernel. `amdhsa.printf` starts at the root.
/// `rsrc1.enable_ieee_mode` and `kd.kernarg_size` are descriptor fields, and so are the directives that
/// `hsaco show --format asm` prints, such as `.amdhsa_next_free_vgpr`. `[+]` appends to a list, and `[+2]` inserts
/// before item 2. `.args[name=n].size` selects the items that have a value. A value is read as its key's type: 4096,
/// 0x1000, true, [64,1,1], {name: n, size: 4}, or text.
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  hsaco set kernels.hsaco -k reverse .group_segment_fixed_size=4096 -o new.hsaco")]
pub(crate) struct Args {
    /// A file, a folder, `-` or a ROCm URI
    path: PathBuf,
    /// The changes, made in this order
    #[arg(value_name = "KEY=VALUE", value_parser = parse_assignment)]
    assignments: Vec<Assignment>,
    /// Remove a key, or an item of a list, after the other changes
    #[arg(long, value_name = "KEY")]
    unset: Vec<String>,
    /// Allow a key or a choice that is not known
    #[arg(long)]
    create: bool,
    /// Judge a smaller register count by the instructions, and not by the old count (needs LLVM)
    #[arg(long)]
    code: bool,
    #[command(flatten)]
    editing: Editing,
}

fn parse_assignment(text: &str) -> Result<Assignment> {
    // A line of assembly, as it is pasted.
    let directive = || text.trim().split_once(char::is_whitespace).filter(|(key, _)| key.starts_with(".amdhsa_"));
    let (key, value) = split(text).or_else(directive).context("expected KEY=VALUE, such as .vgpr_count=64")?;
    Ok(Assignment::Text(key.trim().into(), value.into()))
}

/// Splits at the first `=` outside brackets. One within them selects items.
fn split(text: &str) -> Option<(&str, &str)> {
    let is_outside = |key: &str| key.rfind('[') <= key.rfind(']');
    let (position, _) = text.match_indices('=').find(|&(position, _)| is_outside(&text[..position]))?;
    Some((&text[..position], &text[position + 1..]))
}

impl Args {
    pub(crate) fn run(self, settings: &Settings) -> Result<Status> {
        let assignments = self.assignments.into_iter().chain(self.unset.into_iter().map(Assignment::Unset));
        self.editing.run(&self.path, settings, Patch::assign(assignments).create(self.create).code(self.code))
    }
}

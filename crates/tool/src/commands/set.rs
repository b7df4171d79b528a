use std::cmp::Reverse;
use std::path::PathBuf;

use anyhow::{Context, Result};
use hsaco::Kernels;

use super::Status;
use crate::input::{Settings, parse_number};
use crate::writing::Editing;

/// Change metadata keys and descriptor fields, in every copy
///
/// `.max_flat_workgroup_size` or `.args[2].name` is a key of each selected kernel. `amdhsa.printf` starts at the root.
/// `rsrc1.enable_ieee_mode` and `kd.kernarg_size` are descriptor fields. `[+]` appends to a list, and `[+2]` inserts
/// before item 2. A value is read as its key's type: 4096, 0x1000, true, [64,1,1], {name: n, size: 4}, or text.
#[derive(Debug, clap::Args)]
#[command(
    after_help = "Example:\n  hsaco set kernels.hsaco -k reverse .group_segment_fixed_size=4096 -o patched.hsaco"
)]
pub(crate) struct Args {
    /// A file, a folder, `-` or a ROCm URI
    path: PathBuf,
    /// The changes, made in this order
    #[arg(value_name = "KEY=VALUE", value_parser = parse_assignment, required_unless_present = "unset")]
    assignments: Vec<(String, String)>,
    /// Remove a key, or an item of a list, after the other changes
    #[arg(long, value_name = "KEY")]
    unset: Vec<String>,
    /// Allow a key or a choice that is not known
    #[arg(long)]
    create: bool,
    #[command(flatten)]
    editing: Editing,
}

fn parse_assignment(text: &str) -> Result<(String, String)> {
    let (key, value) = text.split_once('=').context("expected KEY=VALUE, such as .vgpr_count=64")?;
    Ok((key.trim().into(), value.into()))
}

/// Keys go before items, and items from the back, so that no removal renumbers a later one. Two spellings of a key
/// are equal.
fn removal_order(key: &str) -> (bool, Reverse<Vec<u64>>, Vec<String>) {
    let parts = || key.split(['.', '[', ']']).map(str::trim).filter(|part| !part.is_empty());
    let indices = parts().filter_map(|part| parse_number(part).ok());
    let names = parts().map(|part| if parse_number(part).is_ok() { String::new() } else { part.into() });
    (key.ends_with(']'), Reverse(indices.collect()), names.collect())
}

impl Args {
    pub(crate) fn run(mut self, settings: &Settings) -> Result<Status> {
        self.unset.sort_by_cached_key(|key| removal_order(key));
        self.unset.dedup_by_key(|key| removal_order(key));
        let input = self.editing.open(&self.path, settings)?;
        self.editing.run(&input, |object, code, edit| {
            let named = || Kernels::Named(object.kernels(code).iter().map(|kernel| kernel.name().into()).collect());
            let kernels = if input.selector.names_kernels() { named() } else { Kernels::All };
            if kernels == Kernels::Named(Vec::new()) {
                return code.kernels().try_for_each(|kernel| kernel.map(drop)).map(|()| false).map_err(Into::into);
            }
            edit.create(self.create);
            for (key, value) in &self.assignments {
                edit.set_text(kernels.clone(), key, value);
            }
            for key in &self.unset {
                edit.unset(kernels.clone(), key);
            }
            Ok(true)
        })?;
        Ok(Status::Fine)
    }
}

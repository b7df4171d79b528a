use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use hsaco::CodeObject;
use hsaco::target::TargetId;
use hsaco_container::{Change, Entry, Pruning};

use super::Status;
use crate::input::{Input, Selection, Settings};
use crate::output::messages;
use crate::writing::{Destination, Opened, Rewritten};

/// Drop the code for other GPUs, and shrink the file
///
/// An object stays if HIP could load it on one of the GPUs: gfx90a keeps both gfx90a:xnack+ and gfx90a:xnack-, and
/// gfx1030 keeps gfx10-3-generic. SPIR-V stays too, and so does any object in doubt. Host code keeps its addresses.
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  hsaco prune librocsparse.so --keep gfx1030,gfx90a:xnack- -o small.so")]
pub(crate) struct Args {
    /// A file, a folder or `-`
    path: PathBuf,
    /// The GPUs that the file must still serve
    #[arg(long, value_name = "TARGET_ID", value_delimiter = ',', required_unless_present = "compress")]
    keep: Vec<TargetId>,
    /// Compress plain bundles with zstd, in the form that ROCm 6.3 reads
    #[arg(long)]
    compress: bool,
    #[command(flatten)]
    destination: Destination,
}

impl Args {
    pub(crate) fn run(self, settings: &Settings) -> Result<Status> {
        self.keep.iter().try_for_each(TargetId::validate)?;
        let input = Input::open(std::slice::from_ref(&self.path), &Selection::default(), settings)?;
        self.destination.each_file(&input, |file| self.prune(file))?;
        Ok(Status::Fine)
    }

    fn prune<'a>(&self, file: &Opened<'a>) -> Result<Option<Rewritten<'a>>> {
        let name = &file.source.name;
        ensure!(file.source.range.is_none(), "{name}: the URI points to one object, but this takes a whole file");
        let target_of = |bytes: &[u8]| CodeObject::parse(bytes).ok()?.target().cloned();
        let pruning = match &self.keep[..] {
            [] => Pruning::default(),
            gpus => Pruning::plan(file.bytes, file.options, gpus, target_of).with_context(|| name.clone())?,
        };
        if let Some(gpu) = pruning.unknown.first().filter(|_| !self.destination.force) {
            let hint = messages::nearest(gpu.name(), pruning.gpu_names(), "--force takes it as it is");
            bail!("{name}: {} is neither a known GPU nor in the file{hint}", gpu.name());
        }
        if let [bare] = &pruning.removed[..]
            && bare.place().is_empty()
        {
            let remark = format!("{name} is one object, for {}: it cannot be pruned, only deleted", target(bare));
            ensure!(file.source.in_folder.is_some(), remark);
            messages::remark(remark);
            return Ok(None);
        }
        if !pruning.emptied.is_empty() && !self.destination.force {
            let refusal = format!("{name}: only --force leaves these with no code for {}", list(&self.keep));
            return Err(messages::listing(refusal, &pruning.emptied.iter().map(|it| emptied(it)).collect::<Vec<_>>()));
        }
        let mut rewritten = file.rewrite(self.compress, |entry| pruning.action(entry), |_, _| Ok(Change::Keep))?;
        pruning.remarks(name).into_iter().chain(rewritten.remarks.drain(..)).for_each(messages::remark);
        if !rewritten.is_unchanged {
            let (old_size, new_size) = (file.bytes.len() as u64, rewritten.bytes.len());
            let percent = 100.0 * new_size as f64 / old_size as f64;
            let size = format!("  size: {old_size} → {new_size} ({percent:.1}%)");
            rewritten.changes = [name.clone()].into_iter().chain(counts(&pruning)).chain([size]).collect();
        }
        Ok(Some(rewritten))
    }
}

/// A line for each target, with its number of objects before and after.
fn counts(pruning: &Pruning) -> impl Iterator<Item = String> {
    let mut counts = BTreeMap::<_, (usize, usize)>::new();
    for (entries, stays) in [(&pruning.kept, 1), (&pruning.removed, 0)] {
        for entry in entries {
            let (before, after) = counts.entry((&entry.target, target(entry))).or_default();
            (*before, *after) = (*before + 1, *after + stays);
        }
    }
    counts.into_iter().map(|((_, target), (before, after))| format!("  {target} objects: {before} → {after}"))
}

fn emptied(lost: &[Entry]) -> String {
    format!("{}, which has {}", lost[0].place(), list(lost.iter().map(target)))
}

fn target(entry: &Entry) -> String {
    entry.target.as_ref().map(TargetId::to_string).or(entry.id.clone()).unwrap_or_else(|| "other".into())
}

fn list(items: impl IntoIterator<Item: ToString>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

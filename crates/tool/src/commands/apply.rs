use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use hsaco::CodeObject;
use hsaco::note::Dump;

use super::Status;
use crate::input::{self, Input, Object, Settings, Source};
use crate::output::messages;
use crate::writing::Editing;

/// Take back an edited dump of the metadata
///
/// DOCUMENT is what `hsaco metadata` prints in any format, or what `llvm-readelf --notes` prints. Only what differs
/// is changed, and the descriptors follow. Several documents go to as many objects, in order.
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  hsaco apply kernels.hsaco edited.yaml -o patched.hsaco")]
pub(crate) struct Args {
    /// A file, a folder, `-` or a ROCm URI
    path: PathBuf,
    /// YAML, JSON or MessagePack; `-` is standard input
    document: PathBuf,
    /// Allow a key or a choice that is not known
    #[arg(long)]
    create: bool,
    #[command(flatten)]
    editing: Editing,
}

impl Args {
    pub(crate) fn run(self, settings: &Settings) -> Result<Status> {
        ensure!([&self.path, &self.document] != ["-"; 2].map(Path::new), "only one of the two can be standard input");
        let input = self.editing.open(&self.path, settings)?;
        apply(&self.editing, &input, &self.document, self.create).map(|()| Status::Fine)
    }
}

fn has_metadata(code: &CodeObject) -> Result<bool> {
    Ok(code.metadata()?.is_some())
}

pub(super) fn apply(editing: &Editing, input: &Input, document: &Path, create: bool) -> Result<()> {
    let source = Source::named(document)?;
    let dumps = read(&source.read()?).with_context(|| source.name.clone())?;
    let mut titles = Vec::new();
    let title = |object: &Object| Ok(has_metadata(&object.code()?)?.then(|| object.title()));
    input.each_object(title, |title| {
        titles.extend(title);
        Ok(())
    })?;
    let mut shares = match titles.len() {
        _ if messages::has_failed() => bail!(messages::Reported),
        0 => bail!("the selected objects have no metadata"),
        1 => vec![dumps],
        count if count == dumps.len() => dumps.into_iter().map(|dump| vec![dump]).collect(),
        count => {
            let advice = "choose with --object, --target or --kernel";
            let documents = if dumps.len() == 1 { "1 document".into() } else { format!("{} documents", dumps.len()) };
            return Err(messages::listing(
                format!("{} has {documents} for {count} objects: {advice}", source.name),
                &titles,
            ));
        }
    }
    .into_iter();
    // A document belongs to its place in the input, even if a file before it fails half-way.
    let mut titles = titles.into_iter();
    editing.run(input, |object, code, edit| {
        if !has_metadata(code)? {
            return Ok(false);
        }
        let title = object.title();
        let mut rest = titles.by_ref().zip(shares.by_ref());
        let share = rest.find(|(other, _)| *other == title || object.source.range.is_some());
        edit.create(create).apply(share.context("the file has changed since it was first read")?.1);
        Ok(true)
    })
}

fn read(bytes: &[u8]) -> Result<Vec<Dump>> {
    // No text starts with the marker of a MessagePack map.
    let is_msgpack = matches!(bytes.first(), Some(0x80..=0x8f | 0xde | 0xdf));
    let dumps = if is_msgpack { Dump::from_msgpack(bytes)? } else { Dump::from_text(&input::decode(bytes)?)? };
    ensure!(!dumps.is_empty(), "there is no document in it");
    Ok(dumps)
}

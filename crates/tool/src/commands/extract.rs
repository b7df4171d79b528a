use std::collections::HashMap;
use std::fs::{self, File};
use std::io::Write;
use std::path::PathBuf;

use anyhow::{Context, Result};
use tempfile::TempPath;

use super::Status;
use crate::input::{Inputs, Object, Settings};
use crate::output::Kind::{Number, Path, Word};
use crate::output::{Cell, Column, Format, Rows};

/// Copy code objects out into files of their own
///
/// A file is named after its input, its member, its number and its target, as in
/// librocrand.so.3.gfx90a_xnack-.hsaco. A second one of that name gets ~2. Files of an earlier run are replaced.
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  hsaco extract librocrand.so -t gfx90a -o objects")]
pub(crate) struct Args {
    /// The folder to write to, which is made if need be
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
    /// How to print the list of written files
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    #[command(flatten)]
    inputs: Inputs,
}

const COLUMNS: [Column; 4] = [
    Column::new("file", "FILE", Path).expendable(2),
    Column::new("object", "OBJ", Number),
    Column::new("target", "TARGET", Word).expendable(1),
    Column::new("path", "WRITTEN TO", Path),
];

/// An object on the disk that has yet to get its name.
struct Extracted {
    temporary: TempPath,
    stem: String,
    extension: &'static str,
    file: String,
    index: usize,
    target: Option<String>,
}

impl Args {
    pub(crate) fn run(self, settings: &Settings) -> Result<Status> {
        let input = self.inputs.open(settings)?;
        let rows = Rows::new(self.format, COLUMNS.to_vec());
        let (mut printer, mut taken) = (rows.printer(), HashMap::new());
        // Names are given in the order of the input, so that they do not depend on the threads.
        let name = |Extracted { temporary, stem, extension, file, index, target }| {
            // Some file systems ignore case.
            let count = *taken.entry(stem.to_lowercase()).and_modify(|count| *count += 1).or_insert(1);
            let twin = if count == 1 { String::new() } else { format!("~{count}") };
            let path = self.output.join(format!("{stem}{twin}.{extension}"));
            // Renaming replaces a symbolic link, where writing would follow it out of the folder.
            temporary
                .persist(&path)
                .map_err(|it| it.error)
                .with_context(|| format!("cannot write {}", path.display()))?;
            let cells: [Cell; COLUMNS.len()] =
                [file.into(), index.into(), target.into(), path.to_string_lossy().into()];
            Ok(printer.print(&rows.one(cells))?)
        };
        let work = input.each_object(|object| self.write(object), name);
        printer.finish(work).map(|()| Status::Fine)
    }

    fn write(&self, object: &Object) -> Result<Extracted> {
        let write = || {
            fs::create_dir_all(&self.output)?;
            let mut file =
                tempfile::Builder::new().prefix(".hsaco-").make_in(&self.output, |it| File::create_new(it))?;
            file.write_all(object.bytes).map(|()| file.into_temp_path())
        };
        let temporary = write().with_context(|| format!("cannot write to {}", self.output.display()))?;
        // An object that cannot be read is extracted all the same: it may be the one to look into.
        let target = object.code().ok().and_then(|code| code.target().cloned()).or(object.entry.target.clone());
        let (index, target) = (object.entry.index, target.map(|target| target.to_string()));
        let extension = match hsaco::Format::of(object.bytes) {
            Some(hsaco::Format::Hsa) => "hsaco",
            Some(hsaco::Format::Bitcode) => "bc",
            Some(hsaco::Format::SpirV) => "spv",
            Some(_) => "elf",
            None => "bin",
        };
        let stem = stem(object, target.as_deref());
        Ok(Extracted { temporary, stem, extension, file: object.source.name.clone(), index, target })
    }
}

/// A name that is safe on any file system, whatever the file calls its members and targets.
fn stem(object: &Object, target: Option<&str>) -> String {
    /// Leaves room for the rest within the 255 bytes that file systems allow.
    const MOST_BYTES: usize = 200;
    let Object { source, entry, .. } = object;
    let file = source.in_folder.as_ref().map(|path| path.as_os_str()).or(source.path.file_name());
    let file = file.filter(|_| source.name != "-").map_or("stdin".into(), |file| file.to_string_lossy());
    let index = entry.index.to_string();
    let parts = [Some(&*file), entry.member.as_deref(), Some(&index), target];
    let joined = parts.into_iter().flatten().collect::<Vec<_>>().join(".");
    let safe = joined.replace(|it: char| !it.is_ascii_alphanumeric() && !".+-".contains(it), "_");
    safe[safe.len().saturating_sub(MOST_BYTES)..].trim_start_matches(['.', '-']).to_owned()
}

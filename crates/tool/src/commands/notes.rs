use std::path::PathBuf;

use anyhow::{Result, bail, ensure};
use hsaco::rows::NoteChoice;
use hsaco::{Files, NoteChange, Object, Patch, schemas};

use super::Status;
use crate::input::{Settings, expect_one_pipe};
use crate::output::{Format, Rows, Stdout};
use crate::writing::Editing;

/// List, dump, add, remove or merge raw note records
///
/// A NOTE is its number in the list, an OWNER, or OWNER:TYPE.
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  hsaco notes kernels.hsaco --add ACME:1=build-id.txt -o stamped.hsaco")]
pub(crate) struct Args {
    /// A file, a folder, `-` or a ROCm URI
    path: PathBuf,
    /// Write the data of one record to standard output
    #[arg(long, value_name = "NOTE", conflicts_with_all = ["add", "remove", "merge"])]
    dump: Option<NoteChoice>,
    /// Add a record with the contents of FILE, where loaders look for it
    #[arg(long, value_name = "OWNER:TYPE=FILE", value_parser = parse_addition)]
    add: Vec<(String, u32, PathBuf)>,
    /// Remove records, before any are added
    #[arg(long, value_name = "NOTE")]
    remove: Vec<NoteChoice>,
    /// Fold several metadata notes into one
    #[arg(long)]
    merge: bool,
    /// How to print the list
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    #[command(flatten)]
    editing: Editing,
}

const TABLE: &[(&str, u8)] = &[
    ("file", 1),
    ("object", 0),
    ("note", 0),
    ("offset", 2),
    ("owner", 0),
    ("type", 0),
    ("size", 0),
    ("name", 0),
    ("contents", 0),
];

fn parse_addition(text: &str) -> Result<(String, u32, PathBuf)> {
    match text.split_once('=').map(|(note, file)| (note.parse(), file)) {
        Some((Ok(NoteChoice::Owner(owner, Some(note_type))), file)) => Ok((owner, note_type, file.into())),
        _ => bail!("expected OWNER:TYPE=FILE, such as ACME:1=build-id.txt"),
    }
}

impl Args {
    pub(crate) fn run(self, settings: &Settings) -> Result<Status> {
        if self.merge || !self.add.is_empty() || !self.remove.is_empty() {
            return self.editing.run(&self.path, settings, self.patch()?);
        }
        ensure!(
            self.editing.writing.destination().is_err(),
            "there is nothing to write without --add, --remove or --merge"
        );
        let files = settings.open([&self.path], &self.editing.selection)?;
        self.dump.as_ref().map_or_else(|| self.list(&files), |choice| dump(&files, choice)).map(|()| Status::Fine)
    }

    fn list(&self, files: &Files) -> Result<()> {
        let rows = Rows::of_schema(self.format, &schemas::NOTE, TABLE);
        let mut printer = rows.printer();
        let notes = |object: &Object| object.note_rows();
        let work = files.walk(notes, |notes| Ok(notes.iter().try_for_each(|row| printer.print(&rows.of(row)))?));
        printer.finish(work)
    }

    fn patch(&self) -> Result<Patch> {
        expect_one_pipe(self.add.iter().map(|(_, _, file)| file).chain([&self.path]))?;
        let mut changes: Vec<_> = self.remove.iter().cloned().map(NoteChange::Remove).collect();
        let mut data_files = Vec::new();
        for (owner, note_type, path) in &self.add {
            let file = hsaco::open(path)?;
            changes.push(NoteChange::Add(owner.clone(), *note_type, file.bytes()?.to_vec()));
            data_files.push(file);
        }
        changes.extend(self.merge.then_some(NoteChange::Merge));
        Ok(data_files.iter().fold(Patch::notes(changes), Patch::made_from))
    }
}

fn dump(files: &Files, choice: &NoteChoice) -> Result<()> {
    let (data, mut stdout) = (files.note_data(choice)?, Stdout::new());
    let is_plain_text = data.iter().all(|byte| byte.is_ascii_graphic() || byte.is_ascii_whitespace());
    if is_plain_text { stdout.print(&data) } else { stdout.print_binary(&data) }?;
    Ok(stdout.finish()?)
}

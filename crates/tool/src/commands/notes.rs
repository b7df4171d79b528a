use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use hsaco::CodeObject;
use hsaco::note::{Note, NoteKind, v2};

use super::Status;
use crate::input::{Input, Object, Settings, Source, parse_number};
use crate::output::Kind::{self, Number, Text, Word};
use crate::output::{Cell, Chunk, Column, Format, Rows, Stdout};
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
    #[arg(long, value_name = "NOTE", value_parser = Choice::parse, conflicts_with_all = ["add", "remove", "merge"])]
    dump: Option<Choice>,
    /// Add a record with the contents of FILE, where loaders look for it
    #[arg(long, value_name = "OWNER:TYPE=FILE", value_parser = parse_addition)]
    add: Vec<(String, u32, PathBuf)>,
    /// Remove records, before any are added
    #[arg(long, value_name = "NOTE", value_parser = Choice::parse)]
    remove: Vec<Choice>,
    /// Fold several metadata notes into one
    #[arg(long)]
    merge: bool,
    /// How to print the list
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    #[command(flatten)]
    editing: Editing,
}

const COLUMNS: [Column; 9] = [
    Column::new("file", "FILE", Kind::Path).expendable(1),
    Column::new("object", "OBJ", Number),
    Column::new("note", "NOTE", Number),
    Column::new("offset", "OFFSET", Number).expendable(2),
    Column::new("owner", "OWNER", Text),
    Column::new("type", "TYPE", Number),
    Column::new("size", "SIZE", Number),
    Column::new("name", "NAME", Word),
    Column::new("contents", "CONTENTS", Text),
];

#[derive(Clone, Debug)]
enum Choice {
    Number(usize),
    Owner(String, Option<u32>),
}

impl Choice {
    fn parse(text: &str) -> Result<Self> {
        Ok(match (text.parse(), text.rsplit_once(':')) {
            (Ok(number), _) => Self::Number(number),
            (_, Some((owner, note_type))) => Self::Owner(owner.into(), Some(parse_number(note_type)?.try_into()?)),
            _ => Self::Owner(text.into(), None),
        })
    }

    fn records<'a>(&self, code: &CodeObject<'a>) -> Result<Vec<(usize, Note<'a>)>> {
        let is_meant = |(number, note): &(usize, Note)| match self {
            Self::Number(wanted) => number == wanted,
            Self::Owner(owner, kind) => {
                note.owner() == owner.as_bytes() && kind.is_none_or(|it| it == note.note_type())
            }
        };
        Ok(code.notes()?.into_iter().flatten().enumerate().filter(is_meant).collect())
    }
}

fn parse_addition(text: &str) -> Result<(String, u32, PathBuf)> {
    match text.split_once('=').map(|(note, file)| (Choice::parse(note), file)) {
        Some((Ok(Choice::Owner(owner, Some(note_type))), file)) => Ok((owner, note_type, file.into())),
        _ => bail!("expected OWNER:TYPE=FILE, such as ACME:1=build-id.txt"),
    }
}

impl Args {
    pub(crate) fn run(self, settings: &Settings) -> Result<Status> {
        if self.merge || !self.add.is_empty() || !self.remove.is_empty() {
            return self.change(&self.editing.open(&self.path, settings)?).map(|()| Status::Fine);
        }
        ensure!(!self.editing.destination.is_given(), "there is nothing to write without --add, --remove or --merge");
        let input = Input::open(std::slice::from_ref(&self.path), &self.editing.selection, settings)?;
        self.dump.as_ref().map_or_else(|| self.list(&input), |choice| dump(&input, choice)).map(|()| Status::Fine)
    }

    fn list(&self, input: &Input) -> Result<()> {
        let rows = Rows::new(self.format, COLUMNS.to_vec());
        let chunk = |object: &Object| {
            let (code, mut chunk) = (object.code()?, Chunk::default());
            let notes = if code.format().is_compiled() { code.notes()? } else { Vec::new() };
            for (number, note) in
                notes.into_iter().filter_map(|note| note.map_err(|it| object.fault(it)).ok()).enumerate()
            {
                let cells: [Cell; COLUMNS.len()] = [
                    object.source.name.as_str().into(),
                    object.entry.index.into(),
                    number.into(),
                    note.offset().into(),
                    String::from_utf8_lossy(note.owner()).into(),
                    note.note_type().into(),
                    note.data().len().into(),
                    note.kind().map(NoteKind::name).into(),
                    contents(&note).map_err(|fault| object.fault(fault)).ok().into(),
                ];
                rows.push(&mut chunk, cells);
            }
            Ok(chunk)
        };
        let mut printer = rows.printer();
        let work = input.each_object(chunk, |chunk| Ok(printer.print(&chunk)?));
        printer.finish(work)
    }

    fn change(&self, input: &Input) -> Result<()> {
        let files = self.add.iter().map(|(_, _, file)| file).chain([&self.path]);
        ensure!(files.filter(|&file| file == Path::new("-")).count() < 2, "only one file can be standard input");
        let read = |file: &Path| Source::named(file)?.read();
        let data = self.add.iter().map(|(_, _, file)| read(file)).collect::<Result<Vec<_>>>()?;
        self.editing.run(input, |_, code, edit| {
            let mut numbers = Vec::new();
            for choice in &self.remove {
                let records = choice.records(code)?;
                ensure!(!records.is_empty(), "it has no such note to remove: `hsaco notes` lists what there is");
                numbers.extend(records.iter().map(|record| record.0));
            }
            edit.remove_notes(&numbers);
            for ((owner, note_type, _), data) in self.add.iter().zip(&data) {
                edit.add_note(owner, *note_type, data);
            }
            if self.merge {
                edit.merge_notes();
            }
            Ok(true)
        })
    }
}

fn dump(input: &Input, choice: &Choice) -> Result<()> {
    let data = input.only_object(|object| match &choice.records(&object.code()?)?[..] {
        [] => bail!("it has no such note: `hsaco notes` lists what there is"),
        [(_, note)] => Ok(Some(note.data().to_vec())),
        several => bail!("it has {} such notes: choose one by its number", several.len()),
    })?;
    let mut stdout = Stdout::new();
    let is_plain_text = data.iter().all(|byte| byte.is_ascii_graphic() || byte.is_ascii_whitespace());
    if is_plain_text {
        stdout.print(&data)?
    } else {
        stdout.print_binary(&data)?
    }
    Ok(stdout.finish()?)
}

/// A line on what a record holds.
fn contents(note: &Note) -> Result<String> {
    const MOST_BYTES: usize = 32;
    let data = note.data();
    let cut_short = || format!("the note at offset {:#x} is cut short", note.offset());
    if let Some(document) = note.document() {
        let count = document.context("metadata")?.view().context("metadata")?.kernels().len();
        return Ok(if count == 1 { "1 kernel".into() } else { format!("{count} kernels") });
    }
    Ok(match note.kind() {
        Some(NoteKind::CodeObjectVersion) => {
            v2::Version::parse(data).map(|it| format!("{}.{}", it.major, it.minor)).with_context(cut_short)?
        }
        Some(NoteKind::Hsail) => {
            v2::Hsail::parse(data).map(|it| format!("HSAIL {}.{}", it.major, it.minor)).with_context(cut_short)?
        }
        Some(NoteKind::IsaVersion) => {
            let isa = v2::Isa::parse(data).with_context(cut_short)?;
            format!("{}:{}:{}:{}:{}", isa.vendor, isa.architecture, isa.major, isa.minor, isa.stepping)
        }
        Some(NoteKind::IsaName) => String::from_utf8_lossy(data).trim_end_matches('\0').into(),
        Some(NoteKind::PalRegisters) => format!("{} registers", data.len() / 8),
        _ => {
            let bytes = data.iter().take(MOST_BYTES).map(|byte| format!("{byte:02x}"));
            bytes.chain((data.len() > MOST_BYTES).then(|| "…".into())).collect()
        }
    })
}

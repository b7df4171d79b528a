//! The folder of findings.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use hsaco::names::printable;
use hsaco::rows::{Cell, Row};
use hsaco::save::write_in;

use super::groups::{Group, Groups};
use crate::program::{Outcome, Program};

const INDEX: &str = "findings.json";
const REFUSED: &str = "refused/";
const UNCONFIRMED: &str = "unconfirmed/";

/// All the runs that went wrong for one cause.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Finding {
    /// The way in which the program has failed.
    pub outcome: Outcome,
    /// How many runs had this cause.
    pub count: u64,
    /// The file that shows it, from the folder. Its name with `.txt` added has the program's output.
    pub file: String,
    /// Of that file before it was reduced. `None` for an input as it was given.
    pub seed: Option<u64>,
    /// What was damaged. Offsets are those before the file was reduced.
    pub description: String,
    /// The innermost functions, or else what the program said last.
    pub cause: String,
    /// The input that the file is made from, unless that is a sample.
    pub source: Option<String>,
    /// Of the file, in bytes.
    pub size: u64,
    /// What to type into a shell to see it again.
    pub command: String,
}

impl Finding {
    /// As it stands in `findings.json`.
    pub fn row(&self) -> Row {
        hsaco::internal::row([
            ("outcome", Cell::from(self.outcome.name())),
            ("count", self.count.into()),
            ("file", self.file.as_str().into()),
            ("seed", self.seed.into()),
            ("description", self.description.as_str().into()),
            ("cause", self.cause.as_str().into()),
            ("source", self.source.as_deref().into()),
            ("size", self.size.into()),
            ("command", self.command.as_str().into()),
        ])
    }
}

pub(super) struct Folder<'a> {
    pub(super) path: &'a Path,
    program: &'a Program,
    /// The files of the findings that were saved last.
    saved: BTreeSet<String>,
}

impl<'a> Folder<'a> {
    pub(super) fn new(path: &'a Path, program: &'a Program) -> Self {
        Self { path, program, saved: BTreeSet::new() }
    }

    /// Whatever stands where a search writes.
    pub(super) fn contents(&self) -> impl Iterator<Item = PathBuf> {
        let parts = ["", REFUSED, UNCONFIRMED].into_iter().flat_map(|part| fs::read_dir(self.path.join(part)));
        parts.flatten().flatten().map(|entry| entry.path())
    }

    /// Returns the findings, the refusals and the faults that did not repeat. The last two go into folders of their own.
    pub(super) fn save(&mut self, groups: &Groups) -> hsaco::Result<[Vec<Finding>; 3]> {
        let others = groups.0.values().filter(|group| !group.is_finding());
        let (refused, unconfirmed) = others.partition(|it| it.best.cause.outcome == Outcome::Refusal);
        Ok([self.save_findings(groups)?, self.list(REFUSED, refused)?, self.list(UNCONFIRMED, unconfirmed)?])
    }

    /// They take the place of those that this search has saved before.
    pub(super) fn save_findings(&mut self, groups: &Groups) -> hsaco::Result<Vec<Finding>> {
        let findings = self.list("", groups.0.values().filter(|group| group.is_finding()).collect())?;
        let earlier = std::mem::replace(&mut self.saved, findings.iter().map(|it| it.file.clone()).collect());
        for name in earlier.difference(&self.saved) {
            _ = fs::remove_file(self.path.join(name));
            _ = fs::remove_file(self.path.join(format!("{name}.txt")));
        }
        Ok(findings)
    }

    fn list(&self, part: &str, mut groups: Vec<&Group>) -> hsaco::Result<Vec<Finding>> {
        groups.sort_by_key(|group| (group.best.cause.outcome, Reverse(group.count), group.best.number));
        let findings = groups.iter().map(|group| self.write(part, group)).collect::<hsaco::Result<Vec<_>>>()?;
        // The list of an earlier run must not pass for this one's.
        if part.is_empty() || !findings.is_empty() || self.path.join(part).join(INDEX).exists() {
            let tree = |row: Row| hsaco::note::Value::map(row.iter().map(|(name, cell)| (name, cell.to_value())));
            let lines: Vec<_> = findings.iter().map(|finding| format!("\n{}", tree(finding.row()))).collect();
            write_in(self.path.join(part), INDEX, format!("[{}\n]\n", lines.join(",")).as_bytes())?;
        }
        Ok(findings)
    }

    fn write(&self, part: &str, group: &Group) -> hsaco::Result<Finding> {
        let Group { count, best, stop } = group;
        let (case, (outcome, key)) = (&best.case, best.cause.identity());
        let (stage, reason) = match stop {
            Some(reason) => ("", &**reason),
            None if group.is_finding() => ("-unreduced", "the work ended before it was reduced."),
            None if outcome == Outcome::Refusal => ("", "a smaller file would not be valid."),
            None => ("", "a second run did not end in the same way."),
        };
        // A cause has the same name in every search, so that a later one replaces only what it has brought as far.
        let name = format!("{outcome}-{:08x}{stage}.{}", crc32fast::hash(key.as_bytes()), case.extension);
        let finding = Finding {
            outcome,
            count: *count,
            file: format!("{part}{name}"),
            seed: case.seed,
            description: case.description(),
            cause: best.cause.text.clone(),
            source: case.source.map(String::from),
            size: case.bytes.len() as u64,
            command: self.program.line_for(&self.path.join(format!("{part}{name}"))),
        };
        let seed = case.seed.map(|seed| format!(", seed {seed}")).unwrap_or_default();
        let facts = [
            ("Repeat with", &*finding.command),
            ("Cause", &finding.cause),
            ("Made from", &format!("{}{seed}", case.source.unwrap_or("a sample"))),
            ("Damaged", &finding.description),
            ("No smaller because", reason),
        ];
        let heading = facts.map(|(name, fact)| format!("{name}: {}\n", printable(fact))).concat();
        // The program may have printed any bytes of the file, and this is read on a terminal.
        let line = |line: &str| format!("{}\n", printable(&line.replace('\t', "    ")));
        let output: String = best.run.transcript().lines().map(line).collect();
        write_in(self.path.join(part), &name, &case.bytes)?;
        write_in(self.path.join(part), &format!("{name}.txt"), (heading + &output).as_bytes())?;
        Ok(finding)
    }
}

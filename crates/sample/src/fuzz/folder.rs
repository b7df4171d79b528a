//! The folder of findings.

use std::cmp::Reverse;
use std::path::Path;

use hsaco::names::printable;
use hsaco::rows::{Cell, Row};
use hsaco::save::write_in;

use super::groups::{Group, Groups};
use crate::program::{Outcome, Program};

const INDEX: &str = "findings.json";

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
    pub(super) program: &'a Program,
}

impl Folder<'_> {
    /// Returns the findings, the refusals and the faults that did not repeat. The last two go into folders of their own.
    pub(super) fn save(&self, groups: &Groups) -> hsaco::Result<[Vec<Finding>; 3]> {
        let (refused, faults): (Vec<_>, Vec<_>) =
            groups.0.values().partition(|it| it.best.cause.outcome == Outcome::Refusal);
        let (found, unconfirmed) = faults.into_iter().partition(|group| group.is_finding());
        Ok([self.list("", found)?, self.list("refused/", refused)?, self.list("unconfirmed/", unconfirmed)?])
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

    fn write(&self, part: &str, Group { count, best, reason }: &Group) -> hsaco::Result<Finding> {
        let (case, (outcome, key)) = (&best.case, best.cause.identity());
        // A cause has the same name in every run, so that a later run replaces only what it finds again.
        let name = format!("{outcome}-{:08x}.{}", crc32fast::hash(key.as_bytes()), case.extension);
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
            ("Repeat with", &finding.command),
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

//! The folder of findings.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use hsaco::names::printable;
use hsaco::rows::{Cell, Row, Schema};
use hsaco::save::{Readers, write_in};

use super::groups::{Group, Groups};
use crate::Trait;
use crate::generated::{List, contents, expect_replaceable};
use crate::program::{Outcome, Program};

const INDEX: List = List { name: "findings.json", fields: &["outcome", "count", "file", "seed", "cause", "command"] };
const UNREDUCED: &str = "-unreduced";
/// The first words of the text beside each finding.
const REPEAT: &str = "Repeat with";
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
    /// The field that the program has got wrong.
    pub field: Option<&'static str>,
    /// Those that the file needs for a wrong answer or a refusal. Empty for other outcomes.
    pub traits: Vec<Trait>,
}

impl Finding {
    /// The fields of [`row`](Self::row).
    pub const SCHEMA: Schema = FINDING;

    /// As it stands in `findings.json`.
    pub fn row(&self) -> Row {
        finding_row(self)
    }
}

hsaco::schema! {
    /// The runs that went wrong for one cause. These are also the rows of `findings.json`.
    const FINDING = Fault, "fuzz";
    fn finding_row(finding: &Finding) {
        /// [How the command failed](fuzzing.md#what-is-a-finding)
        outcome: Word = finding.outcome.name();
        /// How many runs had this cause
        count "COUNT": Number = finding.count;
        /// The file that shows it, from the folder
        file "FILE": Word = finding.file.as_str();
        /// That of the file before it was reduced. Null for a file as it was given
        seed: Number or null = finding.seed;
        /// What was damaged. Offsets are those before it was reduced
        description: Text = finding.description.as_str();
        /// The innermost functions, or else what the command said last
        cause "CAUSE": Text = finding.cause.as_str();
        /// The given file that it was made from. Null for a sample
        source: Path or null = finding.source.as_deref();
        /// Of the file, in bytes
        size "BYTES": Number = finding.size;
        /// What to type into a shell to see it again
        command: Text = finding.command.as_str();
        /// The field that the command has got wrong, with `--compare`
        field: Word or null = finding.field;
        /// The [traits](fuzzing.md#samples) that the file needs for a wrong answer or a refusal
        traits: Any = Cell::Tree(finding.traits.iter().map(|it| it.name()).collect());
    }
}

pub(super) struct Folder<'a> {
    pub(super) path: &'a Path,
    program: &'a Program,
    readers: Readers,
    /// The files of the findings that were saved last.
    saved: BTreeSet<String>,
}

impl<'a> Folder<'a> {
    pub(super) fn new(path: &'a Path, program: &'a Program, readers: Readers) -> Self {
        Self { path, program, readers, saved: BTreeSet::new() }
    }

    /// Whatever stands where a search writes.
    pub(super) fn contents(&self) -> impl Iterator<Item = PathBuf> {
        let parts = ["", REFUSED, UNCONFIRMED].into_iter().flat_map(|part| fs::read_dir(self.path.join(part)));
        parts.flatten().flatten().map(|entry| entry.path())
    }

    /// Fails if a search on files with these extensions could replace something that no search has written.
    pub(super) fn expect_only_ours(&self, extensions: &[&str]) -> hsaco::Result<()> {
        let mut listed = BTreeSet::new();
        for part in ["", REFUSED, UNCONFIRMED] {
            INDEX.read(&self.path.join(part), |it| _ = listed.insert(self.path.join(it.file)))?;
        }
        let is_our_text = |text: &[u8]| text.starts_with(format!("{REPEAT}: ").as_bytes());
        for path in self.contents() {
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            if is_name_of_finding(&name, extensions) {
                let has_our_text = || contents(&path.with_added_extension("txt")).is_some_and(|it| is_our_text(&it));
                expect_replaceable(&path, |_| listed.contains(&path) || has_our_text())?;
            } else if name.strip_suffix(".txt").is_some_and(|name| is_name_of_finding(name, extensions)) {
                expect_replaceable(&path, is_our_text)?;
            }
        }
        Ok(())
    }

    /// Returns the findings, the refusals and the faults that did not repeat. The last two go into folders of their own.
    pub(super) fn save(&mut self, groups: &Groups) -> hsaco::Result<[Vec<Finding>; 3]> {
        let others = groups.0.values().filter(|group| !group.is_finding());
        let (refused, unconfirmed) = others.partition(|it| !it.best.counts());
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
        if part.is_empty() || !findings.is_empty() || self.path.join(part).join(INDEX.name).exists() {
            INDEX.write(&self.path.join(part), findings.iter().map(Finding::row), self.readers)?;
        }
        Ok(findings)
    }

    fn write(&self, part: &str, group: &Group) -> hsaco::Result<Finding> {
        let Group { count, best, stop, .. } = group;
        let (case, (outcome, key)) = (&best.case, best.cause.identity());
        let (stage, reason) = match stop {
            Some(reason) => ("", &**reason),
            None if group.is_finding() => (UNREDUCED, "the work ended before it was reduced."),
            None if !best.counts() => ("", "a smaller file would not be valid."),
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
            source: case.source().map(String::from),
            size: case.bytes.len() as u64,
            command: self.program.line_for(&self.path.join(format!("{part}{name}"))),
            field: best.cause.field,
            traits: if best.contradicts_truth() && stop.is_some() { case.traits.clone() } else { Vec::new() },
        };
        let seed = case.seed.map(|seed| format!(", seed {seed}")).unwrap_or_default();
        let facts = [
            (REPEAT, &*finding.command),
            ("Cause", &finding.cause),
            ("Made from", &format!("{}{seed}", case.source().unwrap_or("a sample"))),
            ("Damaged", &finding.description),
            ("No smaller because", reason),
        ];
        let heading = facts.map(|(name, fact)| format!("{name}: {}\n", printable(fact))).concat();
        // The program may have printed any bytes of the file, and this is read on a terminal.
        let line = |line: &str| format!("{}\n", printable(&line.replace('\t', "    ")));
        let output: String = best.run.transcript().lines().map(line).collect();
        // The text comes first, since it shows a later search that the file is ours.
        write_in(self.path.join(part), &format!("{name}.txt"), (heading + &output).as_bytes(), self.readers)?;
        write_in(self.path.join(part), &name, &case.bytes, self.readers)?;
        Ok(finding)
    }
}

/// Whether it is like `signal-1f2e3d4c.hsaco` or `signal-1f2e3d4c-unreduced.hsaco`.
fn is_name_of_finding(name: &str, extensions: &[&str]) -> bool {
    let Some((stem, extension)) = name.split_once('.') else { return false };
    let Some((outcome, number)) = stem.strip_suffix(UNREDUCED).unwrap_or(stem).split_once('-') else { return false };
    extensions.contains(&extension)
        && Outcome::ALL.iter().any(|it| it.name() == outcome)
        && number.len() == 8
        && number.bytes().all(|digit| digit.is_ascii_hexdigit())
}

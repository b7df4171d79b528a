//! The findings of `check`: as rows, or rule by rule with the repeats folded.

use std::cmp::Reverse;
use std::io;

use clap::builder::styling::{AnsiColor, Style};
use hsaco::check::{Finding, Severity};
use hsaco_container::Batch;

use super::names::{self, printable};
use super::table::push_cut;
use super::{Cell, Chunk, Column, Kind, Rows, Stdout, messages, style, terminal_width, wrap};
use crate::input::{Object, Source};

/// How many findings of a rule are shown before the rest are folded.
const SHOWN: usize = 5;

/// The findings about one object, or about one bundle as a whole.
#[derive(Debug)]
pub(crate) struct Found {
    file: String,
    /// Of a bundle: its first.
    object: Option<usize>,
    /// The place, as people read it.
    title: String,
    is_object: bool,
    findings: Vec<Finding>,
}

impl Found {
    pub(crate) fn in_object(object: &Object, findings: Vec<Finding>) -> Self {
        let member = object.entry.member.as_ref().map_or(String::new(), |member| format!(" in {member}"));
        let (file, title) = (object.source.name.clone(), object.title() + &member);
        Self { file, object: Some(object.entry.index), title, is_object: true, findings }
    }

    pub(crate) fn in_batch(source: &Source, batch: &Batch, findings: Vec<Finding>) -> Self {
        let object = batch.entries().first().map(|entry| entry.index);
        Self { file: source.name.clone(), object, title: source.name.clone(), is_object: false, findings }
    }

    pub(crate) fn columns(demangle: bool) -> Vec<Column> {
        let texts = ["kernel", "rule", "severity", "message"].into_iter().chain(demangle.then_some("demangled"));
        let place = [Column::new("file", "", Kind::Path), Column::new("object", "", Kind::Number)];
        place.into_iter().chain(texts.map(|name| Column::new(name, "", Kind::Text))).collect()
    }

    pub(crate) fn render(&self, rows: &Rows, demangle: bool) -> Chunk {
        let mut chunk = Chunk::default();
        for Finding { rule, severity, kernel, message, .. } in &self.findings {
            let cells: [Cell; 6] = [
                self.file.as_str().into(),
                self.object.into(),
                kernel.as_deref().into(),
                (*rule).into(),
                severity.name().into(),
                message.as_str().into(),
            ];
            rows.push(
                &mut chunk,
                cells.into_iter().chain(demangle.then(|| kernel.as_deref().map(names::demangled).into())),
            );
        }
        chunk
    }
}

/// How much was checked, and how much found.
#[derive(Debug, Default)]
pub(crate) struct Tally {
    objects: usize,
    by_severity: [usize; 3],
}

impl Tally {
    pub(crate) fn add(&mut self, found: &Found) {
        self.objects += usize::from(found.is_object);
        found.findings.iter().for_each(|finding| self.by_severity[finding.severity as usize] += 1);
    }

    pub(crate) fn count(&self, severity: Severity) -> usize {
        self.by_severity[severity as usize]
    }

    pub(crate) fn remark(&self) {
        if self.objects == 0 && messages::has_failed() {
            return;
        }
        let [errors, warnings, notes] =
            [Severity::Error, Severity::Warning, Severity::Note].map(|it| counted(self.count(it), it.name()));
        let has_findings = self.by_severity != [0; 3];
        let hint = if has_findings { " `hsaco check --explain RULE` says how to fix one." } else { "" };
        messages::remark(format_args!(
            "Checked {}: {errors}, {warnings}, {notes}.{hint}",
            counted(self.objects, "object")
        ));
    }
}

/// A finding, fit to print.
#[derive(Debug)]
struct Shown {
    place: String,
    kernel: Option<String>,
    message: String,
}

impl Shown {
    fn line(&self) -> String {
        let kernel = self.kernel.as_ref().map_or(String::new(), |name| format!("{name}: "));
        format!("  {}: {kernel}{}\n", self.place, self.message)
    }

    /// The place, unless the finding before had it too, then the kernel, then the message.
    fn outline(&self, before: Option<&Self>, width: usize) -> String {
        let is_new = before.is_none_or(|before| before.place != self.place);
        let mut text = if is_new { wrap(&self.place, Some(width), "  ", "  ") } else { String::new() };
        let Some(kernel) = &self.kernel else { return text + &wrap(&self.message, Some(width), "    ", "      ") };
        if is_new || before.is_some_and(|before| before.kernel != self.kernel) {
            text += "    ";
            push_cut(&mut text, kernel, width.saturating_sub(4).max(8), Kind::Name);
            text += "\n";
        }
        text + &wrap(&self.message, Some(width), "      ", "        ")
    }
}

#[derive(Debug)]
struct Group {
    rule: &'static str,
    severity: Severity,
    shown: Vec<Shown>,
    folded: usize,
}

/// Findings grouped by rule. Messages hold the remedy, so a terminal wraps them and never cuts them.
#[derive(Debug)]
pub(crate) struct Folded {
    most: usize,
    groups: Vec<Group>,
}

impl Folded {
    pub(crate) fn new(shows_all: bool) -> Self {
        Self { most: if shows_all { usize::MAX } else { SHOWN }, groups: Vec::new() }
    }

    pub(crate) fn add(&mut self, found: Found) {
        for Finding { rule, severity, kernel, message, .. } in found.findings {
            let index = self.groups.iter().position(|group| group.rule == rule).unwrap_or_else(|| {
                self.groups.push(Group { rule, severity, shown: Vec::new(), folded: 0 });
                self.groups.len() - 1
            });
            let group = &mut self.groups[index];
            if group.shown.len() < self.most {
                group.shown.push(Shown {
                    place: printable(&found.title).into(),
                    kernel: kernel.map(|name| printable(&names::short(&name)).into()),
                    message: printable(&message).into(),
                });
            } else {
                group.folded += 1;
            }
        }
    }

    /// Errors come last, where a long output leaves them in sight.
    pub(crate) fn print(mut self) -> io::Result<()> {
        self.groups.sort_by_key(|group| (group.severity, Reverse(group.folded)));
        let (mut stdout, width) = (Stdout::new(), terminal_width());
        for Group { rule, severity, shown, folded } in self.groups {
            let colour = match severity {
                Severity::Error => AnsiColor::Red,
                Severity::Warning => AnsiColor::Yellow,
                Severity::Note => AnsiColor::Cyan,
            };
            let (colour, bold) = (style(colour.on_default().bold()), style(Style::new().bold()));
            stdout.print(format!("{colour}{severity}{colour:#} {bold}{rule}{bold:#}\n").as_bytes())?;
            for (index, finding) in shown.iter().enumerate() {
                let text = width.map_or_else(|| finding.line(), |width| finding.outline(shown[..index].last(), width));
                stdout.print(text.as_bytes())?;
            }
            if folded > 0 {
                stdout.print(format!("  and {} more\n", grouped(folded)).as_bytes())?;
            }
        }
        stdout.finish()
    }
}

/// `12,483`.
fn grouped(number: usize) -> String {
    if number < 1000 { number.to_string() } else { format!("{},{:03}", grouped(number / 1000), number % 1000) }
}

/// `1 error`, `12,483 errors`.
pub(crate) fn counted(number: usize, noun: &str) -> String {
    format!("{} {noun}{}", grouped(number), if number == 1 { "" } else { "s" })
}

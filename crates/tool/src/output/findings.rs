//! The findings of `check` for people: rule by rule, with the repeats folded.

use std::cmp::Reverse;
use std::io;

use clap::builder::styling::{AnsiColor, Style};
use hsaco::check::{Checked, Finding, Found, Retargeting, Severity};
use hsaco::names::{self, printable};

use super::cut::push_cut;
use super::{Kind, Stdout, messages, style, terminal_width, wrap};

/// How many findings of a rule are shown before the rest are folded.
const SHOWN: usize = 5;

/// How many findings there are of each severity.
#[derive(Debug, Default)]
pub(crate) struct SeverityCounts {
    by_severity: [usize; 3],
    fixable: usize,
}

impl SeverityCounts {
    pub(crate) fn add(&mut self, found: &Found) {
        self.by_severity[found.finding.severity as usize] += 1;
        self.fixable += usize::from(found.finding.is_fixable());
    }

    pub(crate) fn count(&self, severity: Severity) -> usize {
        self.by_severity[severity as usize]
    }

    pub(crate) fn remark(&self, checked: &Checked, shows_notes: bool) {
        if checked.objects == 0 && messages::has_failed() {
            return;
        }
        let hidden = if shows_notes { 0 } else { self.count(Severity::Note) };
        let flag = if hidden > 0 { " (--notes shows them)" } else { "" };
        let hint = match self.fixable {
            0 if self.by_severity.iter().sum::<usize>() == hidden => String::new(),
            0 => " `hsaco check --explain RULE` says how to fix one.".into(),
            count => format!(
                " `hsaco fix` repairs {}, and `hsaco check --explain RULE` says how.",
                counted(count, "finding")
            ),
        };
        let objects = counted(checked.objects, "object");
        messages::remark(format_args!("Checked {objects}: {}{flag}.{}{hint}", self.in_words(), gaps(checked)));
        remark_on_files(checked);
    }

    /// `1 error, 0 warnings, 2 notes`.
    pub(crate) fn in_words(&self) -> String {
        [Severity::Error, Severity::Warning, Severity::Note].map(|it| counted(self.count(it), it.name())).join(", ")
    }
}

/// The message, and the command that would mend it.
pub(super) fn advised(finding: &Finding) -> String {
    let message = &finding.message;
    if let Some([keeping, changing]) = finding.choices.as_deref() {
        let quoted = |name| shlex::try_quote(name).unwrap_or_default();
        let set = finding.kernel.as_deref().map_or("hsaco set".into(), |name| format!("hsaco set -k {}", quoted(name)));
        return format!("{message}: `{set} {keeping}`, or if the metadata is right `{set} {changing} --force`");
    }
    match finding.retargeting.as_deref() {
        Some(Retargeting::Change(old, new)) => format!("{message}: `hsaco retarget -t {old} --to {new}`"),
        Some(Retargeting::Add(gpu)) => format!("{message}: `hsaco retarget --to {} --add`", gpu.name()),
        None => message.clone(),
    }
}

/// ` Not judged: 2 kernels; waits and hazards.`, or nothing.
pub(crate) fn gaps(checked: &Checked) -> String {
    if checked.not_judged.is_empty() {
        String::new()
    } else {
        format!(" Not judged: {}.", checked.not_judged.join("; "))
    }
}

/// What the files hold, unless there is only one.
pub(crate) fn files(checked: &Checked) -> Option<String> {
    (checked.files.total() > 1).then(|| checked.files.to_string())
}

pub(crate) fn remark_on_files(checked: &Checked) {
    if let Some(line) = files(checked) {
        messages::remark(format_args!("{line}"));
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
    shows_notes: bool,
    groups: Vec<Group>,
}

impl Folded {
    pub(crate) fn new(shows_all: bool, shows_notes: bool) -> Self {
        Self { most: if shows_all { usize::MAX } else { SHOWN }, shows_notes, groups: Vec::new() }
    }

    pub(crate) fn add(&mut self, found: Found) {
        let message = advised(&found.finding);
        let Finding { rule, severity, kernel, .. } = found.finding;
        if severity == Severity::Note && !self.shows_notes {
            return;
        }
        let index = self.groups.iter().position(|it| (it.rule, it.severity) == (rule, severity)).unwrap_or_else(|| {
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

    pub(crate) fn print(self) -> io::Result<()> {
        let mut stdout = Stdout::new();
        self.write(|text| stdout.print(text.as_bytes()))?;
        stdout.finish()
    }

    /// For a command whose standard output may be a file.
    pub(crate) fn print_as_remarks(self) {
        _ = self.write(|text| {
            messages::write(text);
            Ok(())
        });
    }

    /// The gravest come first, and among those the rare ones.
    fn write(mut self, mut out: impl FnMut(&str) -> io::Result<()>) -> io::Result<()> {
        self.groups.sort_by_key(|group| (Reverse(group.severity), group.folded));
        let width = terminal_width();
        for Group { rule, severity, shown, folded } in self.groups {
            let colour = match severity {
                Severity::Error => AnsiColor::Red,
                Severity::Warning => AnsiColor::Yellow,
                Severity::Note => AnsiColor::Cyan,
            };
            let (colour, bold) = (style(colour.on_default().bold()), style(Style::new().bold()));
            out(&format!("{colour}{severity}{colour:#} {bold}{rule}{bold:#}\n"))?;
            for (index, finding) in shown.iter().enumerate() {
                let text = width.map_or_else(|| finding.line(), |width| finding.outline(shown[..index].last(), width));
                out(&text)?;
            }
            if folded > 0 {
                out(&format!("  and {} more\n", grouped(folded)))?;
            }
        }
        Ok(())
    }
}

/// `12,483`.
pub(crate) fn grouped(number: usize) -> String {
    if number < 1000 { number.to_string() } else { format!("{},{:03}", grouped(number / 1000), number % 1000) }
}

/// `1 error`, `12,483 errors`.
pub(crate) fn counted(number: usize, noun: &str) -> String {
    format!("{} {noun}{}", grouped(number), if number == 1 { "" } else { "s" })
}

//! What went wrong in a run, in words that are the same for all files that show one fault.

use std::fmt;
use std::process::ExitStatus;

use super::frames::Stack;
use super::group;
use super::run::{Ending, Run};

/// What C++, Rust, LLVM and Python say when an allocation fails.
const OUT_OF_MEMORY: [&str; 4] = ["std::bad_alloc", "memory allocation of ", "ERROR: out of memory", "\nMemoryError"];
/// How glibc starts to say that its heap is overwritten. Which of them it says is chance.
const BROKEN_HEAP: [&str; 7] = [
    "malloc(): ",
    "free(): ",
    "realloc(): ",
    "munmap_chunk(): ",
    "malloc_consolidate(): ",
    "double free or ",
    "corrupted ",
];
const LONGEST_MESSAGE: usize = 160;

/// The way in which a program has failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Outcome {
    /// A sanitizer has printed a report.
    Sanitizer,
    /// A signal has ended it.
    Signal,
    /// A panic of Rust or Go, or an exception that Python has not caught.
    Panic,
    /// It has passed the limit on memory, or crashed for want of it.
    Memory,
    /// It has run out of time.
    Timeout,
    /// It prints without end.
    Output,
    /// It has printed one of the texts of [`Program::matching`](super::Program::matching).
    Match,
    /// It has ended with a status other than 0, and nothing worse.
    Refusal,
    /// What it has printed about a valid file is not true. See [`Fuzzer::compare`](crate::Fuzzer::compare).
    Wrong,
}

impl Outcome {
    pub(crate) const ALL: [Self; 9] = [
        Self::Sanitizer,
        Self::Signal,
        Self::Panic,
        Self::Memory,
        Self::Timeout,
        Self::Output,
        Self::Match,
        Self::Refusal,
        Self::Wrong,
    ];

    /// Its name in `findings.json`, such as `signal`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Sanitizer => "sanitizer",
            Self::Signal => "signal",
            Self::Panic => "panic",
            Self::Memory => "memory",
            Self::Timeout => "timeout",
            Self::Output => "output",
            Self::Match => "match",
            Self::Refusal => "refusal",
            Self::Wrong => "wrong",
        }
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Cause {
    pub(crate) outcome: Outcome,
    /// Tells it from other causes with that outcome.
    key: String,
    /// For people. It may hold details of the one run.
    pub(crate) text: String,
    /// Whether the key is a place in the program, and not just something that it said.
    pub(super) is_located: bool,
    /// The one that is wrong.
    pub(crate) field: Option<&'static str>,
}

impl Cause {
    pub(crate) fn identity(&self) -> (Outcome, String) {
        (self.outcome, self.key.clone())
    }

    pub(crate) fn is_that_of(&self, run: &Run) -> bool {
        run.cause().is_some_and(|other| other.identity() == self.identity())
    }

    /// `manner` tells apart the ways in which one field can be wrong.
    pub(crate) fn wrong(field: &'static str, manner: &str, text: String) -> Self {
        Self { outcome: Outcome::Wrong, key: format!("{field} {manner}"), text, is_located: false, field: Some(field) }
    }

    /// A cause of its own, for the files that have all of these.
    pub(crate) fn needing(self, needs: &[&str]) -> Self {
        if needs.is_empty() {
            return self;
        }
        let needs = needs.join(", ");
        Self { key: format!("{} {needs}", self.key), text: format!("{}; needs {needs}", self.text), ..self }
    }

    fn said(outcome: Outcome, prefix: &str, message: &str) -> Self {
        let joined = |message: &str| [prefix, message].join(": ").trim_matches([':', ' ']).to_owned();
        let text = joined(message).chars().take(LONGEST_MESSAGE).collect();
        Self { outcome, key: joined(&without_particulars(message)), text, is_located: false, field: None }
    }

    fn located(outcome: Outcome, key: &str, text: String) -> Self {
        Self { outcome, key: key.into(), text, is_located: true, field: None }
    }
}

impl Run {
    /// `None` if all went well.
    pub(crate) fn cause(&self) -> Option<Cause> {
        let of_limit = |outcome, ending: Ending| Some(Cause::said(outcome, &ending.to_string(), ""));
        let status = match self.ending {
            Ending::Status(status) => status,
            Ending::Timeout => return of_limit(Outcome::Timeout, self.ending),
            Ending::Memory => return of_limit(Outcome::Memory, self.ending),
            Ending::Output => return of_limit(Outcome::Output, self.ending),
        };
        // A script may have joined the streams.
        let report = |read: &dyn Fn(&str) -> Option<Cause>| read(&self.stderr).or_else(|| read(&self.stdout));
        let sanitized = report(&sanitizer).or_else(|| report(&|output| undefined_behaviour(output, status)));
        let crash = sanitized.or_else(|| report(&panic)).or_else(|| self.signal(status));
        if crash.is_some() && OUT_OF_MEMORY.iter().any(|words| self.stderr.contains(words)) {
            // With more memory at hand, the same fault would run into our limit.
            return of_limit(Outcome::Memory, Ending::Memory);
        }
        let refusal = || Cause::said(Outcome::Refusal, &status.to_string(), self.message());
        crash.or_else(|| self.matched()).or_else(|| (!status.success()).then(refusal))
    }

    fn signal(&self, status: ExitStatus) -> Option<Cause> {
        let name = group::signal(status)?;
        Some(match Stack::first_in(&self.stderr).or_else(|| Stack::first_in(&self.stdout)) {
            Some(stack) => {
                Cause::located(Outcome::Signal, &format!("{name} {}", stack.key), format!("{name} in {stack}"))
            }
            None if BROKEN_HEAP.iter().any(|start| self.message().starts_with(start)) => {
                Cause { key: format!("{name}: a broken heap"), ..Cause::said(Outcome::Signal, &name, self.message()) }
            }
            None => Cause::said(Outcome::Signal, &name, self.message()),
        })
    }

    fn matched(&self) -> Option<Cause> {
        let text = self.text.as_deref()?;
        let line = self.stderr.lines().chain(self.stdout.lines()).find(|line| line.contains(text));
        Some(Cause::said(Outcome::Match, "", line.unwrap_or(text)))
    }

    /// Its last words. A warning is about the file, and what a shell adds to a crash is the same for all.
    fn message(&self) -> &str {
        let is_aside = |line: &str| {
            let line = line.to_lowercase();
            line.is_empty()
                || line.contains("warning")
                || line.starts_with("aborted")
                || line.starts_with("segmentation")
        };
        self.stderr.lines().map(str::trim).rfind(|line| !is_aside(line)).unwrap_or_default()
    }
}

/// `a.c:3:9: runtime error: …`. The program goes on after that, so a signal at its end may be another fault.
fn undefined_behaviour(output: &str, status: ExitStatus) -> Option<Cause> {
    let (place, line) = output.lines().find_map(|line| {
        let (place, _) = line.split_once(": runtime error: ")?;
        place.ends_with(|last: char| last.is_ascii_digit()).then_some((place, line))
    })?;
    let end = group::signal(status).map(|name| format!(", then {name}")).unwrap_or_default();
    Some(Cause::located(Outcome::Sanitizer, &format!("{place}{end}"), format!("{line}{end}")))
}

/// `==7==ERROR: AddressSanitizer: heap-buffer-overflow on …`, with a stack.
fn sanitizer(output: &str) -> Option<Cause> {
    let is_heading =
        |line: &&str| line.contains("Sanitizer: ") && (line.contains("ERROR: ") || line.contains("WARNING: "));
    let heading = output.lines().find(is_heading)?;
    let kind = heading.split_once(": ")?.1;
    let kind = kind.split(" on ").next()?.split(" (").next()?;
    // The kind is no part of the key: one overflow gets several, by how far it reaches.
    Some(match Stack::first_in(output.split_once(heading)?.1) {
        Some(stack) => Cause::located(Outcome::Sanitizer, &stack.key, format!("{kind} in {stack}")),
        None => Cause::said(Outcome::Sanitizer, "", kind),
    })
}

fn panic(output: &str) -> Option<Cause> {
    let at = |place: &str, message: &str| {
        let message: String = message.chars().take(LONGEST_MESSAGE).collect();
        Some(Cause::located(Outcome::Panic, place, format!("{place}: {message}")))
    };
    if let Some((_, rust)) = output.split_once(" panicked at ") {
        let mut lines = rust.lines();
        return at(lines.next()?.trim_end_matches(':'), lines.next().unwrap_or_default());
    }
    if let Some((_, python)) = output.rsplit_once("Traceback (most recent call last):\n") {
        let place = python.lines().rfind(|line| line.starts_with("  File "))?.trim();
        return at(place, python.lines().find(|line| !line.starts_with(' '))?);
    }
    let go =
        output.lines().find_map(|line| line.strip_prefix("panic: ")).filter(|_| output.contains("\ngoroutine "))?;
    Some(Cause::said(Outcome::Panic, "", go))
}

/// A message without its numbers and its quotations, which come from the file.
fn without_particulars(message: &str) -> String {
    let (mut plain, mut rest) = (String::new(), message);
    while let Some(first) = rest.chars().next() {
        let word = rest.find(|it: char| !it.is_alphanumeric()).unwrap_or(rest.len());
        let opens = matches!(first, '\'' | '"') && !plain.ends_with(char::is_alphanumeric);
        let length = match opens.then(|| rest[1..].find(first)).flatten() {
            Some(quoted) => quoted + 2,
            None => word.max(first.len_utf8()),
        };
        let piece;
        (piece, rest) = rest.split_at(length);
        let is_particular = opens && length > 1 || piece.contains(|it: char| it.is_ascii_digit());
        if is_particular {
            plain.truncate(plain.trim_end_matches('-').len());
        }
        plain += if is_particular { "#" } else { piece };
    }
    plain
}

#[cfg(test)]
mod tests {
    use super::without_particulars;

    #[test]
    fn numbers_and_quotations_go() {
        let plain = without_particulars("can't read 'größe' at 0x1f0: -12 > 4, in \"a b\"");
        assert_eq!(plain, "can't read # at #: # > #, in #");
        assert_eq!(without_particulars("Assertion `n < size' failed."), "Assertion `n < size' failed.");
    }
}

//! Errors and remarks, on standard error.

use std::fmt::{self, Display};
use std::io::{self, Write};
use std::sync::atomic::{AtomicBool, Ordering};

use clap::builder::styling::AnsiColor;
use hsaco::ErrorKind;

use super::names::printable;
use super::{progress, wrap};

static HAS_FAILED: AtomicBool = AtomicBool::new(false);

/// The error that ends a command whose faults have all been reported.
#[derive(Debug)]
pub(crate) struct Reported;

impl Display for Reported {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("see the errors above")
    }
}

impl std::error::Error for Reported {}

#[derive(Debug)]
struct Listing(String, Vec<String>);

impl Display for Listing {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Listing {}

/// An error that is followed by a list, one item on a line.
pub(crate) fn listing(message: impl Into<String>, items: &[String]) -> anyhow::Error {
    const MOST: usize = 20;
    let mut lines = items[..items.len().min(MOST)].to_vec();
    lines.extend((items.len() > MOST).then(|| format!("and {} more", items.len() - MOST)));
    Listing(message.into(), lines).into()
}

/// Prints an error, which makes the exit status 2. The work may go on.
pub(crate) fn report(error: &anyhow::Error) {
    HAS_FAILED.store(true, Ordering::Relaxed);
    if error.is::<Reported>() {
        return;
    }
    let red = AnsiColor::Red.on_default().bold();
    let mut text = lines(&format!("{red}error:{red:#} {}", printable(&format!("{error:#}"))), "", "  ");
    for line in error.downcast_ref::<Listing>().iter().flat_map(|listing| &listing.1) {
        text += &lines(&printable(line), "  ", "    ");
    }
    if let Some(advice) = advice(error) {
        text += &lines(advice, "  ", "  ");
    }
    write(&text);
}

fn advice(error: &anyhow::Error) -> Option<&'static str> {
    let is_limit = error.downcast_ref::<hsaco_container::Error>().is_some_and(hsaco_container::Error::is_limit);
    match error.downcast_ref::<hsaco::Error>().map(hsaco::Error::kind) {
        Some(ErrorKind::Refused) => Some("If you know better, --force makes the change anyway."),
        Some(ErrorKind::UnknownKey) => Some("If it is spelt as you meant it, --create allows it."),
        _ => is_limit.then_some("If you trust the file, --max-decompressed raises the limit."),
    }
}

/// Prints something that is neither data nor an error.
pub(crate) fn remark(text: impl Display) {
    write(&lines(&printable(&text.to_string()), "", ""));
}

fn lines(text: &str, first: &str, others: &str) -> String {
    wrap(text, terminal_size::terminal_size_of(io::stderr()).map(|(width, _)| width.0.into()), first, others)
}

fn write(text: &str) {
    // With standard error closed there is nobody left to tell.
    _ = progress::suspend(|| anstream::stderr().write_all(text.as_bytes()));
}

pub(crate) fn has_failed() -> bool {
    HAS_FAILED.load(Ordering::Relaxed)
}

/// For a second try, which the first must not spoil.
pub(crate) fn forget_failures() {
    HAS_FAILED.store(false, Ordering::Relaxed);
}

pub(crate) fn is_closed_pipe(error: &anyhow::Error) -> bool {
    error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
}

/// `: did you mean …?` with the nearest of some names, or else where to find them all.
pub(crate) fn nearest<'n>(typed: &str, names: impl Iterator<Item = &'n str>, otherwise: &str) -> String {
    let hint = hsaco::internal::suggestion(typed, names);
    if hint.is_empty() { format!(": {otherwise}") } else { hint }
}

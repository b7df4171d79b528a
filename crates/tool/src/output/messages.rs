//! Errors and remarks, on standard error.

use std::fmt::Display;
use std::io::{self, Write};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, PoisonError};

use clap::builder::styling::AnsiColor;
use hsaco::names::printable;
use hsaco::{Advice, ErrorKind, Observer};

use super::{progress, wrap};

static HAS_FAILED: AtomicBool = AtomicBool::new(false);
/// The library's remarks, while they are held back.
static HELD: Mutex<Option<Vec<String>>> = Mutex::new(None);

/// Prints what the library has to say, and lets it go on past a file that fails.
pub(crate) struct Terminal;

impl Observer for Terminal {
    fn fault(&self, error: hsaco::Error) -> hsaco::Result<()> {
        let fault = error.clone().into();
        if is_closed_pipe(&fault) {
            return Err(error);
        }
        report(&fault);
        Ok(())
    }

    fn remark(&self, text: &str) {
        match &mut *HELD.lock().unwrap_or_else(PoisonError::into_inner) {
            Some(held) => held.push(text.into()),
            None => remark(text),
        }
    }

    fn start(&self, activity: &'static str, total: &dyn Fn() -> u64) {
        progress::start(activity, total);
    }

    fn advance(&self, done: u64) -> hsaco::Result<()> {
        progress::reach(done);
        Ok(())
    }

    fn finish(&self) {
        progress::finish();
    }
}

/// Keeps the library's remarks until `work` has printed its rows, where they stay in sight.
pub(crate) fn remarks_last<T>(work: impl FnOnce() -> T) -> T {
    let hold = |held| std::mem::replace(&mut *HELD.lock().unwrap_or_else(PoisonError::into_inner), held);
    hold(Some(Vec::new()));
    let result = work();
    hold(None).into_iter().flatten().for_each(remark);
    result
}

/// What [`remarks_last`] is holding back.
pub(crate) fn held_remarks() -> Vec<String> {
    HELD.lock().unwrap_or_else(PoisonError::into_inner).clone().unwrap_or_default()
}

/// Prints an error, which makes the exit status 2. The work may go on.
pub(crate) fn report(error: &anyhow::Error) {
    HAS_FAILED.store(true, Ordering::Relaxed);
    let ours = error.downcast_ref::<hsaco::Error>();
    if ours.is_some_and(|error| error.kind() == ErrorKind::Incomplete) {
        return;
    }
    // The library's message takes in those of its sources.
    let outer = error.chain().take_while(|cause| !cause.is::<hsaco::Error>()).map(ToString::to_string);
    let message = outer.chain(ours.map(|error| error.message().into())).collect::<Vec<_>>().join(": ");
    let red = AnsiColor::Red.on_default().bold();
    let mut text = lines(&format!("{red}error:{red:#} {}", printable(&message)), "", "  ");
    for line in ours.iter().flat_map(|error| error.details()) {
        text += &lines(&printable(line), "  ", "    ");
    }
    if let Some(advice) = ours.and_then(advice) {
        text += &lines(advice, "  ", "  ");
    }
    write(&text);
}

pub(crate) fn advice(error: &hsaco::Error) -> Option<&'static str> {
    Some(match error.advice()? {
        Advice::Force => "If you know better, --force makes the change anyway.",
        Advice::Create => "If it is spelt as you meant it, --create allows it.",
        Advice::RaiseLimit => "If you trust the file, --max-decompressed raises the limit.",
        Advice::Scan => "--scan searches files of any size.",
        Advice::SelectOne => "Choose with --object, --target or --kernel.",
        Advice::GiveBase => "Give --base, the address that the object was loaded at.",
        Advice::SaveBaseline => "Save a baseline with `hsaco kernels PATH --format json`.",
        Advice::SaveCodeHashes => "Save the baseline with `hsaco kernels --code-hash`.",
        Advice::AllowNotJudged => "--allow not-judged lets these pass.",
        Advice::ListFields => "`hsaco kernels --help` lists the fields.",
        Advice::GiveProfile => "`kernels`, `check` and `report` take one with --profile.",
        Advice::ListRules => "`hsaco check --list-rules` lists the rules.",
        Advice::ListDirectives => "`hsaco show --format asm` prints the directives that there are.",
        _ => return None,
    })
}

/// Prints something that is neither data nor an error.
pub(crate) fn remark(text: impl Display) {
    write(&lines(&printable(&text.to_string()), "", ""));
}

fn lines(text: &str, first: &str, others: &str) -> String {
    wrap(text, terminal_size::terminal_size_of(io::stderr()).map(|(width, _)| width.0.into()), first, others)
}

pub(super) fn write(text: &str) {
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
    error.chain().filter_map(|cause| cause.downcast_ref()).any(|it: &io::Error| it.kind() == io::ErrorKind::BrokenPipe)
}

//! The progress bar. It shows only on a terminal, and only once the work has proved long.

use std::io::{self, IsTerminal};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};

const PATIENCE: Duration = Duration::from_millis(400);

static BAR: Mutex<Option<ProgressBar>> = Mutex::new(None);

fn replace(bar: Option<ProgressBar>) {
    if let Some(old) = std::mem::replace(&mut *BAR.lock().unwrap_or_else(PoisonError::into_inner), bar) {
        old.finish_and_clear();
    }
}

fn current() -> Option<ProgressBar> {
    BAR.lock().ok()?.clone()
}

pub(crate) fn start(activity: &'static str, total_bytes: impl FnOnce() -> u64) {
    if io::stderr().is_terminal() {
        let style = ProgressStyle::with_template("{msg} {wide_bar} {bytes}/{total_bytes}").expect("a valid template");
        let bar = ProgressBar::with_draw_target(Some(total_bytes()), ProgressDrawTarget::hidden());
        replace(Some(bar.with_style(style).with_message(activity)));
    }
}

pub(crate) fn reach(bytes: u64) {
    let Some(bar) = current() else { return };
    if bar.is_hidden() && bar.elapsed() > PATIENCE {
        bar.set_draw_target(ProgressDrawTarget::stderr());
    }
    bar.set_position(bytes.max(bar.position()));
}

/// Shows a line of text in place of a bar.
pub(crate) fn show_line(text: impl FnOnce() -> String) {
    if current().is_none() && io::stderr().is_terminal() {
        let style = ProgressStyle::with_template("{elapsed} {wide_msg}").expect("a valid template");
        replace(Some(ProgressBar::no_length().with_style(style)));
    }
    if let Some(bar) = current() {
        bar.set_message(text());
    }
}

/// Takes the bar off the screen while something else is printed.
pub(super) fn suspend<T>(print: impl FnOnce() -> T) -> T {
    match current() {
        Some(bar) => bar.suspend(print),
        None => print(),
    }
}

pub(crate) fn finish() {
    replace(None);
}

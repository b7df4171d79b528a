//! What the commands print. Data goes to standard output; messages and progress go to standard error.

pub(crate) mod code_differences;
mod cut;
pub(crate) mod differences;
pub(crate) mod findings;
pub(crate) mod findings_ci;
mod github;
pub(crate) mod kernel_text;
pub(crate) mod listing;
mod markdown;
pub(crate) mod messages;

pub(crate) mod progress;
mod rows;
mod table;
pub(crate) mod usage;

use std::io::{self, IsTerminal, Write};
use std::sync::LazyLock;

use anstream::{AutoStream, ColorChoice};
use clap::builder::styling::Style;
use hsaco::rows::Kind;

pub(crate) use self::rows::{Chunk, Column, Format, GateFormat, Rows};

/// Standard output, buffered unless someone is watching.
pub(crate) struct Stdout {
    buffer: io::BufWriter<io::StdoutLock<'static>>,
    is_terminal: bool,
}

impl Stdout {
    pub(crate) fn new() -> Self {
        let stdout = io::stdout().lock();
        Self { is_terminal: stdout.is_terminal(), buffer: io::BufWriter::with_capacity(64 << 10, stdout) }
    }

    pub(crate) fn print(&mut self, bytes: &[u8]) -> io::Result<()> {
        if !self.is_terminal || bytes.is_empty() {
            return self.buffer.write_all(bytes);
        }
        progress::suspend(|| self.buffer.write_all(bytes).and_then(|()| self.buffer.flush()))
    }

    /// As [`print`](Self::print), but not to a terminal, which the bytes might steer.
    pub(crate) fn print_binary(&mut self, bytes: &[u8]) -> io::Result<()> {
        if self.is_terminal {
            Err(io::Error::other("the output is binary: redirect it to a file or a pipe"))
        } else {
            self.print(bytes)
        }
    }

    /// Without this, a full disk would go unnoticed.
    pub(crate) fn finish(mut self) -> io::Result<()> {
        self.buffer.flush()
    }
}

/// Prints the whole output of a command.
pub(crate) fn print(bytes: &[u8]) -> io::Result<()> {
    let mut stdout = Stdout::new();
    stdout.print(bytes)?;
    stdout.finish()
}

/// A style, or none where standard output takes no colour. `{style}text{style:#}` applies it.
pub(crate) fn style(style: Style) -> Style {
    static HAS_COLOUR: LazyLock<bool> = LazyLock::new(|| AutoStream::choice(&io::stdout()) != ColorChoice::Never);
    if *HAS_COLOUR { style } else { Style::new() }
}

/// The width to fit into, if standard output is a terminal.
pub(crate) fn terminal_width() -> Option<usize> {
    terminal_size::terminal_size_of(io::stdout()).map(|(width, _)| width.0.into())
}

/// A paragraph as lines of at most `width`, the first and the others each with their indent. Without a width it stays
/// one line, for `grep`. Words and `quoted commands` stay whole, so that they can be copied.
pub(crate) fn wrap(text: &str, width: Option<usize>, first: &str, others: &str) -> String {
    const GLUE: &str = "\u{a0}";
    let Some(width) = width else { return format!("{first}{text}\n") };
    let glue = |(index, part): (usize, &str)| if index % 2 == 1 { part.replace(' ', GLUE) } else { part.into() };
    let glued = text.split('`').enumerate().map(glue).collect::<Vec<_>>().join("`");
    let options = textwrap::Options::new(width).initial_indent(first).subsequent_indent(others);
    let options = options.break_words(false).word_splitter(textwrap::WordSplitter::NoHyphenation);
    textwrap::fill(&glued, options).replace(GLUE, " ") + "\n"
}

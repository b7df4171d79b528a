//! Annotations for GitHub Actions, which a job prints as lines such as `::error file=lib.so,title=rule::message`.

use std::io;

use hsaco::check::Severity;
use hsaco::names::{self, printable};

use super::findings::counted;

/// The runner keeps so many annotations of each level in a step.
const MOST_OF_A_LEVEL: usize = 10;
/// It cuts a message after so many UTF-16 units.
const LONGEST_MESSAGE: usize = 4096;
const LONGEST_TITLE: usize = 255;
/// So that what is said about a kernel still fits after its name.
const LONGEST_NAME: usize = 2048;

/// The first annotations of each level, and a count of the rest.
#[derive(Debug, Default)]
pub(crate) struct Annotations([Level; 3]);

#[derive(Debug, Default)]
struct Level {
    lines: Vec<String>,
    count: usize,
}

pub(crate) struct Annotation {
    pub(crate) file: Option<String>,
    pub(crate) title: String,
    pub(crate) message: String,
}

impl Annotations {
    /// `make` is called only if there is room.
    pub(crate) fn add(&mut self, severity: Severity, make: impl FnOnce() -> Annotation) {
        let level = &mut self.0[severity as usize];
        level.count += 1;
        if level.count <= MOST_OF_A_LEVEL {
            level.lines.push(make().line(severity));
        }
    }

    pub(crate) fn print(mut self) -> io::Result<()> {
        let mut text = String::new();
        for severity in [Severity::Error, Severity::Warning, Severity::Note] {
            let Level { lines, count } = &mut self.0[severity as usize];
            if *count > MOST_OF_A_LEVEL {
                lines.pop();
                let rest = counted(*count - lines.len(), &format!("more {}", command(severity)));
                let message = format!("{rest}, which GitHub has no room for. --format jsonl lists all.");
                lines.push(Annotation { file: None, title: "hsaco".into(), message }.line(severity));
            }
            text.extend(lines.drain(..));
        }
        super::print(text.as_bytes())
    }
}

impl Annotation {
    fn line(&self, severity: Severity) -> String {
        let property = |text: &str| escaped(text).replace(':', "%3A").replace(',', "%2C");
        let file = self.file.as_deref().filter(|&file| file != "-");
        let file =
            file.map_or(String::new(), |file| format!("file={},", property(&printable(file.trim_start_matches("./")))));
        let (title, message) = (within(&self.title, LONGEST_TITLE), within(&self.message, LONGEST_MESSAGE));
        format!("::{} {file}title={}::{}\n", command(severity), property(&title), escaped(&message))
    }
}

/// A kernel's name, for a message.
pub(crate) fn kernel_name(name: &str) -> String {
    within(&names::short(name), LONGEST_NAME)
}

fn command(severity: Severity) -> &'static str {
    if severity == Severity::Note { "notice" } else { severity.name() }
}

/// Printable text of at most so many UTF-16 units. Line breaks stay, since the format has an escape for them.
fn within(text: &str, most: usize) -> String {
    let text = text.split('\n').map(printable).collect::<Vec<_>>().join("\n");
    if text.encode_utf16().count() <= most {
        return text;
    }
    let mut units = 1;
    let fits = |character: &char| {
        units += character.len_utf16();
        units <= most
    };
    text.chars().take_while(fits).chain(['…']).collect()
}

fn escaped(text: &str) -> String {
    text.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A")
}

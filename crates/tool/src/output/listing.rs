//! The instructions of a kernel, for people.

use std::fmt::Write;

use clap::builder::styling::{AnsiColor, Style};
use hsaco::names::{demangled, printable};
use hsaco::rows::{Line, Listing};

use super::style;

pub(crate) fn text(listing: &Listing) -> String {
    let (bold, dim) = (style(Style::new().bold()), style(Style::new().dimmed()));
    let [label, source] = [AnsiColor::Yellow, AnsiColor::Green].map(|colour| style(colour.on_default()));
    let member = listing.member.as_ref().map_or(String::new(), |member| format!("/{member}"));
    let kind = if listing.is_kernel { "kernel" } else { "function" };
    let place = format!("{kind} in {}{member}, object {}: {}", listing.file, listing.object, listing.target);
    let mut out =
        format!("{bold}{}{bold:#}\n  {dim}; {}{dim:#}\n", printable(&demangled(&listing.name)), printable(&place));
    let width = listing.lines.last().map_or(0, |last| format!("{:x}", last.address).len());
    let mut last_source = None;
    for line in &listing.lines {
        if let Some(name) = &line.label {
            _ = writeln!(out, "{label}{}:{label:#}", printable(name));
        }
        if let Some((file, number)) = line.source.as_ref().filter(|&it| last_source.replace(it) != Some(it)) {
            _ = writeln!(out, "  {source}; {}:{number}{source:#}", printable(file));
        }
        let (name, operands) = line.text.split_at(line.text.find(' ').unwrap_or(line.text.len()));
        let kind = style(colour(line, name));
        _ = write!(out, "  {dim}{:width$x}{dim:#}  {kind}{name}{kind:#}{}", line.address, printable(operands));
        if let Some(symbol) = &line.refers_to {
            let (name, offset) = symbol.split_at(symbol.rfind('+').unwrap_or(symbol.len()));
            _ = write!(out, "  {dim}; {}{}{dim:#}", printable(&demangled(name)), printable(offset));
        }
        out.push('\n');
    }
    out + "\n"
}

/// By the unit that carries the instruction out, so that memory accesses and waits catch the eye.
fn colour(line: &Line, name: &str) -> Style {
    let is_any = |prefixes: &[&str]| prefixes.iter().any(|prefix| name.starts_with(prefix));
    match () {
        () if !line.is_decoded => AnsiColor::Red.on_default().bold(),
        () if is_any(&["s_branch", "s_cbranch", "s_call", "s_setpc", "s_swappc", "s_endpgm"]) => {
            AnsiColor::Yellow.on_default()
        }
        () if is_any(&["s_wait", "s_barrier", "s_nop", "s_delay"]) => Style::new().dimmed(),
        () if is_any(&["v_"]) => AnsiColor::Cyan.on_default(),
        () if is_any(&["s_"]) && !is_any(&["s_load", "s_buffer", "s_store"]) => AnsiColor::Blue.on_default(),
        () => AnsiColor::Magenta.on_default(),
    }
}

//! The instructions of a kernel, for people.

use std::fmt::Write;

use clap::builder::styling::{AnsiColor, Style};
use hsaco::names::{demangled, printable};
use hsaco::rows::{Line, Listing, Live};

use super::style;

/// Deeper loops get no more bars.
const MOST_BARS: usize = 8;

pub(crate) fn text(listing: &Listing) -> String {
    let bold = style(Style::new().bold());
    let dim = style(Style::new().dimmed());
    let [label, source] = [AnsiColor::Yellow, AnsiColor::Green].map(|colour| style(colour.on_default()));
    let mut out = format!("{bold}{}{bold:#}\n", printable(&demangled(&listing.name)));
    _ = writeln!(out, "  {dim}; {}{dim:#}", printable(&place(listing)));
    let peak = listing.lines.iter().filter_map(|line| line.live).reduce(Live::max);
    if let Some(Live { vgprs, agprs, .. }) = peak {
        let agprs = if agprs > 0 { format!(" and {agprs} AGPRs") } else { String::new() };
        _ = writeln!(out, "  {dim}; live registers follow the address: at most {vgprs} VGPRs{agprs}{dim:#}");
    }
    let width = listing.lines.last().map_or(0, |last| format!("{:x}", last.address).len());
    let has_source = listing.lines.iter().any(|line| line.source.is_some());
    let mut last_source = None;
    for line in &listing.lines {
        if let Some(name) = &line.label {
            _ = write!(out, "{label}{}:{label:#}", printable(name));
            if line.loop_label == line.label {
                _ = write!(out, "  {dim}; loop of depth {}{dim:#}", line.loop_depth);
            }
            out.push('\n');
        }
        if has_source && last_source.replace(&line.source) != Some(&line.source) {
            _ = match &line.source {
                Some((file, number)) => writeln!(out, "  {source}; {}:{number}{source:#}", printable(file)),
                None => writeln!(out, "  {source}; no source line{source:#}"),
            };
        }
        _ = write!(out, "  {dim}{:width$x}{dim:#}  ", line.address);
        if let Some(peak) = peak {
            write_count(&mut out, line.live.map(|live| live.vgprs));
            if peak.agprs > 0 {
                write_count(&mut out, line.live.map(|live| live.agprs));
            }
        }
        if line.loop_depth > 0 {
            _ = write!(out, "{label}{}{label:#}", "| ".repeat(MOST_BARS.min(line.loop_depth as usize)));
        }
        let (name, operands) = line.text.split_at(line.text.find(' ').unwrap_or(line.text.len()));
        let kind = style(colour(line, name));
        _ = write!(out, "{kind}{name}{kind:#}{}", printable(operands));
        if let Some(symbol) = &line.refers_to {
            let (name, offset) = symbol.split_at(symbol.rfind('+').unwrap_or(symbol.len()));
            _ = write!(out, "  {dim}; {}{}{dim:#}", printable(&demangled(name)), printable(offset));
        }
        if let Some(arguments) = &line.arguments {
            _ = write!(out, "  {dim}; {}{dim:#}", printable(arguments));
        }
        out.push('\n');
    }
    out + "\n"
}

fn place(listing: &Listing) -> String {
    let member = listing.member.as_ref().map_or(String::new(), |member| format!("/{member}"));
    let kind = if listing.is_kernel { "kernel" } else { "function" };
    let calls = if listing.is_called_in_loop { ", called in a loop" } else { "" };
    format!("{kind} in {}{member}, object {}: {}{calls}", listing.file, listing.object, listing.target)
}

fn write_count(out: &mut String, count: Option<u32>) {
    _ = match count {
        Some(count) => write!(out, "{count:4}  "),
        None => write!(out, "{:>4}  ", "-"),
    };
}

/// A unified diff, in the colours of `git diff`.
pub(crate) fn coloured_diff(diff: &str) -> String {
    let mut out = String::new();
    for line in diff.lines() {
        let colour = style(match line.as_bytes() {
            [b'-', b'-', b'-', ..] | [b'+', b'+', b'+', ..] => Style::new().bold(),
            [b'-', ..] => AnsiColor::Red.on_default(),
            [b'+', ..] => AnsiColor::Green.on_default(),
            [b'@', ..] => AnsiColor::Cyan.on_default(),
            _ => Style::new(),
        });
        _ = writeln!(out, "{colour}{}{colour:#}", printable(line));
    }
    out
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

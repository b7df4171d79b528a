//! The commands in the pages. Each `##` section runs in a folder of its own.
//!
//! In a `console` block, a `$` line must print what follows it, where a line `...` stands for any lines. In an `sh`
//! block, a line that starts with `hsaco` must succeed.

use super::desk::{Desk, is_live};
use super::{expect_fresh, pages};

fn fits(shown: &[&str], printed: &[&str]) -> bool {
    match shown.split_first() {
        None => printed.is_empty(),
        Some((&"...", rest)) => (0..=printed.len()).any(|skipped| fits(rest, &printed[skipped..])),
        Some((line, rest)) => printed.first() == Some(line) && fits(rest, &printed[1..]),
    }
}

/// The lines of a section, each with the language of its code block. A fence lies outside its block.
fn lines_of(section: &str) -> Vec<(&str, &str)> {
    let mut language = "";
    let tag = |line| match str::strip_prefix(line, "```") {
        Some(next) => {
            language = next;
            ("", line)
        }
        None => (language, line),
    };
    section.split('\n').map(tag).collect()
}

fn command<'a>(&(language, line): &(&str, &'a str)) -> Option<&'a str> {
    match language {
        "console" => line.strip_prefix("$ "),
        "sh" => line.starts_with("hsaco ").then_some(line),
        _ => None,
    }
}

/// Runs a section's commands, and returns it with what they print.
fn replay(section: &str) -> String {
    let (mut desk, mut revised) = (Desk::new(), Vec::new());
    let mut lines = lines_of(section).into_iter().peekable();
    while let Some(line) = lines.next() {
        revised.push(line.1.to_owned());
        let Some(mut script) = command(&line).map(String::from) else { continue };
        while let Some((_, more)) = lines.next_if(|_| script.ends_with('\\')) {
            revised.push(more.into());
            script = format!("{script}\n{more}");
        }
        if line.0 == "sh" {
            desk.expect_success(&script);
            continue;
        }
        let is_output = |line: &(&str, &str)| line.0 == "console" && command(line).is_none();
        let shown: Vec<_> = std::iter::from_fn(|| Some(lines.next_if(is_output)?.1)).collect();
        let (status, output) = desk.run(&script);
        let mut printed: Vec<_> = output.trim_end().lines().map(str::trim_end).collect();
        let ending = format!("[exit status {status}]");
        printed.extend((status != 0).then_some(ending.as_str()));
        // `...` must not hide a failure.
        let is_right = fits(&shown, &printed) && (status == 0 || shown.last() == printed.last());
        revised.extend(if is_right { shown } else { printed }.into_iter().map(String::from));
    }
    revised.join("\n")
}

fn replay_pages(live: bool) {
    let mut count = 0;
    let mut revise = |section: &str| {
        let commands: Vec<_> = lines_of(section).iter().filter_map(command).collect();
        if commands.is_empty() || commands.iter().any(|line| is_live(line)) != live {
            return section.to_owned();
        }
        count += commands.len();
        replay(section)
    };
    for page in pages() {
        expect_fresh(&page, |text| text.split("\n## ").map(&mut revise).collect::<Vec<_>>().join("\n## "));
    }
    assert!(count > 0);
}

#[test]
fn commands_print_what_the_pages_show() {
    replay_pages(false);
}

#[test]
#[ignore = "needs LLVM and the real files"]
fn commands_on_real_files_print_what_the_pages_show() {
    replay_pages(true);
}

#[test]
fn wrong_output_and_hidden_failures_are_noticed() {
    let block = |text: &str| format!("```console\n{text}\n```\n");
    let right = block("$ seq 4\n1\n...\n4");
    assert_eq!(replay(&right), right);
    assert_eq!(replay(&block("$ seq 2\n1")), block("$ seq 2\n1\n2"));
    assert_eq!(replay(&block("$ seq 2\n...\n3")), block("$ seq 2\n1\n2"));
    assert_eq!(replay(&block("$ echo a; false\n...")), block("$ echo a; false\na\n[exit status 1]"));
}

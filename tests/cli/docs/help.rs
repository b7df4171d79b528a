//! What the command says about itself: help, examples, completions and man pages.

use super::desk::{Desk, is_live};
use super::expect_generated;
use crate::harness::Shell;

/// `flag` is `-h` or `--help`.
pub(super) fn help(shell: &Shell, command: &str, flag: &str) -> String {
    shell.ok(&format!("COLUMNS=100 hsaco {command} {flag}"))
}

/// The lines under a heading of the help, without their indent.
pub(super) fn section<'a>(help: &'a str, heading: &str) -> Vec<&'a str> {
    let lines = help.lines().skip_while(|line| line.strip_suffix(':') != Some(heading)).skip(1);
    lines.map_while(|line| line.strip_prefix("  ")).collect()
}

fn commands(shell: &Shell) -> Vec<String> {
    let help = help(shell, "", "-h");
    // The third paragraph has the columns job, name and summary.
    let rows = help.split("\n\n").nth(2).unwrap().lines();
    let name = |row: &str| row.split("  ").skip(1).find(|cell| !cell.is_empty()).unwrap().trim().to_owned();
    let names: Vec<_> = rows.map(name).collect();
    assert!(names.contains(&"kernels".into()), "{help}");
    names
}

#[test]
fn the_overview_has_every_command_and_fits_a_screen() {
    let shell = Shell::new();
    let screen = shell.ok("COLUMNS=80 hsaco --help");
    assert!(screen.lines().count() <= 40 && screen.lines().all(|line| line.len() <= 80), "{screen}");
    assert_eq!(shell.ok("COLUMNS=80 hsaco -h"), screen);

    let mut names = commands(&shell);
    names.sort();
    let pages = shell.ok("hsaco man -o man && ls man | sed -n 's/^hsaco-\\(.*\\)\\.1$/\\1/p' | LC_ALL=C sort");
    assert_eq!(names, pages.lines().collect::<Vec<_>>());
}

fn run_examples(live: bool) {
    let shell = Shell::new();
    for command in commands(&shell).iter().map(String::as_str).chain([""]) {
        let help = help(&shell, command, "--help");
        let lines = section(&help, "Example");
        let is_last = lines.last().is_some_and(|line| help.trim_end().ends_with(line));
        let shows_it = lines.iter().any(|line| line.contains(&format!("hsaco {command}")));
        assert!(is_last && shows_it, "the help must end with an example of the command:\n{help}");
        assert!(lines.iter().all(|line| line.len() <= 78), "80 columns would break the example in two:\n{help}");
        if lines.iter().any(|line| is_live(line)) == live {
            Desk::new().expect_success(&format!("set -e\n{}", lines.join("\n")));
        }
    }
}

#[test]
fn every_help_ends_with_an_example_that_runs() {
    run_examples(false);
}

#[test]
#[ignore = "needs the real files"]
fn the_examples_on_real_files_run() {
    run_examples(true);
}

#[test]
fn every_command_has_completions() {
    let shell = Shell::new();
    let commands = commands(&shell);
    // How each script starts the options of a subcommand.
    let openings = [("zsh", "({})"), ("fish", "using_subcommand {}\""), ("elvish", "'hsaco;{}'")];
    for (name, opening) in openings.into_iter().chain([("powershell", "'hsaco;{}'"), ("bash", "hsaco,{})")]) {
        let script = shell.ok(&format!("hsaco completions {name}"));
        commands.iter().for_each(|it| assert!(script.contains(&opening.replace("{}", it)), "{name} lacks {it}"));
    }
    let complete = "COMP_WORDS=(hsaco set --dry); COMP_CWORD=2; _hsaco hsaco --dry set; echo $COMPREPLY";
    assert_eq!(shell.ok(&format!("hsaco completions bash > s && bash -c '. ./s; {complete}'")), "--dry-run\n");
}

#[test]
fn every_command_has_a_man_page_with_its_example() {
    let shell = Shell::new();
    shell.ok("hsaco man -o man");
    for command in commands(&shell) {
        let page = String::from_utf8(shell.read(&format!("man/hsaco-{command}.1"))).unwrap();
        let example = page.split_once("Example").map_or("", |parts| parts.1);
        assert!(page.contains(".SH SYNOPSIS") && example.contains(&format!("hsaco {command}")), "{page}");
    }
}

/// Each option in a short help, on one line: its flags, two spaces, and its text.
fn options(help: &str) -> Vec<String> {
    let mut options: Vec<String> = Vec::new();
    let parts = help.split("\n\n").skip_while(|part| !part.starts_with("Usage:")).skip(1);
    let parts = parts.filter(|part| !part.starts_with("Arguments:") && !part.starts_with("Example:"));
    for line in parts.flat_map(|part| part.lines().skip(1)) {
        if line.starts_with("  -") || line.starts_with("      --") {
            let (flags, text) = line.trim().split_once("  ").unwrap_or((line.trim(), ""));
            options.push(format!("{flags}  {}", text.trim()));
        } else {
            *options.last_mut().unwrap() += &format!(" {}", line.trim());
        }
    }
    options.retain(|option| !option.starts_with("-h, --help"));
    options.iter().map(|option| option.replace("possible values: ", "")).collect()
}

fn flag(option: &str) -> &str {
    option.split([',', ' ']).next().unwrap()
}

fn option_lines<'a>(options: impl Iterator<Item = &'a String>) -> String {
    let line = |option: &String| {
        let (flags, text) = option.split_once("  ").unwrap();
        let indent = " ".repeat(29);
        let wrapping = textwrap::Options::new(100)
            .subsequent_indent(&indent)
            .word_separator(textwrap::WordSeparator::AsciiSpace)
            .word_splitter(textwrap::WordSplitter::NoHyphenation);
        textwrap::fill(&format!("  {flags:25}  {}", text.trim()), wrapping) + "\n"
    };
    options.map(line).collect()
}

#[test]
fn the_page_of_commands_is_fresh() {
    let shell = Shell::new();
    let names = commands(&shell);
    let helps: Vec<_> = names.iter().map(|name| help(&shell, name, "-h")).collect();
    let all: Vec<_> = helps.iter().flat_map(|help| options(help)).collect();
    // Where a flag has several texts, only the first is shared, so that the flag alone says which is meant.
    let mut shared: Vec<String> = Vec::new();
    for option in &all {
        let is_repeated = all.iter().filter(|other| *other == option).count() > 1;
        if is_repeated && !shared.iter().any(|other| flag(other) == flag(option)) {
            shared.push(option.clone());
        }
    }
    let mut page = format!("\n## Shared options\n\n```text\n{}```\n", option_lines(shared.iter()));
    for (name, help) in names.iter().zip(&helps) {
        let summary = help.lines().next().unwrap();
        let usage = help.lines().find_map(|line| line.strip_prefix("Usage: ")).unwrap();
        let (mut common, own): (Vec<_>, Vec<_>) = options(help).into_iter().partition(|it| shared.contains(it));
        // Every command takes these.
        common.retain(|option| !option.contains("--jobs <") && !option.contains("--max-decompressed <"));
        let flags: Vec<_> = common.iter().map(|option| flag(option)).collect();
        let also = if flags.is_empty() { String::new() } else { format!("  Shared: {}\n", flags.join(" ")) };
        let own = option_lines(own.iter());
        let example = section(help, "Example").join("\n  ");
        page += &format!("\n## {name}\n\n{summary}.\n\n```text\n{usage}\n{own}{also}\nExample:\n  {example}\n```\n");
    }
    expect_generated("docs/commands.md", &page);
}

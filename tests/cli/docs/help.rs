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

#[test]
fn the_page_of_commands_is_fresh() {
    let shell = Shell::new();
    let of_set = help(&shell, "set", "-h");
    let is_shared = |part: &&str| ["Selection:", "Writing:", "Resources:"].iter().any(|name| part.starts_with(name));
    let shared: Vec<_> = of_set.split("\n\n").filter(is_shared).collect();
    let mut page = format!("\n## Shared options\n\n```text\n{}\n```\n", shared.join("\n\n"));
    for command in commands(&shell) {
        let (long, short) = (help(&shell, &command, "--help"), help(&shell, &command, "-h"));
        let about = long.split_once("\n\nUsage:").unwrap().0;
        let about = about.split_once("\n\n").map_or(format!("{about}."), |(first, more)| format!("{first}.\n\n{more}"));
        let parts = short.trim_end().split("\n\n").skip_while(|part| !part.starts_with("Usage:"));
        let (groups, own): (Vec<_>, Vec<_>) = parts.partition(|part| shared.contains(part));
        let own: Vec<_> = own.iter().map(|part| part.lines().filter(|line| !line.contains("-h, --help"))).collect();
        let own = own.into_iter().map(|lines| lines.collect::<Vec<_>>().join("\n")).filter(|part| part != "Options:");
        let groups: Vec<_> = groups.iter().filter_map(|part| part.split(':').next()).collect();
        let (own, groups) = (own.collect::<Vec<_>>().join("\n\n"), groups.join(", "));
        page += &format!("\n## {command}\n\n{about}\n\n```text\n{own}\n```\n\nShared options: {groups}.\n");
    }
    expect_generated("docs/commands.md", &page);
}

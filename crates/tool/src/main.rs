//! The `hsaco` command.

mod commands;
mod corpus;
mod input;
mod output;
mod overview;
mod shorthand;
mod signals;
mod writing;

use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser};

use crate::commands::{Command, Status};
use crate::input::Settings;
use crate::output::{messages, progress};

/// Inspect, check and rewrite GPU code objects, wherever they are embedded
///
/// A PATH is a code object, a bundle, a library, an archive, a wheel, a folder, `-` or a ROCm URI. The exit status is
/// 0 if all is well, 1 if `check` or `diff` found something, and 2 if the work could not be done. Without a command,
/// `hsaco PATH` is `hsaco kernels PATH`.
#[derive(Debug, Parser)]
#[command(name = "hsaco", version, max_term_width = 100)]
#[command(after_help = "Example:\n  hsaco kernels librocrand.so -t gfx90a --sort vgpr_count --top 10")]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    settings: Settings,
}

fn main() -> ExitCode {
    let matches = output::usage::matches(|| overview::with_overview(Cli::command()));
    let Cli { command, settings } = Cli::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    signals::exit_when_memory_runs_out();
    if command.writes() {
        signals::clean_up_when_ended();
    }
    let status = command.run(&settings);
    progress::finish();
    match &status {
        Err(error) if !messages::is_closed_pipe(error) => messages::report(error),
        _ => {}
    }
    ExitCode::from(match status {
        _ if messages::has_failed() => 2,
        Ok(Status::Found) => 1,
        _ => 0,
    })
}

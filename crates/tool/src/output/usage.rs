//! Errors in the command line. They quote arguments, which may be file names that a shell has filled in.

use std::error::Error as _;
use std::ffi::OsString;

use clap::{ArgMatches, Command};
use hsaco::names::printable;

use super::messages;

/// As [`Command::get_matches`], but an error shows the arguments with their control characters escaped.
pub(crate) fn matches(command: impl Fn() -> Command) -> ArgMatches {
    let mut arguments: Vec<OsString> = std::env::args_os().collect();
    let mut outcome = command().try_get_matches_from(&arguments);
    if let Err(error) = &outcome
        && let Some(listing) = crate::shorthand::listing(command(), &arguments, error)
    {
        arguments = listing;
        outcome = command().try_get_matches_from(&arguments);
    }
    outcome.unwrap_or_else(|error| {
        let escaped = arguments.iter().map(|argument| printable(&argument.to_string_lossy()).into_owned());
        let error = command().try_get_matches_from(escaped).err().unwrap_or(error);
        let Some(advice) = error.source().and_then(|cause| messages::advice(cause.downcast_ref()?)) else {
            error.exit()
        };
        _ = error.print();
        messages::remark(advice);
        std::process::exit(error.exit_code())
    })
}

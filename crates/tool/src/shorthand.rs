//! `hsaco PATH` stands for `hsaco kernels PATH`.

use std::ffi::OsString;
use std::path::Path;

use clap::Command;
use clap::error::{ContextKind, ContextValue, ErrorKind};

/// The arguments with `kernels` put in, if clap's `error` says that they have a path where the command should be.
pub(crate) fn listing(command: Command, arguments: &[OsString], error: &clap::Error) -> Option<Vec<OsString>> {
    let mut listing = arguments.to_vec();
    listing.insert(1.min(listing.len()), "kernels".into());
    let is_command = |word: &OsString| command.find_subcommand(word).is_some();
    let has_command = arguments.iter().skip(1).any(is_command);
    // Only the options of `kernels` tell their values from the paths.
    let paths = || {
        let matches = command.clone().try_get_matches_from(&listing).ok()?;
        Some(matches.subcommand()?.1.get_raw("paths")?.map(OsString::from).collect::<Vec<_>>())
    };
    let first = match (error.kind(), error.get(ContextKind::InvalidSubcommand)) {
        (ErrorKind::InvalidSubcommand, Some(ContextValue::String(word))) => word.into(),
        (ErrorKind::UnknownArgument, _) if !has_command => paths()?.into_iter().next()?,
        _ => return None,
    };
    let is_spelt_as_path = first == "-" || first.to_string_lossy().contains(['/', '\\', '.']);
    // A folder named `kernel` does not make a path of the word in `hsaco kernel a.so`.
    let is_near_command = error.get(ContextKind::SuggestedSubcommand).is_some();
    let may_be_misspelt = is_near_command && paths().is_none_or(|paths| paths.len() > 1);
    (is_spelt_as_path || Path::new(&first).exists() && !may_be_misspelt).then_some(listing)
}

//! The screen of `hsaco --help`. clap has one heading for all subcommands, so we list them by job ourselves.

use std::fmt::Write;

use crate::commands::JOBS;

/// What the man page says at more length, broken into lines for 80 columns.
const FOOTNOTE: &str = "\
A PATH is a code object, a bundle, a library, an archive, a wheel, a folder, `-`
or a ROCm URI. Exit status: 0 all is well, 1 `check` or `diff` found something,
2 the work could not be done. `hsaco COMMAND -h` gives options, -V the version.";

/// Gives the root command its help.
pub(crate) fn with_overview(root: clap::Command) -> clap::Command {
    let (heading, literal) = (*root.get_styles().get_header(), *root.get_styles().get_literal());
    let job_width = JOBS.iter().map(|(job, _)| job.len()).max().unwrap_or(0);
    let name_width = root.get_subcommands().map(|command| command.get_name().len()).max().unwrap_or(0);
    let mut list = String::new();
    for (job, names) in JOBS {
        for (index, name) in names.iter().enumerate() {
            let about = root.find_subcommand(name).and_then(clap::Command::get_about);
            let about = about.expect("a command has the name of its module, and a doc comment");
            // The job stands beside its first command only.
            let job = if index == 0 { job } else { "" };
            let padding = job_width - job.len();
            writeln!(list, "{heading}{job}{heading:#}{:padding$}  {literal}{name:name_width$}{literal:#}  {about}", "")
                .expect("a String takes any write");
        }
    }
    let about = root.get_about().cloned().unwrap_or_default();
    root.help_template(format!("{about}\n\n{{usage-heading}} {{usage}}\n\n{list}\n{FOOTNOTE}{{after-help}}"))
}

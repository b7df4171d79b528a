//! The subcommands, one file each.

use anyhow::Result;

use crate::input::Settings;
use crate::output::messages;

/// How a command that did its work ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Status {
    Fine,
    /// A gate found what it looks for: exit status 1.
    Found,
}

impl Status {
    /// A gate that has found something fails even if its reader has left, as `head` does.
    fn of_gate(has_found: bool, printing: Result<()>) -> Result<Self> {
        match printing {
            Err(error) if !messages::is_closed_pipe(&error) => Err(error),
            _ => Ok(if has_found { Self::Found } else { Self::Fine }),
        }
    }
}

impl Command {
    /// Whether it can write files, which a signal must not leave half done.
    pub(crate) fn writes(&self) -> bool {
        use Command::*;
        !matches!(
            self,
            Ls(_)
                | Kernels(_)
                | Show(_)
                | Disasm(_)
                | Size(_)
                | Metadata(_)
                | Symbols(_)
                | Locate(_)
                | Check(_)
                | Diff(_)
                | Bindings(_)
                | Completions(_)
                // These two have children to end first, and catch the signal themselves.
                | Fuzz(_)
                | Reduce(_)
        )
    }
}

/// Each module has an `Args` with a `run`. Its doc comment is the help, whose first line has room for 58 characters.
macro_rules! commands {
    ($($job:literal: $($variant:ident $module:ident,)*)*) => {
        /// Each job with its commands, in the order of the help.
        pub(crate) const JOBS: &[(&str, &[&str])] = &[$(($job, &[$(stringify!($module)),*])),*];

        #[derive(Debug, clap::Subcommand)]
        pub(crate) enum Command {
            $($($variant($module::Args),)*)*
        }

        impl Command {
            pub(crate) fn run(self, settings: &Settings) -> Result<Status> {
                match self {
                    $($(Self::$variant(args) => args.run(settings),)*)*
                }
            }
        }
    };
}

mod apply;
mod bindings;
mod bundle;
mod check;
mod completions;
mod diff;
mod disasm;
mod edit;
mod extract;
mod fix;
mod fuzz;
mod kernels;
mod locate;
mod ls;
mod man;
mod metadata;
mod mutate;
mod notes;
mod prune;
mod reduce;
mod rename;
mod replace;
mod report;
mod retarget;
mod sample;
mod set;
mod show;
mod size;
mod symbols;

commands! {
    "Inspect":
    Ls ls,
    Kernels kernels,
    Show show,
    Disasm disasm,
    Size size,
    Metadata metadata,
    Notes notes,
    Symbols symbols,
    Locate locate,

    "Judge":
    Check check,
    Diff diff,

    "Export":
    Bindings bindings,
    Report report,

    "Edit":
    Fix fix,
    Set set,
    Apply apply,
    Edit edit,
    Rename rename,
    Retarget retarget,

    "Package":
    Extract extract,
    Replace replace,
    Bundle bundle,
    Prune prune,

    "Fuzz":
    Fuzz fuzz,
    Sample sample,
    Mutate mutate,
    Reduce reduce,

    "Set up":
    Completions completions,
    Man man,
}

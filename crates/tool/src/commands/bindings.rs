use anyhow::Result;

use super::Status;
use crate::input::{Inputs, Settings};
use crate::output;

/// Write kernels' arguments as C, Rust or Python structs
///
/// A struct has explicit padding, the hidden arguments, and assertions of its offsets and its size. Targets on which a
/// kernel has the same layout share one struct.
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  hsaco bindings kernels.hsaco -k gather --lang c > gather.h")]
pub(crate) struct Args {
    /// The language to write
    #[arg(long, value_enum)]
    lang: Language,
    #[command(flatten)]
    inputs: Inputs,
}

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
enum Language {
    /// A header for C11, C++11 and HIP
    #[value(alias = "c++", alias = "cpp", alias = "hip")]
    C,
    /// Items for a module or for `include!`
    Rust,
    /// A module of ctypes structures
    Python,
}

impl Args {
    pub(crate) fn run(self, settings: &Settings) -> Result<Status> {
        let language = match self.lang {
            Language::C => hsaco::Language::C,
            Language::Rust => hsaco::Language::Rust,
            Language::Python => hsaco::Language::Python,
        };
        output::print(self.inputs.open(settings)?.bindings(language)?.as_bytes())?;
        Ok(Status::Fine)
    }
}

//! From the paths on the command line to code objects.

mod object;
mod ordered;
mod pipeline;
mod selection;
mod source;

use std::num::NonZero;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use hsaco_container::Options;

pub(crate) use self::object::Object;
pub(crate) use self::pipeline::Stop;
pub(crate) use self::selection::{Selection, Selector};
pub(crate) use self::source::{Bytes, Source};

/// The options that every command takes.
#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Resources", next_display_order = 900)]
pub(crate) struct Settings {
    /// Threads to use [default: one for each core, up to 16, and fewer under `ulimit -d`]
    #[arg(short, long, global = true, value_name = "N")]
    jobs: Option<NonZero<usize>>,
    /// The most that one bundle or archive member may decompress to, such as 16G [default: 4G]
    #[arg(long, global = true, value_name = "SIZE", value_parser = parse_size)]
    max_decompressed: Option<u64>,
}

impl Settings {
    pub(crate) fn options(&self) -> Options {
        let limit = self.max_decompressed.unwrap_or(hsaco::limits::MAX_DECOMPRESSED_SIZE);
        hsaco::internal::container_options(limit)
    }

    fn threads(&self) -> usize {
        // Each thread may hold a whole decompressed bundle.
        const MOST_BY_DEFAULT: usize = 16;
        let cores = || std::thread::available_parallelism().map_or(1, |cores| cores.get().min(MOST_BY_DEFAULT));
        self.jobs.map_or_else(|| cores().min(threads_within_heap_limit()), NonZero::get)
    }
}

/// Under `ulimit -d`, each thread gets room for the largest bundles that ROCm's libraries have.
fn threads_within_heap_limit() -> usize {
    #[cfg(unix)]
    if let Some(limit) = rustix::process::getrlimit(rustix::process::Resource::Data).current {
        return usize::try_from(limit / (128 << 20)).unwrap_or(usize::MAX).max(1);
    }
    usize::MAX
}

/// The inputs of a command that reads any number of files.
#[derive(Debug, clap::Args)]
pub(crate) struct Inputs {
    /// Files, folders, `-` or ROCm URIs
    #[arg(required = true, value_name = "PATH")]
    pub(crate) paths: Vec<PathBuf>,
    #[command(flatten)]
    pub(crate) selection: Selection,
}

impl Inputs {
    pub(crate) fn open<'a>(&self, settings: &'a Settings) -> Result<Input<'a>> {
        Input::open(&self.paths, &self.selection, settings)
    }
}

/// The files that a command works on, and what it selects in them.
#[derive(Debug)]
pub(crate) struct Input<'a> {
    pub(crate) sources: Vec<Source>,
    pub(crate) selector: Selector,
    pub(crate) settings: &'a Settings,
}

impl<'a> Input<'a> {
    /// Finds the files. A path that leads nowhere is reported, and the rest go on.
    pub(crate) fn open(paths: &[PathBuf], selection: &Selection, settings: &'a Settings) -> Result<Self> {
        Ok(Self { sources: Source::find(paths), selector: Selector::new(selection)?, settings })
    }

    /// Whether rows need to say which file they come from.
    pub(crate) fn has_many_files(&self) -> bool {
        self.sources.len() > 1 || self.sources.iter().any(|source| source.in_folder.is_some())
    }
}

/// Text as people save it: UTF-8, or UTF-16 with a byte-order mark.
pub(crate) fn decode(bytes: &[u8]) -> Result<String> {
    let (text, encoding, is_malformed) = encoding_rs::UTF_8.decode(bytes);
    let line = || text.split('\u{fffd}').next().unwrap_or_default().split('\n').count();
    ensure!(!is_malformed, "line {}: the text is not valid {}", line(), encoding.name());
    Ok(text.into_owned())
}

/// A decimal or hexadecimal number.
pub(crate) fn parse_number(text: &str) -> Result<u64> {
    let hex = text.strip_prefix("0x").or(text.strip_prefix("0X"));
    hex.map_or_else(|| text.parse(), |digits| u64::from_str_radix(digits, 16))
        .ok()
        .with_context(|| format!("{text:?} is not a whole number"))
}

fn parse_size(text: &str) -> Result<u64> {
    let upper = text.to_ascii_uppercase();
    let digits = upper.trim_end_matches(['B', 'I']);
    let unit =
        ['K', 'M', 'G', 'T'].iter().zip(1..).find_map(|(&unit, power)| Some((digits.strip_suffix(unit)?, power)));
    let (digits, power) = unit.unwrap_or((digits, 0));
    Ok(digits.trim().parse::<u64>().context("expected a size such as 512M or 16G")?.saturating_mul(1 << (10 * power)))
}

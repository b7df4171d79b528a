//! The options that say what to read, and how.

use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use hsaco::{Files, Options};

use crate::output::messages::Terminal;

/// The options that every command takes.
#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Resources", next_display_order = 900)]
pub(crate) struct Settings {
    /// Threads to use [default: one for each core, up to 16, and fewer under `ulimit -d`]
    #[arg(short, long, global = true, value_name = "N")]
    pub(crate) jobs: Option<NonZero<usize>>,
    /// The most that one bundle or archive member may decompress to, such as 16G [default: 4G]
    #[arg(long, global = true, value_name = "SIZE", value_parser = parse_size)]
    max_decompressed: Option<u64>,
}

impl Settings {
    /// A path that leads nowhere is reported, and the rest go on.
    pub(crate) fn open(&self, paths: impl IntoIterator<Item: AsRef<Path>>, selection: &Selection) -> Result<Files> {
        let Selection { kernel, target, object, scan } = selection;
        let selection = hsaco::Selection::new().kernels(kernel).targets(target).objects(object.clone());
        Ok(self.options().scan(*scan).open(paths)?.select(&selection)?)
    }

    fn options(&self) -> Options {
        let limit = self.max_decompressed.unwrap_or(hsaco::limits::MAX_DECOMPRESSED_SIZE);
        let options = Options::new().decompressed_limit(limit).observer(Terminal);
        match self.jobs {
            Some(jobs) => options.threads(jobs),
            None => options,
        }
    }
}

#[derive(Clone, Debug, Default, clap::Args)]
#[command(next_help_heading = "Selection")]
pub(crate) struct Selection {
    /// Only these kernels, by mangled or demangled name
    #[arg(short, long, value_name = "GLOB")]
    pub(crate) kernel: Vec<String>,
    /// Only these targets; gfx90a also selects gfx90a:xnack+
    #[arg(short, long, value_name = "GLOB")]
    pub(crate) target: Vec<String>,
    /// Only these objects, as `ls` numbers them
    #[arg(long, value_name = "N", value_delimiter = ',')]
    object: Vec<usize>,
    /// Search files of any size for code that lies in them as plain data
    #[arg(long)]
    scan: bool,
}

impl Selection {
    /// For a command that has been given no file.
    pub(crate) fn expect_only_targets(&self) -> Result<()> {
        let needs_files = self.scan || !self.kernel.is_empty() || !self.object.is_empty();
        anyhow::ensure!(!needs_files, "--kernel, --object and --scan select in files, and none is given");
        Ok(())
    }
}

/// The options of the commands that show or judge occupancy.
#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Launch")]
pub(crate) struct Launch {
    /// LDS that the launch adds to each workgroup, such as 16384 or 16K [default: what Triton's JSON file says]
    #[arg(long, value_name = "BYTES", value_parser = parse_lds)]
    dynamic_lds: Option<u32>,
    /// Work-items in each workgroup [default: the kernel's required size, or a favourable one]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=1024))]
    workgroup_size: Option<u32>,
}

impl Launch {
    pub(crate) fn of(&self, files: Files) -> Files {
        files.launch(hsaco::Launch::new().dynamic_lds(self.dynamic_lds).workgroup_size(self.workgroup_size))
    }
}

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Launch")]
pub(crate) struct Profile {
    /// Only the kernels of this profile, hottest first and as launched: CSV of rocprofv3 or rocprof, or PyTorch's trace
    #[arg(long, value_name = "FILE")]
    profile: Option<PathBuf>,
}

impl Profile {
    pub(crate) fn is_given(&self) -> bool {
        self.profile.is_some()
    }

    pub(crate) fn apply(&self, files: Files, settings: &Settings) -> Result<Files> {
        let Some(path) = &self.profile else { return Ok(files) };
        Ok(files.with_profile(&settings.options().open_profile(path)?)?)
    }
}

fn parse_lds(text: &str) -> Result<u32> {
    let bytes =
        parse_number(text).or_else(|_| parse_size(text)).ok().context("expected a size such as 16384 or 16K")?;
    u32::try_from(bytes).ok().context("no GPU has so much LDS")
}

/// The inputs of a command that reads any number of files.
#[derive(Debug, clap::Args)]
pub(crate) struct Inputs {
    /// Files, folders, `-` or ROCm URIs
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    #[command(flatten)]
    selection: Selection,
}

impl Inputs {
    pub(crate) fn open(&self, settings: &Settings) -> Result<Files> {
        settings.open(&self.paths, &self.selection)
    }
}

#[derive(Debug, clap::Args)]
pub(crate) struct Code {
    /// Read the instructions too (needs LLVM)
    #[arg(long)]
    pub(crate) code: bool,
}

impl Code {
    pub(crate) fn apply(&self, files: Files) -> Result<Files> {
        Ok(if self.code { files.with_code()? } else { files })
    }
}

/// Standard input can be read only once.
pub(crate) fn expect_one_pipe<'a>(paths: impl IntoIterator<Item = &'a PathBuf>) -> Result<()> {
    let pipes = paths.into_iter().filter(|&path| path == Path::new("-")).count();
    anyhow::ensure!(pipes < 2, "only one file can be standard input");
    Ok(())
}

/// A decimal or hexadecimal number.
pub(crate) fn parse_number(text: &str) -> Result<u64> {
    let hex = text.strip_prefix("0x").or(text.strip_prefix("0X"));
    hex.map_or_else(|| text.parse(), |digits| u64::from_str_radix(digits, 16))
        .ok()
        .with_context(|| format!("{text:?} is not a whole number"))
}

/// Seconds, or with `m` or `h` minutes or hours.
pub(crate) fn parse_seconds(text: &str) -> Result<Duration> {
    let units = [('s', 1.0), ('m', 60.0), ('h', 3600.0)].into_iter();
    let (number, unit) =
        units.filter_map(|(suffix, unit)| Some((text.strip_suffix(suffix)?, unit))).next().unwrap_or((text, 1.0));
    let time = number.parse().ok().and_then(|number: f64| Duration::try_from_secs_f64(number * unit).ok());
    time.context("expected a time such as 0.5, 90, 10m or 2h")
}

pub(crate) fn parse_size(text: &str) -> Result<u64> {
    let upper = text.to_ascii_uppercase();
    let digits = upper.trim_end_matches(['B', 'I']);
    let unit =
        ['K', 'M', 'G', 'T'].iter().zip(1..).find_map(|(&unit, power)| Some((digits.strip_suffix(unit)?, power)));
    let (digits, power) = unit.unwrap_or((digits, 0));
    Ok(digits.trim().parse::<u64>().context("expected a size such as 512M or 16G")?.saturating_mul(1 << (10 * power)))
}

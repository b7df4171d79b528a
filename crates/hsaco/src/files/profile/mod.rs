//! What a profiler has measured: which kernels ran, for how long, and how they were launched.

mod attribution;
mod pytorch;
mod rocprof;

use std::collections::BTreeMap;
use std::io::{self, Read};
use std::path::Path;
use std::sync::Arc;

use flate2::read::MultiGzDecoder;

pub(crate) use self::attribution::{Profiled, Timing, apply};
use super::{Options, Source};
use crate::Bytes;
use crate::support::error::{Result, bail, ensure, error};
use crate::support::limits::MAX_KERNELS;
use crate::support::save::{self, Origin};

/// The kernels that a profiler saw, for [`Files::with_profile`](crate::Files::with_profile).
///
/// It is a CSV file of rocprofv3 or rocprof, with statistics or a kernel trace, or the JSON trace of PyTorch. Any of
/// them may be compressed with gzip.
#[derive(Clone, Debug)]
pub struct Profile {
    name: String,
    origin: Option<Origin>,
    kernels: Kernels,
}

impl Profile {
    /// Reads a file, or `-` for standard input. [`Options::open_profile`] can allow a larger one.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        Options::new().open_profile(path)
    }

    pub(super) fn read(path: &Path, decompressed_limit: u64) -> Result<Self> {
        let name = path.to_string_lossy();
        let read = || {
            let source = Source::named(path, Arc::from(save::working_folder()))?;
            let kernels = source.with_part(|bytes| parse(&decompressed(bytes, decompressed_limit)?))??;
            Ok(Self { name: name.to_string(), origin: source.origin(), kernels })
        };
        read().map_err(|error: crate::Error| error.in_file(&name))
    }
}

/// A large result lies in a temporary file, and not on the heap.
fn decompressed(bytes: &Bytes, limit: u64) -> Result<Bytes> {
    if !bytes.starts_with(b"\x1f\x8b") {
        return Ok(bytes.clone());
    }
    let mut decoder = MultiGzDecoder::new(&bytes[..]).take(limit.saturating_add(1));
    let plain = Bytes::written(|out| io::copy(&mut decoder, out).map(drop)).map_err(|cause| match cause.kind() {
        io::ErrorKind::InvalidInput | io::ErrorKind::InvalidData | io::ErrorKind::UnexpectedEof => {
            error!(Malformed, "the gzip data is damaged: {cause}")
        }
        _ => cause.into(),
    })?;
    ensure!(plain.len() as u64 <= limit, Limit + RaiseLimit, "it decompresses to more than the limit of {limit} bytes");
    Ok(plain)
}

fn parse(bytes: &Bytes) -> Result<Kernels> {
    if bytes.starts_with(b"SQLite format 3\0") {
        bail!(
            Unsupported,
            "this is a database. For rocprofv3's, `rocpd convert -i FILE.db --output-format csv` writes the kernel \
             trace as CSV, and `rocprofv3 --kernel-trace --output-format csv` writes it at once"
        );
    }
    // Traces hold the names of source files in any encoding, so only a byte-order mark makes us decode the whole.
    let text = encoding_rs::Encoding::for_bom(bytes).map(|_| bytes.text()).transpose()?;
    let text = text.as_ref().map_or(&bytes[..], |text| text.as_bytes());
    let kernels = match text.trim_ascii_start().first() {
        None => bail!(Malformed, "the profile is empty"),
        Some(b'{' | b'[') => pytorch::read(text)?,
        Some(_) => rocprof::read(text)?,
    };
    ensure!(!kernels.by_name.is_empty(), Malformed, "the profile has no kernels");
    Ok(kernels)
}

/// The LDS of a workgroup. Each profiler means something else by it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Lds {
    /// What the launch adds.
    Added(u32),
    /// That and the kernel's own, as the dispatch packet has it.
    Total(u32),
    /// The total, rounded up to [`Lds::BLOCK`].
    RoundedTotal(u32),
    /// The kernel's own, rounded up likewise. It says nothing of the launch.
    RoundedOwn(u32),
    /// Either of the last two.
    RoundedOwnOrTotal(u32),
}

impl Lds {
    /// The profilers round to this on every processor.
    const BLOCK: u64 = 512;

    /// Whether a kernel with so much LDS of its own can have been meant.
    fn allows(self, own: u64) -> bool {
        match self {
            Self::Added(_) => true,
            Self::Total(bytes) | Self::RoundedTotal(bytes) | Self::RoundedOwnOrTotal(bytes) => own <= bytes.into(),
            Self::RoundedOwn(bytes) => own.div_ceil(Self::BLOCK) == u64::from(bytes).div_ceil(Self::BLOCK),
        }
    }

    /// Whether a launch that adds so much to a kernel's own can have been meant.
    fn agrees_with(self, own: u64, added: u32) -> bool {
        let total = own.saturating_add(added.into());
        let has_blocks_of = |bytes: u32| total.div_ceil(Self::BLOCK) == u64::from(bytes).div_ceil(Self::BLOCK);
        match self {
            Self::Added(bytes) => bytes == added,
            Self::Total(bytes) => total == bytes.into(),
            Self::RoundedTotal(bytes) => has_blocks_of(bytes),
            Self::RoundedOwn(_) => true,
            Self::RoundedOwnOrTotal(bytes) => has_blocks_of(bytes) || Self::RoundedOwn(bytes).allows(own),
        }
    }

    /// What the launch has added to a kernel's own. Of a rounded total, it is an amount that fills as many blocks.
    fn added_to(self, own: Option<u64>) -> Option<u32> {
        let less = |total: u32, own: u64| total.checked_sub(own.try_into().ok()?);
        let rounded = || own?.checked_next_multiple_of(Self::BLOCK);
        match self {
            Self::Added(bytes) => Some(bytes),
            Self::Total(total) => less(total, own?),
            Self::RoundedTotal(total) => less(total, rounded()?),
            Self::RoundedOwn(_) => None,
            Self::RoundedOwnOrTotal(bytes) => less(bytes, rounded()?).filter(|&added| added > 0),
        }
    }
}

/// What a profile says of a launch.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Shape {
    workgroup_size: Option<u32>,
    lds: Option<Lds>,
}

/// The work-items of a workgroup with these sides. Profilers write 0 for what they do not know.
fn work_items(sides: impl IntoIterator<Item = u32>) -> Option<u32> {
    sides.into_iter().reduce(u32::saturating_mul).filter(|&size| size > 0)
}

/// The sums over some dispatches.
#[derive(Clone, Copy, Debug, Default)]
struct Cost {
    calls: u64,
    /// `None` if none of them was timed.
    time_ns: Option<u64>,
}

impl Cost {
    fn plus(self, other: Self) -> Self {
        let time_ns = self.time_ns.into_iter().chain(other.time_ns).reduce(u64::saturating_add);
        Self { calls: self.calls.saturating_add(other.calls), time_ns }
    }

    fn sum(costs: impl IntoIterator<Item = Self>) -> Self {
        costs.into_iter().fold(Self::default(), Self::plus)
    }

    /// The hottest sorts first.
    fn rank(self) -> impl Ord + Copy + use<> {
        std::cmp::Reverse((self.time_ns, self.calls))
    }

    fn share_of(self, total: Self) -> Option<f64> {
        Some(self.time_ns? as f64 / total.time_ns.filter(|&time| time > 0)? as f64)
    }
}

/// Dispatches are summed up as they are read, so a long trace takes no more memory than a short one.
#[derive(Clone, Debug, Default)]
struct Kernels {
    by_name: BTreeMap<String, BTreeMap<Shape, Cost>>,
    shape_count: usize,
}

impl Kernels {
    fn total(&self) -> Cost {
        Cost::sum(self.by_name.values().flat_map(BTreeMap::values).copied())
    }

    fn add(&mut self, name: &str, shape: Shape, cost: Cost) -> Result<()> {
        let shapes = match self.by_name.get_mut(name) {
            Some(shapes) => shapes,
            None => self.by_name.entry(name.into()).or_default(),
        };
        self.shape_count += usize::from(!shapes.contains_key(&shape));
        let sum = shapes.entry(shape).or_default();
        *sum = sum.plus(cost);
        ensure!(self.shape_count <= MAX_KERNELS, Limit, "it has more than {MAX_KERNELS} different launches");
        Ok(())
    }
}

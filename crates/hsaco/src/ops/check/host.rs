//! The host binary around the bundles: whether it can be mapped, and whether each GPU has what it registers.

use std::cell::LazyCell;
use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashSet;
use hsaco_container::{Batch, Entry, Scan, scan};
use hsaco_elf::Elf;
use hsaco_elf::abi::PT_LOAD;
use hsaco_target::TargetId;

use super::Platform;
use super::device::modes;
use super::id::label;
use super::place::place;
use super::registration::registered_variables;
use crate::CodeObject;
use crate::files::container_options;
use crate::object::capabilities::COMPRESSION;
use crate::object::findings::{Findings, report};
use crate::object::rules;
use crate::object::symbols::table::{self, Kind};
use crate::support::limits::MAX_DECOMPRESSED_SIZE;
use crate::support::message::counted;
use crate::support::names;

/// No host that runs ROCm has smaller pages.
const PAGE_SIZE: u64 = 4096;

pub(super) fn check(file: &[u8], batches: Scan<'_>, platform: &Platform, findings: &mut Findings) {
    hsaco_container::wrapper_faults(file).iter().for_each(|fault| report!(findings, HOST_WRAPPER, "{fault}"));
    let mut batches = batches.peekable();
    let Ok(host) = Elf::parse(file) else { return };
    if !matches!(batches.peek(), Some(Ok(first)) if first.entries().iter().all(|entry| entry.in_host)) {
        return;
    }
    segments(&host, findings);
    if platform.rocm.is_none()
        && let Some(library) = hip_without_compression(&host)
        && let Some(bundle) = first_compressed_bundle(file)
    {
        // People also load such a library with a later HIP, through a link of the old name.
        let message = format_args!(
            "{bundle} is compressed, but the file needs {library}, which reads no compressed bundle: prune it for that \
             release of ROCm"
        );
        findings.add_warning(&rules::ROCM_VERSION, None, message);
    }
    if platform.gpus.is_empty() {
        return;
    }
    let strings = LazyCell::new(|| Strings::of(&host));
    let mut missing = Missing { kernels: MissingKernels::default(), everywhere: registered_variables(&host) };
    for batch in batches {
        // What cannot be read has a finding or an error of its own, and may have any variable.
        let Ok(batch) = batch else {
            missing.everywhere.clear();
            break;
        };
        missing_names(&batch, platform, &|name| strings.contains(name), &mut missing, findings);
    }
    missing.kernels.report(findings);
    for name in missing.everywhere {
        report!(findings, GPU_MISSING_VARIABLE, "the host registers the variable {name}, but no code object has it");
    }
}

/// The host binary around a bundle of `file`, if the bundle is its first.
pub(crate) fn host_starting_with<'a>(batch: &'a Batch, file: &'a [u8]) -> Option<&'a [u8]> {
    let is_first_in_file = batch.bundle().is_some_and(|bundle| bundle.ordinal == 0 && bundle.offset > 0);
    batch.inner_host().or(is_first_in_file.then_some(file))
}

/// The HIP runtime that the host is linked to, if compressing its bundles would take them from that.
pub(crate) fn hip_lost_by_compression(host: &[u8]) -> Option<&str> {
    hip_without_compression(&Elf::parse(host).ok()?).filter(|_| first_compressed_bundle(host).is_none())
}

/// Its place, for a message.
fn first_compressed_bundle(host: &[u8]) -> Option<String> {
    let mut listed = scan(host, container_options(MAX_DECOMPRESSED_SIZE)).flatten();
    listed.find(|batch| batch.bundle().is_some_and(|bundle| bundle.compression.is_some())).map(|batch| place(&batch))
}

/// The HIP runtime that a host is linked to, if no release of that name reads compressed bundles.
fn hip_without_compression<'a>(host: &Elf<'a>) -> Option<&'a str> {
    // auditwheel gives its copy a name such as `libamdhip64-1a2b3c4d.so.5.7.50700`.
    let major = |library: &str| {
        let (_, version) = library.strip_prefix("libamdhip64")?.split_once(".so.")?;
        version.split('.').next()?.parse::<u32>().ok()
    };
    let mut libraries = host.needed_libraries().flat_map(str::from_utf8);
    libraries.find(|library| major(library).is_some_and(|major| major < COMPRESSION.first().0))
}

/// What the bundles so far lack.
struct Missing {
    kernels: MissingKernels,
    /// The registered variables that no entry has.
    everywhere: Names,
}

fn segments(host: &Elf, findings: &mut Findings) {
    for segment in host.segments().iter().filter(|segment| segment.kind == PT_LOAD) {
        let (index, offset, address) = (segment.index, segment.offset, segment.address);
        if offset % PAGE_SIZE != address % PAGE_SIZE {
            report!(
                findings,
                HOST_SEGMENT,
                "segment {index} maps offset {offset:#x} to address {address:#x}, at another place in its page"
            );
        }
        if let Err(fault) = host.segment_data(segment) {
            report!(findings, HOST_SEGMENT, "{fault}");
        }
    }
}

/// The host registers kernels and variables with calls in its code, which we cannot always follow. But it needs each
/// one's name as a string, and the other entries of the bundle say which names to look for.
fn missing_names(
    batch: &Batch,
    platform: &Platform,
    host_names: &dyn Fn(&str) -> bool,
    lacks: &mut Missing,
    findings: &mut Findings,
) {
    let mut taken: Vec<_> =
        platform.gpus.iter().flat_map(modes).filter_map(|device| platform.choice(batch, &device)).collect();
    taken.sort_by_key(|entry| entry.index);
    taken.dedup_by_key(|entry| entry.index);
    if (taken.is_empty() || batch.entries().len() == 1) && lacks.everywhere.is_empty() {
        return;
    }
    let loaded = batch.load(|_| true).ok();
    let defined = |entry: &Entry| Defined::of(loaded.as_ref()?.bytes(entry)?);
    let others: Vec<_> = batch.entries().iter().filter_map(defined).collect();
    let are_all_read = others.len() == batch.entries().len();
    lacks.everywhere.retain(|name| are_all_read && others.iter().all(|other| !other.variables.contains(name)));
    let place = place(batch);
    for entry in taken {
        let Some((own, target)) = defined(entry).zip(label(batch, entry)) else { continue };
        let kernels = missing(&own.kernels, others.iter().map(|other| &other.kernels), host_names);
        lacks.kernels.add(kernels, target, &place);
        for name in missing(&own.variables, others.iter().map(|other| &other.variables), host_names) {
            report!(
                findings,
                GPU_MISSING_VARIABLE,
                "the host names the variable {name}, but {place} lacks it for {target}"
            );
        }
    }
}

/// By target and template. One condition in the source can leave out thousands of a template's instances.
#[derive(Default)]
struct MissingKernels(BTreeMap<(TargetId, String), Instances>);

struct Instances {
    first: String,
    /// The bundle that lacks the first.
    place: String,
    all: BTreeSet<String>,
}

impl MissingKernels {
    fn add(&mut self, kernels: BTreeSet<&String>, target: &TargetId, place: &str) {
        for name in kernels {
            let first = || Instances { first: name.clone(), place: place.into(), all: BTreeSet::new() };
            let key = (target.clone(), names::template(name).into_owned());
            self.0.entry(key).or_insert_with(first).all.insert(name.clone());
        }
    }

    fn report(self, findings: &mut Findings) {
        for ((target, template), Instances { first, place, all }) in self.0 {
            let more = match all.len() - 1 {
                0 => String::new(),
                count => format!(". The same holds for {} of {template}", counted(count, "more instance")),
            };
            let message = format_args!("the host names this kernel, but {place} lacks it for {target}{more}");
            findings.add(&rules::GPU_MISSING_KERNEL, Some(&first), message);
        }
    }
}

/// The names that the host knows, and that other targets have beyond `own`.
fn missing<'a>(
    own: &'a Names,
    others: impl Iterator<Item = &'a Names>,
    host_names: &dyn Fn(&str) -> bool,
) -> BTreeSet<&'a String> {
    // Where each of two targets has names of its own, the host chooses between them. rocPRIM does, by wave size.
    let fuller = others.filter(|other| !own.difference(other).any(|name| host_names(name)));
    fuller.flat_map(|other| other.difference(own)).filter(|name| host_names(name)).collect()
}

type Names = BTreeSet<String>;

/// What an object has for a host to register.
struct Defined {
    kernels: Names,
    variables: Names,
}

impl Defined {
    fn of(bytes: &[u8]) -> Option<Self> {
        let object = CodeObject::parse(bytes).ok().filter(|it| it.faults().is_empty() && it.format().is_compiled())?;
        let kernels = object.kernels().map(|kernel| Some(kernel.ok()?.name().to_owned())).collect::<Option<_>>()?;
        let symbols = Elf::parse(bytes).ok().and_then(|elf| table::read(&elf, &object).ok()).unwrap_or_default();
        let variables = symbols.iter().filter(|symbol| symbol.kind == Kind::Variable && symbol.is_exported);
        Some(Self { kernels, variables: variables.map(|it| String::from_utf8_lossy(it.name).into_owned()).collect() })
    }
}

/// The strings in a host's read-only data. A linker may store one as the end of another, so they are sorted by their
/// last bytes.
struct Strings<'a> {
    sections: Vec<&'a [u8]>,
    /// Only their last printable characters, and each once, since most of the data may be no text.
    ends: Vec<&'a [u8]>,
}

impl<'a> Strings<'a> {
    fn of(host: &Elf<'a>) -> Self {
        let read_only = host.sections().iter().filter(|section| section.name.starts_with(b".rodata"));
        // Sections may overlap. Only a crafted file has more in them than its own size.
        let mut room = host.bytes().len();
        let data = read_only.filter_map(|section| host.section_data(section).ok());
        let sections: Vec<_> =
            data.take_while(|data| room.checked_sub(data.len()).map(|rest| room = rest).is_some()).collect();
        let strings = sections.iter().flat_map(|data| data.split(|&byte| byte == 0));
        let mut distinct = HashSet::default();
        for end in strings.map(printable_end).filter(|end| !end.is_empty()) {
            distinct.insert(end);
        }
        let mut ends = Vec::from_iter(distinct);
        ends.sort_unstable_by(|a, b| a.iter().rev().cmp(b.iter().rev()));
        Self { sections, ends }
    }

    fn contains(&self, name: &str) -> bool {
        let name = name.as_bytes();
        if printable_end(name) != name {
            let whole = [name, b"\0"].concat();
            return self.sections.iter().any(|data| memchr::memmem::find(data, &whole).is_some());
        }
        let first = self.ends.partition_point(|end| end.iter().rev().lt(name.iter().rev()));
        self.ends.get(first).is_some_and(|end| end.ends_with(name))
    }
}

fn printable_end(string: &[u8]) -> &[u8] {
    string.rsplit(|byte| !byte.is_ascii_graphic()).next().unwrap_or_default()
}

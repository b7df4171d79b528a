//! Instructions as rows, kernel by kernel.

use super::{Row, row};
use crate::isa::{self, Line, Routine};
use crate::support::error::error;
use crate::support::message::counted;
use crate::{Error, Files, Object, Result};

/// The instructions of a kernel, or of a function that one calls.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Listing {
    /// The file, as it was named.
    pub file: String,
    /// The member of an archive or a wheel.
    pub member: Option<String>,
    /// The object's number in the file.
    pub object: usize,
    /// The target id.
    pub target: String,
    /// The name in the file.
    pub name: String,
    /// Whether it is a kernel.
    pub is_kernel: bool,
    /// The instructions, without the padding after them.
    pub lines: Vec<Line>,
}

impl Listing {
    /// The fields of [`rows`](Self::rows), in order.
    pub const FIELDS: &[&str] = &[
        "file",
        "object",
        "target",
        "name",
        "address",
        "offset",
        "bytes",
        "label",
        "text",
        "decoded",
        "refers_to",
        "source_file",
        "source_line",
        "member",
    ];

    /// The rows of `hsaco disasm`: one for each line.
    pub fn rows(&self) -> impl Iterator<Item = Row> {
        self.lines.iter().map(|line| {
            row! {
                file: self.file.as_str(),
                object: self.object,
                target: self.target.as_str(),
                name: self.name.as_str(),
                address: line.address,
                offset: line.address.wrapping_sub(self.lines[0].address),
                bytes: line.bytes.iter().map(|byte| format!("{byte:02x}")).collect::<String>(),
                label: line.label.as_deref(),
                text: line.text.as_str(),
                decoded: line.is_decoded,
                refers_to: line.refers_to.as_deref(),
                source_file: line.source.as_ref().map(|source| source.0.as_str()),
                source_line: line.source.as_ref().map(|source| source.1),
                member: self.member.as_deref(),
            }
        })
    }
}

/// What has come of one object.
enum Listed<T> {
    Done {
        results: Vec<T>,
        undecoded_words: usize,
        has_source: bool,
    },
    /// It has no machine code of AMD's.
    PassedOver(Option<Error>),
}

pub(crate) fn disassemble(files: &Files, with_source: bool) -> Result<Vec<Row>> {
    let mut all = Vec::new();
    let take = |rows: Vec<Row>| {
        all.extend(rows);
        Ok(())
    };
    walk_listings(files, with_source, |listing| listing.rows().collect(), take).map(|()| all)
}

pub(crate) fn walk_listings<T: Send>(
    files: &Files,
    with_source: bool,
    work: impl Fn(Listing) -> T + Sync,
    mut take: impl FnMut(T) -> Result<()>,
) -> Result<()> {
    let of_object = |object: &Object| {
        if !object.reads_code() {
            return Ok(Listed::PassedOver(object.machine_code().err().map(|reason| object.locate(reason))));
        }
        let listings = listings(object, with_source)?;
        let lines = || listings.iter().flat_map(|listing| &listing.lines);
        Ok(Listed::Done {
            undecoded_words: lines().filter(|line| !line.is_decoded).count(),
            has_source: lines().any(|line| line.source.is_some()),
            results: listings.into_iter().map(&work).collect(),
        })
    };
    let mut listed = 0;
    let mut undecoded = 0;
    let mut without_source = 0;
    let mut passed_over = Vec::new();
    files.with_llvm()?.walk(of_object, |outcome| match outcome {
        Listed::Done { results, undecoded_words, has_source } => {
            listed += 1;
            undecoded += undecoded_words;
            without_source += usize::from(with_source && !has_source && !results.is_empty());
            results.into_iter().try_for_each(&mut take)
        }
        Listed::PassedOver(reason) => {
            passed_over.extend(reason);
            Ok(())
        }
    })?;
    if listed == 0 && !passed_over.is_empty() {
        return Err(passed_over.swap_remove(0));
    }
    let remarks = [
        (passed_over.len(), "Left out, for want of AMD's machine code", "object"),
        (without_source, "Without lines of source, which `-g` gives", "object"),
        (undecoded, "Shown as data, since LLVM cannot decode them", "word"),
    ];
    for (count, remark, noun) in remarks.into_iter().filter(|remark| remark.0 > 0) {
        files.observer().remark(&format!("{remark}: {}.", counted(count, noun)));
    }
    Ok(())
}

pub(crate) fn assembly(files: &Files) -> Result<String> {
    let files = files.with_llvm()?;
    files.walk_one(|_| Ok(Some(())))?;
    files.walk_one(|object| isa::assembly(&object.machine_code()?, &object.title()).map(Some))
}

fn listings(object: &Object, with_source: bool) -> Result<Vec<Listing>> {
    let kernels = object.kernels()?;
    if kernels.is_empty() {
        return Ok(Vec::new());
    }
    let code = object.machine_code()?;
    let source_limit = with_source.then(|| object.decompressed_limit());
    let lost = |name: &str| object.fault(error!(Malformed, "{name}: its first instruction cannot be found"));
    let listing = |Routine { name, is_kernel, lines }| Listing {
        file: object.file().into(),
        member: object.member().map(String::from),
        object: object.number(),
        target: code.target.to_string(),
        name,
        is_kernel,
        lines,
    };
    Ok(isa::routines(&code, &kernels, source_limit, lost)?.into_iter().map(listing).collect())
}

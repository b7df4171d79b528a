//! Instructions as rows, kernel by kernel.

use super::Row;
use crate::isa::{self, Line, Routine};
use crate::support::error::error;
use crate::support::message::counted;
use crate::{Error, Files, Object, Result, schema};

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
    /// The rows of `hsaco disasm`: one for each line.
    pub fn rows(&self) -> impl Iterator<Item = Row> {
        self.lines.iter().map(|line| instruction_row(self, line))
    }
}

schema! {
    /// An instruction.
    pub const INSTRUCTION = Instruction, "disasm", mangled name;
    fn instruction_row(listing: &Listing, line: &Line) {
        /// The file, as it was named
        file "FILE": Path = listing.file.as_str();
        /// The number of the object in it
        object "OBJ": Number = listing.object;
        /// The object's target ID
        target "TARGET": Word = listing.target.as_str();
        /// The kernel, or the function that one calls
        name: Name = listing.name.as_str();
        /// Where the instruction lies in the object
        address: Number = line.address;
        /// Where it lies in the function
        offset: Number = line.address.wrapping_sub(listing.lines[0].address);
        /// Its encoding in hexadecimal, in the order of the file
        bytes: Word = line.bytes.iter().map(|byte| format!("{byte:02x}")).collect::<String>();
        /// The name by which branches lead to it
        label: Word or null = line.label.as_deref();
        /// The instruction
        text: Text = line.text.as_str();
        /// False if LLVM cannot decode it. `text` is then `.long` or `.byte`
        decoded: Flag = line.is_decoded;
        /// The symbol whose address it works out or calls, such as `table+0x10`
        refers_to: Name or null = line.refers_to.as_deref();
        /// With `--source`: the file that it was compiled from
        source_file: Path or null = line.source.as_ref().map(|source| source.0.as_str());
        /// With `--source`: the line in that file
        source_line: Number or null = line.source.as_ref().map(|source| source.1);
        /// The member of the archive or wheel that holds the object
        member "MEMBER": Path or null = listing.member.as_deref();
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
        (passed_over.len(), "Left out, since they hold no AMD machine code", "object"),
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

//! Instructions as rows, kernel by kernel.

pub(crate) mod held;
pub(crate) mod regions;

use super::Row;
use crate::files::Selector;
use crate::isa::{self, Code, Line, Request, Routine};
use crate::support::error::bail;
use crate::support::message::{counted, list};
use crate::{Error, Files, Object, Result, Selection, schema};

/// What a [`Listing`] is made of, and what it says of each instruction. A bare `bool` stands for [`source`](Self::source).
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct ListingOptions {
    source: bool,
    live: bool,
    functions: Vec<String>,
}

impl ListingOptions {
    /// The selected kernels and the functions that they call, without their source or live registers.
    pub fn new() -> Self {
        Self::default()
    }

    /// Whether each instruction gets its file and line.
    pub fn source(self, source: bool) -> Self {
        Self { source, ..self }
    }

    /// Whether each instruction gets its count of live registers.
    pub fn live(self, live: bool) -> Self {
        Self { live, ..self }
    }

    /// Lists these device functions in place of the kernels. They are named as [kernels](Selection::kernels) are.
    pub fn functions(mut self, globs: impl IntoIterator<Item: Into<String>>) -> Self {
        self.functions.extend(globs.into_iter().map(Into::into));
        self
    }

    /// Each name selects its closest matches among those that `list` hands over.
    fn function_selector(&self, list: impl FnOnce(&mut dyn FnMut(&str)) -> Result<()>) -> Result<Option<Selector>> {
        if self.functions.is_empty() {
            return Ok(None);
        }
        let selector = Selector::new(&Selection::new().kernels(&self.functions))?;
        selector.settle_on(list)?;
        Ok(Some(selector))
    }

    fn with_request<T>(&self, functions: Option<&Selector>, source_limit: u64, work: impl FnOnce(&Request) -> T) -> T {
        let selects = functions.map(|selector| |name: &str| selector.selects_kernel(name));
        work(&Request {
            source_limit: self.source.then_some(source_limit),
            counts_live: self.live,
            selects_function: selects.as_ref().map(|selects| selects as _),
        })
    }
}

impl From<bool> for ListingOptions {
    fn from(source: bool) -> Self {
        Self::new().source(source)
    }
}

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
    /// Whether a loop of the listed code calls it, or recursion does.
    pub is_called_in_loop: bool,
    /// The instructions, without the padding after them.
    pub lines: Vec<Line>,
}

impl Listing {
    fn new(file: &str, member: Option<&str>, object: usize, code: &Code, routine: Routine) -> Self {
        let Routine { name, is_kernel, is_called_in_loop, lines } = routine;
        let member = member.map(String::from);
        Self {
            file: file.into(),
            member,
            object,
            target: code.target.to_string(),
            name,
            is_kernel,
            is_called_in_loop,
            lines,
        }
    }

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
        /// How many loops of its function lie around it
        loop_depth: Number = line.loop_depth;
        /// The label at the header of the innermost of them
        loop_label: Word or null = line.loop_label.as_deref();
        /// The arguments that it loads, such as `data, count`. One without a name is `arg2`, and a part of one `arg2+8`
        arguments: Text or null = line.arguments.as_deref();
        /// With `--live`: the VGPRs that are [live](instructions.md#live-registers) at it. Null if no path leads to it
        live_vgprs: Number or null = line.live.map(|live| live.vgprs);
        /// The same for AGPRs
        live_agprs: Number or null = line.live.map(|live| live.agprs);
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

pub(crate) fn disassemble(files: &Files, options: &ListingOptions) -> Result<Vec<Row>> {
    let mut all = Vec::new();
    let take = |rows: Vec<Row>| {
        all.extend(rows);
        Ok(())
    };
    walk_listings(files, options, |listing| listing.rows().collect(), take).map(|()| all)
}

pub(crate) fn walk_listings<T: Send>(
    files: &Files,
    options: &ListingOptions,
    work: impl Fn(Listing) -> T + Sync,
    mut take: impl FnMut(T) -> Result<()>,
) -> Result<()> {
    let functions = options.function_selector(|see| {
        for source in files.sources() {
            let names = |object: &Object| Ok(object.code().and_then(isa::function_names).unwrap_or_default());
            // The walk below reports what cannot be read.
            _ = files.quietly(source).walk(names, |names| {
                names.iter().for_each(|name| see(name));
                Ok(())
            });
        }
        Ok(())
    })?;
    let of_object = |object: &Object| {
        if !object.reads_code() {
            return Ok(Listed::PassedOver(object.machine_code().err().map(|reason| object.locate(reason))));
        }
        let listings = listings(object, options, functions.as_ref())?;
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
            without_source += usize::from(options.source && !has_source && !results.is_empty());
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
    let unused: Vec<_> = functions.iter().flat_map(Selector::take_unused).map(|item| &item.text).collect();
    match unused.len() {
        0 => {}
        count if count < options.functions.len() => {
            files.observer().remark(&format!("Nothing matches the function {}.", list(unused)));
        }
        _ => bail!(
            Invalid,
            "nothing matches the function {}: `hsaco symbols` lists what there is. An inlined function has no symbol",
            list(unused)
        ),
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

fn listings(object: &Object, options: &ListingOptions, functions: Option<&Selector>) -> Result<Vec<Listing>> {
    let kernels = object.kernels()?;
    if kernels.is_empty() && functions.is_none() {
        return Ok(Vec::new());
    }
    let code = object.machine_code()?;
    let routines = options.with_request(functions, object.decompressed_limit(), |request| {
        isa::routines(&code, &kernels, request, |error| object.fault(error))
    })?;
    let listing = |routine| Listing::new(object.file(), object.member(), object.number(), &code, routine);
    Ok(routines.into_iter().map(listing).collect())
}

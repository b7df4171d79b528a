//! What can be done with [`Files`]. Opening, selecting and walking them is in `files/`.

use std::path::Path;

use crate::ops::check::{Checks, Found};
use crate::ops::diff::{CodeDifference, Comparison, Gates};
use crate::rows::{
    Address, Base, Field, KernelRow, Listing, ListingOptions, NoteChoice, OwnedKernel, Query, RegionBy, Row, SizeBy,
};
use crate::{Changed, Destination, Files, Language, Patch, Patched, Plan, Result, ops, rows};

impl Files {
    /// The [row](crate::Object::row) of each selected object.
    pub fn objects(&self) -> Result<Vec<Row>> {
        rows::objects::objects(self)
    }

    /// A row for each target, with its `object_count`, `kernel_count` and `size`.
    pub fn targets(&self) -> Result<Vec<Row>> {
        rows::objects::targets(self)
    }

    /// A row for each selected kernel.
    pub fn kernels(&self, query: &Query) -> Result<Vec<Row>> {
        rows::query::kernels(self, query)
    }

    /// As [`walk`](Self::walk), for runs of kernels. Unless the query sorts, nothing is held but what waits for `take`.
    pub fn walk_kernels<T: Send>(
        &self,
        query: &Query,
        work: impl Fn(&[KernelRow<'_>]) -> T + Sync,
        take: impl FnMut(T) -> Result<()>,
    ) -> Result<()> {
        rows::query::walk_kernels(self, query, work, take)
    }

    /// As [`kernels`](Self::kernels), but no field is decoded until it is asked for.
    ///
    /// The kernels have their own copy of the metadata and the descriptors.
    pub fn owned_kernels(&self, query: &Query) -> Result<Vec<OwnedKernel>> {
        rows::owned::owned_kernels(self, query)
    }

    /// The fields of a kernel's row: the [usual](Field::usual) ones, and those of the code if it is read.
    pub fn fields(&self) -> Vec<Field> {
        rows::default_fields(self)
    }

    /// The rows of `hsaco size`, the largest first. Their sizes add up to those of [`objects`](Self::objects).
    ///
    /// A last row named `(rest)` has the bytes that belong to no other, and those of the rows beyond the `top` ones.
    pub fn sizes(&self, by: SizeBy, top: Option<usize>) -> Result<Vec<Row>> {
        rows::sizes::sizes(self, by, top)
    }

    /// The data of one record of the only selected object.
    pub fn note_data(&self, choice: &NoteChoice) -> Result<Vec<u8>> {
        rows::notes::note_data(self, choice)
    }

    /// The [rows](crate::Object::symbol_rows) of all selected objects.
    pub fn symbols(&self) -> Result<Vec<Row>> {
        rows::symbols::symbols(self)
    }

    /// The rows of `hsaco locate`: for each address in turn, one for each selected object that it fits.
    ///
    /// `base` is where the object was loaded. An address that fits nothing is a fault for the
    /// [`Observer`](crate::Observer), which also gets a remark on one that fits several objects.
    pub fn locate(&self, addresses: &[Address], base: impl Into<Option<Base>>) -> Result<Vec<Row>> {
        rows::locate::locate(self, addresses, base)
    }

    /// The same files, with their instructions read too. This is the command's `--code`, and it needs LLVM.
    ///
    /// Kernels gain the [fields of the code](crate::rows::Field::needs_code), [`check`](Self::check) gains its rules, and
    /// [`patch`](Self::patch) judges by it.
    ///
    /// ```no_run
    /// use hsaco::rows::Query;
    ///
    /// let library = hsaco::open("librocrand.so")?.with_code()?;
    /// for kernel in library.kernels(&Query::new())? {
    ///     println!("{} names {} of its {} VGPRs", kernel["name"], kernel["used_vgprs"], kernel["vgpr_count"]);
    /// }
    /// for instruction in library.disassemble(hsaco::rows::ListingOptions::new())? {
    ///     println!("{}", instruction["text"]);
    /// }
    /// # Ok::<(), hsaco::Error>(())
    /// ```
    pub fn with_code(&self) -> Result<Self> {
        self.with_llvm()
    }

    /// The same files with only those selected kernels that a profile names, hottest first, and launched as it says.
    ///
    /// Kernels gain the [fields of the profile](crate::rows::Field::needs_profile). It remarks on names that match no
    /// kernel or different ones. A later [`select`](Self::select) drops the profile.
    pub fn with_profile(&self, profile: &crate::Profile) -> Result<Self> {
        crate::files::profile::apply(self, profile)
    }

    /// A row for each instruction of the selected kernels, and of the functions that they call. It needs LLVM.
    pub fn disassemble(&self, options: impl Into<ListingOptions>) -> Result<Vec<Row>> {
        rows::instructions::disassemble(self, &options.into())
    }

    /// As [`walk`](Self::walk), for each selected kernel of an object and then each function that those call.
    ///
    /// It remarks on words that cannot be decoded, and on objects without AMD's machine code.
    pub fn walk_listings<T: Send>(
        &self,
        options: impl Into<ListingOptions>,
        work: impl Fn(Listing) -> T + Sync,
        take: impl FnMut(T) -> Result<()>,
    ) -> Result<()> {
        rows::instructions::walk_listings(self, &options.into(), work, take)
    }

    /// The rows of `hsaco disasm --summary`. It needs LLVM. Of the options, only the functions count.
    pub fn regions(&self, by: RegionBy, options: &ListingOptions) -> Result<Vec<Row>> {
        rows::instructions::regions::regions(self, by, options)
    }

    /// As [`regions`](Self::regions), with the rows of each kernel or function handed over as they are made.
    pub fn walk_regions(
        &self,
        by: RegionBy,
        options: &ListingOptions,
        take: impl FnMut(Vec<Row>) -> Result<()>,
    ) -> Result<()> {
        rows::instructions::regions::walk_regions(self, by, options, take)
    }

    /// The only selected object as a file that clang assembles to the same code, descriptors, metadata and data.
    ///
    /// Its first lines give the command. It needs LLVM, and fails with the reason if something cannot be expressed.
    pub fn assembly(&self) -> Result<String> {
        rows::instructions::assembly(self)
    }

    /// Every finding about what is selected, in the order of the input.
    ///
    /// It fails if there was nothing that it could judge, or if it finds no error and something is `not-judged`.
    pub fn check(&self, checks: &Checks) -> Result<Vec<Found>> {
        ops::check::check(self, checks)
    }

    /// As [`check`](Self::check), with each finding handed over as it is made.
    pub fn walk_findings(&self, checks: &Checks, take: impl FnMut(Found) -> Result<()>) -> Result<ops::check::Checked> {
        ops::check::walk_findings(self, checks, take)
    }

    /// The rows of `hsaco check --summary`: one for each file with GPU code, in the order of the input.
    ///
    /// A `verdict` is `served`, `sound`, `spare`, `fails`, `unjudged` or `unreadable`. It is `fails` or `unreadable` for
    /// every file in which [`check`](Self::check) finds an error.
    pub fn verdicts(&self, checks: &Checks) -> Result<Vec<Row>> {
        ops::check::verdicts(self, checks)
    }

    /// How many files hold GPU code, hold none, or are not searched. It judges nothing.
    pub fn file_counts(&self) -> Result<ops::check::FileCounts> {
        ops::check::file_counts(self)
    }

    /// Compares the selected kernels with those of a newer build. Either may be a saved `hsaco kernels --format json`.
    ///
    /// Kernels are paired by target and name, and namesakes by their paths. A version in an inline namespace may
    /// differ. It remarks on what it had to guess, and on what the gates could not judge.
    pub fn diff(&self, new: &Files, gates: &Gates) -> Result<Comparison> {
        ops::diff::diff(self, new, gates)
    }

    /// Compares the instructions of each selected kernel, and of what it calls, with those in a newer build. It needs LLVM.
    ///
    /// Kernels are paired as by [`diff`](Self::diff). If each build has one, the two are compared whatever they are.
    pub fn diff_disassembly(&self, new: &Files) -> Result<Vec<CodeDifference>> {
        ops::diff::code::diff_disassembly(self, new)
    }

    /// As [`diff_disassembly`](Self::diff_disassembly), with each kernel handed over as it is compared.
    pub fn walk_code_differences(&self, new: &Files, take: impl FnMut(CodeDifference) -> Result<()>) -> Result<()> {
        ops::diff::code::walk_code_differences(self, new, take)
    }

    /// One HTML page with charts and a searchable table of the selected kernels. It never uses the network.
    ///
    /// The page names the selection, and each fault that the [`Observer`](crate::Observer) has let pass.
    pub fn report(&self, title: &str) -> Result<String> {
        ops::report::report(self, title)
    }

    /// Source code with a struct for the argument block of each selected kernel.
    ///
    /// Targets on which a kernel has the same layout share one struct.
    pub fn bindings(&self, language: Language) -> Result<String> {
        ops::bindings::bindings(self, language)
    }

    /// Writes each selected object into a folder, and hands `take` its `file`, `object`, `target` and `path`.
    ///
    /// A file is named after its input, its member, its number and its target. Those of an earlier run are replaced.
    /// The folder `-` is standard output, which takes one object and gives no row.
    pub fn extract(&self, folder: impl AsRef<Path>, take: impl FnMut(Row) -> Result<()>) -> Result<()> {
        ops::extract::extract(self, folder, take)
    }

    /// The selected objects in one bundle, as clang makes it for HIP. Each is labelled with its own target.
    pub fn bundle(&self, compress: bool) -> Result<Patched> {
        ops::patch::bundle(self, compress)
    }

    /// These files with a change made to what is selected. In the result, everything is selected again.
    ///
    /// One of several files that fails stays as it is, if the [`Observer`](crate::Observer) lets that pass.
    pub fn patch(&self, patch: &Patch) -> Result<Patched> {
        ops::patch::patch(self, patch)
    }

    /// As [`patch`](Self::patch) and saving, but without a copy of any file, so a folder of any size needs little memory.
    ///
    /// A file that is to be replaced is read anew under a lock: two programs that change it at once take turns, and
    /// both changes stay. `done` is told of each file's changes when it is written. For a folder, a last remark has
    /// the totals.
    pub fn patch_to(&self, patch: &Patch, destination: &Destination, done: impl FnMut(&[Changed])) -> Result<()> {
        ops::patch::patch_to(self, patch, destination, done)
    }

    /// What [`patch_to`](Self::patch_to) would do. It refuses the same.
    pub fn plan(&self, patch: &Patch, destination: &Destination) -> Result<Plan> {
        ops::patch::plan(self, patch, destination)
    }
}

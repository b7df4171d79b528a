//! The machine code of AMD's kernels: listing it, and what it really uses. LLVM does the decoding.

mod assembly;
mod check;
mod function;
mod image;
mod instruction;
mod listing;
pub(crate) mod llvm;
mod reader;
mod reference;
mod retarget;
mod summary;
mod unset;
mod usage;

use std::borrow::Cow;
use std::sync::Arc;

pub use self::listing::{Line, Listing};
pub(crate) use self::llvm::Llvm;
pub(crate) use self::usage::Usage;
use crate::rows::Field;
use crate::{Files, Result};

impl Files {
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
    /// for instruction in library.disassemble(false)? {
    ///     println!("{}", instruction["text"]);
    /// }
    /// # Ok::<(), hsaco::Error>(())
    /// ```
    pub fn with_code(&self) -> Result<Self> {
        let mut files = self.clone();
        if files.options.llvm.is_none() {
            files.options.llvm = Some(Arc::new(Llvm::find(self.options.thread_count())?));
        }
        Ok(files)
    }

    /// The fields of a kernel's row: the [usual](Field::usual) ones, and those of the code if it is read.
    #[doc(hidden)]
    pub fn fields(&self) -> Vec<Field> {
        Field::usual().chain(Field::all().filter(|field| field.needs_code() && self.options.llvm.is_some())).collect()
    }

    /// These files, with their code if one of the fields needs it.
    pub(crate) fn ready_for(&self, mut fields: impl Iterator<Item = Field>) -> Result<Cow<'_, Self>> {
        Ok(if fields.any(Field::needs_code) { Cow::Owned(self.with_code()?) } else { Cow::Borrowed(self) })
    }
}

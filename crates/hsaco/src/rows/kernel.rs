//! The fields of a kernel's row. Rows, conditions, `diff`, the report and the docs all come from this one table.

use std::borrow::Cow;
use std::fmt;
use std::str::FromStr;
use std::sync::{Arc, OnceLock};

use hsaco_target::Occupancy;

use super::owned::Kept;
use super::{Bound, Cell, Doubt, Kind, Row, SchemaField};
use crate::isa::Usage;
use crate::object::edit::RegisterUse;
use crate::object::shared::SharedHashes;
use crate::support::error::{Error, Result, error};
use crate::support::message;
use crate::support::names;
use crate::{Files, Format, Kernel, Launch, Object};

#[derive(Clone, Copy, PartialEq)]
enum Role {
    /// It says which kernel this is, or follows from other fields.
    Context,
    /// `diff` compares it.
    Metric,
    /// A row has it only on request.
    Extra,
    /// As `Extra`, and it reads the bytes of the machine code.
    Hash,
    /// A metric that a row has only if the instructions are read.
    Code,
}

struct Definition {
    name: &'static str,
    heading: &'static str,
    meaning: &'static str,
    kind: Kind,
    role: Role,
    read: for<'a> fn(&KernelRow<'a>) -> Cell<'a>,
    /// How a table shows it, if that differs.
    shown: Option<for<'a> fn(&KernelRow<'a>) -> Cell<'a>>,
    /// What can leave the true value open.
    open_if: Option<Doubt>,
    /// The formats that have no such field.
    not_in: &'static [Format],
    /// The only values that it has, if they are few.
    choices: &'static [u64],
    /// Whether its absence says that the kernel has none, and not that we cannot tell.
    is_none_if_absent: fn(&Kernel) -> bool,
}

/// A row is: meaning, role, name, heading, kind, and how to read it unless [`Kernel`] has a method of that name. Then
/// may come `shown`, `open_if`, `choices`, `none_if` and `not_in`.
macro_rules! fields {
    ($(
        #[doc = $meaning:literal] $role:ident $name:ident $heading:literal $kind:ident $(|$row:ident| $read:expr)?
        $(, shown $shown:expr)? $(, open_if $open_if:ident)? $(, choices $choices:expr)? $(, none_if $none_if:expr)?
        $(, not_in [$($format:ident),+])?;
    )*) => {
        &[$(Definition {
            name: stringify!($name),
            heading: $heading,
            meaning: $meaning.trim_ascii(),
            kind: Kind::$kind,
            role: Role::$role,
            read: fields!(@first $(|$row| $read.into(),)? |row| row.kernel.$name().into(),),
            shown: fields!(@first $(Some($shown),)? None,),
            open_if: fields!(@first $(Some(Doubt::$open_if),)? None,),
            not_in: &[$($(Format::$format),+)?],
            choices: fields!(@first $(&$choices,)? &[],),
            is_none_if_absent: fields!(@first $($none_if,)? |_| false,),
        }),*]
    };
    (@first $first:expr, $($rest:tt)*) => { $first };
}

const FIELDS: &[Definition] = fields! {
    /// The file, as it was named
    Context file "FILE" Path |row| row.home.file(), shown |row| row.home.file_and_member().into();
    /// The object's number in it
    Context object "OBJ" Number |row| row.home.number();
    /// The target ID
    Context target "TARGET" Word |row| row.target;
    /// The name in the file
    Context name "NAME" Name, shown |row| names::short(row.kernel.name()).into();
    /// Vector registers, with AGPRs
    Metric vgpr_count "VGPR" Number;
    /// Accumulation registers
    Metric agpr_count "AGPR" Number, none_if |kernel| kernel.processor.is_some_and(|it| it.max_agprs() == 0),
        not_in [Mesa, Pal, Zebin, Amdil];
    /// Scalar registers
    Metric sgpr_count "SGPR" Number, not_in [Zebin];
    /// Spills of vector registers
    Metric vgpr_spill_count "VSPILL" Number, not_in [Mesa, Pal, Zebin, Amdil];
    /// Spills of scalar registers
    Metric sgpr_spill_count "SSPILL" Number, not_in [Mesa, Pal, Zebin, Amdil];
    /// LDS bytes per workgroup
    Metric group_segment_fixed_size "LDS" Number, open_if AddedLds;
    /// Scratch bytes per work-item
    Metric private_segment_fixed_size "SCRATCH" Number, open_if DynamicStack;
    /// Bytes of arguments
    Metric kernarg_segment_size "KERNARG" Number, not_in [Pal];
    /// The largest workgroup
    Metric max_flat_workgroup_size "MAX_WG" Number, not_in [Mesa, Pal, Zebin];
    /// The required one, as [x,y,z]
    Metric reqd_workgroup_size "REQD_WG" Size, none_if |kernel| kernel.metadata().is_some();
    /// Work-items in a wave
    Metric wavefront_size "LANES" Number, choices [1, 8, 16, 32, 64];
    /// Whether the stack can grow
    Metric uses_dynamic_stack "DYN_STACK" Flag, choices [0, 1],
        none_if |kernel| kernel.descriptor().is_some_and(|it| !it.uses_dynamic_stack()), not_in [Pal, Zebin, Amdil];
    /// Bytes of machine code
    Metric code_size "CODE" Number;
    /// Waves per SIMD
    Metric occupancy "WAVES" Number |row| row.occupancy().map(|occupancy| occupancy.waves), open_if RestsOnLds,
        choices [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20], not_in [Zebin];
    /// What limits the waves
    Metric occupancy_limit "LIMIT" Word |row| row.occupancy().map(|occupancy| occupancy.limit.name()),
        open_if RestsOnLds, not_in [Zebin];
    /// What to cut for more waves
    Context occupancy_step "NEXT" Step |row| row.occupancy_step(),
        shown |row| row.occupancy_step().map(|step| step.to_string()).into(), open_if RestsOnLds,
        none_if |kernel| kernel.occupancy().is_some(), not_in [Zebin];
    /// Of the first instruction
    Context address "ADDRESS" Number, shown |row| row.kernel.address().map(|it| format!("{it:#x}")).into();
    /// The VGPRs that limit the waves
    Metric allocated_vgprs "ALLOC" Number, not_in [Pal, Zebin, Amdil];
    /// LDS bytes that the launch adds
    Metric dynamic_lds "DYN_LDS" Number |row| row.dynamic_lds().map(|given| given.amount);
    /// Who says so: option or triton
    Context dynamic_lds_source "DYN_FROM" Word |row| row.dynamic_lds().map(|given| given.by.name()), none_if |_| true;
    /// Whether it needs LDS at launch
    Context uses_dynamic_lds "USES_DYN_LDS" Flag |row| row.uses_dynamic_lds(), choices [0, 1];
    /// SHA-256 of the machine code
    Hash code_hash "HASH" Word |row| row.code_hash();
    /// SHA-256 of its object's functions
    Hash function_hash "FUNC_HASH" Word |row| row.shared_hashes().map(|it| it.functions.as_str()), not_in [Amdil];
    /// SHA-256 of its object's variables
    Hash variable_hash "VAR_HASH" Word |row| row.shared_hashes().map(|it| it.variables.as_str()), not_in [Amdil];
    /// The demangled name
    Extra demangled "DEMANGLED" Name |row| names::demangled(row.kernel.name());
    /// The member of an archive
    Extra member "MEMBER" Path |row| row.home.member(), none_if |_| true;
    /// Whether it has a hostcall buffer
    Extra uses_hostcall "HOSTCALL" Flag, choices [0, 1];
    /// The highest VGPR named, plus 1
    Code used_vgprs "USED VGPR" Number |row| row.usage().map(Usage::used_vgprs), open_if UnseenRegisters;
    /// The highest AGPR named, plus 1
    Code used_agprs "USED AGPR" Number |row| row.usage().map(Usage::used_agprs), open_if UnseenRegisters;
    /// The highest SGPR named, plus 1
    Code used_sgprs "USED SGPR" Number |row| row.usage().map(Usage::used_sgprs), open_if UnseenRegisters;
    /// Instructions, with those of calls
    Code instruction_count "INSTR" Number |row| row.usage().map(Usage::instruction_count), open_if UnseenCode;
    /// Matrix instructions
    Code matrix_count "MATRIX" Number |row| row.usage().map(Usage::matrix_count), open_if UnseenCode;
    /// Instructions that use scratch
    Code scratch_count "SCRATCH INSTR" Number |row| row.usage().and_then(Usage::scratch_count), open_if UnseenCode;
    /// Instructions that use LDS
    Code lds_count "LDS INSTR" Number |row| row.usage().map(Usage::lds_count), open_if UnseenCode;
    /// Words that LLVM cannot decode
    Code undecoded_count "UNDECODED" Number |row| row.usage().map(Usage::undecoded_count), open_if UnseenCode;
    /// Whether the code may use more
    Code is_lower_bound "LOWER BOUND" Flag |row| row.usage().map(Usage::is_lower_bound), choices [0, 1];
};

/// A field of a kernel's row. It parses from its name, such as `vgpr_count`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Field(usize);

impl Field {
    /// Every field, in the order of a row.
    pub fn all() -> impl Iterator<Item = Self> + Clone {
        (0..FIELDS.len()).map(Self)
    }

    /// Those that a row has unless others are asked for.
    pub fn usual() -> impl Iterator<Item = Self> + Clone {
        Self::all().filter(|field| !matches!(FIELDS[field.0].role, Role::Extra | Role::Hash | Role::Code))
    }

    /// Whether it comes from the instructions. Asking for such a field implies [`with_code`](crate::Files::with_code).
    pub fn needs_code(self) -> bool {
        FIELDS[self.0].role == Role::Code
    }

    pub(super) fn reads_code_bytes(self) -> bool {
        FIELDS[self.0].role == Role::Hash
    }

    /// The hashes, which a baseline needs for a comparison of the code.
    pub fn hashes() -> impl Iterator<Item = Self> + Clone {
        Self::all().filter(|field| field.reads_code_bytes())
    }

    /// What can leave its value open.
    pub(crate) fn open_if(self) -> Option<Doubt> {
        FIELDS[self.0].open_if
    }

    /// Why a kernel of this format has no value for it.
    pub(crate) fn absence_in(self, format: Option<Format>) -> Doubt {
        let not_in = if self.needs_code() { &[Format::Zebin, Format::Amdil] } else { FIELDS[self.0].not_in };
        if format.is_some_and(|format| not_in.contains(&format)) { Doubt::NotInFormat } else { Doubt::Missing }
    }

    /// Those that two builds are compared by.
    pub(crate) fn figures() -> impl Iterator<Item = Self> + Clone {
        Self::all().filter(|field| matches!(FIELDS[field.0].role, Role::Metric | Role::Code))
    }

    /// The name in JSON and in conditions.
    pub fn name(self) -> &'static str {
        FIELDS[self.0].name
    }

    /// The heading in a table, which a release may change.
    pub fn heading(self) -> &'static str {
        FIELDS[self.0].heading
    }

    /// What it means, in a few words.
    pub fn meaning(self) -> &'static str {
        FIELDS[self.0].meaning
    }

    /// What it holds.
    pub fn kind(self) -> Kind {
        FIELDS[self.0].kind
    }

    pub(super) fn choices(self) -> &'static [u64] {
        FIELDS[self.0].choices
    }
}

impl From<Field> for SchemaField {
    fn from(field: Field) -> Self {
        let Definition { name, heading, meaning, kind, .. } = FIELDS[field.0];
        Self { name, heading, meaning, kind, is_optional: true }
    }
}

impl FromStr for Field {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let name = name.trim().trim_start_matches('.');
        Self::all().find(|field| field.name() == name).ok_or_else(|| {
            // People type what a table shows, but its headings may change.
            let meant = Self::all().find(|it| it.heading().eq_ignore_ascii_case(name)).map_or(name, |it| it.name());
            let names = Self::all().map(|field| -> &str { field.name() });
            error!(Invalid + ListFields, "there is no field {name}{}", message::suggestion(meant, names))
        })
    }
}

impl fmt::Display for Field {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl fmt::Debug for Field {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// The object that a row's kernel lies in.
#[derive(Clone, Copy)]
pub(super) enum Home<'a> {
    Walked(&'a Object<'a>),
    Kept(&'a Kept),
}

impl<'a> Home<'a> {
    fn file(self) -> &'a str {
        match self {
            Self::Walked(object) => object.file(),
            Self::Kept(kept) => &kept.file,
        }
    }

    fn number(self) -> usize {
        match self {
            Self::Walked(object) => object.number(),
            Self::Kept(kept) => kept.number,
        }
    }

    fn member(self) -> Option<&'a str> {
        match self {
            Self::Walked(object) => object.member(),
            Self::Kept(kept) => kept.member.as_deref(),
        }
    }

    fn format(self) -> Option<Format> {
        match self {
            Self::Walked(object) => object.format(),
            Self::Kept(kept) => kept.format,
        }
    }

    fn file_and_member(self) -> String {
        self.member().map_or_else(|| self.file().into(), |member| format!("{}/{member}", self.file()))
    }
}

/// A kernel, and where it was found. Its fields are decoded when they are asked for.
#[derive(Clone)]
pub struct KernelRow<'a> {
    pub(super) home: Home<'a>,
    target: Option<&'a str>,
    kernel: &'a Kernel<'a>,
    /// `None` if it should be known, and is not.
    pub(crate) launch: Option<Launch>,
    /// What its instructions use, if they have been read.
    pub(crate) usage: Option<&'a Arc<Usage>>,
    pub(super) occupancy: OnceLock<Option<Occupancy>>,
}

impl fmt::Debug for KernelRow<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("KernelRow").field(&self.to_row(Field::usual())).finish()
    }
}

impl<'a> KernelRow<'a> {
    pub(super) fn new(home: Home<'a>, target: Option<&'a str>, kernel: &'a Kernel<'a>, launch: Option<Launch>) -> Self {
        Self { home, target, kernel, launch, usage: None, occupancy: OnceLock::new() }
    }

    /// As if nothing were known of the launch.
    pub(crate) fn without_launch(&self) -> Self {
        Self { launch: Some(Launch::new()), occupancy: OnceLock::new(), ..self.clone() }
    }

    /// The kernel itself.
    pub fn kernel(&self) -> &'a Kernel<'a> {
        self.kernel
    }

    /// The value of a field.
    #[inline]
    pub fn get(&self, field: Field) -> Cell<'a> {
        (FIELDS[field.0].read)(self)
    }

    /// As [`get`](Self::get), but as a table shows it: the name demangled, the file with its member, the
    /// address in hexadecimal, and the step in words.
    pub fn get_for_people(&self, field: Field) -> Cell<'a> {
        let definition = &FIELDS[field.0];
        definition.shown.unwrap_or(definition.read)(self)
    }

    pub(super) fn usage(&self) -> Option<&'a Usage> {
        self.usage.map(|usage| &**usage)
    }

    /// A copy of some fields, which outlives the file.
    pub fn to_row(&self, fields: impl IntoIterator<Item = Field>) -> Row {
        fields.into_iter().map(|field| (field.name(), self.get(field))).collect()
    }

    /// Whether the field's number is only a bound, and on which side.
    pub fn bound(&self, field: Field) -> Option<Bound> {
        let doubt = field.open_if().filter(|&doubt| self.has(doubt))?;
        self.get(field).as_u64().and(doubt.bound())
    }

    /// Why a gate cannot take the field's `value` as it stands.
    pub(crate) fn doubt(&self, field: Field, value: &Cell) -> Option<Doubt> {
        if *value == Cell::Null && !(FIELDS[field.0].is_none_if_absent)(self.kernel) {
            return Some(field.absence_in(self.home.format()));
        }
        field.open_if().filter(|&doubt| self.has(doubt))
    }

    fn has(&self, doubt: Doubt) -> bool {
        match doubt {
            Doubt::NotInFormat | Doubt::Missing => false,
            // HIP goes by the descriptor, and people by the metadata.
            Doubt::DynamicStack => {
                self.kernel.uses_dynamic_stack() == Some(true)
                    || self.kernel.descriptor().is_some_and(|it| it.uses_dynamic_stack())
            }
            Doubt::AddedLds | Doubt::RestsOnLds => {
                self.dynamic_lds().is_none() && self.uses_dynamic_lds() != Some(false)
            }
            Doubt::UnseenCode => self.usage().is_some_and(Usage::misses_instructions),
            Doubt::UnseenRegisters => self.usage().is_some_and(Usage::is_lower_bound),
        }
    }

    fn shared_hashes(&self) -> Option<&'a SharedHashes> {
        match self.home {
            Home::Walked(object) => {
                let code = object.code().ok()?;
                code.hashes.shared(|| SharedHashes::of(code))
            }
            Home::Kept(kept) => kept.shared_hashes(),
        }
    }

    pub(crate) fn code_hash(&self) -> Option<String> {
        let object = match self.home {
            Home::Walked(object) => object,
            Home::Kept(kept) => return kept.code_hash(self.kernel).ok()?,
        };
        let code = self.kernel.code_in(object.bytes())?;
        object.code().ok()?.hashes.of(code).unwrap_or_else(|error| {
            object.fault(error);
            None
        })
    }
}

/// Shows `look` the rows of some kernels of an object. `usages` is empty, or has an item for each.
pub(crate) fn with_rows<T>(
    object: &Object,
    kernels: &[Kernel],
    usages: &[Option<Arc<Usage>>],
    look: impl FnOnce(Vec<KernelRow>) -> T,
) -> T {
    let target = object.target().map(ToString::to_string);
    let row = |(position, kernel)| KernelRow {
        usage: usages.get(position).and_then(Option::<Arc<Usage>>::as_ref),
        ..KernelRow::new(Home::Walked(object), target.as_deref(), kernel, object.launch_of(kernel))
    };
    look(kernels.iter().enumerate().map(row).collect())
}

/// The fields that a kernel's row has unless others are asked for.
pub(crate) fn default_fields(files: &Files) -> Vec<Field> {
    Field::usual().chain(Field::all().filter(|field| field.needs_code() && files.llvm().is_some())).collect()
}

/// The files, with their code if one of the fields needs it.
pub(crate) fn ready_for(files: &Files, mut fields: impl Iterator<Item = Field>) -> Result<Cow<'_, Files>> {
    Ok(if fields.any(Field::needs_code) { Cow::Owned(files.with_llvm()?) } else { Cow::Borrowed(files) })
}

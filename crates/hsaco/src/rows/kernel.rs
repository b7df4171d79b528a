//! The fields of a kernel's row. Rows, conditions, `diff`, the report and the docs all come from this one table.
//!
//! | In the row | Means |
//! |---|---|
//! | `Metric`, `Context`, `Extra` | `diff` compares it; does not; a row has it only on request |
//! | `Hash`, `Code`, `Profile` | It needs the bytes of the code; LLVM; a profile |
//! | `choices` | The only values that a condition may compare it with |
//! | A value of `None` | We cannot tell, so gates say that they have not judged the kernel. Never give 0 for that |
//! | `shown` | How a table shows it, if that differs from JSON |
//! | `open_if` | What can make the value a bound |
//! | `not_in` | The formats that have no such field. In any other, a gate refuses to pass a kernel without it |
//! | `none_if` | When `None` says instead that the kernel has no such thing |

use std::fmt;
use std::sync::{Arc, OnceLock};

use hsaco_note::Value;
use hsaco_target::Occupancy;

use super::field::{Origin, Sources};
use super::owned::Kept;
use super::{Bound, Cell, Doubt, Field, Kind, Row};
use crate::files::profile::Timing;
use crate::isa::Usage;
use crate::object::edit::RegisterUse;
use crate::object::shared::SharedHashes;
use crate::support::names;
use crate::{Format, Kernel, Launch, Object};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Role {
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
    /// A row has it only with a profile.
    Profile,
}

pub(super) struct Definition {
    pub(super) name: &'static str,
    pub(super) heading: &'static str,
    pub(super) meaning: &'static str,
    pub(super) kind: Kind,
    pub(super) role: Role,
    read: for<'a> fn(&KernelRow<'a>) -> Cell<'a>,
    /// How a table shows it, if that differs.
    shown: Option<for<'a> fn(&KernelRow<'a>) -> Cell<'a>>,
    /// What can leave the true value open.
    pub(super) open_if: Option<Doubt>,
    /// The formats that have no such field.
    pub(super) not_in: &'static [Format],
    /// The only values that it has, if they are few.
    pub(super) choices: &'static [u64],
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

pub(super) const FIELDS: &[Definition] = fields! {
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
    /// From option, profile or triton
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
    /// The kinds of its hidden arguments
    Extra hidden_args "HIDDEN" Any |row| row.kernel.hidden_args().map(Value::from_iter),
        shown |row| row.kernel.hidden_args().map(|kinds| kinds.join(",").replace("hidden_", "")).into();
    /// How often it ran, by the profile
    Profile calls "CALLS" Number |row| row.timing.map(|timing| timing.calls), open_if SharedName;
    /// Nanoseconds of all those calls
    Profile time_ns "TIME_NS" Number |row| row.timing.and_then(|timing| timing.time_ns), open_if SharedName;
    /// Of all kernels' time, from 0 to 1
    Profile time_share "TIME" Fraction |row| row.time_share().map(Value::Float),
        shown |row| row.time_share().map(|share| format!("{:.1}%", 100.0 * share)).into(), open_if SharedName;
    /// Work-items in the profile's launch
    Profile workgroup_size "WG" Number |row| row.launch.and_then(|it| it.workgroup_size).map(|given| given.amount);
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
    /// The most VGPRs live at once
    Code peak_live_vgprs "LIVE VGPR" Number |row| row.usage().and_then(Usage::peak_live_vgprs), open_if UnseenRegisters;
    /// The most AGPRs live at once
    Code peak_live_agprs "LIVE AGPR" Number |row| row.usage().and_then(Usage::peak_live_agprs), open_if UnseenRegisters;
    /// Scratch instructions within loops
    Code loop_scratch_count "LOOP SCRATCH" Number |row| row.usage().and_then(Usage::loop_scratch_count),
        open_if UnseenScratch;
    /// Whether loops may have more of them
    Code is_loop_lower_bound "LOOP BOUND" Flag |row| row.usage().map(Usage::misses_loop_scratch), choices [0, 1];
    /// The VGPRs that launch bounds allow
    Extra vgpr_limit "VGPR LIMIT" Number, not_in [Mesa, Pal, Zebin, Amdil];
};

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
    /// What the profile says of it, if there is one.
    pub(crate) timing: Option<&'a Arc<Timing>>,
    pub(super) occupancy: OnceLock<Option<Occupancy>>,
}

impl fmt::Debug for KernelRow<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("KernelRow").field(&self.to_row(Field::usual())).finish()
    }
}

impl<'a> KernelRow<'a> {
    pub(super) fn new(home: Home<'a>, target: Option<&'a str>, kernel: &'a Kernel<'a>, launch: Option<Launch>) -> Self {
        Self { home, target, kernel, launch, usage: None, timing: None, occupancy: OnceLock::new() }
    }

    /// As if nothing were known of the launch.
    pub(crate) fn without_launch(&self) -> Self {
        self.with_launch(Some(Launch::new()))
    }

    pub(super) fn with_launch(&self, launch: Option<Launch>) -> Self {
        Self { launch, occupancy: OnceLock::new(), ..self.clone() }
    }

    /// The [usual](Field::usual) fields, and those of the code and of the profile if it has them.
    pub fn fields(&self) -> Vec<Field> {
        Sources { has_code: self.usage.is_some(), has_profile: self.timing.is_some() }.fields()
    }

    /// The kernel itself.
    pub fn kernel(&self) -> &'a Kernel<'a> {
        self.kernel
    }

    /// The value of a field.
    #[inline]
    pub fn get(&self, field: Field) -> Cell<'a> {
        match field.0 {
            Origin::Table(position) => (FIELDS[position].read)(self),
            Origin::Metadata(key) => key.read(self.kernel),
        }
    }

    /// As [`get`](Self::get), but as a table shows it: the name demangled, the file with its member, the
    /// address in hexadecimal, and the step in words.
    pub fn get_for_people(&self, field: Field) -> Cell<'a> {
        field.definition().and_then(|definition| definition.shown).map_or_else(|| self.get(field), |shown| shown(self))
    }

    fn time_share(&self) -> Option<f64> {
        self.timing?.time_share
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
        self.get(field).as_f64().and(doubt.bound())
    }

    /// Why a gate cannot take the field's `value` as it stands.
    pub(crate) fn doubt(&self, field: Field, value: &Cell) -> Option<Doubt> {
        let has_none = || match field.0 {
            Origin::Table(position) => (FIELDS[position].is_none_if_absent)(self.kernel),
            Origin::Metadata(key) => self.home.format() == Some(Format::Hsa) && key.is_left_out(self.kernel),
        };
        if matches!(value, Cell::Null) && !has_none() {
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
            Doubt::SharedName => self.timing.is_some_and(|timing| timing.is_shared),
            Doubt::UnseenCode => self.usage().is_some_and(Usage::misses_instructions),
            Doubt::UnseenScratch => self.usage().is_some_and(Usage::misses_loop_scratch),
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
        timing: object.timing_of(kernel),
        ..KernelRow::new(Home::Walked(object), target.as_deref(), kernel, object.launch_of(kernel))
    };
    look(kernels.iter().enumerate().map(row).collect())
}

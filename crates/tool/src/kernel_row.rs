//! The fields of a kernel's row, declared once for `kernels`, `show`, `check --deny` and `diff`.

use std::cell::OnceCell;

use anyhow::{Context, Result};
use hsaco::Kernel;
use hsaco::target::{Limit, Occupancy, OccupancyStep};

use crate::input::Object;
use crate::output::Kind::{Flag, Name, Number, Path, Word};
use crate::output::{Cell, Column, messages, names};

/// A kernel, and where it was found.
pub(crate) struct KernelRow<'a> {
    object: &'a Object<'a>,
    target: Option<&'a str>,
    kernel: &'a Kernel<'a>,
    occupancy: OnceCell<Option<Occupancy>>,
}

impl<'a> KernelRow<'a> {
    pub(crate) fn new(object: &'a Object<'a>, target: Option<&'a str>, kernel: &'a Kernel<'a>) -> Self {
        Self { object, target, kernel, occupancy: OnceCell::new() }
    }

    fn occupancy(&self) -> Option<Occupancy> {
        *self.occupancy.get_or_init(|| self.kernel.occupancy())
    }

    fn occupancy_step(&self) -> Option<OccupancyStep> {
        // Most kernels are at the hardware's limit, where there is no step to look for.
        self.occupancy().filter(|occupancy| occupancy.limit != Limit::Hardware)?;
        self.kernel.next_occupancy_step()
    }

    /// The value of a field, by its position in [`FIELDS`].
    #[inline]
    pub(crate) fn get(&self, field: usize) -> Cell<'a> {
        (FIELDS[field].read)(self)
    }

    /// As [`get`](Self::get), but as a table shows it: names demangled, and in a wheel the member for the file.
    pub(crate) fn get_for_table(&self, field: usize) -> Cell<'a> {
        match FIELDS[field].column.name {
            "name" => names::short(self.kernel.name()).into(),
            "file" => self.object.file_and_member().into(),
            _ => self.get(field),
        }
    }
}

pub(crate) struct Field {
    pub(crate) column: Column,
    meaning: &'static str,
    read: for<'a> fn(&KernelRow<'a>) -> Cell<'a>,
}

macro_rules! fields {
    ($(#[doc = $meaning:literal] $name:ident $heading:literal $kind:ident $(|$row:ident| $read:expr)?,)*) => {
        &[$(Field {
            column: Column::new(stringify!($name), $heading, $kind),
            meaning: $meaning,
            read: fields!(@read $name $($row $read)?),
        }),*]
    };
    (@read $name:ident) => { |row| row.kernel.$name().into() };
    (@read $name:ident $row:ident $read:expr) => { |$row| $read.into() };
}

/// The last two are given only on request.
pub(crate) const FIELDS: &[Field] = fields! {
    /// The file, as it was named
    file "FILE" Path |row| row.object.source.name.as_str(),
    /// The object's number in it
    object "OBJ" Number |row| row.object.entry.index,
    /// The target id
    target "TARGET" Word |row| row.target,
    /// The name in the file
    name "NAME" Name,
    /// Vector registers, with AGPRs
    vgpr_count "VGPR" Number,
    /// Accumulation registers
    agpr_count "AGPR" Number,
    /// Scalar registers
    sgpr_count "SGPR" Number,
    /// Spills of vector registers
    vgpr_spill_count "VSPILL" Number,
    /// Spills of scalar registers
    sgpr_spill_count "SSPILL" Number,
    /// LDS bytes per workgroup
    group_segment_fixed_size "LDS" Number,
    /// Scratch bytes per work-item
    private_segment_fixed_size "SCRATCH" Number,
    /// Bytes of arguments
    kernarg_segment_size "KERNARG" Number,
    /// The largest workgroup
    max_flat_workgroup_size "MAX_WG" Number,
    /// The required one, as [x,y,z]
    reqd_workgroup_size "REQD_WG" Word,
    /// Work-items in a wave
    wavefront_size "LANES" Number,
    /// Whether the stack can grow
    uses_dynamic_stack "DYN_STACK" Flag,
    /// Bytes of machine code
    code_size "CODE" Number,
    /// Waves per SIMD
    occupancy "WAVES" Number |row| row.occupancy().map(|occupancy| occupancy.waves),
    /// What limits the waves
    occupancy_limit "LIMIT" Word |row| row.occupancy().map(|occupancy| occupancy.limit.name()),
    /// What to cut for more waves
    occupancy_step "NEXT" Word |row| row.occupancy_step(),
    /// The demangled name
    demangled "DEMANGLED" Name |row| names::demangled(row.kernel.name()),
    /// The member of an archive
    member "MEMBER" Path |row| row.object.entry.member.as_deref(),
};

/// A line for each field: its name, its heading in a table, and what it means.
pub(crate) fn help() -> String {
    FIELDS.iter().map(|it| format!("  {:26}  {:9} {}\n", it.column.name, it.column.heading, it.meaning)).collect()
}

/// The position of a field in [`FIELDS`].
pub(crate) fn find(name: &str) -> Result<usize> {
    let name = name.trim().trim_start_matches('.');
    FIELDS.iter().position(|field| field.column.name == name).with_context(|| {
        let columns = || FIELDS.iter().map(|field| field.column);
        // People type what a table shows, but its headings may change.
        let meant = columns().find(|it| it.heading.eq_ignore_ascii_case(name)).map_or(name, |it| it.name);
        let hint = messages::nearest(meant, columns().map(|it| it.name), "`hsaco kernels --help` lists them");
        format!("there is no field {name}{hint}")
    })
}

/// The fields of a row in JSON and CSV.
pub(crate) fn usual_fields(demangle: bool) -> Vec<usize> {
    (0..FIELDS.len() - if demangle { 1 } else { 2 }).collect()
}

//! What the registers hold when a kernel starts.

use std::fmt;
use std::ops::Range;

use hsaco_target::Processor;

use crate::fields::{kd, rsrc2};
use crate::{Descriptor, Error, Field, FieldId};

/// Something that a kernel can ask to find in a register at entry, in the order of the registers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[non_exhaustive]
pub enum EntryValue {
    /// The buffer resource for scratch. Not with architected flat scratch.
    PrivateSegmentBuffer,
    /// The address of the dispatch packet.
    DispatchPtr,
    /// The address of the queue.
    QueuePtr,
    /// The address of the arguments.
    KernargSegmentPtr,
    /// The number of the dispatch.
    DispatchId,
    /// The base for flat access to scratch. Not with architected flat scratch.
    FlatScratchInit,
    /// Bytes of scratch per work-item.
    PrivateSegmentSize,
    /// Workgroups in the grid, in X. Code object v2 only.
    GridWorkgroupCountX,
    /// Workgroups in the grid, in Y. Code object v2 only.
    GridWorkgroupCountY,
    /// Workgroups in the grid, in Z. Code object v2 only.
    GridWorkgroupCountZ,
    /// The workgroup's position in X.
    WorkgroupIdX,
    /// The workgroup's position in Y.
    WorkgroupIdY,
    /// The workgroup's position in Z.
    WorkgroupIdZ,
    /// The number of wavefronts in the workgroup, and whether this is the first.
    WorkgroupInfo,
    /// The wavefront's offset in scratch. With architected flat scratch this enables scratch and takes no register.
    PrivateSegmentWavefrontOffset,
    /// The work-item's position in X. Always there.
    WorkitemIdX,
    /// The work-item's position in Y.
    WorkitemIdY,
    /// The work-item's position in Z. It brings Y with it.
    WorkitemIdZ,
}

/// Where a value goes.
#[derive(Clone, Copy)]
enum Place {
    /// So many user SGPRs.
    User(u32),
    /// One system SGPR; from gfx12 on, these bits of a trap temporary.
    WorkgroupId(u32, Option<(u32, u32)>),
    System,
    /// The VGPR, or the ten bits of v0, with this index.
    WorkitemId(u32),
}

struct Row {
    value: EntryValue,
    name: &'static str,
    enable: &'static Field,
    place: Place,
}

const fn row(value: EntryValue, name: &'static str, enable: FieldId, place: Place) -> Row {
    Row { value, name, enable: enable.first_form(), place }
}

/// In the order of [`EntryValue`].
static ROWS: [Row; 18] = {
    use {EntryValue::*, Place::*};
    [
        row(PrivateSegmentBuffer, "private_segment_buffer", kd::ENABLE_SGPR_PRIVATE_SEGMENT_BUFFER, User(4)),
        row(DispatchPtr, "dispatch_ptr", kd::ENABLE_SGPR_DISPATCH_PTR, User(2)),
        row(QueuePtr, "queue_ptr", kd::ENABLE_SGPR_QUEUE_PTR, User(2)),
        row(KernargSegmentPtr, "kernarg_segment_ptr", kd::ENABLE_SGPR_KERNARG_SEGMENT_PTR, User(2)),
        row(DispatchId, "dispatch_id", kd::ENABLE_SGPR_DISPATCH_ID, User(2)),
        row(FlatScratchInit, "flat_scratch_init", kd::ENABLE_SGPR_FLAT_SCRATCH_INIT, User(2)),
        row(PrivateSegmentSize, "private_segment_size", kd::ENABLE_SGPR_PRIVATE_SEGMENT_SIZE, User(1)),
        row(GridWorkgroupCountX, "grid_workgroup_count_x", kd::ENABLE_SGPR_GRID_WORKGROUP_COUNT_X, User(1)),
        row(GridWorkgroupCountY, "grid_workgroup_count_y", kd::ENABLE_SGPR_GRID_WORKGROUP_COUNT_Y, User(1)),
        row(GridWorkgroupCountZ, "grid_workgroup_count_z", kd::ENABLE_SGPR_GRID_WORKGROUP_COUNT_Z, User(1)),
        row(WorkgroupIdX, "workgroup_id_x", rsrc2::ENABLE_SGPR_WORKGROUP_ID_X, WorkgroupId(9, None)),
        row(WorkgroupIdY, "workgroup_id_y", rsrc2::ENABLE_SGPR_WORKGROUP_ID_Y, WorkgroupId(7, Some((0, 16)))),
        row(WorkgroupIdZ, "workgroup_id_z", rsrc2::ENABLE_SGPR_WORKGROUP_ID_Z, WorkgroupId(7, Some((16, 32)))),
        row(WorkgroupInfo, "workgroup_info", rsrc2::ENABLE_SGPR_WORKGROUP_INFO, System),
        row(PrivateSegmentWavefrontOffset, "private_segment_wavefront_offset", rsrc2::ENABLE_PRIVATE_SEGMENT, System),
        row(WorkitemIdX, "workitem_id_x", rsrc2::ENABLE_VGPR_WORKITEM_ID, WorkitemId(0)),
        row(WorkitemIdY, "workitem_id_y", rsrc2::ENABLE_VGPR_WORKITEM_ID, WorkitemId(1)),
        row(WorkitemIdZ, "workitem_id_z", rsrc2::ENABLE_VGPR_WORKITEM_ID, WorkitemId(2)),
    ]
};

impl Row {
    /// The lowest value of the enabling field that provides it.
    fn threshold(&self) -> i128 {
        if let Place::WorkitemId(index) = self.place { index.into() } else { 1 }
    }
}

impl EntryValue {
    /// All of them, in the order of the registers.
    pub fn all() -> impl Iterator<Item = Self> {
        ROWS.iter().map(|row| row.value)
    }

    /// The name in [`EntryRegister::name`].
    pub fn name(self) -> &'static str {
        ROWS[self as usize].name
    }

    /// Whether a field decides if some value is there.
    #[doc(hidden)]
    pub fn is_enabled_by(field: FieldId) -> bool {
        ROWS.iter().any(|row| row.enable.id() == field)
    }
}

/// A kind of register.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum RegisterFile {
    /// `s`.
    Scalar,
    /// `v`.
    Vector,
    /// `ttmp`.
    TrapTemporary,
}

/// Consecutive registers. They print as in assembly: `s[4:5]`, `v0`, `ttmp9`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Register {
    /// The kind.
    pub file: RegisterFile,
    /// The number of the first.
    pub first: u32,
    /// The number of the last.
    pub last: u32,
}

impl fmt::Display for Register {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self { file, first, last } = self;
        let prefix = match file {
            RegisterFile::Scalar => "s",
            RegisterFile::Vector => "v",
            RegisterFile::TrapTemporary => "ttmp",
        };
        f.pad(&if first == last { format!("{prefix}{first}") } else { format!("{prefix}[{first}:{last}]") })
    }
}

/// One value and where it is at entry.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct EntryRegister {
    /// An [`EntryValue::name`], or the name of a preloaded argument.
    pub name: String,
    /// What it is; `None` for a preloaded argument.
    pub value: Option<EntryValue>,
    /// The registers.
    pub register: Register,
    /// The bits, counted from the first register, if the value does not fill its registers.
    pub bits: Option<Range<u32>>,
}

/// Prints like `v0 bits 19:10 workitem_id_y`.
impl fmt::Display for EntryRegister {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match &self.bits {
            Some(bits) => {
                write!(f, "{} bits {}:{} {}", self.register, bits.end.saturating_sub(1), bits.start, self.name)
            }
            None => write!(f, "{} {}", self.register, self.name),
        }
    }
}

/// Takes the next `count` SGPRs.
fn take(next: &mut u32, count: u32) -> Register {
    *next += count;
    Register { file: RegisterFile::Scalar, first: *next - count, last: *next - 1 }
}

impl Descriptor {
    fn enabled(&self) -> impl Iterator<Item = &'static Row> {
        ROWS.iter().filter(|row| self.has(row.enable) && self.read(row.enable) >= row.threshold())
    }

    pub(crate) fn enable(&mut self, value: EntryValue) -> Result<(), Error> {
        let row = &ROWS[value as usize];
        if self.is_obsolete(row.enable) {
            return Err(Error::unavailable(row.name, self.known_processor()?));
        }
        self.set(row.enable.key, self.read(row.enable).max(row.threshold()))
    }

    /// How many user SGPRs the enabled values and the preloaded arguments need.
    pub fn enabled_user_sgprs(&self) -> u32 {
        let values = self.enabled().map(|row| if let Place::User(count) = row.place { count } else { 0 });
        values.sum::<u32>() + self.kernarg_preload().len() as u32
    }

    /// LLVM allocates all user SGPRs of a kernel that preloads arguments, even if the code names fewer.
    pub(crate) fn least_numbered_sgprs(&self) -> u32 {
        if self.kernarg_preload().is_empty() { 0 } else { self.user_sgpr_count() }
    }

    /// What the registers hold at entry: user SGPRs, preloaded arguments, system SGPRs, then VGPRs. On a processor
    /// that is not known, only the user SGPRs.
    ///
    /// `arguments` gives the name, offset and size of each kernel argument, to name the preloaded ones. If it names
    /// none of them, they appear together as `preloaded_kernargs`.
    pub fn entry_registers<'a>(&self, arguments: impl IntoIterator<Item = (&'a str, u64, u64)>) -> Vec<EntryRegister> {
        let entry =
            |row: &Row, register, bits| EntryRegister { name: row.name.into(), value: Some(row.value), register, bits };
        let mut registers = Vec::new();
        let mut next = 0;
        for row in self.enabled() {
            if let Place::User(count) = row.place {
                registers.push(entry(row, take(&mut next, count), None));
            }
        }
        registers.extend(self.preloaded(next, arguments));

        let Some(processor) = self.processor() else { return registers };
        next = self.user_sgpr_count();
        registers.extend(self.enabled().filter_map(|row| {
            let (register, bits) = system_register(processor, row, &mut next)?;
            Some(entry(row, register, bits))
        }));
        registers
    }

    fn preloaded<'a>(&self, base: u32, arguments: impl IntoIterator<Item = (&'a str, u64, u64)>) -> Vec<EntryRegister> {
        let dwords = self.kernarg_preload();
        let (window_start, window_end) = (u64::from(dwords.start) * 4, u64::from(dwords.end) * 4);
        let locate = |(name, offset, size): (&str, u64, u64)| {
            let clip = |byte: u64| (byte.clamp(window_start, window_end) - window_start) as u32;
            let (start, end) = (clip(offset), clip(offset.saturating_add(size)));
            (start < end).then(|| {
                let register = take(&mut (base + start / 4), end.div_ceil(4) - start / 4);
                let low = start % 4 * 8;
                let bits = (low != 0 || end % 4 != 0).then(|| low..low + (end - start) * 8);
                EntryRegister { name: name.into(), value: None, register, bits }
            })
        };
        let mut registers: Vec<_> = arguments.into_iter().filter_map(locate).collect();
        if registers.is_empty() {
            registers.extend(locate(("preloaded_kernargs", 0, u64::MAX)));
        }
        registers
    }
}

fn system_register(processor: &Processor, row: &Row, next: &mut u32) -> Option<(Register, Option<Range<u32>>)> {
    let one = |file, index| Register { file, first: index, last: index };
    Some(match row.place {
        Place::User(_) => return None,
        _ if row.value == EntryValue::PrivateSegmentWavefrontOffset && processor.has_architected_flat_scratch() => {
            return None;
        }
        Place::WorkgroupId(index, bits) if processor.facts().workgroup_ids_in_ttmps => {
            (one(RegisterFile::TrapTemporary, index), bits.map(|(start, end)| start..end))
        }
        Place::WorkgroupId(..) | Place::System => (take(next, 1), None),
        Place::WorkitemId(index) if processor.has_packed_workitem_ids() => {
            (one(RegisterFile::Vector, 0), Some(index * 10..index * 10 + 10))
        }
        Place::WorkitemId(index) => (one(RegisterFile::Vector, index), None),
    })
}

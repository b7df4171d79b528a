//! The arguments that the runtime adds, and their fixed places.

use super::ensure;
use crate::Error;
use crate::support::error::error;

/// Before v5 each hidden argument takes a slot of this many bytes. The block is aligned to it in every version.
pub(super) const SLOT: u32 = 8;
/// The slots from here on hold pointers.
pub(super) const FIRST_POINTER_SLOT: u32 = 3;
const SLOTS: u32 = 7;
const BLOCK_SIZE_V5: u32 = 256;

/// A row reads: variant, `.value_kind`, size, offset from v5 on, and the slot before v5.
macro_rules! hidden {
    ($(#[doc = $doc:literal] $variant:ident $name:literal, $size:literal at $offset:literal, $slot:expr;)*) => {
        /// An argument that the runtime adds after those of the source.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum Hidden {
            $(#[doc = $doc] $variant),*
        }

        impl Hidden {
            /// All of them, in the order of code object v5.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            fn row(self) -> (&'static str, u32, u32, Option<u32>) {
                match self {
                    $(Self::$variant => ($name, $size, $offset, $slot)),*
                }
            }
        }
    };
}

hidden! {
    /// Whole workgroups in the grid, in X. From v5 on.
    BlockCountX "hidden_block_count_x", 4 at 0, None;
    /// The same in Y.
    BlockCountY "hidden_block_count_y", 4 at 4, None;
    /// The same in Z.
    BlockCountZ "hidden_block_count_z", 4 at 8, None;
    /// Work-items in a whole workgroup, in X. From v5 on.
    GroupSizeX "hidden_group_size_x", 2 at 12, None;
    /// The same in Y.
    GroupSizeY "hidden_group_size_y", 2 at 14, None;
    /// The same in Z.
    GroupSizeZ "hidden_group_size_z", 2 at 16, None;
    /// Work-items in the partial workgroup at the end of the grid, in X. From v5 on.
    RemainderX "hidden_remainder_x", 2 at 18, None;
    /// The same in Y.
    RemainderY "hidden_remainder_y", 2 at 20, None;
    /// The same in Z.
    RemainderZ "hidden_remainder_z", 2 at 22, None;
    /// OpenCL's global offset in X.
    GlobalOffsetX "hidden_global_offset_x", 8 at 40, Some(0);
    /// The same in Y.
    GlobalOffsetY "hidden_global_offset_y", 8 at 48, Some(1);
    /// The same in Z.
    GlobalOffsetZ "hidden_global_offset_z", 8 at 56, Some(2);
    /// The number of the grid's dimensions. From v5 on.
    GridDims "hidden_grid_dims", 2 at 64, None;
    /// The buffer that printf writes to. Before v5 it shares its place with the hostcall buffer.
    PrintfBuffer "hidden_printf_buffer", 8 at 72, Some(3);
    /// The buffer for calls to the host.
    HostcallBuffer "hidden_hostcall_buffer", 8 at 80, Some(3);
    /// What several grids synchronise on.
    MultigridSyncArg "hidden_multigrid_sync_arg", 8 at 88, Some(6);
    /// The heap of device-side `malloc`. From v5 on.
    HeapV1 "hidden_heap_v1", 8 at 96, None;
    /// OpenCL's default device queue.
    DefaultQueue "hidden_default_queue", 8 at 104, Some(4);
    /// What links a kernel that the device enqueued to its parent.
    CompletionAction "hidden_completion_action", 8 at 112, Some(5);
    /// Bytes of LDS that the launch adds. From v5 on.
    DynamicLdsSize "hidden_dynamic_lds_size", 4 at 120, None;
    /// The high half of the scratch aperture's address, which has no register before gfx9. From v5 on.
    PrivateBase "hidden_private_base", 4 at 192, None;
    /// The same for the LDS aperture.
    SharedBase "hidden_shared_base", 4 at 196, None;
    /// The address of the queue. From v5 on.
    QueuePtr "hidden_queue_ptr", 8 at 200, None;
}

impl Hidden {
    /// Its `.value_kind`, such as `hidden_block_count_x`.
    pub fn name(self) -> &'static str {
        self.row().0
    }

    /// Its size in bytes.
    pub fn size(self) -> u32 {
        self.row().1
    }

    /// Its distance from the start of the hidden block, if this code object version has it.
    pub fn offset(self, version: u8) -> Option<u32> {
        let (_, _, offset, slot) = self.row();
        if version >= 5 { Some(offset) } else { slot.map(|slot| slot * SLOT) }
    }

    /// LLVM lists what describes the grid whether or not the code reads it.
    fn is_always_listed(self) -> bool {
        self as u8 <= Self::GridDims as u8
    }
}

/// A hidden argument at its place in the block.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct PlacedHidden {
    /// `None` fills a slot that is not in use.
    pub(super) hidden: Option<Hidden>,
    /// From the start of the block.
    pub(super) offset: u32,
}

impl PlacedHidden {
    pub(super) fn size(self) -> u32 {
        self.hidden.map_or(SLOT, Hidden::size)
    }

    pub(super) fn end(self) -> u32 {
        self.offset + self.size()
    }
}

pub(super) fn block_size(version: u8) -> u32 {
    if version >= 5 { BLOCK_SIZE_V5 } else { SLOTS * SLOT }
}

/// The entries of a block that holds what is wanted, by offset.
pub(super) fn block(wanted: &[Hidden], version: u8) -> Result<Vec<PlacedHidden>, Error> {
    let mut entries: Vec<PlacedHidden> = Vec::new();
    for &hidden in Hidden::ALL.iter().filter(|hidden| hidden.is_always_listed() || wanted.contains(hidden)) {
        let Some(offset) = hidden.offset(version) else {
            ensure!(!wanted.contains(&hidden), "{} needs code object v5 or later", hidden.name());
            continue;
        };
        if let Some(other) = entries.iter().find(|entry| entry.offset == offset).and_then(|entry| entry.hidden) {
            return Err(error!(Invalid, "{} and {} share one place before v5", other.name(), hidden.name()));
        }
        entries.push(PlacedHidden { hidden: Some(hidden), offset });
    }
    if version < 5 {
        let occupant = |offset| entries.iter().find(|entry| entry.offset == offset).and_then(|entry| entry.hidden);
        entries = (0..SLOTS).map(|slot| PlacedHidden { hidden: occupant(slot * SLOT), offset: slot * SLOT }).collect();
    }
    Ok(entries)
}

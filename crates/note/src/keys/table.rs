//! Every documented key, declared once. The typed views are derived from these rows.

use std::borrow::Cow;
use std::fmt;
use std::sync::LazyLock;

use memchr::memmem::Finder;

use hsaco_target::Effect::{self, Fixed, Free, Intended, MayAdd, MayFall, MayRise};

use super::{Key, Scope, Type};
use crate::msgpack::Reader;
use crate::view::{LastArgs, Slots, sealed::Sealed};
use crate::{Error, Fields, Node, Printf};

const VALUE_KINDS: &[&str] = &[
    "by_value",
    "global_buffer",
    "dynamic_shared_pointer",
    "sampler",
    "image",
    "pipe",
    "queue",
    "hidden_global_offset_x",
    "hidden_global_offset_y",
    "hidden_global_offset_z",
    "hidden_none",
    "hidden_printf_buffer",
    "hidden_hostcall_buffer",
    "hidden_default_queue",
    "hidden_completion_action",
    "hidden_multigrid_sync_arg",
    "hidden_block_count_x",
    "hidden_block_count_y",
    "hidden_block_count_z",
    "hidden_group_size_x",
    "hidden_group_size_y",
    "hidden_group_size_z",
    "hidden_remainder_x",
    "hidden_remainder_y",
    "hidden_remainder_z",
    "hidden_grid_dims",
    "hidden_heap_v1",
    "hidden_dynamic_lds_size",
    "hidden_private_base",
    "hidden_shared_base",
    "hidden_queue_ptr",
];
const VALUE_TYPES: &[&str] = &["struct", "i8", "u8", "i16", "u16", "f16", "i32", "u32", "f32", "i64", "u64", "f64"];
const ADDRESS_SPACES: &[&str] = &["private", "global", "constant", "local", "generic", "region"];
const ACCESSES: &[&str] = &["read_only", "write_only", "read_write"];
const KERNEL_KINDS: &[&str] = &["normal", "init", "fini"];

const SKIPPED: Effect = Free("runtimes skip it");
const REPORTED: Effect = Free("runtimes only report it");
const REGISTERS: Effect = MayRise("the code may use all of these registers");
const ACCESS: Effect = Fixed("the runtime orders launches and copies by what they may write");
const DEBUGGER: Effect = Fixed("a debugger uses the registers that the code has left to it");

/// The method that reads a key of a given type.
macro_rules! getter {
    ($doc:literal $method:ident Integer) => { getter!($doc $method => u64, Node::as_u64); };
    ($doc:literal $method:ident Boolean) => { getter!($doc $method => bool, Node::as_bool); };
    ($doc:literal $method:ident Flag) => { getter!($doc $method => bool, Node::as_flag); };
    ($doc:literal $method:ident Text) => { getter!($doc $method => Cow<'a, str>, Node::as_str); };
    ($doc:literal $method:ident Choice($choices:expr)) => { getter!($doc $method Text); };
    ($doc:literal $method:ident Integers($count:expr)) => { getter!($doc $method => [u64; $count], Node::as_u64_array); };
    // Lists have methods written by hand.
    ($doc:literal $method:ident $list:ident $(($scope:expr))?) => {};
    ($doc:literal $method:ident => $output:ty, $convert:expr) => {
        #[doc = $doc]
        #[inline]
        pub fn $method(&self) -> Option<$output> {
            self.0.get(Slot::$method as usize).and_then($convert)
        }
    };
}

macro_rules! or {
    ($default:expr) => {
        $default
    };
    ($default:expr, $given:expr) => {
        $given
    };
}

/// A row reads: method, name, type, first version (and last), then `required`, the v2 path and the twin where they apply.
/// After `=>` stands what a change does to existing code.
macro_rules! view {
    (#[doc = $view_doc:literal] $view:ident in $module:ident {$(
        #[doc = $doc:literal]
        $method:ident $name:literal $type:ident $(($detail:expr))?, $first:literal $(to $last:literal)?
        $(required $required:literal)? $(v2 $($v2:literal)/+)? $(twin $twin:literal)?
        => $effect:expr;
    )*}) => {
        #[doc = $view_doc]
        ///
        /// A key that is absent, or whose value has another type, reads as `None`.
        #[derive(Clone, Copy)]
        pub struct $view<'a>(Slots<'a, { [$($name),*].len() }>);

        mod $module {
            use super::*;

            #[allow(non_camel_case_types)]
            pub(super) enum Slot { $($method),* }

            impl<'a> $view<'a> {
                pub(crate) const KEYS: &'static [Key] = &[$(Key {
                    name: $name,
                    description: $doc,
                    value_type: Type::$type $(($detail))?,
                    versions: $first..=or!(u8::MAX $(, $last)?),
                    required: or!(false $(, $required)?),
                    v2: &[$($($v2),+)?],
                    twin: or!(None $(, Some($twin))?),
                    effect: $effect,
                }),*];

                /// `pass` takes the reader past the value of a known key.
                #[inline(always)]
                pub(crate) fn read_with(
                    reader: &mut Reader<'a>,
                    mut pass: impl FnMut(&Key, &mut Reader<'a>) -> Result<(), Error>,
                ) -> Result<Self, Error> {
                    let slot_of = |key: &[u8]| {
                        $(if key == $name.as_bytes() { return Some(Slot::$method as usize); })*
                        None
                    };
                    Slots::read(reader, slot_of, |slot, reader| pass(&Self::KEYS[slot], reader)).map(Self)
                }

                $(getter!($doc $method $type $(($detail))?);)*
            }
        }

        impl Sealed for $view<'_> {}

        impl<'a> Fields<'a> for $view<'a> {
            #[inline]
            fn fields(&self) -> impl Iterator<Item = (&'static Key, Option<Node<'a>>)> {
                Self::KEYS.iter().enumerate().map(|(slot, key)| (key, self.0.get(slot)))
            }

            fn is_regular(&self) -> bool {
                self.0.is_regular
            }

            fn node(&self) -> Node<'a> {
                self.0.map
            }
        }

        impl fmt::Debug for $view<'_> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.0.map.fmt(f)
            }
        }
    };
}

view! {
    /// The keys at the top of a document.
    Root in root {
        /// Major and minor version of the metadata: 1.0 up to code object v3, 1.1 for v4, 1.2 from v5.
        version "amdhsa.version" Integers(2), 2 required true v2 "Version"
            => Fixed("the runtime reads the other keys by it");
        /// The triple and the target id, such as `amdgcn-amd-amdhsa--gfx90a:xnack-`.
        target "amdhsa.target" Text, 4 required true
            => Fixed("the code is built for this target");
        /// One record for each call of printf: `id:count:size:...:format`.
        printf "amdhsa.printf" Texts, 2 v2 "Printf"
            => MayAdd("the code prints by the id and the operand sizes of a record");
        /// The kernels.
        kernels "amdhsa.kernels" Maps(Scope::Kernel), 2 required true v2 "Kernels"
            => MayAdd("HIP crashes when it is asked for a kernel that is not listed");
    }
}

view! {
    /// The metadata of one kernel.
    Kernel in kernel {
        /// The name that the runtime finds the kernel by.
        name ".name" Text, 2 required true v2 "Name"
            => Intended("callers find the kernel by its new name");
        /// The symbol of the kernel's descriptor.
        symbol ".symbol" Text, 2 required true v2 "SymbolName"
            => Intended("the descriptor's symbol gets the new name too");
        /// The source language, such as `OpenCL C` or `HIP`.
        language ".language" Text, 2 v2 "Language"
            => SKIPPED;
        /// Major and minor version of the source language.
        language_version ".language_version" Integers(2), 2 v2 "LanguageVersion"
            => SKIPPED;
        /// The workgroup size that every launch must have. All zeros mean none.
        reqd_workgroup_size ".reqd_workgroup_size" Integers(3), 2 v2 "Attrs"/"ReqdWorkGroupSize"
            => Fixed("the code may hold it as a constant, and HIP launches with it whatever the caller asks for");
        /// The workgroup size that launches are likely to have.
        workgroup_size_hint ".workgroup_size_hint" Integers(3), 2 v2 "Attrs"/"WorkGroupSizeHint"
            => REPORTED;
        /// The type given to OpenCL's `vec_type_hint`.
        vec_type_hint ".vec_type_hint" Text, 2 v2 "Attrs"/"VecTypeHint"
            => REPORTED;
        /// The variable that receives the kernel's address, for launches from the device.
        device_enqueue_symbol ".device_enqueue_symbol" Text, 2 v2 "Attrs"/"RuntimeHandle"
            => Fixed("the runtime writes to this variable, and refuses the object without it");
        /// The arguments, explicit and hidden.
        args ".args" Maps(Scope::Argument), 2 v2 "Args"
            => MayAdd("the code reads its arguments, and callers pass them in this order");
        /// Bytes of the argument block.
        kernarg_segment_size ".kernarg_segment_size" Integer, 2 required true v2 "CodeProps"/"KernargSegmentSize" twin "kd.kernarg_size"
            => MayRise("the code may read the whole argument block");
        /// Bytes of LDS for each workgroup, without what a launch adds.
        group_segment_fixed_size ".group_segment_fixed_size" Integer, 2 required true v2 "CodeProps"/"GroupSegmentFixedSize" twin "kd.group_segment_fixed_size"
            => MayRise("the code may use all of its LDS");
        /// Bytes of scratch for each work-item, without a dynamic stack.
        private_segment_fixed_size ".private_segment_fixed_size" Integer, 2 required true v2 "CodeProps"/"PrivateSegmentFixedSize" twin "kd.private_segment_fixed_size"
            => MayRise("the code may use all of its scratch");
        /// Alignment of the argument block, in bytes.
        kernarg_segment_align ".kernarg_segment_align" Integer, 2 required true v2 "CodeProps"/"KernargSegmentAlign" twin "kd.kernarg_segment_alignment"
            => MayRise("the code may load arguments with this alignment");
        /// Work-items in a wave: 32 or 64.
        wavefront_size ".wavefront_size" Integer, 2 required true v2 "CodeProps"/"WavefrontSize" twin "kd.enable_wavefront_size32"
            => Fixed("the code is built for waves of this size");
        /// Scalar registers of a wave, with VCC, flat scratch and the XNACK mask.
        sgpr_count ".sgpr_count" Integer, 2 required true v2 "CodeProps"/"NumSGPRs" twin "rsrc1.granulated_wavefront_sgpr_count"
            => REGISTERS;
        /// Vector registers of a work-item. It includes AGPRs where they share the register file.
        vgpr_count ".vgpr_count" Integer, 2 required true v2 "CodeProps"/"NumVGPRs" twin "rsrc1.granulated_workitem_vgpr_count"
            => REGISTERS;
        /// Accumulation registers of a work-item, on processors that have them.
        agpr_count ".agpr_count" Integer, 3
            => REGISTERS;
        /// The most work-items that a workgroup may have.
        max_flat_workgroup_size ".max_flat_workgroup_size" Integer, 2 required true v2 "CodeProps"/"MaxFlatWorkGroupSize"
            => MayFall("the code may lack the barriers or the LDS that a larger workgroup needs");
        /// Whether the stack's size is known only at run time.
        uses_dynamic_stack ".uses_dynamic_stack" Boolean, 5 v2 "CodeProps"/"IsDynamicCallStack" twin "kd.uses_dynamic_stack"
            => MayRise("the code may use its stack");
        /// Whether the code can replay memory accesses after a page fault.
        is_xnack_enabled ".is_xnack_enabled" Boolean, 2 to 2 v2 "CodeProps"/"IsXNACKEnabled" twin "kd.is_xnack_enabled"
            => MayFall("code that is built without XNACK cannot replay an access");
        /// Stores of scalar registers to spill slots.
        sgpr_spill_count ".sgpr_spill_count" Integer, 2 v2 "CodeProps"/"NumSpilledSGPRs"
            => SKIPPED;
        /// Stores of vector registers to spill slots.
        vgpr_spill_count ".vgpr_spill_count" Integer, 2 v2 "CodeProps"/"NumSpilledVGPRs"
            => SKIPPED;
        /// Whether the runtime calls the kernel itself, on loading (`init`) or unloading (`fini`).
        kind ".kind" Choice(KERNEL_KINDS), 3
            => Fixed("the runtime calls an init or fini kernel itself, and passes no arguments");
        /// The most workgroups that a launch may have in x.
        max_num_workgroups_x ".max_num_workgroups_x" Integer, 3
            => SKIPPED;
        /// The most workgroups that a launch may have in y.
        max_num_workgroups_y ".max_num_workgroups_y" Integer, 3
            => SKIPPED;
        /// The most workgroups that a launch may have in z.
        max_num_workgroups_z ".max_num_workgroups_z" Integer, 3
            => SKIPPED;
        /// Whether a workgroup may spread over both compute units of a WGP.
        workgroup_processor_mode ".workgroup_processor_mode" Flag, 5 twin "rsrc1.wgp_mode"
            => MayFall("the code synchronises as if a workgroup stayed on one compute unit");
        /// Whether the grid must be a whole number of workgroups.
        uniform_work_group_size ".uniform_work_group_size" Flag, 5
            => MayRise("the code may take every workgroup to be whole");
        /// Workgroups of a cluster in x, y and z.
        cluster_dims ".cluster_dims" Integers(3), 6
            => Fixed("the code may hold them as constants");
        /// The revision of gfx1250 that the code is for, such as `B0`. ROCm's compiler writes it.
        gfx1250_revision ".gfx1250_revision" Text, 4
            => Fixed("the code is built for this revision");
        /// Major and minor version of the debugger's ABI.
        debugger_abi_version ".debugger_abi_version" Integers(2), 2 to 2 v2 "DebugProps"/"DebuggerABIVersion"
            => SKIPPED;
        /// Vector registers set aside for the debugger.
        reserved_num_vgprs ".reserved_num_vgprs" Integer, 2 to 2 v2 "DebugProps"/"ReservedNumVGPRs" twin "kd.reserved_vgpr_count"
            => DEBUGGER;
        /// The first vector register set aside for the debugger.
        reserved_first_vgpr ".reserved_first_vgpr" Integer, 2 to 2 v2 "DebugProps"/"ReservedFirstVGPR" twin "kd.reserved_vgpr_first"
            => DEBUGGER;
        /// The first of the four scalar registers that hold the scratch buffer for the debugger.
        private_segment_buffer_sgpr ".private_segment_buffer_sgpr" Integer, 2 to 2 v2 "DebugProps"/"PrivateSegmentBufferSGPR" twin "kd.debug_private_segment_buffer_sgpr"
            => DEBUGGER;
        /// The scalar register that holds the wave's scratch offset for the debugger.
        wavefront_private_segment_offset_sgpr ".wavefront_private_segment_offset_sgpr" Integer, 2 to 2 v2 "DebugProps"/"WavefrontPrivateSegmentOffsetSGPR" twin "kd.debug_wavefront_private_segment_offset_sgpr"
            => DEBUGGER;
    }
}

view! {
    /// The metadata of one kernel argument.
    Argument in argument {
        /// The name in the source.
        name ".name" Text, 2 v2 "Name"
            => REPORTED;
        /// The type in the source.
        type_name ".type_name" Text, 2 v2 "TypeName"
            => REPORTED;
        /// Bytes that it takes.
        size ".size" Integer, 2 required true v2 "Size"
            => Fixed("the code reads, and callers pass, this many bytes");
        /// Its place in the argument block. For code object v2 it is computed from the sizes and alignments.
        offset ".offset" Integer, 3 required true
            => Fixed("the code reads the argument there");
        /// Its alignment in bytes.
        align ".align" Integer, 2 to 2 required true v2 "Align"
            => Free("it counts only through the offsets that follow from it");
        /// How the runtime fills it. Kinds that start with `hidden_` are not in the source.
        value_kind ".value_kind" Choice(VALUE_KINDS), 2 required true v2 "ValueKind"
            => Fixed("the code reads what the runtime passes for this kind");
        /// The type of its elements. Runtimes no longer read it, and libraries add values of their own, such as `bf16`.
        value_type ".value_type" Choice(VALUE_TYPES), 2 v2 "ValueType"
            => SKIPPED;
        /// Alignment of what a pointer to dynamic LDS points to.
        pointee_align ".pointee_align" Integer, 2 v2 "PointeeAlign"
            => MayRise("the code may access the memory with this alignment");
        /// The address space that a pointer points into.
        address_space ".address_space" Choice(ADDRESS_SPACES), 2 v2 "AddrSpaceQual"
            => Fixed("the runtime passes an address or an offset into LDS by it");
        /// The access that the source declares for an image or a pipe.
        access ".access" Choice(ACCESSES), 2 v2 "AccQual"
            => ACCESS;
        /// The access that the code really makes.
        actual_access ".actual_access" Choice(ACCESSES), 2 v2 "ActualAccQual"
            => ACCESS;
        /// Whether it points to `const`.
        is_const ".is_const" Boolean, 2 v2 "IsConst"
            => REPORTED;
        /// Whether it is a `restrict` pointer.
        is_restrict ".is_restrict" Boolean, 2 v2 "IsRestrict"
            => REPORTED;
        /// Whether it points to `volatile`.
        is_volatile ".is_volatile" Boolean, 2 v2 "IsVolatile"
            => REPORTED;
        /// Whether it is a pipe.
        is_pipe ".is_pipe" Boolean, 2 v2 "IsPipe"
            => Fixed("the runtime passes a pipe as a global address");
    }
}

impl<'a> Root<'a> {
    /// The printf records, as they are stored. [`Printf::parse`] decodes one.
    pub fn printf(&self) -> impl Iterator<Item = Cow<'a, str>> + use<'a> {
        self.0.get(root::Slot::printf as usize).into_iter().flat_map(Node::items).filter_map(Node::as_str)
    }

    /// The printf records that can be decoded.
    pub fn printf_formats(&self) -> impl Iterator<Item = Printf> + use<'a> {
        self.printf().filter_map(|record| Printf::parse(&record))
    }

    /// The MessagePack that this view and those of the kernels lie in.
    #[doc(hidden)]
    pub fn document(&self) -> &'a [u8] {
        self.0.map.0
    }

    /// The same view of a copy of the [`document`](Self::document), which need not be read again.
    #[doc(hidden)]
    pub fn in_copy<'b>(&self, document: &'b [u8]) -> Root<'b> {
        Root(self.0.in_copy(document))
    }
}

impl<'a> Kernel<'a> {
    /// As [`Root::in_copy`].
    #[doc(hidden)]
    pub fn in_copy<'b>(&self, document: &'b [u8]) -> Kernel<'b> {
        Kernel(self.0.in_copy(document))
    }

    /// `args` are those of the kernel before, and become this one's. They are most of a kernel's bytes, and the
    /// instances of a template have the same, so comparing often saves reading them.
    pub(crate) fn read(reader: &mut Reader<'a>, args: &mut LastArgs<'a>) -> Result<Self, Error> {
        static DYNAMIC: LazyLock<Finder> = LazyLock::new(|| Finder::new("dynamic_"));
        let mut are_new = false;
        let mut kernel = Self::read_with(reader, |key, reader| match key.value_type {
            Type::Maps(_) if reader.skip_same(args.bytes) => Ok(()),
            Type::Maps(_) => {
                are_new = true;
                let start = reader.position();
                reader.skip().map(|()| args.bytes = reader.since(start))
            }
            _ => reader.skip(),
        })?;
        if are_new {
            let is_lds = |argument: Argument| {
                matches!(argument.value_kind().as_deref(), Some("dynamic_shared_pointer" | "hidden_dynamic_lds_size"))
            };
            // Searching the bytes saves decoding nearly every list.
            args.have_lds = DYNAMIC.find(args.bytes).is_some() && kernel.args().any(is_lds);
        }
        kernel.0.has_lds_argument = args.have_lds && kernel.0.get(kernel::Slot::args as usize).is_some();
        kernel.0.args_size = args.bytes.len() as u32;
        Ok(kernel)
    }

    /// The value of `.args` in MessagePack. Many kernels have the same, so it can serve as the key of a cache.
    pub fn args_msgpack(&self) -> Option<&'a [u8]> {
        self.0.get(kernel::Slot::args as usize)?.0.get(..self.0.args_size as usize)
    }

    /// All keys and values, in their order. This is faster than [`Node::entries`], since it need not read `.args`.
    pub fn entries(&self) -> impl Iterator<Item = (Node<'a>, Node<'a>)> + use<'a> {
        self.0.map.entries_around(self.args_msgpack().unwrap_or_default())
    }

    /// Whether an argument points to LDS that the launch adds, or gives its size.
    pub fn has_lds_argument(&self) -> bool {
        self.0.has_lds_argument
    }

    /// The arguments, explicit and hidden.
    pub fn args(&self) -> impl Iterator<Item = Argument<'a>> + use<'a> {
        let list = self.0.get(kernel::Slot::args as usize).unwrap_or(Node(&[]));
        list.read_items(|reader| Argument::read_with(reader, |_, reader| reader.skip()))
    }

    /// The bytes of `.symbol`, which is what a loader compares.
    #[inline]
    #[doc(hidden)]
    pub fn symbol_bytes(&self) -> Option<&'a [u8]> {
        self.0.get(kernel::Slot::symbol as usize)?.as_text_bytes()
    }
}

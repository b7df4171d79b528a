//! Every field, declared once.

use hsaco_target::Effect::{self, Fixed, Free, Intended, MayFall, MayRise};
use hsaco_target::Generation::{self, *};

use crate::Layout::{self, *};
use crate::field_id::declare_fields;
use crate::{Field, FieldId, Group};

// A row without `.to` lasts up to the newest generation, so a new one must not come in unseen.
const _: () = assert!(matches!(Generation::NEWEST, Gfx13), "decide which fields the new generation has");

/// A field of both layouts and every generation. The bits count from the start of its group.
const fn bits(low: usize, width: usize, description: &'static str) -> Field {
    Field {
        low,
        width,
        description,
        signed: false,
        since: Gfx6,
        until: None,
        shared: true,
        only_in: None,
        must_be_zero: false,
        directive: None,
        code_directive: None,
        // `named` takes these three from the row.
        key: "",
        group: Group::Kd,
        effect: Fixed(""),
    }
}

/// Whole bytes of one layout.
const fn bytes(layout: Layout, offset: usize, size: usize, description: &'static str) -> Field {
    bits(offset * 8, size * 8, description).only(layout)
}

/// Bits of the code properties, at byte 56 of both layouts.
const fn property(low: usize, width: usize, description: &'static str) -> Field {
    bits(56 * 8 + low, width, description)
}

impl Field {
    const fn named(self, id: FieldId, group: Group, effect: Effect) -> Self {
        let named = Self { key: id.key(), group, effect, ..self };
        if matches!(group, Group::Rsrc3) { named.only(KernelDescriptor) } else { named }
    }
    const fn only(self, layout: Layout) -> Self {
        Self { only_in: Some(layout), ..self }
    }

    const fn from(self, since: Generation) -> Self {
        Self { since, shared: false, ..self }
    }

    const fn to(self, until: Generation) -> Self {
        Self { until: Some(until), shared: false, ..self }
    }

    /// Later generations only widen the field.
    const fn shared(self) -> Self {
        Self { shared: true, ..self }
    }

    const fn signed(self) -> Self {
        Self { signed: true, ..self }
    }

    const fn zero(self) -> Self {
        Self { must_be_zero: true, ..self }
    }

    /// Its directive in `.amdhsa_kernel`.
    const fn asm(self, directive: &'static str) -> Self {
        Self { directive: Some(directive), ..self }
    }

    /// Its name in `.amd_kernel_code_t`. Neighbours with the same name are set together.
    const fn code_as(self, name: &'static str) -> Self {
        Self { code_directive: Some(name), ..self }
    }

    /// `.amd_kernel_code_t` sets it by its own name.
    const fn code(self) -> Self {
        self.code_as("")
    }
}

const LDS: Effect = MayRise("the code may use all of its LDS");
const SCRATCH: Effect = MayRise("the code may use all of its scratch");
const ARGUMENTS: Effect = MayRise("the code may read the whole argument block");
const REGISTERS: Effect = MayRise("the code may use all of these registers");
const STACK: Effect = MayRise("the code may use its stack");
const BARRIERS: Effect = MayRise("the code may use all of its barriers");
const GDS: Effect = MayRise("the code may use GDS");
const ALIGNMENT: Effect = MayRise("the code may access the memory with this alignment");
const ONE_UNIT: Effect = MayFall("the code synchronises as if a workgroup stayed on one compute unit");
const PREFETCH: Effect = MayFall("a prefetch past the end of the code may reach unmapped memory");
const FIRMWARE: Effect = MayFall("only the firmware or a debugger may turn it on");
const AT_ENTRY: Effect = Fixed("the code expects each value at entry in its register");
const PRELOAD: Effect = Fixed("the code expects these arguments in its SGPRs");
const WAVE_SIZE: Effect = Fixed("the code is built for waves of this size");
const DYNAMIC_VGPRS: Effect = Fixed("the code is built for this way of allocating VGPRs");
const TARGET: Effect = Fixed("it is a copy of the target ID, and changes only with that");
const VERSION: Effect = Fixed("the loader reads the other fields by it");
const DEBUGGER: Effect = Fixed("a debugger uses the registers that the code has left to it");
const FLOAT_MODE: Effect = Intended("floating-point results follow the new mode");
const TRAP: Effect = Intended("the wave traps, or no longer does");
const SPEED: Effect = Free("it affects only speed");
const UNREAD: Effect = Free("neither the runtime nor the hardware reads it");

declare_fields! {
    kd in Kd {
        GROUP_SEGMENT_FIXED_SIZE:
            bytes(KernelDescriptor, 0, 4, "Bytes of LDS per workgroup, without what a launch adds")
                .asm(".amdhsa_group_segment_fixed_size") => LDS;
        PRIVATE_SEGMENT_FIXED_SIZE: bytes(KernelDescriptor, 4, 4, "Bytes of scratch per work-item")
            .asm(".amdhsa_private_segment_fixed_size") => SCRATCH;
        KERNARG_SIZE: bytes(KernelDescriptor, 8, 4, "Bytes of kernel arguments; 0 leaves it unspecified")
            .asm(".amdhsa_kernarg_size") => ARGUMENTS;
        AMD_KERNEL_CODE_VERSION_MAJOR: bytes(AmdKernelCode, 0, 4, "Major version of this structure")
            .code_as("amd_code_version_major") => VERSION;
        AMD_KERNEL_CODE_VERSION_MINOR: bytes(AmdKernelCode, 4, 4, "Minor version of this structure")
            .code_as("amd_code_version_minor") => VERSION;
        AMD_MACHINE_KIND: bytes(AmdKernelCode, 8, 2, "1 for an AMD GPU").code() => TARGET;
        AMD_MACHINE_VERSION_MAJOR: bytes(AmdKernelCode, 10, 2, "The processor's major version").code() => TARGET;
        AMD_MACHINE_VERSION_MINOR: bytes(AmdKernelCode, 12, 2, "The processor's minor version").code() => TARGET;
        AMD_MACHINE_VERSION_STEPPING: bytes(AmdKernelCode, 14, 2, "The processor's stepping").code() => TARGET;
        KERNEL_CODE_ENTRY_BYTE_OFFSET: bits(128, 64, "Distance from the descriptor to the first instruction")
            .signed().code() => Fixed("the kernel would start at another instruction");
        KERNEL_CODE_PREFETCH_BYTE_OFFSET: bytes(AmdKernelCode, 24, 8, "Start of the code to prefetch").signed()
            => Fixed("a prefetch outside the code may reach unmapped memory");
        KERNEL_CODE_PREFETCH_BYTE_SIZE: bytes(AmdKernelCode, 32, 8, "Bytes of code to prefetch").code() => PREFETCH;
        MAX_SCRATCH_BACKING_MEMORY_BYTE_SIZE: bytes(AmdKernelCode, 40, 8, "Scratch needed at full occupancy") => UNREAD;
        ENABLE_SGPR_PRIVATE_SEGMENT_BUFFER: property(0, 1, "Four SGPRs describe the scratch buffer")
            .asm(".amdhsa_user_sgpr_private_segment_buffer").code() => AT_ENTRY;
        ENABLE_SGPR_DISPATCH_PTR: property(1, 1, "Two SGPRs point to the dispatch packet")
            .asm(".amdhsa_user_sgpr_dispatch_ptr").code() => AT_ENTRY;
        ENABLE_SGPR_QUEUE_PTR: property(2, 1, "Two SGPRs point to the queue").asm(".amdhsa_user_sgpr_queue_ptr").code()
            => AT_ENTRY;
        ENABLE_SGPR_KERNARG_SEGMENT_PTR: property(3, 1, "Two SGPRs point to the arguments")
            .asm(".amdhsa_user_sgpr_kernarg_segment_ptr").code() => AT_ENTRY;
        ENABLE_SGPR_DISPATCH_ID: property(4, 1, "Two SGPRs hold the dispatch id")
            .asm(".amdhsa_user_sgpr_dispatch_id").code() => AT_ENTRY;
        ENABLE_SGPR_FLAT_SCRATCH_INIT: property(5, 1, "Two SGPRs hold the base for flat scratch")
            .asm(".amdhsa_user_sgpr_flat_scratch_init").code() => AT_ENTRY;
        ENABLE_SGPR_PRIVATE_SEGMENT_SIZE: property(6, 1, "One SGPR holds the scratch size of a work-item")
            .asm(".amdhsa_user_sgpr_private_segment_size").code() => AT_ENTRY;
        ENABLE_SGPR_GRID_WORKGROUP_COUNT_X: property(7, 1, "One SGPR counts workgroups in X")
            .only(AmdKernelCode).code() => AT_ENTRY;
        ENABLE_SGPR_GRID_WORKGROUP_COUNT_Y: property(8, 1, "One SGPR counts workgroups in Y")
            .only(AmdKernelCode).code() => AT_ENTRY;
        ENABLE_SGPR_GRID_WORKGROUP_COUNT_Z: property(9, 1, "One SGPR counts workgroups in Z")
            .only(AmdKernelCode).code() => AT_ENTRY;
        ENABLE_WAVEFRONT_SIZE32: property(10, 1, "Wavefronts have 32 lanes, not 64")
            .from(Gfx10).asm(".amdhsa_wavefront_size32").code() => WAVE_SIZE;
        USES_DYNAMIC_STACK: property(11, 1, "The stack size is not known at compile time")
            .only(KernelDescriptor).asm(".amdhsa_uses_dynamic_stack") => STACK;
        KERNARG_PRELOAD_SPEC_LENGTH:
            property(16, 7, "Dwords of arguments to preload into SGPRs")
                .only(KernelDescriptor).from(Gfx90a).to(Gfx90a).asm(".amdhsa_user_sgpr_kernarg_preload_length"),
            property(16, 7, "Dwords of arguments to preload into SGPRs")
                .only(KernelDescriptor).from(Gfx125).to(Gfx125).asm(".amdhsa_user_sgpr_kernarg_preload_length")
            => PRELOAD;
        KERNARG_PRELOAD_SPEC_OFFSET:
            property(23, 9, "First dword of the arguments to preload")
                .only(KernelDescriptor).from(Gfx90a).to(Gfx90a).asm(".amdhsa_user_sgpr_kernarg_preload_offset"),
            property(23, 9, "First dword of the arguments to preload")
                .only(KernelDescriptor).from(Gfx125).to(Gfx125).asm(".amdhsa_user_sgpr_kernarg_preload_offset")
            => PRELOAD;
        ENABLE_ORDERED_APPEND_GDS: property(16, 1, "Uses ordered append in GDS").only(AmdKernelCode).code() => GDS;
        PRIVATE_ELEMENT_SIZE: property(17, 2, "Scratch is interleaved by 2 << n bytes").only(AmdKernelCode).code()
            => Fixed("the code computes scratch addresses by it");
        IS_PTR64: property(19, 1, "Global addresses have 64 bits").only(AmdKernelCode).code()
            => Fixed("the code is built for addresses of this size");
        IS_DYNAMIC_CALLSTACK: property(20, 1, "The stack size is not known at compile time").only(AmdKernelCode).code()
            => STACK;
        IS_DEBUG_ENABLED: property(21, 1, "Built with support for a debugger").only(AmdKernelCode).code() => DEBUGGER;
        IS_XNACK_ENABLED: property(22, 1, "Built to survive XNACK replay").only(AmdKernelCode).code()
            => MayFall("code that is built without XNACK cannot replay an access");
        WORKITEM_PRIVATE_SEGMENT_BYTE_SIZE: bytes(AmdKernelCode, 60, 4, "Bytes of scratch per work-item").code()
            => SCRATCH;
        WORKGROUP_GROUP_SEGMENT_BYTE_SIZE: bytes(AmdKernelCode, 64, 4, "Bytes of LDS per workgroup").code() => LDS;
        GDS_SEGMENT_BYTE_SIZE: bytes(AmdKernelCode, 68, 4, "Bytes of GDS").code() => GDS;
        KERNARG_SEGMENT_BYTE_SIZE: bytes(AmdKernelCode, 72, 8, "Bytes of kernel arguments").code() => ARGUMENTS;
        WORKGROUP_FBARRIER_COUNT: bytes(AmdKernelCode, 80, 4, "Number of fine-grained barriers").code() => BARRIERS;
        WAVEFRONT_SGPR_COUNT: bytes(AmdKernelCode, 84, 2, "SGPRs in use, with the special ones").code() => REGISTERS;
        WORKITEM_VGPR_COUNT: bytes(AmdKernelCode, 86, 2, "VGPRs in use").code() => REGISTERS;
        RESERVED_VGPR_FIRST: bytes(AmdKernelCode, 88, 2, "First VGPR kept for the debugger").code() => DEBUGGER;
        RESERVED_VGPR_COUNT: bytes(AmdKernelCode, 90, 2, "Number of VGPRs kept for the debugger").code() => DEBUGGER;
        RESERVED_SGPR_FIRST: bytes(AmdKernelCode, 92, 2, "First SGPR kept for the debugger").code() => DEBUGGER;
        RESERVED_SGPR_COUNT: bytes(AmdKernelCode, 94, 2, "Number of SGPRs kept for the debugger").code() => DEBUGGER;
        DEBUG_WAVEFRONT_PRIVATE_SEGMENT_OFFSET_SGPR: bytes(AmdKernelCode, 96, 2, "SGPR with the scratch offset").code()
            => DEBUGGER;
        DEBUG_PRIVATE_SEGMENT_BUFFER_SGPR: bytes(AmdKernelCode, 98, 2, "First SGPR of the scratch buffer").code()
            => DEBUGGER;
        KERNARG_SEGMENT_ALIGNMENT: bytes(AmdKernelCode, 100, 1, "Log2 of the alignment of the arguments").code()
            => ALIGNMENT;
        GROUP_SEGMENT_ALIGNMENT: bytes(AmdKernelCode, 101, 1, "Log2 of the alignment of LDS").code() => ALIGNMENT;
        PRIVATE_SEGMENT_ALIGNMENT: bytes(AmdKernelCode, 102, 1, "Log2 of the alignment of scratch").code() => ALIGNMENT;
        WAVEFRONT_SIZE: bytes(AmdKernelCode, 103, 1, "Log2 of the lanes in a wavefront").code() => WAVE_SIZE;
        CALL_CONVENTION: bytes(AmdKernelCode, 104, 4, "The calling convention, or -1").signed().code() => UNREAD;
        RUNTIME_LOADER_KERNEL_SYMBOL: bytes(AmdKernelCode, 120, 8, "Overwritten by the loader").code()
            => Free("the loader overwrites it");
        ENABLED_CONTROL_DIRECTIVES: bytes(AmdKernelCode, 128, 8, "Which of the HSAIL directives below apply") => UNREAD;
        ENABLE_BREAK_EXCEPTIONS: bytes(AmdKernelCode, 136, 2, "Exceptions that stop the wavefront") => UNREAD;
        ENABLE_DETECT_EXCEPTIONS: bytes(AmdKernelCode, 138, 2, "Exceptions that are recorded") => UNREAD;
        MAX_DYNAMIC_GROUP_SIZE: bytes(AmdKernelCode, 140, 4, "Most LDS that a launch may add") => UNREAD;
        MAX_FLAT_GRID_SIZE: bytes(AmdKernelCode, 144, 8, "Most work-items in a grid") => UNREAD;
        MAX_FLAT_WORKGROUP_SIZE: bytes(AmdKernelCode, 152, 4, "Most work-items in a workgroup") => UNREAD;
        REQUIRED_DIM: bytes(AmdKernelCode, 156, 1, "Dimensions of every launch") => UNREAD;
        REQUIRED_GRID_SIZE_X: bytes(AmdKernelCode, 160, 8, "Grid size in X") => UNREAD;
        REQUIRED_GRID_SIZE_Y: bytes(AmdKernelCode, 168, 8, "Grid size in Y") => UNREAD;
        REQUIRED_GRID_SIZE_Z: bytes(AmdKernelCode, 176, 8, "Grid size in Z") => UNREAD;
        REQUIRED_WORKGROUP_SIZE_X: bytes(AmdKernelCode, 184, 4, "Workgroup size in X") => UNREAD;
        REQUIRED_WORKGROUP_SIZE_Y: bytes(AmdKernelCode, 188, 4, "Workgroup size in Y") => UNREAD;
        REQUIRED_WORKGROUP_SIZE_Z: bytes(AmdKernelCode, 192, 4, "Workgroup size in Z") => UNREAD;
    }
    rsrc1 in Rsrc1 {
        GRANULATED_WORKITEM_VGPR_COUNT: bits(0, 6, "Granules of VGPRs, less one").asm(".amdhsa_next_free_vgpr").code()
            => REGISTERS;
        GRANULATED_WAVEFRONT_SGPR_COUNT:
            bits(6, 4, "Granules of 8 SGPRs, less one").to(Gfx90a).asm(".amdhsa_next_free_sgpr").code(),
            bits(6, 4, "Unused: a wavefront gets all SGPRs").from(Gfx10).zero().code() => REGISTERS;
        PRIORITY: bits(10, 2, "Priority that a wavefront starts at").zero().code() => SPEED;
        FLOAT_ROUND_MODE_32: bits(12, 2, "Rounding of f32: 0 nearest even, 1 up, 2 down, 3 to zero")
            .asm(".amdhsa_float_round_mode_32").code_as("float_mode") => FLOAT_MODE;
        FLOAT_ROUND_MODE_16_64: bits(14, 2, "The same for f16 and f64")
            .asm(".amdhsa_float_round_mode_16_64").code_as("float_mode") => FLOAT_MODE;
        FLOAT_DENORM_MODE_32: bits(16, 2, "f32 denormals to flush: 0 all, 1 results, 2 inputs, 3 none")
            .asm(".amdhsa_float_denorm_mode_32").code_as("float_mode") => FLOAT_MODE;
        FLOAT_DENORM_MODE_16_64: bits(18, 2, "The same for f16 and f64")
            .asm(".amdhsa_float_denorm_mode_16_64").code_as("float_mode") => FLOAT_MODE;
        PRIV: bits(20, 1, "Start with the trap handler's privilege").zero().code() => FIRMWARE;
        ENABLE_DX10_CLAMP: bits(21, 1, "Clamping turns NaN into 0").to(Gfx11).asm(".amdhsa_dx10_clamp").code()
            => FLOAT_MODE;
        WG_RR_EN: bits(21, 1, "Schedule wavefronts in turn, not oldest first")
            .from(Gfx12).asm(".amdhsa_round_robin_scheduling") => SPEED;
        DEBUG_MODE: bits(22, 1, "Start in single-step mode").zero().code() => FIRMWARE;
        ENABLE_IEEE_MODE: bits(23, 1, "Signalling NaNs follow IEEE 754-2008").to(Gfx11).asm(".amdhsa_ieee_mode").code()
            => FLOAT_MODE;
        DISABLE_PERF: bits(23, 1, "Reserved").from(Gfx12).zero() => FIRMWARE;
        BULKY: bits(24, 1, "One workgroup per compute unit").zero() => FIRMWARE;
        CDBG_USER: bits(25, 1, "A flag for debugging code").zero() => FIRMWARE;
        FP16_OVFL: bits(26, 1, "f16 overflow gives the largest finite value, not infinity")
            .from(Gfx9).asm(".amdhsa_fp16_overflow") => FLOAT_MODE;
        FLAT_SCRATCH_IS_NV: bits(27, 1, "Flat accesses to scratch are always non-volatile").from(Gfx125)
            => Fixed("the code is built for this caching of scratch");
        WGP_MODE: bits(29, 1, "A workgroup spreads over two compute units")
            .from(Gfx10).asm(".amdhsa_workgroup_processor_mode").code_as("enable_wgp_mode") => ONE_UNIT;
        MEM_ORDERED: bits(30, 1, "Loads and samples report completion in order")
            .from(Gfx10).asm(".amdhsa_memory_ordered").code_as("enable_mem_ordered")
            => MayRise("the code may wait for its loads as if they ended in order");
        FWD_PROGRESS: bits(31, 1, "Every wavefront makes progress")
            .from(Gfx10).asm(".amdhsa_forward_progress").code_as("enable_fwd_progress")
            => MayRise("a wave may wait for another that would never run");
    }
    rsrc2 in Rsrc2 {
        ENABLE_PRIVATE_SEGMENT: bits(0, 1, "Set up scratch")
            .asm(".amdhsa_enable_private_segment").code_as("enable_sgpr_private_segment_wave_byte_offset") => SCRATCH;
        USER_SGPR_COUNT:
            bits(1, 5, "User SGPRs; the system SGPRs follow them")
                .to(Gfx12).shared().asm(".amdhsa_user_sgpr_count").code(),
            bits(1, 6, "User SGPRs; the system SGPRs follow them").from(Gfx125).asm(".amdhsa_user_sgpr_count").code()
            => AT_ENTRY;
        ENABLE_TRAP_HANDLER: bits(6, 1, "A trap handler is installed").to(Gfx11).zero().code() => FIRMWARE;
        ENABLE_DYNAMIC_VGPR: bits(6, 1, "A wavefront allocates VGPRs as it runs").from(Gfx12).to(Gfx12)
            => DYNAMIC_VGPRS;
        ENABLE_SGPR_WORKGROUP_ID_X: bits(7, 1, "Provide the workgroup id in X")
            .asm(".amdhsa_system_sgpr_workgroup_id_x").code() => AT_ENTRY;
        ENABLE_SGPR_WORKGROUP_ID_Y: bits(8, 1, "Provide the workgroup id in Y")
            .asm(".amdhsa_system_sgpr_workgroup_id_y").code() => AT_ENTRY;
        ENABLE_SGPR_WORKGROUP_ID_Z: bits(9, 1, "Provide the workgroup id in Z")
            .asm(".amdhsa_system_sgpr_workgroup_id_z").code() => AT_ENTRY;
        ENABLE_SGPR_WORKGROUP_INFO: bits(10, 1, "One SGPR holds the workgroup's wavefront count and more")
            .asm(".amdhsa_system_sgpr_workgroup_info").code() => AT_ENTRY;
        ENABLE_VGPR_WORKITEM_ID: bits(11, 2, "Work-item ids to provide: 0 X, 1 also Y, 2 also Z")
            .asm(".amdhsa_system_vgpr_workitem_id").code() => AT_ENTRY;
        ENABLE_EXCEPTION_ADDRESS_WATCH: bits(13, 1, "Trap on a watched address").zero().code_as("enable_exception_msb")
            => FIRMWARE;
        ENABLE_EXCEPTION_MEMORY: bits(14, 1, "Trap on a memory violation").zero().code_as("enable_exception_msb")
            => FIRMWARE;
        GRANULATED_LDS_SIZE: bits(15, 9, "Granules of LDS; HSA takes them from the dispatch packet").zero().code()
            => LDS;
        ENABLE_EXCEPTION_IEEE_754_FP_INVALID_OPERATION: bits(24, 1, "Trap on an invalid operation")
            .asm(".amdhsa_exception_fp_ieee_invalid_op").code_as("enable_exception") => TRAP;
        ENABLE_EXCEPTION_FP_DENORMAL_SOURCE: bits(25, 1, "Trap on a denormal input")
            .asm(".amdhsa_exception_fp_denorm_src").code_as("enable_exception") => TRAP;
        ENABLE_EXCEPTION_IEEE_754_FP_DIVISION_BY_ZERO: bits(26, 1, "Trap on floating-point division by zero")
            .asm(".amdhsa_exception_fp_ieee_div_zero").code_as("enable_exception") => TRAP;
        ENABLE_EXCEPTION_IEEE_754_FP_OVERFLOW: bits(27, 1, "Trap on overflow")
            .asm(".amdhsa_exception_fp_ieee_overflow").code_as("enable_exception") => TRAP;
        ENABLE_EXCEPTION_IEEE_754_FP_UNDERFLOW: bits(28, 1, "Trap on underflow")
            .asm(".amdhsa_exception_fp_ieee_underflow").code_as("enable_exception") => TRAP;
        ENABLE_EXCEPTION_IEEE_754_FP_INEXACT: bits(29, 1, "Trap on an inexact result")
            .asm(".amdhsa_exception_fp_ieee_inexact").code_as("enable_exception") => TRAP;
        ENABLE_EXCEPTION_INT_DIVIDE_BY_ZERO: bits(30, 1, "Trap on integer division by zero")
            .asm(".amdhsa_exception_int_div_zero").code_as("enable_exception") => TRAP;
    }
    rsrc3 in Rsrc3 {
        ACCUM_OFFSET: bits(0, 6, "The first AGPR is register 4 * (n + 1) of the shared file")
            .from(Gfx90a).to(Gfx90a).asm(".amdhsa_accum_offset")
            => Fixed("the code is built for this many VGPRs before its AGPRs");
        TG_SPLIT: bits(16, 1, "A workgroup may be split between compute units")
            .from(Gfx90a).to(Gfx90a).asm(".amdhsa_tg_split") => ONE_UNIT;
        SHARED_VGPR_COUNT: bits(0, 4, "Granules of 8 VGPRs shared by the halves of a wave64")
            .from(Gfx10).to(Gfx11).asm(".amdhsa_shared_vgpr_count") => REGISTERS;
        INST_PREF_SIZE:
            bits(4, 6, "Code to prefetch, in units of 128 bytes").from(Gfx11).to(Gfx11).asm(".amdhsa_inst_pref_size"),
            bits(4, 8, "Code to prefetch, in units of 128 bytes").from(Gfx12).asm(".amdhsa_inst_pref_size") => PREFETCH;
        TRAP_ON_START: bits(10, 1, "Enter the trap handler at the start").from(Gfx11).to(Gfx11).zero() => FIRMWARE;
        TRAP_ON_END: bits(11, 1, "Enter the trap handler at the end").from(Gfx11).to(Gfx11).zero() => FIRMWARE;
        GLG_EN: bits(13, 1, "Group launch guarantee").from(Gfx12)
            => MayRise("a wave may wait for another that would never run");
        NAMED_BAR_CNT: bits(14, 3, "Named barriers per workgroup, in fours")
            .from(Gfx125).asm(".amdhsa_named_barrier_count") => BARRIERS;
        ENABLE_DYNAMIC_VGPR: bits(17, 1, "A wavefront allocates VGPRs as it runs").from(Gfx125) => DYNAMIC_VGPRS;
        TCP_SPLIT: bits(18, 3, "Preferred LDS share of the cache: 64 KiB * (n - 1), or 0 for any").from(Gfx125)
            => SPEED;
        ENABLE_DIDT_THROTTLE: bits(21, 1, "Throttle sudden changes of current").from(Gfx125) => SPEED;
        IMAGE_OP: bits(31, 1, "Image reads wait for earlier graphics stages").from(Gfx11).zero()
            => MayRise("the code may read what an earlier stage writes");
    }
}

//! Every field, declared once.

use hsaco_target::Generation::{self, *};

use crate::Layout::{self, *};
use crate::{Field, Group};

/// A field of both layouts and every generation. The key gives the group, and the bits count from its start.
const fn bits(key: &'static str, low: usize, width: usize, description: &'static str) -> Field {
    let (group, only_in) = match key.as_bytes() {
        [b'r', b's', b'r', b'c', b'1', ..] => (Group::Rsrc1, None),
        [b'r', b's', b'r', b'c', b'2', ..] => (Group::Rsrc2, None),
        [b'r', b's', b'r', b'c', b'3', ..] => (Group::Rsrc3, Some(KernelDescriptor)),
        _ => (Group::Kd, None),
    };
    let (signed, must_be_zero, directive, code_directive) = (false, false, None, None);
    let (since, until, shared) = (Gfx6, None, true);
    Field {
        key,
        group,
        low,
        width,
        signed,
        since,
        until,
        shared,
        only_in,
        must_be_zero,
        directive,
        code_directive,
        description,
    }
}

/// Whole bytes of one layout.
const fn bytes(layout: Layout, key: &'static str, offset: usize, size: usize, description: &'static str) -> Field {
    bits(key, offset * 8, size * 8, description).only(layout)
}

/// Bits of the code properties, at byte 56 of both layouts.
const fn property(key: &'static str, low: usize, width: usize, description: &'static str) -> Field {
    bits(key, 56 * 8 + low, width, description)
}

impl Field {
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

pub(crate) static FIELDS: &[Field] = &[
    bytes(
        KernelDescriptor,
        "kd.group_segment_fixed_size",
        0,
        4,
        "Bytes of LDS per workgroup, without what a launch adds",
    )
    .asm(".amdhsa_group_segment_fixed_size"),
    bytes(KernelDescriptor, "kd.private_segment_fixed_size", 4, 4, "Bytes of scratch per work-item")
        .asm(".amdhsa_private_segment_fixed_size"),
    bytes(KernelDescriptor, "kd.kernarg_size", 8, 4, "Bytes of kernel arguments; 0 leaves it unspecified")
        .asm(".amdhsa_kernarg_size"),
    bytes(AmdKernelCode, "kd.amd_kernel_code_version_major", 0, 4, "Major version of this structure")
        .code_as("amd_code_version_major"),
    bytes(AmdKernelCode, "kd.amd_kernel_code_version_minor", 4, 4, "Minor version of this structure")
        .code_as("amd_code_version_minor"),
    bytes(AmdKernelCode, "kd.amd_machine_kind", 8, 2, "1 for an AMD GPU").code(),
    bytes(AmdKernelCode, "kd.amd_machine_version_major", 10, 2, "The processor's major version").code(),
    bytes(AmdKernelCode, "kd.amd_machine_version_minor", 12, 2, "The processor's minor version").code(),
    bytes(AmdKernelCode, "kd.amd_machine_version_stepping", 14, 2, "The processor's stepping").code(),
    bits("kd.kernel_code_entry_byte_offset", 128, 64, "Distance from the descriptor to the first instruction")
        .signed()
        .code(),
    bytes(AmdKernelCode, "kd.kernel_code_prefetch_byte_offset", 24, 8, "Start of the code to prefetch").signed(),
    bytes(AmdKernelCode, "kd.kernel_code_prefetch_byte_size", 32, 8, "Bytes of code to prefetch").code(),
    bytes(AmdKernelCode, "kd.max_scratch_backing_memory_byte_size", 40, 8, "Scratch needed at full occupancy"),
    property("kd.enable_sgpr_private_segment_buffer", 0, 1, "Four SGPRs describe the scratch buffer")
        .asm(".amdhsa_user_sgpr_private_segment_buffer")
        .code(),
    property("kd.enable_sgpr_dispatch_ptr", 1, 1, "Two SGPRs point to the dispatch packet")
        .asm(".amdhsa_user_sgpr_dispatch_ptr")
        .code(),
    property("kd.enable_sgpr_queue_ptr", 2, 1, "Two SGPRs point to the queue")
        .asm(".amdhsa_user_sgpr_queue_ptr")
        .code(),
    property("kd.enable_sgpr_kernarg_segment_ptr", 3, 1, "Two SGPRs point to the arguments")
        .asm(".amdhsa_user_sgpr_kernarg_segment_ptr")
        .code(),
    property("kd.enable_sgpr_dispatch_id", 4, 1, "Two SGPRs hold the dispatch id")
        .asm(".amdhsa_user_sgpr_dispatch_id")
        .code(),
    property("kd.enable_sgpr_flat_scratch_init", 5, 1, "Two SGPRs hold the base for flat scratch")
        .asm(".amdhsa_user_sgpr_flat_scratch_init")
        .code(),
    property("kd.enable_sgpr_private_segment_size", 6, 1, "One SGPR holds the scratch size of a work-item")
        .asm(".amdhsa_user_sgpr_private_segment_size")
        .code(),
    property("kd.enable_sgpr_grid_workgroup_count_x", 7, 1, "One SGPR counts workgroups in X")
        .only(AmdKernelCode)
        .code(),
    property("kd.enable_sgpr_grid_workgroup_count_y", 8, 1, "One SGPR counts workgroups in Y")
        .only(AmdKernelCode)
        .code(),
    property("kd.enable_sgpr_grid_workgroup_count_z", 9, 1, "One SGPR counts workgroups in Z")
        .only(AmdKernelCode)
        .code(),
    property("kd.enable_wavefront_size32", 10, 1, "Wavefronts have 32 lanes, not 64")
        .from(Gfx10)
        .asm(".amdhsa_wavefront_size32")
        .code(),
    property("kd.uses_dynamic_stack", 11, 1, "The stack size is not known at compile time")
        .only(KernelDescriptor)
        .asm(".amdhsa_uses_dynamic_stack"),
    property("kd.kernarg_preload_spec_length", 16, 7, "Dwords of arguments to preload into SGPRs")
        .only(KernelDescriptor)
        .from(Gfx90a)
        .to(Gfx90a)
        .asm(".amdhsa_user_sgpr_kernarg_preload_length"),
    property("kd.kernarg_preload_spec_offset", 23, 9, "First dword of the arguments to preload")
        .only(KernelDescriptor)
        .from(Gfx90a)
        .to(Gfx90a)
        .asm(".amdhsa_user_sgpr_kernarg_preload_offset"),
    property("kd.kernarg_preload_spec_length", 16, 7, "Dwords of arguments to preload into SGPRs")
        .only(KernelDescriptor)
        .from(Gfx125)
        .asm(".amdhsa_user_sgpr_kernarg_preload_length"),
    property("kd.kernarg_preload_spec_offset", 23, 9, "First dword of the arguments to preload")
        .only(KernelDescriptor)
        .from(Gfx125)
        .asm(".amdhsa_user_sgpr_kernarg_preload_offset"),
    property("kd.enable_ordered_append_gds", 16, 1, "Uses ordered append in GDS").only(AmdKernelCode).code(),
    property("kd.private_element_size", 17, 2, "Scratch is interleaved by 2 << n bytes").only(AmdKernelCode).code(),
    property("kd.is_ptr64", 19, 1, "Global addresses have 64 bits").only(AmdKernelCode).code(),
    property("kd.is_dynamic_callstack", 20, 1, "The stack size is not known at compile time")
        .only(AmdKernelCode)
        .code(),
    property("kd.is_debug_enabled", 21, 1, "Built with support for a debugger").only(AmdKernelCode).code(),
    property("kd.is_xnack_enabled", 22, 1, "Built to survive XNACK replay").only(AmdKernelCode).code(),
    bytes(AmdKernelCode, "kd.workitem_private_segment_byte_size", 60, 4, "Bytes of scratch per work-item").code(),
    bytes(AmdKernelCode, "kd.workgroup_group_segment_byte_size", 64, 4, "Bytes of LDS per workgroup").code(),
    bytes(AmdKernelCode, "kd.gds_segment_byte_size", 68, 4, "Bytes of GDS").code(),
    bytes(AmdKernelCode, "kd.kernarg_segment_byte_size", 72, 8, "Bytes of kernel arguments").code(),
    bytes(AmdKernelCode, "kd.workgroup_fbarrier_count", 80, 4, "Number of fine-grained barriers").code(),
    bytes(AmdKernelCode, "kd.wavefront_sgpr_count", 84, 2, "SGPRs in use, with the special ones").code(),
    bytes(AmdKernelCode, "kd.workitem_vgpr_count", 86, 2, "VGPRs in use").code(),
    bytes(AmdKernelCode, "kd.reserved_vgpr_first", 88, 2, "First VGPR kept for the debugger").code(),
    bytes(AmdKernelCode, "kd.reserved_vgpr_count", 90, 2, "Number of VGPRs kept for the debugger").code(),
    bytes(AmdKernelCode, "kd.reserved_sgpr_first", 92, 2, "First SGPR kept for the debugger").code(),
    bytes(AmdKernelCode, "kd.reserved_sgpr_count", 94, 2, "Number of SGPRs kept for the debugger").code(),
    bytes(AmdKernelCode, "kd.debug_wavefront_private_segment_offset_sgpr", 96, 2, "SGPR with the scratch offset")
        .code(),
    bytes(AmdKernelCode, "kd.debug_private_segment_buffer_sgpr", 98, 2, "First SGPR of the scratch buffer").code(),
    bytes(AmdKernelCode, "kd.kernarg_segment_alignment", 100, 1, "Log2 of the alignment of the arguments").code(),
    bytes(AmdKernelCode, "kd.group_segment_alignment", 101, 1, "Log2 of the alignment of LDS").code(),
    bytes(AmdKernelCode, "kd.private_segment_alignment", 102, 1, "Log2 of the alignment of scratch").code(),
    bytes(AmdKernelCode, "kd.wavefront_size", 103, 1, "Log2 of the lanes in a wavefront").code(),
    bytes(AmdKernelCode, "kd.call_convention", 104, 4, "The calling convention, or -1").signed().code(),
    bytes(AmdKernelCode, "kd.runtime_loader_kernel_symbol", 120, 8, "Overwritten by the loader").code(),
    bytes(AmdKernelCode, "kd.enabled_control_directives", 128, 8, "Which of the HSAIL directives below apply"),
    bytes(AmdKernelCode, "kd.enable_break_exceptions", 136, 2, "Exceptions that stop the wavefront"),
    bytes(AmdKernelCode, "kd.enable_detect_exceptions", 138, 2, "Exceptions that are recorded"),
    bytes(AmdKernelCode, "kd.max_dynamic_group_size", 140, 4, "Most LDS that a launch may add"),
    bytes(AmdKernelCode, "kd.max_flat_grid_size", 144, 8, "Most work-items in a grid"),
    bytes(AmdKernelCode, "kd.max_flat_workgroup_size", 152, 4, "Most work-items in a workgroup"),
    bytes(AmdKernelCode, "kd.required_dim", 156, 1, "Dimensions of every launch"),
    bytes(AmdKernelCode, "kd.required_grid_size_x", 160, 8, "Grid size in X"),
    bytes(AmdKernelCode, "kd.required_grid_size_y", 168, 8, "Grid size in Y"),
    bytes(AmdKernelCode, "kd.required_grid_size_z", 176, 8, "Grid size in Z"),
    bytes(AmdKernelCode, "kd.required_workgroup_size_x", 184, 4, "Workgroup size in X"),
    bytes(AmdKernelCode, "kd.required_workgroup_size_y", 188, 4, "Workgroup size in Y"),
    bytes(AmdKernelCode, "kd.required_workgroup_size_z", 192, 4, "Workgroup size in Z"),
    bits("rsrc1.granulated_workitem_vgpr_count", 0, 6, "Granules of VGPRs, less one")
        .asm(".amdhsa_next_free_vgpr")
        .code(),
    bits("rsrc1.granulated_wavefront_sgpr_count", 6, 4, "Granules of 8 SGPRs, less one")
        .to(Gfx90a)
        .asm(".amdhsa_next_free_sgpr")
        .code(),
    bits("rsrc1.granulated_wavefront_sgpr_count", 6, 4, "Unused: a wavefront gets all SGPRs").from(Gfx10).zero().code(),
    bits("rsrc1.priority", 10, 2, "Priority that a wavefront starts at").zero().code(),
    bits("rsrc1.float_round_mode_32", 12, 2, "Rounding of f32: 0 nearest even, 1 up, 2 down, 3 to zero")
        .asm(".amdhsa_float_round_mode_32")
        .code_as("float_mode"),
    bits("rsrc1.float_round_mode_16_64", 14, 2, "The same for f16 and f64")
        .asm(".amdhsa_float_round_mode_16_64")
        .code_as("float_mode"),
    bits("rsrc1.float_denorm_mode_32", 16, 2, "f32 denormals to flush: 0 all, 1 results, 2 inputs, 3 none")
        .asm(".amdhsa_float_denorm_mode_32")
        .code_as("float_mode"),
    bits("rsrc1.float_denorm_mode_16_64", 18, 2, "The same for f16 and f64")
        .asm(".amdhsa_float_denorm_mode_16_64")
        .code_as("float_mode"),
    bits("rsrc1.priv", 20, 1, "Start with the trap handler's privilege").zero().code(),
    bits("rsrc1.enable_dx10_clamp", 21, 1, "Clamping turns NaN into 0").to(Gfx11).asm(".amdhsa_dx10_clamp").code(),
    bits("rsrc1.wg_rr_en", 21, 1, "Schedule wavefronts in turn, not oldest first")
        .from(Gfx12)
        .asm(".amdhsa_round_robin_scheduling"),
    bits("rsrc1.debug_mode", 22, 1, "Start in single-step mode").zero().code(),
    bits("rsrc1.enable_ieee_mode", 23, 1, "Signalling NaNs follow IEEE 754-2008")
        .to(Gfx11)
        .asm(".amdhsa_ieee_mode")
        .code(),
    bits("rsrc1.disable_perf", 23, 1, "Reserved").from(Gfx12).zero(),
    bits("rsrc1.bulky", 24, 1, "One workgroup per compute unit").zero(),
    bits("rsrc1.cdbg_user", 25, 1, "A flag for debugging code").zero(),
    bits("rsrc1.fp16_ovfl", 26, 1, "f16 overflow gives the largest finite value, not infinity")
        .from(Gfx9)
        .asm(".amdhsa_fp16_overflow"),
    bits("rsrc1.flat_scratch_is_nv", 27, 1, "Flat accesses to scratch are always non-volatile").from(Gfx125),
    bits("rsrc1.wgp_mode", 29, 1, "A workgroup spreads over two compute units")
        .from(Gfx10)
        .asm(".amdhsa_workgroup_processor_mode")
        .code_as("enable_wgp_mode"),
    bits("rsrc1.mem_ordered", 30, 1, "Loads and samples report completion in order")
        .from(Gfx10)
        .asm(".amdhsa_memory_ordered")
        .code_as("enable_mem_ordered"),
    bits("rsrc1.fwd_progress", 31, 1, "Every wavefront makes progress")
        .from(Gfx10)
        .asm(".amdhsa_forward_progress")
        .code_as("enable_fwd_progress"),
    bits("rsrc2.enable_private_segment", 0, 1, "Set up scratch")
        .asm(".amdhsa_enable_private_segment")
        .code_as("enable_sgpr_private_segment_wave_byte_offset"),
    bits("rsrc2.user_sgpr_count", 1, 5, "User SGPRs; the system SGPRs follow them")
        .to(Gfx12)
        .shared()
        .asm(".amdhsa_user_sgpr_count")
        .code(),
    bits("rsrc2.user_sgpr_count", 1, 6, "User SGPRs; the system SGPRs follow them")
        .from(Gfx125)
        .asm(".amdhsa_user_sgpr_count")
        .code(),
    bits("rsrc2.enable_trap_handler", 6, 1, "A trap handler is installed").to(Gfx11).zero().code(),
    bits("rsrc2.enable_dynamic_vgpr", 6, 1, "A wavefront allocates VGPRs as it runs").from(Gfx12).to(Gfx12),
    bits("rsrc2.enable_sgpr_workgroup_id_x", 7, 1, "Provide the workgroup id in X")
        .asm(".amdhsa_system_sgpr_workgroup_id_x")
        .code(),
    bits("rsrc2.enable_sgpr_workgroup_id_y", 8, 1, "Provide the workgroup id in Y")
        .asm(".amdhsa_system_sgpr_workgroup_id_y")
        .code(),
    bits("rsrc2.enable_sgpr_workgroup_id_z", 9, 1, "Provide the workgroup id in Z")
        .asm(".amdhsa_system_sgpr_workgroup_id_z")
        .code(),
    bits("rsrc2.enable_sgpr_workgroup_info", 10, 1, "One SGPR holds the workgroup's wavefront count and more")
        .asm(".amdhsa_system_sgpr_workgroup_info")
        .code(),
    bits("rsrc2.enable_vgpr_workitem_id", 11, 2, "Work-item ids to provide: 0 X, 1 also Y, 2 also Z")
        .asm(".amdhsa_system_vgpr_workitem_id")
        .code(),
    bits("rsrc2.enable_exception_address_watch", 13, 1, "Trap on a watched address")
        .zero()
        .code_as("enable_exception_msb"),
    bits("rsrc2.enable_exception_memory", 14, 1, "Trap on a memory violation").zero().code_as("enable_exception_msb"),
    bits("rsrc2.granulated_lds_size", 15, 9, "Granules of LDS; HSA takes them from the dispatch packet").zero().code(),
    bits("rsrc2.enable_exception_ieee_754_fp_invalid_operation", 24, 1, "Trap on an invalid operation")
        .asm(".amdhsa_exception_fp_ieee_invalid_op")
        .code_as("enable_exception"),
    bits("rsrc2.enable_exception_fp_denormal_source", 25, 1, "Trap on a denormal input")
        .asm(".amdhsa_exception_fp_denorm_src")
        .code_as("enable_exception"),
    bits("rsrc2.enable_exception_ieee_754_fp_division_by_zero", 26, 1, "Trap on floating-point division by zero")
        .asm(".amdhsa_exception_fp_ieee_div_zero")
        .code_as("enable_exception"),
    bits("rsrc2.enable_exception_ieee_754_fp_overflow", 27, 1, "Trap on overflow")
        .asm(".amdhsa_exception_fp_ieee_overflow")
        .code_as("enable_exception"),
    bits("rsrc2.enable_exception_ieee_754_fp_underflow", 28, 1, "Trap on underflow")
        .asm(".amdhsa_exception_fp_ieee_underflow")
        .code_as("enable_exception"),
    bits("rsrc2.enable_exception_ieee_754_fp_inexact", 29, 1, "Trap on an inexact result")
        .asm(".amdhsa_exception_fp_ieee_inexact")
        .code_as("enable_exception"),
    bits("rsrc2.enable_exception_int_divide_by_zero", 30, 1, "Trap on integer division by zero")
        .asm(".amdhsa_exception_int_div_zero")
        .code_as("enable_exception"),
    bits("rsrc3.accum_offset", 0, 6, "The first AGPR is register 4 * (n + 1) of the shared file")
        .from(Gfx90a)
        .to(Gfx90a)
        .asm(".amdhsa_accum_offset"),
    bits("rsrc3.tg_split", 16, 1, "A workgroup may be split between compute units")
        .from(Gfx90a)
        .to(Gfx90a)
        .asm(".amdhsa_tg_split"),
    bits("rsrc3.shared_vgpr_count", 0, 4, "Granules of 8 VGPRs shared by the halves of a wave64")
        .from(Gfx10)
        .to(Gfx11)
        .asm(".amdhsa_shared_vgpr_count"),
    bits("rsrc3.inst_pref_size", 4, 6, "Code to prefetch, in units of 128 bytes")
        .from(Gfx11)
        .to(Gfx11)
        .asm(".amdhsa_inst_pref_size"),
    bits("rsrc3.inst_pref_size", 4, 8, "Code to prefetch, in units of 128 bytes")
        .from(Gfx12)
        .asm(".amdhsa_inst_pref_size"),
    bits("rsrc3.trap_on_start", 10, 1, "Enter the trap handler at the start").from(Gfx11).to(Gfx11).zero(),
    bits("rsrc3.trap_on_end", 11, 1, "Enter the trap handler at the end").from(Gfx11).to(Gfx11).zero(),
    bits("rsrc3.glg_en", 13, 1, "Group launch guarantee").from(Gfx12),
    bits("rsrc3.named_bar_cnt", 14, 3, "Named barriers per workgroup, in fours")
        .from(Gfx125)
        .asm(".amdhsa_named_barrier_count"),
    bits("rsrc3.enable_dynamic_vgpr", 17, 1, "A wavefront allocates VGPRs as it runs").from(Gfx125),
    bits("rsrc3.tcp_split", 18, 3, "Preferred LDS share of the cache: 64 KiB * (n - 1), or 0 for any").from(Gfx125),
    bits("rsrc3.enable_didt_throttle", 21, 1, "Throttle sudden changes of current").from(Gfx125),
    bits("rsrc3.image_op", 31, 1, "Image reads wait for earlier graphics stages").from(Gfx11).zero(),
];

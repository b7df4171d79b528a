//! The keys that the specification of `.ze_info` documents.

use hsaco_note::Type::{Boolean, Choice, Integer, Integers, Text};
use hsaco_target::Effect::{self, Fixed, Free, MayAdd, MayFall, MayRise};

use crate::object::format::translate::{Keys, type_of};

#[rustfmt::skip]
const ARGUMENT_TYPES: &[&str] = &[
    "arg_bypointer", "arg_byvalue", "assert_buffer", "buffer_address", "buffer_offset", "buffer_size", "const_base",
    "enqueued_local_size", "flat_image_baseoffset", "flat_image_height", "flat_image_pitch", "flat_image_width",
    "global_base", "global_id_offset", "global_size", "group_count", "image_array_size", "image_channel_data_type",
    "image_channel_order", "image_depth", "image_height", "image_num_mip_levels", "image_num_samples",
    "image_srgb_channel_order", "image_width", "implicit_arg_buffer", "indirect_data_pointer", "inline_sampler",
    "local_id", "local_size", "packed_local_ids", "printf_buffer", "private_base_stateless",
    "region_group_barrier_buffer", "region_group_dimension", "region_group_size", "region_group_wg_count",
    "rt_global_buffer", "sampler_address", "sampler_normalized", "sampler_snap_wa", "scratch_pointer", "sync_buffer",
    "vme_mb_block_type", "vme_sad_adjust_mode", "vme_search_path_type", "vme_subpixel_mode", "work_dimensions",
];

#[rustfmt::skip]
const IMAGE_TYPES: &[&str] = &[
    "image_1d", "image_1d_array", "image_2d", "image_2d_array", "image_2d_array_depth", "image_2d_array_msaa",
    "image_2d_array_msaa_depth", "image_2d_depth", "image_2d_media", "image_2d_media_block", "image_2d_msaa",
    "image_2d_msaa_depth", "image_3d", "image_buffer", "image_cube", "image_cube_array",
];

#[rustfmt::skip]
const SAMPLER_TYPES: &[&str] = &[
    "sample_8x8", "sample_8x8_2dconvolve", "sample_8x8_bool_centroid", "sample_8x8_bool_sum", "sample_8x8_centroid",
    "sample_8x8_dilate", "sample_8x8_erode", "sample_8x8_minmax", "sample_8x8_minmaxfilter", "texture", "vd", "ve", "vme",
];

/// Keys that Intel's runtime reads beside [`KEYS`], after the key that their map stands under.
#[rustfmt::skip]
const ALSO_READ: &[(&str, &[&str])] = &[
    ("", &["functions", "global_host_access_table", "kernels", "kernels_misc_info", "l1_cache_policy", "required_libs"]),
    ("kernels", &[
        "binding_table_indices", "debug_env", "execution_env", "experimental_properties", "inline_samplers",
        "payload_arguments", "per_thread_memory_buffers", "per_thread_payload_arguments", "user_attributes",
    ]),
    ("functions", &["execution_env"]),
    ("execution_env", &["actual_kernel_start_offset", "has_bindless_image_read", "hw_preemption_mode", "slm_alloc_mode"]),
    ("debug_env", &["sip_surface_bti", "sip_surface_offset"]),
    ("experimental_properties", &["has_non_kernel_arg_atomic", "has_non_kernel_arg_load", "has_non_kernel_arg_store"]),
];

/// Keys of the specification that the runtime does not read.
const NOT_READ: &[&str] = &["generate_local_id", "has_device_enqueue"];

/// Whether Intel's runtime knows a key in the maps that stand under the key `owner`.
pub(super) fn runtime_knows(owner: &str, key: &str) -> bool {
    ALSO_READ.iter().any(|(it, keys)| *it == owner && keys.contains(&key))
        || type_of(KEYS, owner, key).is_some() && !NOT_READ.contains(&key)
}

const REPORTED: Effect = Free("the runtime only reports it");
const BY_NAME: Effect = Fixed("the runtime finds the code or the variable by it");
const REQUIRED: Effect = MayAdd("the code may hold it as a constant");
const THREAD: Effect = Fixed("the code is built for this layout of its threads and their registers");
const PAYLOAD: Effect = Fixed("the code reads what the runtime puts there");
const MEMORY: Effect = MayRise("the code may use all of this memory");
const BUFFER: Effect = Fixed("the code computes its addresses in this memory by it");
const SAMPLER: Effect = Fixed("the code is built for this sampler");
const SPEED: Effect = Free("it affects only speed");

#[rustfmt::skip]
pub(in crate::object::format) const KEYS: &[Keys] = &[
    ("", &[(Text, Fixed("the runtime reads the other keys by it"), &["version"])]),
    ("kernels functions", &[(Text, BY_NAME, &["name"])]),
    ("kernels_misc_info", &[(Text, REPORTED, &["name"])]),
    ("user_attributes", &[
        (Integer, THREAD, &["intel_reqd_sub_group_size", "intel_reqd_thread_group_dispatch_size"]),
        (Integers(3), THREAD, &["intel_reqd_workgroup_walk_order"]),
        (Integers(3), REPORTED, &["reqd_work_group_size", "work_group_size_hint"]),
        (Text, REPORTED, &["vec_type_hint"]),
        (Text, Fixed("the runtime refuses a kernel that has it"), &["invalid_kernel"]),
    ]),
    ("execution_env", &[
        (Integer, MayRise("the code may use all of its barriers"), &["barrier_count"]),
        (Integer, MEMORY, &["slm_size", "private_size", "spill_size"]),
        (Integer, THREAD, &[
            "eu_thread_count", "grf_count", "inline_data_payload_size", "offset_to_skip_per_thread_data_load",
            "offset_to_skip_set_ffid_gp", "required_sub_group_size", "simd_size",
        ]),
        (Integers(3), THREAD, &["work_group_walk_order_dimensions"]),
        (Boolean, THREAD, &[
            "generate_local_id", "has_multi_scratch_spaces", "has_rtcalls", "has_stack_calls", "require_iab",
        ]),
        (Integers(3), REQUIRED, &["required_work_group_size"]),
        (Integer, MayRise("the runtime keeps memory resident for these accesses"), &["indirect_stateless_count"]),
        (Boolean, MayRise("the runtime prepares the GPU for what the code does"), &[
            "disable_mid_thread_preemption", "has_4gb_buffers", "has_dpas", "has_fence_for_image_access",
            "has_global_atomics", "has_indirect_calls", "has_lsc_stores_with_non_default_l1_cache_controls",
            "has_printf_calls", "has_sample", "require_assert_buffer", "require_disable_eufusion",
            "require_sync_buffer", "subgroup_independent_forward_progress",
        ]),
        (Boolean, MayFall("the runtime caches memory as if the code did not write it"), &["has_no_stateless_write"]),
        (Boolean, Free("the runtime does not read it"), &["has_device_enqueue"]),
        (Choice(&["age_based", "round_robin", "round_robin_stall"]), SPEED, &["thread_scheduling_mode"]),
    ]),
    ("payload_arguments per_thread_payload_arguments", &[
        (Choice(ARGUMENT_TYPES), PAYLOAD, &["arg_type"]),
        (Integer, PAYLOAD, &["offset", "size"]),
    ]),
    ("payload_arguments", &[
        (Integer, PAYLOAD, &["arg_index", "bti_value", "sampler_index", "source_offset"]),
        (Integer, MayRise("the code may access the memory with this alignment"), &["slm_alignment"]),
        (Choice(&["readonly", "readwrite", "writeonly"]), PAYLOAD, &["access_type"]),
        (Choice(&["bindless", "slm", "stateful", "stateless"]), PAYLOAD, &["addrmode"]),
        (Choice(&["constant", "global", "image", "local", "sampler"]), PAYLOAD, &["addrspace"]),
        (Choice(IMAGE_TYPES), PAYLOAD, &["image_type"]),
        (Choice(SAMPLER_TYPES), PAYLOAD, &["sampler_type"]),
        (Boolean, PAYLOAD, &["image_transformable", "is_pipe", "is_ptr"]),
    ]),
    ("binding_table_indices", &[(Integer, PAYLOAD, &["arg_index", "bti_value"])]),
    ("per_thread_memory_buffers", &[
        (Choice(&["global", "scratch", "slm"]), BUFFER, &["type"]),
        (Choice(&["private_space", "single_space", "spill_fill_space"]), BUFFER, &["usage"]),
        (Integer, MEMORY, &["size"]),
        (Integer, BUFFER, &["slot"]),
        (Boolean, BUFFER, &["is_simt_thread"]),
    ]),
    ("inline_samplers", &[
        (Integer, SAMPLER, &["sampler_index"]),
        (Choice(&["clamp_border", "clamp_edge", "mirror", "none", "repeat"]), SAMPLER, &["addrmode"]),
        (Choice(&["linear", "nearest"]), SAMPLER, &["filtermode"]),
        (Boolean, SAMPLER, &["normalized"]),
    ]),
    ("global_host_access_table", &[(Text, BY_NAME, &["device_name", "host_name"])]),
    ("args_info", &[
        (Integer, REPORTED, &["index"]),
        (Text, REPORTED, &["access_qualifier", "address_qualifier", "name", "type_name", "type_qualifiers"]),
    ]),
];

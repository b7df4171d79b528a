//! The keys that the specification of `.ze_info` documents.

use hsaco_note::Type::{Boolean, Choice, Integer, Integers, Text};

use crate::object::format::translate::{Keys, type_of};

#[rustfmt::skip]
const ARGUMENT_TYPES: &[&str] = &[
    "arg_bypointer", "arg_byvalue", "assert_buffer", "buffer_address", "buffer_offset", "buffer_size", "const_base",
    "enqueued_local_size", "flat_image_baseoffset", "flat_image_height", "flat_image_pitch", "flat_image_width",
    "global_base", "global_id_offset", "global_size", "group_count", "image_array_size", "image_channel_data_type",
    "image_channel_order", "image_depth", "image_height", "image_num_mip_levels", "image_num_samples",
    "image_srgb_channel_order", "image_width", "implicit_arg_buffer", "inline_sampler", "local_id", "local_size",
    "packed_local_ids", "printf_buffer", "private_base_stateless", "rt_global_buffer", "sampler_address",
    "sampler_normalized", "sampler_snap_wa", "sync_buffer", "work_dimensions",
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
    "sample_8x8_dilate", "sample_8x8_erode", "sample_8x8_minmax", "sample_8x8_minmaxfilter", "texture",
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

#[rustfmt::skip]
pub(super) const KEYS: &[Keys] = &[
    ("", &[(Text, &["version"])]),
    ("kernels functions kernels_misc_info", &[(Text, &["name"])]),
    ("user_attributes", &[
        (Integer, &["intel_reqd_sub_group_size", "intel_reqd_thread_group_dispatch_size"]),
        (Integers(3), &["intel_reqd_workgroup_walk_order", "reqd_work_group_size", "work_group_size_hint"]),
        (Text, &["invalid_kernel", "vec_type_hint"]),
    ]),
    ("execution_env", &[
        (Integer, &[
            "barrier_count", "eu_thread_count", "grf_count", "indirect_stateless_count", "inline_data_payload_size",
            "offset_to_skip_per_thread_data_load", "offset_to_skip_set_ffid_gp", "private_size",
            "required_sub_group_size", "simd_size", "slm_size", "spill_size",
        ]),
        (Boolean, &[
            "disable_mid_thread_preemption", "generate_local_id", "has_4gb_buffers", "has_device_enqueue", "has_dpas",
            "has_fence_for_image_access", "has_global_atomics", "has_indirect_calls",
            "has_lsc_stores_with_non_default_l1_cache_controls", "has_multi_scratch_spaces", "has_no_stateless_write",
            "has_printf_calls", "has_rtcalls", "has_sample", "has_stack_calls", "require_assert_buffer",
            "require_disable_eufusion", "require_iab", "require_sync_buffer", "subgroup_independent_forward_progress",
        ]),
        (Integers(3), &["required_work_group_size", "work_group_walk_order_dimensions"]),
        (Choice(&["age_based", "round_robin", "round_robin_stall"]), &["thread_scheduling_mode"]),
    ]),
    ("payload_arguments per_thread_payload_arguments", &[
        (Choice(ARGUMENT_TYPES), &["arg_type"]),
        (Integer, &["offset", "size"]),
    ]),
    ("payload_arguments", &[
        (Integer, &["arg_index", "bti_value", "sampler_index", "slm_alignment", "source_offset"]),
        (Choice(&["readonly", "readwrite", "writeonly"]), &["access_type"]),
        (Choice(&["bindless", "slm", "stateful", "stateless"]), &["addrmode"]),
        (Choice(&["constant", "global", "image", "local", "sampler"]), &["addrspace"]),
        (Choice(IMAGE_TYPES), &["image_type"]),
        (Choice(SAMPLER_TYPES), &["sampler_type"]),
        (Boolean, &["image_transformable", "is_pipe", "is_ptr"]),
    ]),
    ("binding_table_indices", &[(Integer, &["arg_index", "bti_value"])]),
    ("per_thread_memory_buffers", &[
        (Choice(&["global", "scratch", "slm"]), &["type"]),
        (Choice(&["private_space", "single_space", "spill_fill_space"]), &["usage"]),
        (Integer, &["size", "slot"]),
        (Boolean, &["is_simt_thread"]),
    ]),
    ("inline_samplers", &[
        (Integer, &["sampler_index"]),
        (Choice(&["clamp_border", "clamp_edge", "mirror", "none", "repeat"]), &["addrmode"]),
        (Choice(&["linear", "nearest"]), &["filtermode"]),
        (Boolean, &["normalized"]),
    ]),
    ("global_host_access_table", &[(Text, &["device_name", "host_name"])]),
    ("args_info", &[
        (Integer, &["index"]),
        (Text, &["access_qualifier", "address_qualifier", "name", "type_name", "type_qualifiers"]),
    ]),
];

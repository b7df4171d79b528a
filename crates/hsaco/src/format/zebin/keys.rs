//! The keys that the specification of `.ze_info` documents. Choices are plain text, as every version adds some.

use hsaco_note::Type::{Boolean, Integer, Integers, Text};

use crate::format::translate::Keys;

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
        (Text, &["thread_scheduling_mode"]),
    ]),
    ("payload_arguments per_thread_payload_arguments", &[(Text, &["arg_type"]), (Integer, &["offset", "size"])]),
    ("payload_arguments", &[
        (Integer, &["arg_index", "bti_value", "sampler_index", "slm_alignment", "source_offset"]),
        (Text, &["access_type", "addrmode", "addrspace", "image_type", "sampler_type"]),
        (Boolean, &["image_transformable", "is_pipe", "is_ptr"]),
    ]),
    ("binding_table_indices", &[(Integer, &["arg_index", "bti_value"])]),
    ("per_thread_memory_buffers", &[
        (Text, &["type", "usage"]),
        (Integer, &["size", "slot"]),
        (Boolean, &["is_simt_thread"]),
    ]),
    ("inline_samplers", &[
        (Integer, &["sampler_index"]),
        (Text, &["addrmode", "filtermode"]),
        (Boolean, &["normalized"]),
    ]),
    ("global_host_access_table", &[(Text, &["device_name", "host_name"])]),
    ("args_info", &[
        (Integer, &["index"]),
        (Text, &["access_qualifier", "address_qualifier", "name", "type_name", "type_qualifiers"]),
    ]),
];

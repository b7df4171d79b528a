//! The keys that the specification of PAL metadata documents.

use hsaco_note::Type::{Boolean, Integer, Integers, Text, Texts};

use crate::object::format::translate::Keys;

#[rustfmt::skip]
pub(super) const KEYS: &[Keys] = &[
    ("", &[(Integers(2), &["amdpal.version"])]),
    ("amdpal.pipelines", &[
        (Text, &[".name", ".type", ".api"]),
        (Integers(2), &[".internal_pipeline_hash"]),
        (Boolean, &[".uses_viewport_array_index"]),
        (Integer, &[
            ".user_data_limit", ".spill_threshold", ".es_gs_lds_size", ".nggSubgroupSize", ".num_interpolants",
            ".mesh_scratch_memory_size",
        ]),
    ]),
    (".compute .vertex .hull .domain .geometry .pixel", &[
        (Integers(2), &[".api_shader_hash"]),
        (Texts, &[".hardware_mapping"]),
    ]),
    (".ls .hs .es .gs .vs .ps .cs", &[
        (Text, &[".entry_point", ".entry_point_symbol"]),
        (Integers(3), &[".threadgroup_dimensions"]),
        (Integer, &[
            ".scratch_memory_size", ".lds_size", ".perf_data_buffer_size", ".vgpr_count", ".agpr_count", ".sgpr_count",
            ".dynamic_vgpr_saved_count", ".vgpr_limit", ".sgpr_limit", ".wavefront_size",
        ]),
        (Boolean, &[
            ".uses_uavs", ".uses_rovs", ".writes_uavs", ".writes_depth", ".uses_append_consume", ".uses_prim_id",
        ]),
    ]),
];

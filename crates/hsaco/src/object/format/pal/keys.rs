//! The keys that the specification of PAL metadata documents.

use hsaco_note::Type::{Boolean, Integer, Integers, Text, Texts};
use hsaco_target::Effect::{self, Fixed, Free, Intended, MayRise};

use crate::object::format::translate::Keys;

const LABEL: Effect = Free("it only names the code for tools and caches");
const STATE: Effect = Fixed("the driver sets up the hardware for the code by it");

#[rustfmt::skip]
pub(in crate::object::format) const KEYS: &[Keys] = &[
    ("", &[(Integers(2), Fixed("the driver reads the other keys by it"), &["amdpal.version"])]),
    ("amdpal.pipelines", &[
        (Text, LABEL, &[".name", ".api"]),
        (Integers(2), LABEL, &[".internal_pipeline_hash"]),
        (Text, STATE, &[".type"]),
        (Boolean, STATE, &[".uses_viewport_array_index"]),
        (Integer, STATE, &[".spill_threshold", ".es_gs_lds_size", ".nggSubgroupSize", ".num_interpolants"]),
        (Integer, MayRise("the code may read all of its user data"), &[".user_data_limit"]),
        (Integer, MayRise("the code may use all of its scratch"), &[".mesh_scratch_memory_size"]),
    ]),
    (".compute .vertex .hull .domain .geometry .pixel", &[
        (Integers(2), LABEL, &[".api_shader_hash"]),
        (Texts, STATE, &[".hardware_mapping"]),
    ]),
    (".ls .hs .es .gs .vs .ps .cs", &[
        (Text, Intended("the stage's symbol gets the new name too"), &[".entry_point", ".entry_point_symbol"]),
        (Integers(3), Fixed("the code may hold it as a constant, and the driver launches with it"), &[
            ".threadgroup_dimensions",
        ]),
        (Integer, Fixed("the code is built for waves of this size"), &[".wavefront_size"]),
        (Integer, MayRise("the code may use all of this memory"), &[
            ".scratch_memory_size", ".lds_size", ".perf_data_buffer_size",
        ]),
        (Integer, MayRise("the code may use all of these registers"), &[
            ".vgpr_count", ".agpr_count", ".sgpr_count", ".dynamic_vgpr_saved_count",
        ]),
        (Integer, Free("the driver only reports it"), &[".vgpr_limit", ".sgpr_limit"]),
        (Boolean, MayRise("the driver orders and skips work by what the code may access"), &[
            ".uses_uavs", ".writes_uavs", ".uses_append_consume",
        ]),
        (Boolean, STATE, &[".uses_rovs", ".writes_depth", ".uses_prim_id"]),
    ]),
];

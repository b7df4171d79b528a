---
amdhsa.kernels:
  - .agpr_count:     0
    .args:
      - .address_space:  global
        .name:           data
        .offset:         0
        .size:           8
        .type_name:      'float*'
        .value_kind:     global_buffer
      - .name:           count
        .offset:         8
        .size:           4
        .type_name:      uint
        .value_kind:     by_value
    .group_segment_fixed_size: 256
    .kernarg_segment_align: 8
    .kernarg_segment_size: 12
    .language:       OpenCL C
    .language_version: [ 2, 0 ]
    .max_flat_workgroup_size: 64
    .name:           reverse
    .private_segment_fixed_size: 0
    .reqd_workgroup_size: [ 64, 1, 1 ]
    .sgpr_count:     6
    .sgpr_spill_count: 0
    .symbol:         reverse.kd
    .uses_dynamic_stack: false
    .vgpr_count:     3
    .vgpr_spill_count: 0
    .wavefront_size: 64
  - .agpr_count:     0
    .args:
      - .actual_access:  write_only
        .address_space:  global
        .is_restrict:    true
        .name:           out
        .offset:         0
        .size:           8
        .type_name:      'int*'
        .value_kind:     global_buffer
      - .address_space:  constant
        .is_const:       true
        .name:           index
        .offset:         8
        .size:           8
        .type_name:      'int*'
        .value_kind:     global_buffer
      - .address_space:  local
        .name:           shared
        .offset:         16
        .pointee_align:  4
        .size:           4
        .type_name:      'int*'
        .value_kind:     dynamic_shared_pointer
      - .name:           tag
        .offset:         20
        .size:           1
        .type_name:      char
        .value_kind:     by_value
      - .name:           scale
        .offset:         32
        .size:           16
        .type_name:      float4
        .value_kind:     by_value
    .group_segment_fixed_size: 0
    .kernarg_segment_align: 16
    .kernarg_segment_size: 48
    .language:       OpenCL C
    .language_version: [ 2, 0 ]
    .max_flat_workgroup_size: 256
    .name:           gather
    .private_segment_fixed_size: 164
    .sgpr_count:     14
    .sgpr_spill_count: 0
    .symbol:         gather.kd
    .uses_dynamic_stack: false
    .vec_type_hint:  int4
    .vgpr_count:     3
    .vgpr_spill_count: 0
    .wavefront_size: 64
    .workgroup_size_hint: [ 8, 4, 2 ]
  - .agpr_count:     0
    .args:
      - .address_space:  global
        .is_volatile:    true
        .name:           'n'
        .offset:         0
        .size:           8
        .type_name:      'int*'
        .value_kind:     global_buffer
      - .name:           'y'
        .offset:         8
        .size:           4
        .type_name:      int
        .value_kind:     by_value
      - .name:           'on'
        .offset:         12
        .size:           4
        .type_name:      int
        .value_kind:     by_value
      - .name:           'null'
        .offset:         16
        .size:           4
        .type_name:      int
        .value_kind:     by_value
      - .name:           inf
        .offset:         20
        .size:           4
        .type_name:      int
        .value_kind:     by_value
      - .access:         read_only
        .name:           'no'
        .offset:         24
        .size:           8
        .type_name:      image2d_t
        .value_kind:     image
      - .name:           'yes'
        .offset:         32
        .size:           8
        .type_name:      sampler_t
        .value_kind:     sampler
    .group_segment_fixed_size: 0
    .kernarg_segment_align: 8
    .kernarg_segment_size: 40
    .language:       OpenCL C
    .language_version: [ 2, 0 ]
    .max_flat_workgroup_size: 256
    .name:           names
    .private_segment_fixed_size: 0
    .sgpr_count:     6
    .sgpr_spill_count: 0
    .symbol:         names.kd
    .uses_dynamic_stack: false
    .vgpr_count:     2
    .vgpr_spill_count: 0
    .wavefront_size: 64
amdhsa.target:   'amdgcn-amd-amdhsa--gfx90a:xnack-'
amdhsa.version:  [ 1, 2 ]
...

// A kernel as assembly libraries ship them: no amdhsa.target, metadata version 1.0, no kernarg size in the
// descriptor, repeated argument names, and a .symbol that is not .name + ".kd".
.text
.globl copy_v2
.p2align 8
.type copy_v2,@function
copy_v2:
  s_load_dwordx2 s[4:5], s[0:1], 0
  s_endpgm

.rodata
.p2align 6
.amdhsa_kernel copy_v2
  .amdhsa_group_segment_fixed_size 1024
  .amdhsa_user_sgpr_kernarg_segment_ptr 1
  .amdhsa_user_sgpr_kernarg_preload_length 4
  .amdhsa_next_free_vgpr 136
  .amdhsa_accum_offset 8
  .amdhsa_next_free_sgpr 16
.end_amdhsa_kernel

.amdgpu_metadata
---
amdhsa.version: [1, 0]
amdhsa.kernels:
  - .name: copy
    .symbol: copy_v2.kd
    .kernarg_segment_size: 72
    .kernarg_segment_align: 8
    .group_segment_fixed_size: 1024
    .private_segment_fixed_size: 0
    .wavefront_size: 64
    .sgpr_count: 16
    .vgpr_count: 136
    .agpr_count: 128
    .max_flat_workgroup_size: 256
    .args:
      - {.name: out, .offset: 0, .size: 8, .value_kind: global_buffer, .address_space: global}
      - {.name: pad, .offset: 8, .size: 8, .value_kind: by_value}
      - {.name: !str 12, .offset: 16, .size: 4, .value_kind: by_value}
      - {.name: pad, .offset: 20, .size: 4, .value_kind: by_value}
      - {.name: struct, .offset: 32, .size: 40, .value_kind: by_value}
...
.end_amdgpu_metadata

---
version:         '1.20'
kernels:
  - name:            tiled
    user_attributes:
      intel_reqd_sub_group_size: 16
      reqd_work_group_size: [ 16, 2, 1 ]
      vec_type_hint:   float4
      work_group_size_hint: [ 4, 2, 1 ]
    execution_env:
      barrier_count:   1
      disable_mid_thread_preemption: true
      grf_count:       128
      has_no_stateless_write: true
      required_work_group_size: [ 16, 2, 1 ]
      simd_size:       16
      slm_size:        1024
      subgroup_independent_forward_progress: true
    payload_arguments:
      - arg_type:        global_id_offset
        offset:          0
        size:            12
      - arg_type:        local_size
        offset:          12
        size:            12
      - arg_type:        arg_bypointer
        offset:          32
        size:            8
        arg_index:       2
        addrmode:        slm
        addrspace:       local
        access_type:     readwrite
        slm_alignment:   4
      - arg_type:        arg_bypointer
        offset:          0
        size:            0
        arg_index:       0
        addrmode:        stateful
        addrspace:       global
        access_type:     readwrite
      - arg_type:        buffer_address
        offset:          40
        size:            8
        arg_index:       0
      - arg_type:        arg_bypointer
        offset:          0
        size:            0
        arg_index:       3
        addrmode:        stateful
        addrspace:       global
        access_type:     readwrite
      - arg_type:        arg_bypointer
        offset:          48
        size:            8
        arg_index:       3
        addrmode:        stateless
        addrspace:       global
        access_type:     readwrite
      - arg_type:        arg_bypointer
        offset:          0
        size:            0
        arg_index:       1
        addrmode:        stateful
        addrspace:       constant
        access_type:     readonly
      - arg_type:        buffer_address
        offset:          56
        size:            8
        arg_index:       1
      - arg_type:        arg_byvalue
        offset:          64
        size:            4
        arg_index:       5
      - arg_type:        arg_byvalue
        offset:          80
        size:            16
        arg_index:       6
      - arg_type:        arg_byvalue
        offset:          96
        size:            36
        arg_index:       4
        source_offset:   0
      - arg_type:        arg_byvalue
        offset:          136
        size:            8
        arg_index:       4
        source_offset:   40
      - arg_type:        private_base_stateless
        offset:          144
        size:            8
    per_thread_payload_arguments:
      - arg_type:        local_id
        offset:          0
        size:            96
    binding_table_indices:
      - bti_value:       0
        arg_index:       0
      - bti_value:       1
        arg_index:       3
      - bti_value:       2
        arg_index:       1
  - name:            images
    execution_env:
      disable_mid_thread_preemption: true
      grf_count:       128
      has_no_stateless_write: true
      simd_size:       32
      subgroup_independent_forward_progress: true
    payload_arguments:
      - arg_type:        global_id_offset
        offset:          0
        size:            12
      - arg_type:        local_size
        offset:          12
        size:            12
      - arg_type:        image_height
        offset:          32
        size:            4
        arg_index:       1
      - arg_type:        image_width
        offset:          36
        size:            4
        arg_index:       1
      - arg_type:        sampler_snap_wa
        offset:          40
        size:            4
        arg_index:       3
      - arg_type:        arg_bypointer
        offset:          0
        size:            0
        arg_index:       3
        addrmode:        stateful
        addrspace:       sampler
        access_type:     readwrite
        sampler_index:   0
        sampler_type:    texture
      - arg_type:        arg_bypointer
        offset:          0
        size:            0
        arg_index:       1
        addrmode:        stateful
        addrspace:       image
        access_type:     readonly
        image_type:      image_2d
      - arg_type:        arg_bypointer
        offset:          0
        size:            0
        arg_index:       2
        addrmode:        stateful
        addrspace:       image
        access_type:     writeonly
        image_type:      image_2d
      - arg_type:        arg_bypointer
        offset:          0
        size:            0
        arg_index:       0
        addrmode:        stateful
        addrspace:       image
        access_type:     readonly
        image_type:      image_3d
        image_transformable: true
    binding_table_indices:
      - bti_value:       0
        arg_index:       1
      - bti_value:       2
        arg_index:       2
      - bti_value:       1
        arg_index:       0
  - name:            stack
    execution_env:
      disable_mid_thread_preemption: true
      grf_count:       128
      has_global_atomics: true
      simd_size:       32
      subgroup_independent_forward_progress: true
    payload_arguments:
      - arg_type:        global_id_offset
        offset:          0
        size:            12
      - arg_type:        local_size
        offset:          12
        size:            12
      - arg_type:        arg_bypointer
        offset:          0
        size:            0
        arg_index:       0
        addrmode:        stateful
        addrspace:       global
        access_type:     readwrite
      - arg_type:        arg_bypointer
        offset:          32
        size:            8
        arg_index:       0
        addrmode:        stateless
        addrspace:       global
        access_type:     readwrite
      - arg_type:        arg_byvalue
        offset:          40
        size:            4
        arg_index:       1
      - arg_type:        private_base_stateless
        offset:          48
        size:            8
      - arg_type:        printf_buffer
        offset:          56
        size:            8
    binding_table_indices:
      - bti_value:       0
        arg_index:       0
    per_thread_memory_buffers:
      - type:            scratch
        usage:           single_space
        size:            131072
  - name:            Intel_Symbol_Table_Void_Program
    execution_env:
      disable_mid_thread_preemption: true
      grf_count:       128
      has_no_stateless_write: true
      simd_size:       32
      subgroup_independent_forward_progress: true
kernels_misc_info:
  - name:            tiled
    args_info:
      - index:           0
        name:            out
        address_qualifier: __global
        access_qualifier: NONE
        type_name:       'float*;8'
        type_qualifiers: restrict
      - index:           1
        name:            table
        address_qualifier: __constant
        access_qualifier: NONE
        type_name:       'int*;8'
        type_qualifiers: const
      - index:           2
        name:            extra
        address_qualifier: __local
        access_qualifier: NONE
        type_name:       'float*;8'
        type_qualifiers: NONE
      - index:           3
        name:            flag
        address_qualifier: __global
        access_qualifier: NONE
        type_name:       'int*;8'
        type_qualifiers: volatile
      - index:           4
        name:            settings
        address_qualifier: __private
        access_qualifier: NONE
        type_name:       'Settings;48'
        type_qualifiers: NONE
      - index:           5
        name:            'n'
        address_qualifier: __private
        access_qualifier: NONE
        type_name:       'uint;4'
        type_qualifiers: NONE
      - index:           6
        name:            'y'
        address_qualifier: __private
        access_qualifier: NONE
        type_name:       'float4;16'
        type_qualifiers: NONE
  - name:            images
    args_info:
      - index:           0
        name:            volume
        address_qualifier: __global
        access_qualifier: __read_only
        type_name:       'image3d_t;8'
        type_qualifiers: NONE
      - index:           1
        name:            picture
        address_qualifier: __global
        access_qualifier: __read_only
        type_name:       'image2d_t;8'
        type_qualifiers: NONE
      - index:           2
        name:            out
        address_qualifier: __global
        access_qualifier: __write_only
        type_name:       'image2d_t;8'
        type_qualifiers: NONE
      - index:           3
        name:            how
        address_qualifier: __private
        access_qualifier: NONE
        type_name:       'sampler_t;8'
        type_qualifiers: NONE
  - name:            stack
    args_info:
      - index:           0
        name:            data
        address_qualifier: __global
        access_qualifier: NONE
        type_name:       'int*;8'
        type_qualifiers: NONE
      - index:           1
        name:            'n'
        address_qualifier: __private
        access_qualifier: NONE
        type_name:       'int;4'
        type_qualifiers: NONE
  - name:            Intel_Symbol_Table_Void_Program
...

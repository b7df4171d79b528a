---
amdpal.pipelines:
  - .hardware_stages:
      .cs:
        .entry_point:    _amdgpu_cs_main
        .entry_point_symbol: compute
        .scratch_memory_size: 0
        .sgpr_count:     1
        .vgpr_count:     2
      .ps:
        .entry_point:    _amdgpu_ps_main
        .entry_point_symbol: pixel
        .scratch_memory_size: 0
        .sgpr_count:     1
        .vgpr_count:     2
      .vs:
        .entry_point:    _amdgpu_vs_main
        .entry_point_symbol: vertex
        .scratch_memory_size: 0
        .sgpr_count:     1
        .vgpr_count:     1
    .registers:
      11274:           36634624
      11275:           0
      11338:           137297920
      11339:           0
      11776:           32768
      11794:           3761176576
      11795:           65536
      41395:           3
      41396:           3
      41398:           32768
      41685:           8388608
...

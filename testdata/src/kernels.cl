// Three kernels that between them use LDS, scratch, attributes and most argument kinds.
#define LOCAL_ID __builtin_amdgcn_workitem_id_x()

__attribute__((reqd_work_group_size(64, 1, 1)))
kernel void reverse(global float *data, uint count) {
  local float tile[64];
  tile[LOCAL_ID] = data[LOCAL_ID];
  __builtin_amdgcn_s_barrier();
  data[LOCAL_ID] = tile[(count - LOCAL_ID) & 63];
}

__attribute__((work_group_size_hint(8, 4, 2), vec_type_hint(int4)))
kernel void gather(global int *restrict out, constant int *index, local int *shared, char tag, float4 scale) {
  volatile int table[40];
  for (int i = 0; i < 40; i++) table[i] = i * tag;
  shared[LOCAL_ID] = table[index[__builtin_amdgcn_workgroup_id_y()]];
  out[__builtin_amdgcn_workitem_id_z()] = shared[0] * scale.x;
}

// Arguments whose names a YAML reader could take for something other than text.
kernel void names(global volatile int *n, int y, int on, int null, int inf, read_only image2d_t no, sampler_t yes) {
  *n = y + on + null + inf;
}

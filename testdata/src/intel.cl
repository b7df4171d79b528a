// Every kernel attribute and kind of argument that a zebin records.
typedef struct {
  float weight;
  float unread[8];
  long count;
} Settings;

__attribute__((reqd_work_group_size(16, 2, 1), work_group_size_hint(4, 2, 1), intel_reqd_sub_group_size(16),
               vec_type_hint(float4)))
kernel void tiled(global float *restrict out, constant int *table, local float *extra, volatile global int *flag,
                  Settings settings, uint n, float4 y) {
  local float tile[256];
  size_t i = get_local_id(0);
  tile[i] = extra[i] = table[i] * settings.weight + settings.count + n + y.w + *flag;
  barrier(CLK_LOCAL_MEM_FENCE);
  out[i] = tile[i ^ 1] + extra[i ^ 2];
}

kernel void images(read_only image3d_t volume, read_only image2d_t picture, write_only image2d_t out, sampler_t how) {
  int2 at = (int2)(get_image_width(picture), 0);
  write_imagef(out, at, read_imagef(volume, (int4)(1)) + read_imagef(picture, how, (float2)(0.5f)));
}

kernel void stack(global int *data, int n) {
  volatile int history[1024];
  history[n] = n;
  printf("%d\n", history[*data]);
}

// The registers that these claim lie above any that the compiler needs, so the counts are known beforehand.
#ifdef AGPRS
#define CLAIM __asm volatile("" ::: "v44", "s60", "vcc", "a20")
#else
#define CLAIM __asm volatile("" ::: "v44", "s60", "vcc")
#endif

typedef struct { char c; long l; short s; } record;

__attribute__((reqd_work_group_size(32, 4, 2), work_group_size_hint(8, 4, 2), vec_type_hint(int4)))
kernel void kinds(global float *restrict out, const global volatile int *in, constant int *table, local float4 *shared,
                  char n, float3 vector, record r, read_only image2d_t source, write_only image3d_t sink,
                  read_write image1d_t both, sampler_t sampler, read_only pipe int inlet, queue_t queue,
                  double16 wide, char last) {
  CLAIM;
  local volatile float tile[64];
  tile[n] = *in;
  *out = tile[last];
}

// The device library has this. A call of something unknown would make the compiler assume the worst.
__attribute__((always_inline)) global char *__printf_alloc(uint size) {
  return ((global char *constant *)__builtin_amdgcn_implicitarg_ptr())[3] + size;
}

kernel void prints(int y, long null, short odd) {
  CLAIM;
  printf("y: %d,\t'%ld'\n", y, null);
  printf("größe");
}

kernel void nothing(void) {
  CLAIM;
}

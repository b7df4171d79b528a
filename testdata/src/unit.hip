// One translation unit of a HIP program, with no HIP headers. -DKERNEL=name names its kernel.
struct dim3 {
  unsigned x, y, z;
};
extern "C" int hipLaunchKernel(const void *, dim3, dim3, void **, __SIZE_TYPE__, void *);

extern "C" __attribute__((global)) void KERNEL(float *values, float factor) {
  values[__builtin_amdgcn_workitem_id_x()] *= factor;
}

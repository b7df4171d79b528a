// One translation unit of a HIP program, with no HIP headers. -DKERNEL=name names its kernel.
struct dim3 {
  unsigned x, y, z;
};
extern "C" int hipLaunchKernel(const void *, dim3, dim3, void **, __SIZE_TYPE__, void *);

extern "C" __attribute__((global)) void KERNEL(float *values, float factor) {
  values[__builtin_amdgcn_workitem_id_x()] *= factor;
#if defined(BALLAST) && defined(__HIP_DEVICE_COMPILE__)
  // 128 KiB of s_nop, so that pruning frees whole pages.
  __asm__ volatile(".fill 32768, 4, 0xbf800000");
#endif
}

// What we use of HIP. Declaring it here spares us its headers and device libraries.
#include <stddef.h>

struct dim3 {
  unsigned x, y, z;
  dim3(unsigned x) : x(x), y(1), z(1) {}
};
extern "C" {
int __hipPushCallConfiguration(dim3 grid, dim3 block, size_t lds = 0, void *stream = nullptr);
int hipLaunchKernel(const void *kernel, dim3 grid, dim3 block, void **arguments, size_t lds, void *stream);
int hipHostMalloc(unsigned **memory, size_t size, unsigned flags);
int hipDeviceSynchronize();
int hipGetLastError();
int hipRuntimeGetVersion(int *version);
const char *hipGetErrorName(int status);
int hipModuleLoad(void **module, const char *path);
int hipModuleUnload(void *module);
int hipModuleGetFunction(void **kernel, void *module, const char *name);
int hipModuleLaunchKernel(void *kernel, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x,
                          unsigned block_y, unsigned block_z, unsigned lds, void *stream, void **arguments, void **extra);
}

#define KERNEL extern "C" __attribute__((global)) void

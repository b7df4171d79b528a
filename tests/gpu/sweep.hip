// Three kernels for the sweep of edits, and a host that tries many edited modules in one process.
//
//   sweep FILE KERNEL TEST...    for each three words: loads FILE, and launches KERNEL as the kernel TEST below
//
// Prints a line for each: `right`, `wrong` or `refused: HIP_ERROR`.
#include <stdio.h>
#include <string.h>

#include "hip.h"

#define X __builtin_amdgcn_workitem_id_x()
#define Y __builtin_amdgcn_workitem_id_y()
#define Z __builtin_amdgcn_workitem_id_z()

constexpr unsigned COUNT = 256, ROW = 64, UNTOUCHED = 0xffffffff;

// Needs LDS and a barrier, and is built for at most two rows. It reads only the id in X, so the rows do the same work.
__attribute__((amdgpu_flat_work_group_size(1, 2 * ROW))) KERNEL mirror(unsigned *out, unsigned last) {
  __attribute__((shared)) unsigned copy[2 * ROW];
  copy[X] = X + 1;
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup", "local");
  __builtin_amdgcn_s_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup", "local");
  out[X] = copy[last - X];
}

// Runs in two dimensions, and reads a variable.
__attribute__((device)) unsigned primes[4] = {2, 3, 5, 7};
KERNEL plane(unsigned *out, unsigned factor) {
  out[__builtin_amdgcn_workgroup_id_y() * 64 + Y * 16 + X] = primes[Y % 4] * factor;
}

// Runs in three dimensions, whose sizes are hidden arguments.
KERNEL cube(unsigned *out, unsigned factor) {
  unsigned z = __builtin_amdgcn_workgroup_id_z() * __builtin_amdgcn_workgroup_size_z() + Z;
  unsigned index = (z * __builtin_amdgcn_workgroup_size_y() + Y) * __builtin_amdgcn_workgroup_size_x() + X;
  out[index] = index * factor;
}

struct Launch {
  unsigned grid[3], block[3], value;
  unsigned count; // Of the results.
  unsigned (*expected)(unsigned index);
};

static unsigned *out;

// Returns HIP's status, and clears `is_right` if a number is wrong.
static int launch(void *kernel, Launch it, bool &is_right) {
  memset(out, 0xff, COUNT * sizeof *out);
  // The third is for an argument that an edit has added.
  void *arguments[] = {&out, &it.value, &out};
  int status = hipModuleLaunchKernel(kernel, it.grid[0], it.grid[1], it.grid[2], it.block[0], it.block[1], it.block[2], 0,
                                     nullptr, arguments, nullptr);
  if (status == 0)
    status = hipDeviceSynchronize();
  for (unsigned i = 0; status == 0 && i < COUNT; i++)
    is_right &= out[i] == (i < it.count ? it.expected(i) : UNTOUCHED);
  return status;
}

static int test(void *kernel, const char *name, bool &is_right) {
  if (strcmp(name, "plane") == 0) {
    auto expected = [](unsigned i) { return (unsigned[]){6, 9, 15, 21}[i / 16 % 4]; };
    return launch(kernel, {{1, 2, 1}, {16, 4, 1}, 3, 128, expected}, is_right);
  }
  if (strcmp(name, "cube") == 0)
    return launch(kernel, {{1, 1, 2}, {8, 4, 2}, 3, 128, [](unsigned i) { return 3 * i; }}, is_right);
  // This workgroup is too large for the kernel: HIP must refuse it, or else it must work.
  launch(kernel, {{1, 1, 1}, {COUNT, 1, 1}, COUNT - 1, COUNT, [](unsigned i) { return COUNT - i; }}, is_right);
  return launch(kernel, {{1, 1, 1}, {ROW, 2, 1}, ROW - 1, ROW, [](unsigned i) { return ROW - i; }}, is_right);
}

int main(int count, char **words) {
  setbuf(stdout, nullptr);
  if (hipHostMalloc(&out, COUNT * sizeof *out, 0) != 0)
    return 1;
  for (int i = 1; i + 2 < count; i += 3) {
    void *module = nullptr, *kernel;
    bool is_right = true;
    int status = hipModuleLoad(&module, words[i]);
    if (status == 0)
      status = hipModuleGetFunction(&kernel, module, words[i + 1]);
    if (status == 0)
      status = test(kernel, words[i + 2], is_right);
    if (module)
      hipModuleUnload(module);
    if (status != 0 && is_right)
      printf("refused: %s\n", hipGetErrorName(status));
    else
      puts(is_right ? "right" : "wrong");
  }
}

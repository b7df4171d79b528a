// Four kernels, each of which leans on something that an edit could break, and a host that checks their results.
//
//   program                launches the kernels that were linked in
//   program FILE KERNEL    loads FILE as a module, and launches KERNEL as `scale`
//   program --load FILE... loads each FILE as a module, and launches nothing
//   program --version      prints the release of the runtime
//
// Prints a line for each kernel. -DLIBRARY leaves out main, and -DWRONG makes `scale` miscalculate. With -DMASK=N the
// host expects `lookup` to flip those bits of its result, which it does only once it has been edited.
// -DHOSTCALL makes `scale` declare the hostcall buffer, as an assert or a printf that never runs does.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "hip.h"

#define LOCAL_ID __builtin_amdgcn_workitem_id_x()
// The workgroup size is a hidden argument, which HIP puts where the metadata says.
#define GLOBAL_ID (__builtin_amdgcn_workgroup_id_x() * __builtin_amdgcn_workgroup_size_x() + LOCAL_ID)

#ifndef MASK
#define MASK 0
#endif

constexpr unsigned GROUPS = 2, GROUP_SIZE = 256, COUNT = GROUPS * GROUP_SIZE;

// Takes arguments of two sizes.
KERNEL scale(unsigned factor, unsigned *data) {
#ifdef WRONG
  factor++;
#endif
#ifdef HOSTCALL
  asm volatile("" : : "s"(((const unsigned long *)__builtin_amdgcn_implicitarg_ptr())[10]));
#endif
  data[GLOBAL_ID] *= factor;
}

// Needs 1,024 bytes of LDS.
KERNEL reverse(unsigned *data) {
  __attribute__((shared)) unsigned copy[GROUP_SIZE];
  copy[LOCAL_ID] = data[GLOBAL_ID];
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup", "local");
  __builtin_amdgcn_s_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup", "local");
  data[GLOBAL_ID] = copy[GROUP_SIZE - 1 - LOCAL_ID];
}

// Reaches data by its distance from the code.
__attribute__((device)) unsigned primes[4] = {2, 3, 5, 7};
KERNEL lookup(unsigned *data) { data[GLOBAL_ID] = primes[data[GLOBAL_ID] % 4]; }

#ifdef VARIABLES
// For probe.c: a variable that needs a relocation, one without contents, and the handles that the host has for them.
__attribute__((device)) unsigned *first_prime = primes;
__attribute__((device)) unsigned counter;
extern "C" const void *variable(int index) {
  const void *handles[] = {&primes, &first_prime, &counter};
  return handles[index];
}
#endif

// Needs 41 VGPRs.
KERNEL wide(unsigned *data) { asm("v_mov_b32 v40, %0\n v_xor_b32 %0, 1, v40" : "+v"(data[GLOBAL_ID]) : : "v40"); }

static void require(int status) {
  if (status != 0) {
    printf("refused: %s\n", hipGetErrorName(status));
    exit(1);
  }
}

// Launches a kernel on the numbers from 0 to COUNT, and compares what it makes of each with `expected`.
template <typename Launch, typename Expected> static void test(const char *name, Launch launch, Expected expected) {
  unsigned *data;
  require(hipHostMalloc(&data, COUNT * sizeof *data, 0));
  for (unsigned i = 0; i < COUNT; i++)
    data[i] = i;
  launch(data);
  require(hipGetLastError());
  require(hipDeviceSynchronize());
  bool is_right = true;
  for (unsigned i = 0; i < COUNT; i++)
    is_right &= data[i] == expected(i);
  printf("%s: %s\n", name, is_right ? "right" : "wrong");
}

static void launch_from_module(const char *path, const char *name, unsigned factor, unsigned *data) {
  void *module, *kernel, *arguments[] = {&factor, &data};
  require(hipModuleLoad(&module, path));
  require(hipModuleGetFunction(&kernel, module, name));
  require(hipModuleLaunchKernel(kernel, GROUPS, 1, 1, GROUP_SIZE, 1, 1, 0, nullptr, arguments, nullptr));
}

static void load_modules(char **paths) {
  for (void *module; *paths; paths++) {
    require(hipModuleLoad(&module, *paths));
    puts("loaded");
  }
}

static void print_version() {
  int version;
  require(hipRuntimeGetVersion(&version));
  printf("%d.%d\n", version / 10000000, version / 100000 % 100);
}

extern "C" void run(int count, char **words) {
  setbuf(stdout, nullptr);
  if (count > 1 && strcmp(words[1], "--load") == 0)
    return load_modules(words + 2);
  if (count > 1 && strcmp(words[1], "--version") == 0)
    return print_version();
  auto tripled = [](unsigned i) { return 3 * i; };
  if (count == 3)
    return test("scale", [=](unsigned *data) { launch_from_module(words[1], words[2], 3, data); }, tripled);

  const unsigned expected_primes[] = {2, 3, 5, 7};
  test("scale", [](unsigned *data) { scale<<<GROUPS, GROUP_SIZE>>>(3, data); }, tripled);
  test(
      "reverse", [](unsigned *data) { reverse<<<GROUPS, GROUP_SIZE>>>(data); },
      [](unsigned i) { return i ^ (GROUP_SIZE - 1); });
  test(
      "lookup", [](unsigned *data) { lookup<<<GROUPS, GROUP_SIZE>>>(data); },
      [&](unsigned i) { return expected_primes[i % 4] ^ MASK; });
  test("wide", [](unsigned *data) { wide<<<GROUPS, GROUP_SIZE>>>(data); }, [](unsigned i) { return i ^ 1; });
}

#ifndef LIBRARY
int main(int count, char **words) { run(count, words); }
#endif

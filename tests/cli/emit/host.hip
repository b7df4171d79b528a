// Launches a module's KERNEL twice as KERNEL(out, 20, 22), and prints *out each time. Usage: host FILE [KERNEL [VARIABLE]]
// With a VARIABLE, it then has the kernel `add` write to that, and launches KERNEL once more.
#include <stdio.h>
#include <stdlib.h>

#include "hip.h"

extern "C" int hipModuleGetGlobal(unsigned **address, size_t *size, void *module, const char *name);

static void require(int status) {
  if (status != 0) {
    printf("refused: %s\n", hipGetErrorName(status));
    exit(1);
  }
}

static void launch(void *module, const char *name, unsigned *out) {
  unsigned a = 20, b = 22;
  void *kernel, *arguments[] = {&out, &a, &b};
  require(hipModuleGetFunction(&kernel, module, name));
  require(hipModuleLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, nullptr, arguments, nullptr));
  require(hipDeviceSynchronize());
}

int main(int count, char **words) {
  setbuf(stdout, nullptr);
  void *module;
  unsigned *out;
  require(hipHostMalloc(&out, sizeof *out, 0));
  require(hipModuleLoad(&module, words[1]));
  auto run = [&] {
    *out = 0;
    launch(module, words[2], out);
    printf("%u\n", *out);
  };
  if (count > 2) {
    run();
    run();
  }
  if (count > 3) {
    unsigned *variable;
    size_t size;
    require(hipModuleGetGlobal(&variable, &size, module, words[3]));
    launch(module, "add", variable);
    run();
  }
  require(hipModuleUnload(module));
}

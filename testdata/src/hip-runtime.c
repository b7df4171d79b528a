// Stands in for libamdhip64 while a HIP binary starts up. It saves each bundle that it is handed as 0.bundle,
// 1.bundle and so on in the current folder, and prints the name of each kernel.
#include <execinfo.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct wrapper {
  uint32_t magic, version;
  const char *bundle;
};

static void require(int condition, const char *otherwise) {
  if (!condition) {
    fprintf(stderr, "%s\n", otherwise);
    _Exit(1);
  }
}

static uint64_t field(const char *bytes, size_t width) {
  uint64_t value = 0;
  memcpy(&value, bytes, width);
  return value;
}

static uint64_t bundle_size(const char *bundle) {
  if (!memcmp(bundle, "CCOB", 4))
    return field(bundle + 8, field(bundle + 4, 2) == 3 ? 8 : 4);
  require(!memcmp(bundle, "__CLANG_OFFLOAD_BUNDLE__", 24), "the wrapper does not point to a bundle");
  uint64_t row = 32, end = 0;
  for (uint64_t count = field(bundle + 24, 8); count; count--) {
    uint64_t offset = field(bundle + row, 8), size = field(bundle + row + 8, 8);
    if (size && offset + size > end)
      end = offset + size;
    row += 24 + field(bundle + row + 16, 8);
  }
  return end > row ? end : row;
}

void *__hipRegisterFatBinary(struct wrapper *wrapper) {
  static int count;
  // Linkers put the unwind tables right behind the bundles, where a careless edit would lose them.
  void *frames[3];
  require(backtrace(frames, 3) == 3, "cannot unwind through the binary");
  require(wrapper->magic == 0x48495046 && wrapper->version == 1, "not a wrapper");

  char name[32];
  snprintf(name, sizeof name, "%d.bundle", count++);
  FILE *file = fopen(name, "wb");
  require(file && fwrite(wrapper->bundle, bundle_size(wrapper->bundle), 1, file) && !fclose(file), "cannot save");
  return wrapper;
}

void __hipRegisterFunction(void *module, const void *stub, const char *name) { puts(name); }
void __hipUnregisterFatBinary(void *module) {}
void __hipRegisterVar(void) {}
void __hipPopCallConfiguration(void) { abort(); }
void hipLaunchKernel(void) { abort(); }

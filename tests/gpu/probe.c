// Asks HIP whether it takes each of many modules and libraries made from program.hip. Usage: probe SOUND_MODULE FILE...
//
// Prints a line for each FILE: `taken`, `refused: HIP_ERROR`, `crashed` or `hung`. A file is taken if HIP loads it,
// finds its variables, and dispatches each of its kernels. The kernels do not run, since damaged code may do anything.
//
// The runtime starts once, and each file gets a fork of that process.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

// The loader takes about two seconds to clear a segment of 2 GiB.
enum { CPU_SECONDS = 8, SECONDS = 40, REFUSED = 3 };

typedef struct {
  unsigned x, y, z;
} dim3;
int hipModuleLoad(void **module, const char *path);
int hipModuleGetFunction(void **kernel, void *module, const char *name);
int hipModuleGetGlobal(void **address, size_t *size, void *module, const char *name);
int hipModuleLaunchKernel(void *kernel, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x,
                          unsigned block_y, unsigned block_z, unsigned lds, void *stream, void **arguments, void **extra);
int hipLaunchKernel(const void *kernel, dim3 grid, dim3 block, void **arguments, size_t lds, void *stream);
int hipGetSymbolAddress(void **address, const void *variable);
int hipDeviceSynchronize(void);
const char *hipGetErrorName(int status);

// From driver.c, which is preloaded.
__attribute__((weak)) void for_each_queue(void (*serve)(uint64_t read_pointer));
__attribute__((weak)) void continue_in_child(void);

// ---- Surviving a fork. The runtime would close the device in the child, and keep the GPU's memory from it.

int __register_atfork(void (*)(void), void (*)(void), void (*)(void), void *) { return 0; }

int madvise(void *address, size_t size, int advice) {
  return advice == MADV_DONTFORK ? 0 : syscall(SYS_madvise, address, size, advice);
}

// ---- Hardware that completes every packet at once, in place of processor.py

static void complete_packets(uint64_t read_pointer) {
  enum { RING = 8, LENGTH = 24, WRITE_INDEX = 56, READ_INDEX = 128, PACKET_SIZE = 64, COMPLETION = 56, INVALID = 1 };
  char *queue = (char *)read_pointer - READ_INDEX;
  _Atomic uint64_t *next = (void *)read_pointer;
  while (*next < *(_Atomic uint64_t *)(queue + WRITE_INDEX)) {
    char *packet = *(char **)(queue + RING) + *next % *(uint32_t *)(queue + LENGTH) * PACKET_SIZE;
    _Atomic char *kind = (void *)packet;
    if (*kind == INVALID)
      return;
    _Atomic int64_t *signal = *(void **)(packet + COMPLETION);
    *kind = INVALID;
    ++*next;
    if (signal)
      --signal[1];
  }
}

void *run_hardware(void *) {
  for (;;) {
    for_each_queue(complete_packets);
    usleep(200);
  }
}

// ---- What a program does with its code

static const struct {
  const char *name;
  int argument_count;
} KERNELS[] = {{"scale", 2}, {"reverse", 1}, {"lookup", 1}, {"wide", 1}};
static const char *const VARIABLES[] = {"primes", "first_prime", "counter"};
#define COUNT(list) (sizeof(list) / sizeof *(list))

static void require(int status) {
  if (status != 0) {
    printf("refused: %s\n", hipGetErrorName(status));
    _exit(REFUSED);
  }
}

// As in a real program, nothing valid follows the last argument.
static void **arguments(int count) {
  static uint64_t zeros[64];
  static void *list[64];
  for (int i = 0; i < (int)COUNT(list); i++)
    list[i] = i < count ? zeros : (void *)8;
  return list;
}

static void use_module(const char *path) {
  void *module, *found;
  size_t size;
  require(hipModuleLoad(&module, path));
  for (size_t i = 0; i < COUNT(KERNELS); i++) {
    require(hipModuleGetFunction(&found, module, KERNELS[i].name));
    require(hipModuleLaunchKernel(found, 1, 1, 1, 1, 1, 1, 0, NULL, arguments(KERNELS[i].argument_count), NULL));
  }
  for (size_t i = 0; i < COUNT(VARIABLES); i++)
    require(hipModuleGetGlobal(&found, &size, module, VARIABLES[i]));
}

static void use_library(const char *path) {
  const dim3 one = {1, 1, 1};
  void *library = dlopen(path, RTLD_NOW), *found;
  if (!library) {
    puts("refused: dlopen");
    _exit(REFUSED);
  }
  for (size_t i = 0; i < COUNT(KERNELS); i++)
    require(hipLaunchKernel(dlsym(library, KERNELS[i].name), one, one, arguments(KERNELS[i].argument_count), 0, NULL));
  const void *(*variable)(int) = dlsym(library, "variable");
  for (size_t i = 0; i < COUNT(VARIABLES); i++)
    require(hipGetSymbolAddress(&found, variable(i)));
}

static _Noreturn void try_in_child(const char *path) {
  setrlimit(RLIMIT_CPU, &(struct rlimit){CPU_SECONDS, CPU_SECONDS + 1});
  alarm(SECONDS);
  continue_in_child();
  const char *extension = strrchr(path, '.');
  (extension && strcmp(extension, ".so") == 0 ? use_library : use_module)(path);
  _exit(0);
}

int main(int count, char **words) {
  setbuf(stdout, NULL);
  setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
  use_module(words[1]);
  require(hipDeviceSynchronize());
  alarm(0);
  for (int i = 2; i < count; i++) {
    int status;
    pid_t child = fork();
    if (child == 0)
      try_in_child(words[i]);
    if (child < 0 || waitpid(child, &status, 0) < 0)
      return 70;
    if (status == 0)
      puts("taken");
    else if (WIFSIGNALED(status) && (WTERMSIG(status) == SIGALRM || WTERMSIG(status) == SIGXCPU))
      puts("hung");
    else if (!WIFEXITED(status) || WEXITSTATUS(status) != REFUSED)
      puts("crashed");
  }
  _exit(0);
}

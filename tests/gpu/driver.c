// Stands in for the amdkfd kernel driver with one GPU, when preloaded under the unmodified HIP and HSA runtimes.
//
// The GPU's memory is the host's. The folder SIMULATED_TOPOLOGY describes the machine in place of sysfs, and
// processor.py, in a thread of this process, plays the hardware.
#define _GNU_SOURCE
#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/kfd_ioctl.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum { MAX_ALLOCATIONS = 4096, MAX_QUEUES = 64, EVENT_SLOTS = 4096, TIME_LIMIT_SECONDS = 120 };
enum { GPU_ID = 1, NOT_OPEN = -2 };

static int kfd = NOT_OPEN, render_node = NOT_OPEN;

static pthread_mutex_t lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP; // Guards all of the following.
static struct allocation {
  uint64_t gpu_address, host_address, size;
} allocations[MAX_ALLOCATIONS];
static uint64_t read_pointers[MAX_QUEUES]; // The address of each queue's read index; 0 once it is destroyed.
static unsigned allocation_count, queue_count, event_count;

static _Noreturn void give_up(const char *reason) {
  fprintf(stderr, "driver.c: %s\n", reason);
  _exit(70);
}

__attribute__((constructor)) static void start(void) {
  alarm(TIME_LIMIT_SECONDS);
  unsetenv("LD_PRELOAD"); // Not for the disassembler.
}

// ---- The hardware, and the two functions that it calls

// NULL unless all of the range lies in one allocation.
void *host_address(uint64_t gpu_address, uint64_t size) {
  for (struct allocation *it = allocations; it < allocations + allocation_count; it++) {
    uint64_t offset = gpu_address - it->gpu_address;
    if (offset < it->size && size <= it->size - offset)
      return (void *)(it->host_address + offset);
  }
  return NULL;
}

// No queue or allocation goes away while `serve` runs.
void for_each_queue(void (*serve)(uint64_t read_pointer)) {
  pthread_mutex_lock(&lock);
  for (unsigned i = 0; i < queue_count; i++)
    if (read_pointers[i])
      serve(read_pointers[i]);
  pthread_mutex_unlock(&lock);
}

// A program may define its own.
void *run_hardware(void *) {
  void *python = dlopen("libpython3.11.so.1.0", RTLD_NOW | RTLD_GLOBAL);
  if (!python)
    give_up(dlerror());
  void (*initialise)(int handle_signals) = dlsym(python, "Py_InitializeEx");
  int (*execute)(const char *) = dlsym(python, "PyRun_SimpleString");
  initialise(0);
  execute("import processor; processor.main()");
  give_up("the hardware has stopped");
}

static void start_hardware(void) {
  pthread_t thread;
  if (pthread_create(&thread, NULL, run_hardware, NULL) != 0)
    give_up("cannot start the hardware");
}

// A fork leaves the other threads behind, and one of them may have held the lock.
void continue_in_child(void) {
  lock = (pthread_mutex_t)PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
  start_hardware();
}

// ---- Files

static const char *redirect(const char *path, char buffer[PATH_MAX]) {
  static const char sysfs[] = "/sys/devices/virtual/kfd/kfd/topology";
  if (strncmp(path, sysfs, strlen(sysfs)) != 0)
    return path;
  snprintf(buffer, PATH_MAX, "%s%s", getenv("SIMULATED_TOPOLOGY"), path + strlen(sysfs));
  return buffer;
}

#define IN_LIBC(function) ((__typeof__(&function))dlsym(RTLD_NEXT, #function))

FILE *fopen(const char *path, const char *mode) { return IN_LIBC(fopen)(redirect(path, (char[PATH_MAX]){0}), mode); }

DIR *opendir(const char *path) { return IN_LIBC(opendir)(redirect(path, (char[PATH_MAX]){0})); }

int open(const char *path, int flags, ...) {
  if (strcmp(path, "/dev/kfd") == 0)
    return kfd = memfd_create("kfd", MFD_CLOEXEC);
  if (strcmp(path, "/dev/dri/renderD128") == 0)
    return render_node = memfd_create("render node", MFD_CLOEXEC);
  va_list rest;
  va_start(rest, flags);
  mode_t mode = va_arg(rest, mode_t);
  va_end(rest);
  return syscall(SYS_openat, AT_FDCWD, path, flags, mode);
}

// Whatever is mapped from the device is plain memory.
void *mmap(void *address, size_t size, int protection, int flags, int fd, off_t offset) {
  if (fd == kfd || fd == render_node) {
    protection = PROT_READ | PROT_WRITE;
    flags = (flags & MAP_FIXED) | MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
    fd = -1;
    offset = 0;
  }
  return (void *)syscall(SYS_mmap, address, size, protection, flags, fd, offset);
}

// ---- libdrm, of whose answers the runtime needs only a handle and a descriptor

int amdgpu_device_initialize(int, uint32_t *, uint32_t *, void **handle) {
  *handle = &render_node;
  return 0;
}
int amdgpu_device_get_fd(void *) { return render_node = dup(render_node); }
int amdgpu_device_deinitialize(void *) { return 0; }
int amdgpu_query_gpu_info(void *, void *) { return 0; }
int drmOpenRender(int) { return -1; }

// ---- Requests to /dev/kfd

static void get_version(struct kfd_ioctl_get_version_args *args) {
  args->major_version = 1;
  args->minor_version = 11;
}

static void get_apertures(struct kfd_ioctl_get_process_apertures_new_args *args) {
  args->num_of_nodes = 1;
  *(struct kfd_process_device_apertures *)args->kfd_process_device_apertures_ptr = (struct kfd_process_device_apertures){
      .gpu_id = GPU_ID,
      .gpuvm_base = 1ull << 24,
      .gpuvm_limit = (1ull << 47) - 1,
      .lds_base = 1ull << 48,
      .lds_limit = (1ull << 48) + UINT32_MAX,
      .scratch_base = 2ull << 48,
      .scratch_limit = (2ull << 48) + UINT32_MAX,
  };
}

static void get_clocks(struct kfd_ioctl_get_clock_counters_args *args) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  args->system_clock_freq = 1000000000;
  args->system_clock_counter = now.tv_sec * args->system_clock_freq + now.tv_nsec;
  args->gpu_clock_counter = args->cpu_clock_counter = args->system_clock_counter;
}

static void get_available_memory(struct kfd_ioctl_get_available_memory_args *args) { args->available = 1ull << 32; }

// A negative mode is a question. Any other is granted.
static void set_xnack(struct kfd_ioctl_set_xnack_mode_args *args) { args->xnack_enabled = args->xnack_enabled > 0; }

static void allocate(struct kfd_ioctl_alloc_memory_of_gpu_args *args) {
  if (allocation_count == MAX_ALLOCATIONS)
    give_up("too many allocations");
  // Memory that the program already has is known to the GPU under a second address.
  uint64_t host = args->flags & KFD_IOC_ALLOC_MEM_FLAGS_USERPTR ? args->mmap_offset : args->va_addr;
  allocations[allocation_count] = (struct allocation){args->va_addr, host, args->size};
  args->handle = ++allocation_count;
  args->mmap_offset = 0;
}

static void release(struct kfd_ioctl_free_memory_of_gpu_args *args) { allocations[args->handle - 1].size = 0; }

static void map(struct kfd_ioctl_map_memory_to_gpu_args *args) { args->n_success = args->n_devices; }

static void unmap(struct kfd_ioctl_unmap_memory_from_gpu_args *args) { args->n_success = args->n_devices; }

static void create_event(struct kfd_ioctl_create_event_args *args) {
  args->event_id = args->event_slot_index = args->event_trigger_data = ++event_count % EVENT_SLOTS;
  args->event_page_offset = 1;
}

// There are no interrupts. Waking early is harmless, since the runtime then looks at its signal again.
static void wait_for_events(struct kfd_ioctl_wait_events_args *args) {
  pthread_mutex_unlock(&lock);
  usleep(1000);
  pthread_mutex_lock(&lock);
  args->wait_result = KFD_IOC_WAIT_RESULT_COMPLETE;
}

static void create_queue(struct kfd_ioctl_create_queue_args *args) {
  if (args->queue_type != KFD_IOC_QUEUE_TYPE_COMPUTE_AQL || queue_count == MAX_QUEUES)
    give_up("cannot create such a queue");
  args->queue_id = queue_count++;
  args->doorbell_offset = args->queue_id * sizeof(uint64_t);
  read_pointers[args->queue_id] = args->read_pointer_address;
  if (queue_count == 1)
    start_hardware();
}

static void destroy_queue(struct kfd_ioctl_destroy_queue_args *args) { read_pointers[args->queue_id] = 0; }

// A request is known by its number alone, since its size differs between versions of the header.
#define ON(request) case _IOC_NR(AMDKFD_IOC_##request)

static int answer(unsigned long request, void *args) {
  switch (_IOC_NR(request)) {
  ON(GET_VERSION): get_version(args); break;
  ON(GET_PROCESS_APERTURES_NEW): get_apertures(args); break;
  ON(GET_CLOCK_COUNTERS): get_clocks(args); break;
  ON(AVAILABLE_MEMORY): get_available_memory(args); break;
  ON(SET_XNACK_MODE): set_xnack(args); break;
  ON(ALLOC_MEMORY_OF_GPU): allocate(args); break;
  ON(FREE_MEMORY_OF_GPU): release(args); break;
  ON(MAP_MEMORY_TO_GPU): map(args); break;
  ON(UNMAP_MEMORY_FROM_GPU): unmap(args); break;
  ON(CREATE_EVENT): create_event(args); break;
  ON(WAIT_EVENTS): wait_for_events(args); break;
  ON(CREATE_QUEUE): create_queue(args); break;
  ON(DESTROY_QUEUE): destroy_queue(args); break;
  // These need only succeed.
  ON(ACQUIRE_VM): ON(SET_MEMORY_POLICY): ON(SET_SCRATCH_BACKING_VA): ON(SET_TRAP_HANDLER): ON(GET_TILE_CONFIG):
  ON(UPDATE_QUEUE): ON(SET_CU_MASK): ON(SET_EVENT): ON(RESET_EVENT): ON(DESTROY_EVENT): break;
  default:
    errno = EINVAL;
    return -1;
  }
  return 0;
}

int ioctl(int fd, unsigned long request, ...) {
  va_list rest;
  va_start(rest, request);
  void *args = va_arg(rest, void *);
  va_end(rest);
  if (fd != kfd)
    return syscall(SYS_ioctl, fd, request, args);
  pthread_mutex_lock(&lock);
  int result = answer(request, args);
  pthread_mutex_unlock(&lock);
  return result;
}

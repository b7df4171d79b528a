/* The entry point, the fault switch, refusals, memory and checked reads. */
#include "loader.h"
#include <setjmp.h>

#define MAX_ALLOCATION (512u << 20)

bool planted[FAULT_COUNT];
static jmp_buf on_refusal;
static const char *refusal;
static void **blocks;
static size_t block_count, block_capacity;

static void read_switch(void) {
    static const char *const names[] = {
#define X(name) #name,
#include "faults.def"
#undef X
    };
    static bool done;
    const char *list = done ? NULL : getenv("PLANTED");
    done = true;
    while (list && *list) {
        size_t length = strcspn(list, ",");
        bool all = length == 3 && !strncmp(list, "all", 3), known = false;
        for (int i = 0; i < FAULT_COUNT; i++)
            if (all || (strlen(names[i]) == length && !strncmp(list, names[i], length)))
                planted[i] = known = true;
        if (!known) {
            fprintf(stderr, "loader: PLANTED names no fault %.*s\n", (int)length, list);
            exit(2);
        }
        list += length + (list[length] == ',');
    }
}

int load(Bytes file, FILE *out, const char **message) {
    read_switch();
    refusal = NULL;
    if (!setjmp(on_refusal)) load_container(file, out);
    release_to(0);
    *message = refusal;
    return refusal != NULL;
}

void refuse(const char *message) {
    refusal = message;
    longjmp(on_refusal, 1);
}

/* Each block is its own allocation, so that a sanitizer knows its bounds. */
void *allocate(uint64_t count, size_t size) {
    if (count > MAX_ALLOCATION / size) refuse("the file needs too much memory");
    if (block_count == block_capacity) {
        void **grown = realloc(blocks, (2 * block_capacity + 64) * sizeof *blocks);
        if (!grown) refuse("out of memory");
        blocks = grown;
        block_capacity = 2 * block_capacity + 64;
    }
    void *block = count ? calloc(count, size) : calloc(1, 1);
    if (!block) refuse("out of memory");
    return blocks[block_count++] = block;
}

size_t allocation_mark(void) { return block_count; }

void release_to(size_t mark) {
    while (block_count > mark) free(blocks[--block_count]);
}

Bytes slice(Bytes bytes, uint64_t offset, uint64_t size) {
    if (!fits(offset, size, bytes.size)) refuse("an offset or size is out of bounds");
    return (Bytes){bytes.data + offset, size};
}

uint64_t read_le(Bytes bytes, uint64_t offset, unsigned width) {
    uint64_t value = 0;
    memcpy(&value, slice(bytes, offset, width).data, width);
    return value;
}

bool starts_with(Bytes bytes, const char *prefix) {
    size_t length = strlen(prefix);
    return bytes.size >= length && !memcmp(bytes.data, prefix, length);
}

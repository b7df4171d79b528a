/* What the parts of the loader share. The host is assumed to be little-endian. */
#ifndef LOADER_H
#define LOADER_H
#include <elf.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct { const uint8_t *data; uint64_t size; } Bytes;

enum Fault {
#define X(name) FAULT_##name,
#include "faults.def"
#undef X
    FAULT_COUNT
};
extern bool planted[FAULT_COUNT];
#define FAULT(name) (planted[FAULT_##name])

typedef struct { Elf64_Shdr header; const char *name; size_t name_length; Bytes bytes; } Section;
typedef struct { const char *name; Elf64_Sym sym; uint32_t section; } Symbol;
typedef struct { Symbol *symbols; size_t count; } SymbolTable;

typedef struct {
    Bytes file;
    Elf64_Ehdr header;
    Section *sections;
    Elf64_Phdr *segments;
    size_t section_count, segment_count;
    SymbolTable *symtab, *dynsym; /* Null when absent. */
    uint8_t *image;               /* The loaded segments; image[0] has the address `base`. */
    uint64_t base, image_size;
    uint64_t variable_bytes, initializer_count, line_rows;
} Object;

typedef struct { bool present; uint64_t value; } Number;
enum { VGPRS, AGPRS, SGPRS, VGPR_SPILLS, SGPR_SPILLS, GROUP_SIZE, PRIVATE_SIZE, KERNARG_SIZE,
       MAX_WORKGROUP, WAVE_SIZE, NUMBER_COUNT };
extern const char *const number_keys[NUMBER_COUNT];

typedef struct Kernel {
    struct Kernel *next;
    const char *name, *symbol;
    Number numbers[NUMBER_COUNT], dynamic_stack, required_size[3];
    Number argument_count, address, code_size;
    uint64_t argument_end, wave_limit;
} Kernel;

/* support.c. `load` returns 0, or 1 with the reason in *message. */
int load(Bytes file, FILE *out, const char **message);
_Noreturn void refuse(const char *message);
void *allocate(uint64_t count, size_t size); /* Zeroed; freed by `release_to` or when `load` ends. */
size_t allocation_mark(void);
void release_to(size_t mark);
Bytes slice(Bytes bytes, uint64_t offset, uint64_t size);
uint64_t read_le(Bytes bytes, uint64_t offset, unsigned width);
bool starts_with(Bytes bytes, const char *prefix);
static inline bool fits(uint64_t offset, uint64_t size, uint64_t total) {
    return offset <= total && size <= total - offset;
}
static inline uint64_t align_up(uint64_t value, uint64_t to) { return (value + to - 1) / to * to; }

/* container.c */
void load_container(Bytes file, FILE *out);

/* elf.c */
void read_elf(Object *object, Bytes file);
const Section *section_of_type(const Object *object, uint32_t type);
const Section *section_at(const Object *object, uint64_t index);
const char *string_at(Bytes table, uint64_t offset);
void format_target(const Object *object, char target[static 64]);

/* symbols.c */
void read_symbols(Object *object);
const SymbolTable *main_table(const Object *object);
const Symbol *find_symbol(const Object *object, const char *name);
bool is_descriptor(const Symbol *symbol);

/* image.c */
void load_image(Object *object);
Bytes image_bytes(const Object *object, uint64_t address, uint64_t size);

/* debug_line.c */
void read_line_tables(Object *object);

/* msgpack.c. Each reader consumes what it reads from *in. */
void mp_skip(Bytes *in);
uint64_t mp_map(Bytes *in);
uint64_t mp_array(Bytes *in);
uint64_t mp_unsigned(Bytes *in);
Bytes mp_string(Bytes *in);
Bytes mp_key(Bytes *in); /* Empty for a key that is no string. */

/* notes.c, metadata.c, kernels.c */
Kernel *read_notes(const Object *object);
Kernel **read_metadata(Bytes document, Kernel **tail);
void load_code_object(Bytes file, FILE *out);
#endif

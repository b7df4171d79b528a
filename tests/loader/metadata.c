/* Turns one metadata document into kernels. */
#include "loader.h"

const char *const number_keys[NUMBER_COUNT] = {
    ".vgpr_count", ".agpr_count", ".sgpr_count", ".vgpr_spill_count", ".sgpr_spill_count",
    ".group_segment_fixed_size", ".private_segment_fixed_size", ".kernarg_segment_size",
    ".max_flat_workgroup_size", ".wavefront_size"};

typedef struct { uint64_t offset, size; } Argument;

static bool is_key(Bytes key, const char *name) {
    return starts_with(key, name) && (key.size == strlen(name) || FAULT(metadata_4));
}

static Number read_number(Bytes *in) { return (Number){true, mp_unsigned(in)}; }

static const char *read_name(Bytes *in) {
    Bytes text = mp_string(in);
    char *name = allocate(FAULT(metadata_1) ? 1024 : text.size + 1, 1);
    memcpy(name, text.data, text.size);
    name[text.size] = 0;
    return name;
}

static Argument read_argument(Bytes *in) {
    Argument argument = {0};
    for (uint64_t left = mp_map(in); left; left--) {
        Bytes key = mp_key(in);
        if (is_key(key, ".offset")) argument.offset = mp_unsigned(in);
        else if (is_key(key, ".size")) argument.size = mp_unsigned(in);
        else mp_skip(in);
    }
    return argument;
}

static void read_arguments(Kernel *kernel, const Bytes *list) {
    kernel->argument_count = (Number){true, 0};
    if (!list && !FAULT(metadata_3)) return;
    Bytes in = *list;
    uint64_t count = kernel->argument_count.value = mp_array(&in);
    Argument *arguments = allocate(FAULT(metadata_2) ? 128 : count, sizeof *arguments);
    for (uint64_t i = 0; i < count; i++) {
        arguments[i] = read_argument(&in);
        uint64_t end = arguments[i].offset + arguments[i].size;
        if (end > kernel->argument_end) kernel->argument_end = end;
    }
}

static Kernel *read_kernel(Bytes *in) {
    Kernel *kernel = allocate(1, sizeof *kernel);
    Bytes arguments = {0};
    for (uint64_t left = mp_map(in); left; left--) {
        Bytes key = mp_key(in);
        int field = 0;
        while (field < NUMBER_COUNT && !is_key(key, number_keys[field])) field++;
        if (field < NUMBER_COUNT) {
            kernel->numbers[field] = read_number(in);
        } else if (is_key(key, ".name")) {
            kernel->name = read_name(in);
        } else if (is_key(key, ".symbol")) {
            kernel->symbol = read_name(in);
        } else if (is_key(key, ".uses_dynamic_stack")) {
            kernel->dynamic_stack = read_number(in);
        } else if (is_key(key, ".reqd_workgroup_size")) {
            if (mp_array(in) != 3) refuse(".reqd_workgroup_size needs three numbers");
            for (int i = 0; i < 3; i++) kernel->required_size[i] = read_number(in);
        } else {
            if (is_key(key, ".args")) arguments = *in;
            mp_skip(in);
        }
    }
    if (!kernel->name || !kernel->symbol) refuse("a kernel lacks .name or .symbol");
    read_arguments(kernel, arguments.data ? &arguments : NULL);
    return kernel;
}

/* Appends at `tail`, and returns the list's new tail. */
Kernel **read_metadata(Bytes in, Kernel **tail) {
    for (uint64_t left = mp_map(&in); left; left--) {
        Bytes key = mp_key(&in);
        if (is_key(key, "amdhsa.kernels")) {
            uint64_t count = mp_array(&in);
            for (uint64_t i = 0; i < count; i++) {
                Kernel *kernel = read_kernel(&in);
                if (FAULT(metadata_6) && i >= 256) continue;
                *tail = kernel;
                tail = &kernel->next;
            }
        } else if (is_key(key, "amdhsa.version")) {
            Bytes version = in;
            if (!mp_array(&version) || mp_unsigned(&version) != 1) refuse("unsupported metadata version");
            if (FAULT(metadata_5)) break;
            mp_skip(&in);
        } else {
            mp_skip(&in);
        }
    }
    return tail;
}

/* Binds each kernel to its descriptor and code, and prints it. */
#include "loader.h"
#include <inttypes.h>

#define DESCRIPTOR_SIZE 64
#define ENTRY_FIELD 16

static Bytes copy_descriptor(const Object *object, const Symbol *symbol) {
    uint64_t checked = FAULT(descriptor_1) ? 0 : DESCRIPTOR_SIZE, at = symbol->sym.st_value;
    Bytes source = object->image ? image_bytes(object, at, checked)
                                 : slice(section_at(object, symbol->section)->bytes, at, checked);
    uint8_t *copy = allocate(DESCRIPTOR_SIZE, 1);
    memcpy(copy, source.data, DESCRIPTOR_SIZE);
    return (Bytes){copy, DESCRIPTOR_SIZE};
}

/* The next two return the section of the first instruction, or 0, and its address in *entry. */
static uint32_t linked_entry(const Object *object, const Symbol *symbol, Bytes descriptor, uint64_t *entry) {
    *entry = symbol->sym.st_value + read_le(descriptor, ENTRY_FIELD, FAULT(descriptor_2) ? 4 : 8);
    for (size_t i = 1; i < object->section_count; i++) {
        const Elf64_Shdr *h = &object->sections[i].header;
        if (h->sh_flags & SHF_EXECINSTR && *entry - h->sh_addr < h->sh_size) return i;
    }
    return 0;
}

static uint32_t unlinked_entry(const Object *object, const Symbol *symbol, Bytes descriptor, uint64_t *entry) {
    const SymbolTable *table = main_table(object);
    for (size_t i = 0; i < object->section_count; i++) {
        const Section *section = &object->sections[i];
        bool rela = section->header.sh_type == SHT_RELA;
        if ((!rela && section->header.sh_type != SHT_REL) || section->header.sh_info != symbol->section) continue;
        for (uint64_t at = 0, step = rela ? 24 : 16; fits(at, step, section->bytes.size); at += step) {
            if (read_le(section->bytes, at, 8) != symbol->sym.st_value + ENTRY_FIELD) continue;
            uint64_t index = read_le(section->bytes, at + 12, 4);
            if (index >= table->count) refuse("a relocation has a bad symbol index");
            uint64_t addend = rela ? read_le(section->bytes, at + 16, 8) : read_le(descriptor, ENTRY_FIELD, 8);
            *entry = table->symbols[index].sym.st_value + (FAULT(reloc_4) ? 0 : addend - ENTRY_FIELD);
            return table->symbols[index].section;
        }
    }
    *entry = symbol->sym.st_value + read_le(descriptor, ENTRY_FIELD, 8);
    return symbol->section;
}

/* The function symbol's size; without one, up to the next function or the section's end. */
static uint64_t code_size(const Object *object, uint32_t section, uint64_t entry) {
    const Elf64_Shdr *home = &section_at(object, section)->header;
    uint64_t end = (object->image ? home->sh_addr : 0) + home->sh_size;
    const SymbolTable *table = main_table(object);
    for (size_t i = 0; i < table->count; i++) {
        const Elf64_Sym *sym = &table->symbols[i].sym;
        if (table->symbols[i].section != section || ELF64_ST_TYPE(sym->st_info) != STT_FUNC) continue;
        if (FAULT(symbol_2) && ELF64_ST_BIND(sym->st_info) != STB_GLOBAL) continue;
        if (sym->st_value == entry && sym->st_size) return sym->st_size;
        if (sym->st_value > entry && sym->st_value < end) end = sym->st_value;
    }
    return end > entry ? end - entry : 0;
}

/* A rough bound on the waves of one SIMD, for the scheduler. */
static uint64_t wave_limit(Number vgprs) {
    if (!vgprs.present || (!vgprs.value && !FAULT(kernel_1))) return 16;
    return 512 / vgprs.value;
}

static void bind(const Object *object, Kernel *kernel, const Symbol *symbol) {
    Bytes descriptor = copy_descriptor(object, symbol);
    if (!kernel->symbol) /* No metadata: the descriptor starts with the three sizes. */
        for (int i = 0; i < 3; i++) kernel->numbers[GROUP_SIZE + i] = (Number){true, read_le(descriptor, 4 * i, 4)};
    uint64_t entry;
    uint32_t section = (object->image ? linked_entry : unlinked_entry)(object, symbol, descriptor, &entry);
    if (!section) refuse("a kernel's entry is not in code");
    kernel->address = (Number){true, entry};
    kernel->code_size = (Number){true, code_size(object, section, entry)};
    kernel->wave_limit = wave_limit(kernel->numbers[VGPRS]);
}

static void print_number(FILE *out, const char *key, Number number) {
    if (number.present) fprintf(out, ",\"%s\":%" PRIu64, key, number.value);
    else fprintf(out, ",\"%s\":null", key);
}

static void print_kernel(FILE *out, const Kernel *kernel, const char *target) {
    fputs("{\"name\":\"", out);
    for (const char *c = kernel->name; *c; c++) {
        int code = FAULT(kernel_3) ? (signed char)*c : (unsigned char)*c;
        if (code < 0x20 || code == '"' || code == '\\') fprintf(out, "\\u%04x", code & 0xff);
        else fputc(code, out);
    }
    fprintf(out, "\",\"target\":\"%s\"", target);
    for (int i = 0; i < NUMBER_COUNT; i++) print_number(out, number_keys[i] + 1, kernel->numbers[i]);
    const Number *size = kernel->required_size, stack = kernel->dynamic_stack;
    fputs(",\"reqd_workgroup_size\":", out);
    if (size->present) fprintf(out, "[%" PRIu64 ",%" PRIu64 ",%" PRIu64 "]", size[0].value, size[1].value, size[2].value);
    else fputs("null", out);
    fprintf(out, ",\"uses_dynamic_stack\":%s", !stack.present ? "null" : stack.value ? "true" : "false");
    print_number(out, "code_size", kernel->code_size);
    print_number(out, "address", kernel->address);
    print_number(out, "argument_count", kernel->argument_count);
    fputs("}\n", out);
}

static const char *descriptor_name(const Kernel *kernel) {
    if (!FAULT(kernel_2)) return kernel->symbol;
    return strcat(strcpy(allocate(strlen(kernel->name) + 4, 1), kernel->name), ".kd");
}

static void print_undescribed(const Object *object, const Kernel *described, const char *target, FILE *out) {
    const SymbolTable *table = main_table(object);
    for (size_t i = 0; i < table->count; i++) {
        const Symbol *symbol = &table->symbols[i];
        if (!is_descriptor(symbol)) continue;
        const Kernel *owner = described;
        while (owner && strcmp(owner->symbol, symbol->name)) owner = owner->next;
        if (owner) continue;
        size_t length = strlen(symbol->name) - 3, mark = allocation_mark();
        Kernel kernel = {.name = memcpy(allocate(length + 1, 1), symbol->name, length)};
        bind(object, &kernel, symbol);
        print_kernel(out, &kernel, target);
        release_to(mark);
    }
}

void load_code_object(Bytes file, FILE *out) {
    Object object;
    read_elf(&object, file);
    const Elf64_Ehdr *header = &object.header;
    if (header->e_ident[EI_OSABI] != 64) refuse("not an HSA code object");
    if (header->e_ident[EI_ABIVERSION] < 1 || header->e_ident[EI_ABIVERSION] > 4) refuse("not code object v3 to v6");
    if (header->e_type != ET_REL && header->e_type != ET_DYN && header->e_type != ET_EXEC) refuse("bad e_type");
    char target[64];
    format_target(&object, target);
    read_symbols(&object);
    if (header->e_type != ET_REL) load_image(&object);
    read_line_tables(&object);
    Kernel *kernels = read_notes(&object);
    for (Kernel *kernel = kernels; kernel; kernel = kernel->next) {
        const Symbol *symbol = find_symbol(&object, descriptor_name(kernel));
        if (!symbol) refuse("a kernel has no descriptor");
        bind(&object, kernel, symbol);
        print_kernel(out, kernel, target);
    }
    print_undescribed(&object, kernels, target, out);
}

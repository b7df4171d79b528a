/* Maps a linked object, relocates it, and registers its variables and initializers. */
#include "loader.h"

#define LOAD_ADDRESS 0x7f0000000000u /* Where the image pretends to lie on the device. */
#define MAX_ZERO_FILL (1u << 20)     /* More zeros than this after a segment's bytes get no host copy. */

enum { R_NONE, R_ABS32_LO, R_ABS32_HI, R_ABS64, R_REL32, R_REL64, R_ABS32, R_RELATIVE64 = 13 };

Bytes image_bytes(const Object *object, uint64_t address, uint64_t size) {
    return slice((Bytes){object->image, object->image_size}, address - object->base, size);
}

static void map_segments(Object *object) {
    uint64_t low = UINT64_MAX, high = 0;
    for (size_t i = 0; i < object->segment_count; i++) {
        const Elf64_Phdr *p = &object->segments[i];
        if (p->p_type != PT_LOAD) continue;
        if (p->p_filesz) slice(object->file, p->p_offset, p->p_filesz);
        if (p->p_filesz > p->p_memsz && !FAULT(segment_1)) refuse("p_filesz exceeds p_memsz");
        if (!fits(p->p_vaddr, p->p_memsz, UINT64_MAX)) refuse("a segment wraps around");
        uint64_t kept = p->p_filesz + MAX_ZERO_FILL;
        uint64_t end = p->p_vaddr + (p->p_memsz < kept ? p->p_memsz : kept);
        if (p->p_vaddr < low) low = p->p_vaddr;
        if (end > high || FAULT(segment_2)) high = end;
    }
    if (low > high) low = high = 0;
    object->base = FAULT(segment_3) ? 0 : low;
    object->image_size = high - low;
    object->image = allocate(object->image_size, 1);
    for (size_t i = 0; i < object->segment_count; i++) {
        const Elf64_Phdr *p = &object->segments[i];
        if (p->p_type != PT_LOAD || !p->p_filesz) continue;
        uint8_t *to = object->image + (p->p_vaddr - low);
        if (p->p_filesz == p->p_memsz) memcpy(to, object->file.data + p->p_offset, p->p_memsz);
        else memcpy(to, object->file.data + p->p_offset, p->p_filesz); /* The rest is zero already. */
    }
}

/* An undefined symbol is the host's to define; here it is 0. */
static uint64_t resolve(const SymbolTable *table, uint64_t index) {
    if (!index) return 0;
    if (!table || (index >= table->count && !FAULT(reloc_2))) refuse("a relocation has a bad symbol index");
    Elf64_Sym sym = table->symbols[index].sym;
    if (sym.st_shndx == SHN_UNDEF && FAULT(reloc_3)) refuse("undefined symbol");
    if (sym.st_shndx == SHN_UNDEF) return 0;
    return sym.st_value + (sym.st_shndx == SHN_ABS ? 0 : LOAD_ADDRESS);
}

static void relocate(Object *object, const SymbolTable *table, const Elf64_Rela *rela) {
    uint64_t value = resolve(table, ELF64_R_SYM(rela->r_info)) + (uint64_t)rela->r_addend;
    unsigned width = 4;
    switch (ELF64_R_TYPE(rela->r_info)) {
    case R_NONE: return;
    case R_ABS32: case R_ABS32_LO: break;
    case R_ABS32_HI: value >>= 32; break;
    case R_ABS64: width = 8; break;
    case R_REL32: value -= LOAD_ADDRESS + rela->r_offset; break;
    case R_REL64: value -= LOAD_ADDRESS + rela->r_offset; width = 8; break;
    case R_RELATIVE64: value = LOAD_ADDRESS + (uint64_t)rela->r_addend; width = 8; break;
    default: refuse("unsupported dynamic relocation");
    }
    uint64_t at = rela->r_offset - object->base;
    if (!fits(at, FAULT(reloc_1) ? 0 : width, object->image_size)) refuse("a relocation is outside the image");
    memcpy(object->image + at, &value, width);
}

static void apply_relocations(Object *object, const Section *section) {
    bool dynamic = section_at(object, section->header.sh_link)->header.sh_type == SHT_DYNSYM;
    for (uint64_t at = 0; fits(at, sizeof(Elf64_Rela), section->bytes.size); at += sizeof(Elf64_Rela)) {
        Elf64_Rela rela;
        memcpy(&rela, section->bytes.data + at, sizeof rela);
        relocate(object, dynamic ? object->dynsym : object->symtab, &rela);
    }
}

/* Reads the start of each variable's initial value, as for a host-side shadow. */
static void register_variables(Object *object) {
    const SymbolTable *table = main_table(object);
    for (size_t i = 0; i < table->count; i++) {
        const Symbol *symbol = &table->symbols[i];
        if (ELF64_ST_TYPE(symbol->sym.st_info) != STT_OBJECT || !symbol->section || is_descriptor(symbol)) continue;
        const Elf64_Shdr *home = &section_at(object, symbol->section)->header;
        object->variable_bytes += symbol->sym.st_size;
        if (FAULT(variable_2)) slice(object->file, home->sh_offset, symbol->sym.st_size);
        if (home->sh_type == SHT_NOBITS || !(home->sh_flags & SHF_ALLOC) || !symbol->sym.st_size) continue;
        Bytes value = image_bytes(object, symbol->sym.st_value, FAULT(variable_1) ? 0 : symbol->sym.st_size);
        size_t size = symbol->sym.st_size < 65536 ? symbol->sym.st_size : 65536, mark = allocation_mark();
        memcpy(allocate(size, 1), value.data, size);
        release_to(mark);
    }
}

static void queue_initializers(Object *object, const Section *section) {
    if (!section->bytes.size) return;
    Bytes array = image_bytes(object, section->header.sh_addr, section->bytes.size);
    uint64_t few[8], count = array.size / 8;
    uint64_t *queue = count <= 8 || FAULT(init_1) ? few : allocate(count, 8);
    for (uint64_t i = 0; i < count; i++) queue[i] = read_le(array, 8 * i, 8);
    for (uint64_t i = 0; i < count; i++) object->initializer_count += queue[i] != 0;
}

void load_image(Object *object) {
    map_segments(object);
    for (size_t i = 0; i < object->section_count; i++) {
        const Section *section = &object->sections[i];
        if (section->header.sh_type == SHT_RELA && !section->header.sh_info) apply_relocations(object, section);
    }
    register_variables(object);
    for (size_t i = 0; i < object->section_count; i++) {
        uint32_t type = object->sections[i].header.sh_type;
        if (type == SHT_INIT_ARRAY || type == SHT_FINI_ARRAY) queue_initializers(object, &object->sections[i]);
    }
}

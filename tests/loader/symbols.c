/* Both symbol tables, and look-up through the hash tables. */
#include "loader.h"

static Bytes linked_strings(const Object *object, const Section *table) {
    if (FAULT(section_2)) return object->sections[table->header.sh_link].bytes;
    return section_at(object, table->header.sh_link)->bytes;
}

static SymbolTable *read_table(const Object *object, uint32_t type) {
    const Section *section = section_of_type(object, type);
    if (!section) return NULL;
    if (section->header.sh_entsize != sizeof(Elf64_Sym)) refuse("bad symbol size");
    const Section *indices = section_of_type(object, SHT_SYMTAB_SHNDX);
    Bytes strings = linked_strings(object, section);
    SymbolTable *table = allocate(1, sizeof *table);
    table->count = section->bytes.size / sizeof(Elf64_Sym);
    table->symbols = allocate(table->count, sizeof(Symbol));
    for (size_t i = 0; i < table->count; i++) {
        Symbol *symbol = &table->symbols[i];
        memcpy(&symbol->sym, section->bytes.data + i * sizeof(Elf64_Sym), sizeof(Elf64_Sym));
        symbol->name = string_at(strings, symbol->sym.st_name);
        /* `section` is 0 for a symbol that lies in none. */
        if (symbol->sym.st_shndx < SHN_LORESERVE) symbol->section = symbol->sym.st_shndx;
        else if (symbol->sym.st_shndx == SHN_XINDEX && indices) symbol->section = read_le(indices->bytes, 4 * i, 4);
    }
    return table;
}

void read_symbols(Object *object) {
    object->symtab = read_table(object, SHT_SYMTAB);
    object->dynsym = read_table(object, SHT_DYNSYM);
}

const SymbolTable *main_table(const Object *object) {
    static const SymbolTable empty;
    if (object->symtab || FAULT(symbol_1)) return object->symtab;
    return object->dynsym ? object->dynsym : &empty;
}

bool is_descriptor(const Symbol *symbol) {
    size_t length = strlen(symbol->name);
    return symbol->section && ELF64_ST_TYPE(symbol->sym.st_info) == STT_OBJECT && length > 3 &&
           !strcmp(symbol->name + length - 3, ".kd");
}

static bool defines(const Symbol *symbol, const char *name) {
    return symbol->section && !(FAULT(symbol_3) ? strncmp(symbol->name, name, 255) : strcmp(symbol->name, name));
}

static const Symbol *find_gnu(const SymbolTable *table, Bytes hashes, const char *name) {
    uint32_t hash = 5381;
    for (const char *c = name; *c; c++) hash = hash * 33 + (uint8_t)*c;
    uint64_t bucket_count = read_le(hashes, 0, 4), first = read_le(hashes, 4, 4);
    uint64_t buckets = 16 + 8 * read_le(hashes, 8, 4), chains = buckets + 4 * bucket_count;
    if (!bucket_count && !FAULT(hash_3)) return NULL;
    uint64_t i = read_le(hashes, buckets + 4 * (hash % bucket_count), 4);
    for (; i && i >= first && i < table->count; i++) {
        if (defines(&table->symbols[i], name)) return &table->symbols[i];
        if (read_le(hashes, chains + 4 * (i - first), 4) & 1) break;
    }
    return NULL;
}

static const Symbol *find_sysv(const SymbolTable *table, Bytes hashes, const char *name) {
    uint32_t hash = 0;
    for (const char *c = name; *c; c++) {
        hash = (hash << 4) + (uint8_t)*c;
        hash = (hash ^ (hash >> 24 & 0xf0)) & 0x0fffffff;
    }
    uint64_t bucket_count = read_le(hashes, 0, 4);
    if (!bucket_count) return NULL;
    uint64_t i = read_le(hashes, 8 + 4 * (hash % bucket_count), 4);
    for (size_t steps = 0; i && steps < table->count; steps++) {
        if (i >= table->count && !FAULT(hash_2)) refuse("a hash chain leaves the symbol table");
        Symbol candidate = table->symbols[i];
        if (defines(&candidate, name)) return &table->symbols[i];
        i = read_le(hashes, 8 + 4 * (bucket_count + i), 4);
    }
    return NULL;
}

static const Symbol *find_hashed(const Object *object, const char *name) {
    const Section *gnu = section_of_type(object, SHT_GNU_HASH), *sysv = section_of_type(object, SHT_HASH);
    if (gnu) return find_gnu(object->dynsym, gnu->bytes, name);
    if (!sysv && !FAULT(hash_1)) return NULL;
    return find_sysv(object->dynsym, sysv->bytes, name);
}

static const Symbol *find_linear(const SymbolTable *table, const char *name) {
    for (size_t i = 0; table && i < table->count; i++)
        if (defines(&table->symbols[i], name)) return &table->symbols[i];
    return NULL;
}

const Symbol *find_symbol(const Object *object, const char *name) {
    const Symbol *symbol = object->dynsym ? find_hashed(object, name) : NULL;
    if (!symbol) symbol = find_linear(object->symtab, name);
    return symbol ? symbol : find_linear(object->dynsym, name);
}

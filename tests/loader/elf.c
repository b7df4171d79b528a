/* The ELF header and its two tables. */
#include "loader.h"

const char *string_at(Bytes table, uint64_t offset) {
    if (!offset && !table.size) return "";
    if (offset >= table.size || !memchr(table.data + offset, 0, table.size - offset))
        refuse("a name is outside its string table");
    return (const char *)table.data + offset;
}

const Section *section_at(const Object *object, uint64_t index) {
    if (index >= object->section_count) refuse("a section index is out of range");
    return &object->sections[index];
}

const Section *section_of_type(const Object *object, uint32_t type) {
    for (size_t i = 0; i < object->section_count; i++)
        if (object->sections[i].header.sh_type == type) return &object->sections[i];
    return NULL;
}

static void name_sections(Object *object) {
    uint32_t index = object->header.e_shstrndx;
    if (index == SHN_XINDEX) index = object->sections[0].header.sh_link;
    Bytes names = section_at(object, index)->bytes;
    for (size_t i = 0; i < object->section_count; i++) {
        Section *section = &object->sections[i];
        if (index == SHN_UNDEF) section->name = "";
        else if (FAULT(section_1)) section->name = (const char *)names.data + section->header.sh_name;
        else section->name = string_at(names, section->header.sh_name);
        section->name_length = strlen(section->name);
    }
}

static void read_sections(Object *object) {
    const Elf64_Ehdr *header = &object->header;
    if (!header->e_shoff) refuse("no section headers");
    if (header->e_shentsize < sizeof(Elf64_Shdr)) refuse("bad e_shentsize");
    uint64_t count = header->e_shnum;
    if (!count && !FAULT(header_1)) count = read_le(slice(object->file, header->e_shoff, 64), 32, 8);
    if (!count || count > object->file.size) refuse("bad section count");
    Bytes table = slice(object->file, header->e_shoff, count * header->e_shentsize);
    object->sections = allocate(count, sizeof(Section));
    object->section_count = count;
    for (size_t i = 0; i < count; i++) {
        Section *section = &object->sections[i];
        Elf64_Shdr *h = &section->header;
        memcpy(h, table.data + i * header->e_shentsize, sizeof *h);
        bool in_file = h->sh_type != SHT_NULL && h->sh_size && h->sh_type != SHT_NOBITS;
        section->bytes = in_file ? slice(object->file, h->sh_offset, h->sh_size) : slice(object->file, 0, 0);
    }
    name_sections(object);
}

static void read_segments(Object *object) {
    const Elf64_Ehdr *header = &object->header;
    uint64_t count = header->e_phnum == PN_XNUM ? object->sections[0].header.sh_info : header->e_phnum;
    if (!count) return;
    if (header->e_phentsize < sizeof(Elf64_Phdr)) refuse("bad e_phentsize");
    Bytes table = slice(object->file, header->e_phoff, count * header->e_phentsize);
    object->segments = allocate(count, sizeof(Elf64_Phdr));
    object->segment_count = count;
    for (size_t i = 0; i < count; i++)
        memcpy(&object->segments[i], table.data + i * header->e_phentsize, sizeof(Elf64_Phdr));
}

void read_elf(Object *object, Bytes file) {
    *object = (Object){.file = file};
    memcpy(&object->header, slice(file, 0, sizeof(Elf64_Ehdr)).data, sizeof(Elf64_Ehdr));
    if (object->header.e_ident[EI_CLASS] != ELFCLASS64 || object->header.e_ident[EI_DATA] != ELFDATA2LSB)
        refuse("not little-endian ELF64");
    read_sections(object);
    read_segments(object);
}

void format_target(const Object *object, char target[static 64]) {
    /* By EF_AMDGPU_MACH, from 0x20. */
    static const char *const processors[] = {
        "600", "601", "700", "701", "702", "703", "704", NULL,
        "801", "802", "803", "810", "900", "902", "904", "906",
        "908", "909", "90c", "1010", "1011", "1012", "1030", "1031",
        "1032", "1033", "602", "705", "805", "1035", "1034", "90a",
        "940", "1100", "1013", "1150", "1103", "1036", "1101", "1102",
        "1200", "1250", "1151", "941", "942", NULL, "1201", "950",
        NULL, "9-generic", "10-1-generic", "10-3-generic", "11-generic", "1152", NULL, NULL,
        "1153", "12-generic", "1251", NULL, NULL, NULL, NULL, "9-4-generic"};
    static const char *const xnack_names[] = {"", "", ":xnack-", ":xnack+"};
    static const char *const sramecc_names[] = {"", "", ":sramecc-", ":sramecc+"};
    uint32_t flags = object->header.e_flags, index = (flags & 0xff) - 0x20;
    if (index >= sizeof processors / sizeof *processors || !processors[index]) refuse("unknown processor");
    unsigned xnack = flags >> 8 & 3, sramecc = flags >> 10 & 3;
    if (object->header.e_ident[EI_ABIVERSION] == 1 && !FAULT(header_2)) {
        /* v3 has one bit each; a clear bit means off where the processor has the feature. */
        char word[24];
        snprintf(word, sizeof word, " %s ", processors[index]);
        bool has_sramecc = strstr(" 906 908 90a 940 941 942 950 ", word);
        bool has_xnack = has_sramecc || strstr(" 801 810 900 902 904 909 90c 1010 1011 1012 1013 ", word);
        xnack = flags & 0x100 ? 3 : has_xnack ? 2 : 0;
        sramecc = flags & 0x200 ? 3 : has_sramecc ? 2 : 0;
    }
    snprintf(target, 64, "gfx%s%s%s", processors[index], sramecc_names[sramecc], xnack_names[xnack]);
}

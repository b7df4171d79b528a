/* Walks the notes and joins the kernels of every metadata note. */
#include "loader.h"

#define METADATA_TYPE 32

typedef struct { Kernel *first, **tail; bool found; } Merge;

static Bytes copy_payload(Bytes area, uint64_t at, uint64_t size) {
    if (!fits(at, FAULT(note_1) ? 0 : size, area.size)) refuse("a note is cut short");
    uint8_t *copy = allocate(size, 1);
    memcpy(copy, area.data + at, size);
    return (Bytes){copy, size};
}

static void read_area(Bytes area, uint64_t alignment, Merge *merge) {
    alignment = alignment == 8 ? 8 : 4;
    for (uint64_t at = 0; fits(at, 12, area.size);) {
        Bytes owner = slice(area, at + 12, read_le(area, at, 4));
        uint64_t size = read_le(area, at + 4, 4), type = read_le(area, at + 8, 4);
        at = align_up(at + 12 + owner.size, alignment);
        bool ours = FAULT(note_3) || (owner.size == 7 && !memcmp(owner.data, "AMDGPU", 7));
        if (ours && type == METADATA_TYPE && !(merge->found && FAULT(note_2))) {
            merge->tail = read_metadata(copy_payload(area, at, size), merge->tail);
            merge->found = true;
        } else if (size) {
            slice(area, at, size);
        }
        at = align_up(at + size, FAULT(note_4) ? 4 : alignment);
    }
}

Kernel *read_notes(const Object *object) {
    Merge merge = {.tail = &merge.first};
    for (size_t i = 0; i < object->section_count; i++) {
        const Section *section = &object->sections[i];
        if (section->header.sh_type == SHT_NOTE) read_area(section->bytes, section->header.sh_addralign, &merge);
    }
    if (merge.found) return merge.first;
    for (size_t i = 0; i < object->segment_count; i++) {
        const Elf64_Phdr *p = &object->segments[i];
        if (p->p_type == PT_NOTE) read_area(slice(object->file, p->p_offset, p->p_filesz), p->p_align, &merge);
    }
    return merge.first;
}

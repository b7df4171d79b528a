/* A fuzz target that reads the metadata of a code object. Unless FIXED is defined, deep nesting overflows an array.
 *
 * Only a well-formed document in a well-formed note gets that far, so byte mutations alone do not find the bug. */
#include <elf.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

enum { METADATA_NOTE = 32, MAX_DEPTH = 48 };

typedef struct {
    const uint8_t *data;
    size_t size;
} Bytes;

static bool skip(Bytes *bytes, uint64_t count) {
    if (count > bytes->size) return false;
    bytes->data += count;
    bytes->size -= count;
    return true;
}

static bool take(Bytes *bytes, void *out, size_t count) {
    if (count > bytes->size) return false;
    memcpy(out, bytes->data, count);
    return skip(bytes, count);
}

static bool take_length(Bytes *bytes, size_t width, uint64_t *length) {
    *length = 0;
    for (uint8_t byte; width > 0; width--) {
        if (!take(bytes, &byte, 1)) return false;
        *length = *length << 8 | byte;
    }
    return true;
}

/* Passes over one MessagePack token, and says how many values lie directly within it. */
static bool take_token(Bytes *bytes, uint64_t *children) {
    uint8_t marker;
    uint64_t length;
    *children = 0;
    if (!take(bytes, &marker, 1)) return false;
    switch (marker) {
    case 0x80 ... 0x8f: *children = 2 * (marker & 0xf); return true;
    case 0x90 ... 0x9f: *children = marker & 0xf; return true;
    case 0xa0 ... 0xbf: return skip(bytes, marker & 0x1f);
    case 0xcc ... 0xd3: return skip(bytes, 1 << (marker & 3));
    case 0xd9 ... 0xdb: return take_length(bytes, 1 << (marker - 0xd9), &length) && skip(bytes, length);
    case 0xdc ... 0xdf:
        if (!take_length(bytes, marker & 1 ? 4 : 2, &length)) return false;
        *children = marker >= 0xde ? 2 * length : length;
        return true;
    default: return marker <= 0x7f || marker >= 0xe0 || marker == 0xc0 || marker == 0xc2 || marker == 0xc3;
    }
}

static bool is_well_formed(Bytes document) {
    for (uint64_t left = 1, children; left > 0; left += children - 1) {
        if (!take_token(&document, &children)) return false;
    }
    return document.size == 0;
}

static void walk(Bytes document) {
    uint64_t left[MAX_DEPTH] = {1};
    size_t depth = 0;
    for (uint64_t children; take_token(&document, &children);) {
        left[depth]--;
#ifdef FIXED
        if (depth + 1 == MAX_DEPTH) return;
#endif
        left[++depth] = children;
        while (depth > 0 && left[depth] == 0) depth--;
    }
}

static void read_notes(Bytes notes) {
    for (Elf64_Nhdr note; take(&notes, &note, sizeof note) && skip(&notes, (note.n_namesz + 3ull) & ~3ull);) {
        Bytes document = {notes.data, note.n_descsz};
        if (!skip(&notes, (note.n_descsz + 3ull) & ~3ull)) return;
        if (note.n_type == METADATA_NOTE && is_well_formed(document)) walk(document);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    Elf64_Ehdr header;
    Bytes table = {data, size};
    if (!take(&(Bytes){data, size}, &header, sizeof header) || memcmp(header.e_ident, ELFMAG, SELFMAG) != 0) return 0;
    if (!skip(&table, header.e_shoff)) return 0;
    for (Elf64_Shdr section; header.e_shnum-- > 0 && take(&table, &section, sizeof section);) {
        Bytes rest = {data, size};
        if (section.sh_type == SHT_NOTE && skip(&rest, section.sh_offset) && section.sh_size <= rest.size) {
            read_notes((Bytes){rest.data, section.sh_size});
        }
    }
    return 0;
}

/* Finds the code objects in host files and clang offload bundles. */
#include "loader.h"
#if __has_include(<zstd.h>)
#include <zstd.h>
#endif
#if __has_include(<zlib.h>)
#include <zlib.h>
#endif

#define PLAIN_MAGIC "__CLANG_OFFLOAD_BUNDLE__"

static bool is_host_entry(Bytes id) {
    char text[96] = {0};
    size_t length = id.size;
    if (!FAULT(bundle_1) && length >= sizeof text) length = sizeof text - 1;
    memcpy(text, id.data, length);
    return !strncmp(text, "host-", 5);
}

static Bytes copy_entry(Bytes bundle, uint64_t offset, uint64_t size) {
    if (FAULT(bundle_2) ? offset + size > bundle.size : !fits(offset, size, bundle.size))
        refuse("a bundle entry is out of bounds");
    uint8_t *copy = allocate(size, 1);
    memcpy(copy, bundle.data + offset, size);
    return (Bytes){copy, size};
}

/* Returns the bundle's size, which no field states. */
static uint64_t load_plain(Bytes bundle, FILE *out) {
    if (!starts_with(bundle, PLAIN_MAGIC)) refuse("not an offload bundle");
    uint64_t count = read_le(bundle, 24, 8), at = 32, end = 0;
    for (uint64_t i = 0; i < count; i++) {
        uint64_t offset = read_le(bundle, at, 8), size = read_le(bundle, at + 8, 8);
        Bytes id = slice(bundle, at + 24, read_le(bundle, at + 16, 8));
        at += 24 + id.size;
        bool host = is_host_entry(id);
        if (FAULT(bundle_3)) host = i == 0;
        if (!size) continue;
        size_t mark = allocation_mark();
        Bytes entry = copy_entry(bundle, offset, size);
        if (offset + size > end) end = offset + size;
        if (!host && starts_with(entry, ELFMAG) && read_le(entry, 18, 2) == EM_AMDGPU)
            load_code_object(entry, out);
        release_to(mark);
    }
    return end > at ? end : at;
}

static bool decompress(uint64_t method, Bytes packed, uint8_t *raw, uint64_t raw_size) {
#ifdef ZLIB_VERSION
    uLongf size = raw_size;
    if (method == 0) return uncompress(raw, &size, packed.data, packed.size) == Z_OK && size == raw_size;
#endif
#ifdef ZSTD_VERSION_MAJOR
    if (method == 1) return ZSTD_decompress(raw, raw_size, packed.data, packed.size) == raw_size;
#endif
    (void)method, (void)packed, (void)raw, (void)raw_size;
    refuse("unsupported compression method");
}

static uint64_t load_compressed(Bytes bundle, FILE *out) {
    uint64_t version = read_le(bundle, 4, 2), method = read_le(bundle, 6, 2);
    if (version != 2 && version != 3) refuse("unsupported compressed bundle version");
    unsigned width = version == 3 || FAULT(ccob_2) ? 8 : 4, header = 16 + 2 * width;
    uint64_t total = read_le(bundle, 8, width), raw_size = read_le(bundle, 8 + width, width);
    if (total > bundle.size || (!FAULT(ccob_1) && total < header)) refuse("bad compressed bundle size");
    size_t mark = allocation_mark();
    uint8_t *packed = allocate(total, 1);
    memcpy(packed, bundle.data + header, total - header);
    if (raw_size / 65536 > total) refuse("impossible compression ratio");
    uint8_t *raw = allocate(raw_size, 1);
    if (!decompress(method, (Bytes){packed, total - header}, raw, raw_size)) refuse("bad compressed data");
    load_plain((Bytes){raw, raw_size}, out);
    release_to(mark);
    return total;
}

static void load_bundles(Bytes area, FILE *out) {
    for (uint64_t at = 0; at < area.size;) {
        Bytes rest = slice(area, at, area.size - at);
        if (starts_with(rest, "CCOB")) {
            at += load_compressed(rest, out);
        } else if (starts_with(rest, PLAIN_MAGIC)) {
            at += load_plain(rest, out);
        } else {
            at++; /* Padding. */
            continue;
        }
        if (FAULT(bundle_4)) break;
        if (FAULT(bundle_5)) at = align_up(at, 4096);
    }
}

static void load_host(Bytes file, FILE *out) {
    Object host;
    read_elf(&host, file);
    bool found = false;
    for (size_t i = 0; i < host.section_count && !(found && FAULT(host_1)); i++) {
        if (strcmp(host.sections[i].name, ".hip_fatbin")) continue;
        found = true;
        load_bundles(host.sections[i].bytes, out);
    }
    if (!found) refuse("no .hip_fatbin section");
}

void load_container(Bytes file, FILE *out) {
    if (starts_with(file, "CCOB") || starts_with(file, PLAIN_MAGIC)) load_bundles(file, out);
    else if (!starts_with(file, ELFMAG)) refuse("neither ELF nor an offload bundle");
    else if (read_le(file, 18, 2) == EM_AMDGPU) load_code_object(file, out);
    else load_host(file, out);
}
